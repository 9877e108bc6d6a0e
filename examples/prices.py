"""House prices: boosted trees, with a range and reasons. Your file's last column is the price."""

from made_up import houses
from walkthrough import client, first_row, own_file, picture_url

dataset = client.upload(own_file() or houses(800))
model = client.train(
    dataset,
    model="prices",
    target=dataset.columns[-1],
    task="regression",
    algorithm="boosted-trees",
)
scores = model.card["evaluation"]
print(f"A price is off by {scores['mae']:,.0f} on average,", end=" ")
print(f"where the mean price is off by {scores['baseline']['mae']:,.0f}.")

(answer,) = client.explain(model, first_row(dataset))
print("The first row is worth {prediction:,.0f}, or {low:,.0f} to {high:,.0f}:".format(**answer))
print(f"{answer['explanation']['base']:12,.0f} with nothing known of it")
for reason in answer["explanation"]["features"]:
    print("{contribution:+12,.0f} for {feature} = {value}".format(**reason))
print("How the price moves with each column:", picture_url(model.ref, "dependence"))
