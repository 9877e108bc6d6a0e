"""Contact lenses: an ID3 tree as rules. Your file's last column is the prescription."""

from made_up import patients
from walkthrough import client, first_row, own_file, picture_url

dataset = client.upload(own_file() or patients())
id3 = {"splits": "multiway", "criterion": "information_gain", "pruning": "none"}
model = client.train(
    dataset, model="lenses", target=dataset.columns[-1], algorithm="decision-tree", params=id3
)

print(f"Held-out accuracy {model.card['evaluation']['accuracy']:.1%}. The rules:")
print(client.connection.send("GET", "models", model, "structure", "rules").text)
print("The first patient:", client.explain(model, first_row(dataset))[0]["explanation"]["rule"])
print("The tree as a picture:", picture_url(model.ref, "tree"))
