"""Dating-site matches: kNN with min-max scaling. Your file's last column is the verdict."""

import random

from walkthrough import call, first_row, own_file, predict, train


def made_up_profiles() -> str:
    draw = random.Random(0).gauss
    tastes = {"no": (65_000, 8), "maybe": (10_000, 3), "yes": (35_000, 12)}
    lines = [
        f"{abs(draw(miles, 9000)):.0f},{abs(draw(gaming, 2)):.1f},{abs(draw(1, 0.4)):.2f},{verdict}"
        for verdict, (miles, gaming) in list(tastes.items()) * 200
    ]
    return "\n".join(["miles_flown,gaming_percent,ice_cream_litres,verdict", *lines])


dataset = call("POST", "/datasets", content=own_file(__doc__) or made_up_profiles())
target = dataset["columns"][-1]["name"]

# Unscaled, the miles would drown the other columns.
for scale in ("none", "minmax"):
    params = {"k": 3, "scale": scale, "feature_weights": "none"}
    ref, scores = train("knn", model="dating", dataset=dataset["id"], target=target, params=params)
    print(f"scale={scale}: accuracy {scores['accuracy']:.1%}")

answer = predict(ref, first_row(dataset))
print(f"The first profile is a {answer['label']!r}, because of its neighbours:")
for neighbour in answer["explanation"]["neighbours"]:
    print(" ", neighbour)
