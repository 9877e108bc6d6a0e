"""From a drifting feed to a retrained, compared and promoted version, on made-up subscribers."""

import secrets

from made_up import subscribers
from walkthrough import client

MODEL = f"churn-{secrets.token_hex(2)}"


def serve_a_month(count: int, usual_fee: float, first_id: int) -> None:
    """Predicts with ids, and later sends what really happened."""
    rows = subscribers(count, usual_fee, first_id)
    outcomes = {row["id"]: row.pop("left") for row in rows}
    client.predict(MODEL, rows, ids="id")
    client.record_outcomes(MODEL, outcomes)


def show_monitoring() -> None:
    found = client.monitoring(MODEL)
    print(f"After {found['rows']:,} rows the traffic is {found['status']}.")
    for feature in found["features"]:
        if feature["drifted"]:
            print(f"  {feature['name']}: {feature['change']}")
    print("The {metric} is {live:.2f}, from {training:.2f}: {verdict}.\n".format(**found["score"]))


history = subscribers(1500, usual_fee=40)
client.train(history, model=MODEL, target="left", algorithm="decision-tree", exclude=["id"])
serve_a_month(500, usual_fee=40, first_id=10_000)
show_monitoring()

# Prices go up for everybody, so a fee that was high is now ordinary.
serve_a_month(3000, usual_fee=65, first_id=20_000)
show_monitoring()

# A quarter of the outcomes is held out, and both versions are scored on it.
model = client.retrain(MODEL, outcomes=True, promote="if_better")
print(f"Version {model.version} is {'live' if model.is_live else 'no better'}.")
if model.job and (comparison := model.job["comparison"]):
    print("Its {metric} is {score:.2f}, against {live_score:.2f}.".format(**comparison))
print()

serve_a_month(500, usual_fee=65, first_id=30_000)
for version in (1, 2):
    scores = client.evaluate(f"{MODEL}@{version}", outcomes=True)
    print(
        f"Version {version} has an accuracy of {scores['accuracy']:.1%} on the {scores['rows']:,} "
        "outcomes that it did not learn from."
    )
