"""From a drifting feed to a retrained, compared and promoted version, on made-up customers."""

import math
import random
import secrets
from typing import Any

from walkthrough import call, train

MODEL = f"churn-{secrets.token_hex(2)}"
random.seed(0)


def customer(usual_fee: float) -> dict[str, Any]:
    """Those who call often leave, and so do those who pay more than others."""
    fee, calls = random.gauss(usual_fee, 8), random.randint(0, 5)
    log_odds = (fee - usual_fee) / 4 + calls - 3.5
    left = random.random() < 1 / (1 + math.exp(-log_odds))
    return {"monthly_fee": round(fee, 3), "calls": calls, "left": left}


def serve_a_month(month: str, usual_fee: float, count: int) -> None:
    """Predicts with ids, and later sends what really happened."""
    customers = {f"{month}-{number}": customer(usual_fee) for number in range(count)}
    outcomes = [{"id": key, "actual": row.pop("left")} for key, row in customers.items()]
    call(
        "POST",
        f"/models/{MODEL}/predict",
        json={"rows": [*customers.values()], "ids": [*customers]},
    )
    call("POST", f"/models/{MODEL}/outcomes", json={"outcomes": outcomes})


def show_monitoring() -> None:
    found = call("GET", f"/models/{MODEL}/monitoring")
    print(f"After {found['rows']:,} rows the traffic is {found['status']}.")
    for feature in found["features"]:
        if feature["drifted"]:
            print(f"  {feature['name']}: {feature['change']}")
    print("The {metric} is {live:.2f}, from {training:.2f}: {verdict}.\n".format(**found["score"]))


def run_job(path: str, **request: Any) -> Any:
    job = call("POST", path, params={"wait": 3600}, json=request)
    if job["error"]:
        raise SystemExit(job["error"]["message"])
    return job


train("decision-tree", model=MODEL, target="left", rows=[customer(40) for _ in range(1500)])
serve_a_month("january", usual_fee=40, count=500)
show_monitoring()

# Prices go up for everybody, so a fee that was high is now ordinary.
serve_a_month("february", usual_fee=65, count=3000)
show_monitoring()

# A quarter of the outcomes is held out, and both versions are scored on it.
job = run_job(f"/models/{MODEL}/retrainings", outcomes=True, promote="if_better")
print(f"Version {job['version']} is {'live' if job['promoted'] else 'no better'}.\n")

serve_a_month("march", usual_fee=65, count=500)
for version in (1, 2):
    scores = run_job(f"/models/{MODEL}@{version}/evaluations", outcomes=True)["evaluation"]
    print(
        f"Version {version} has an accuracy of {scores['accuracy']:.1%} on the {scores['rows']:,} "
        "outcomes that it did not learn from."
    )
