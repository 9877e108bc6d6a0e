"""Customer segments: k-means that picks its own k. Your file is any table."""

import random

from walkthrough import call, client, first_row, own_file, predict, train


def made_up_customers() -> str:
    draw = random.Random(0).gauss
    habits = [(4, 30), (6, 220), (40, 25), (35, 180)]
    lines = [f"{draw(visits, 2):.1f},{draw(basket, 10):.2f}" for visits, basket in habits * 100]
    return "\n".join(["visits_a_year,basket_euros", *lines])


dataset = call("POST", "/datasets", content=own_file(__doc__) or made_up_customers())
ref, scores = train("kmeans", model="segments", dataset=dataset["id"])

print(f"{len(scores['clusters'])} clusters, silhouette {scores['silhouette']:.2f}")
for cluster in scores["clusters"]:
    print(f"  {cluster['cluster']}: {cluster['rows']} rows around {cluster['centre']}")
print("The first row is in cluster", predict(ref, first_row(dataset))["cluster"])
print("The picture:", client.base_url.join(f"/v1/models/{ref}/pictures/clusters"))
