"""Dating-site matches: kNN with min-max scaling. Your file's last column is the verdict."""

from made_up import profiles
from walkthrough import client, first_row, own_file

dataset = client.upload(own_file() or profiles())
target = dataset.columns[-1]

# Unscaled, the miles would drown the other columns.
for scale in ("none", "minmax"):
    params = {"k": 3, "scale": scale, "feature_weights": "none"}
    model = client.train(dataset, model="dating", target=target, algorithm="knn", params=params)
    print(f"scale={scale}: accuracy {model.card['evaluation']['accuracy']:.1%}")

(answer,) = client.explain(model, first_row(dataset))
print(f"The first profile is a {answer['prediction']!r}, because of its neighbours:")
for neighbour in answer["explanation"]["neighbours"]:
    print(" ", neighbour)
