"""Contact lenses: an ID3 tree as rules. Your file's last column is the prescription."""

from itertools import product

from walkthrough import call, client, first_row, own_file, predict, train


def made_up_patients() -> str:
    lines = ["age,sight,astigmatism,tears,lenses"]
    choices = ("young", "middle", "old"), ("near", "far"), ("no", "yes"), ("few", "normal")
    for age, sight, astigmatism, tears in product(*choices):
        unsuited = tears == "few" or (age, astigmatism) == ("old", "yes")
        lenses = "glasses" if unsuited else "hard" if astigmatism == "yes" else "soft"
        lines.append(f"{age},{sight},{astigmatism},{tears},{lenses}")
    return "\n".join(lines)


dataset = call("POST", "/datasets", content=own_file(__doc__) or made_up_patients())
id3 = {"splits": "multiway", "criterion": "information_gain", "pruning": "none"}
target = dataset["columns"][-1]["name"]
ref, scores = train(
    "decision-tree", model="lenses", dataset=dataset["id"], target=target, params=id3
)

print(f"Held-out accuracy {scores['accuracy']:.1%}. The rules:")
print(client.get(f"/v1/models/{ref}/structure/rules").text)
print("The first patient:", predict(ref, first_row(dataset)))
print("The tree as a picture:", client.base_url.join(f"/v1/models/{ref}/pictures/tree"))
