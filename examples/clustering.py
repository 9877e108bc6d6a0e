"""Customer segments: k-means that picks its own k. Your file is any table."""

from made_up import shoppers
from walkthrough import client, first_row, own_file, picture_url

dataset = client.upload(own_file() or shoppers(400))
model = client.train(dataset, model="segments", algorithm="kmeans")

clusters = model.card["evaluation"]["clusters"]
print(f"{len(clusters)} clusters, silhouette {model.score:.2f}")
for cluster in clusters:
    print(f"  {cluster['cluster']}: {cluster['rows']} rows around {cluster['centre']}")
print("The first row is in cluster", client.predict(model, first_row(dataset))[0]["cluster"])
print("The picture:", picture_url(model.ref, "clusters"))
