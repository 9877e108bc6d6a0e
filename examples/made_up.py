"""Made-up tables for the walk-throughs and the guides. Run it to write the guides' files."""

import csv
import math
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

Rows = list[dict[str, Any]]

TOPICS = {
    "billing": (
        ["invoice", "refund", "payment", "receipt", "direct debit"],
        ["shows the wrong amount", "was charged twice", "has no VAT on it"],
    ),
    "delivery": (
        ["parcel", "order", "package", "courier", "replacement"],
        ["went to the wrong address", "is a week late", "was left in the rain"],
    ),
    "accounts": (
        ["password", "login", "profile", "email address", "security code"],
        ["cannot be reset", "is locked", "is rejected by the app"],
    ),
}


def _happens(random: Random, log_odds: float) -> str:
    return "yes" if random.random() < 1 / (1 + math.exp(-log_odds)) else "no"


def payments(count: int, seed: int = 0) -> Rows:
    """Fraud is rare, and likelier for a large sum, on a new card or from abroad."""
    random, rows = Random(seed), []
    for _ in range(count):
        amount, card_age = random.lognormvariate(3.5, 1), int(random.expovariate(1 / 400))
        origin = random.choice(["shop", "shop", "online", "online", "abroad"])
        log_odds = 1.3 * math.log(amount) + 2.5 * (card_age < 60) + 2 * (origin == "abroad") - 10.3
        row = {"amount": round(amount, 2), "card_age_days": card_age, "origin": origin}
        rows.append(row | {"fraud": _happens(random, log_odds)})
    return rows


def bakery_days(count: int) -> Rows:
    """A bakery sells more on Saturdays, in cold weather and during an offer."""
    random, rows = Random(0), []
    for number in range(count):
        day = date(2023, 1, 1) + timedelta(days=number)
        celsius = random.gauss(11 - 8 * math.cos(2 * math.pi * number / 365), 3)
        offer = random.random() < 0.15
        usual = 240 - 3 * celsius + 80 * (day.weekday() == 5) + 50 * offer
        row = {
            "day": day.isoformat(),
            "celsius": round(celsius, 1),
            "offer": "yes" if offer else "no",
        }
        rows.append(row | {"loaves": round(usual * random.gauss(1, 0.06))})
    return rows


def tickets(count: int) -> Rows:
    """Messages to a help desk. Some name nothing that would tell their team."""
    random, rows = Random(0), []
    for _ in range(count):
        team = random.choice(list(TOPICS))
        things, faults = TOPICS[team]
        thing = random.choice([*things, "request"])
        fault = random.choice([*faults, "has a problem", "needs looking at"])
        greeting = random.choice(["Hello,", "Hi,", "Good morning,", "Sorry, but", "Once again"])
        ending = random.choice(["Please help.", "Thanks.", "Can you check?", "Call me back."])
        since = random.choice(["today", "this week", "since Monday", "since Friday", "as before"])
        rows.append({"message": f"{greeting} my {thing} {fault} {since}. {ending}", "team": team})
    return rows


def shoppers(count: int) -> Rows:
    """Four habits: visits are rare or frequent, and baskets are small or large."""
    random, rows = Random(0), []
    for number in range(count):
        visits, basket = random.choice([(6, 35), (8, 220), (40, 30), (35, 180)])
        rows.append(
            {
                "shopper_id": f"S{number:04}",
                "visits_a_year": max(1, round(random.gauss(visits, 2))),
                "basket_euros": round(abs(random.gauss(basket, 10)), 2),
            }
        )
    return rows


def subscribers(count: int, usual_fee: float, first_id: int = 0) -> Rows:
    """Those who call often leave, and so do those who pay more than others."""
    random, rows = Random(first_id), []
    for number in range(first_id, first_id + count):
        fee, calls = random.gauss(usual_fee, 8), random.randint(0, 5)
        row = {"id": f"C{number:05}", "monthly_fee": round(fee, 3), "calls": calls}
        rows.append(row | {"left": _happens(random, (fee - usual_fee) / 4 + calls - 3.5)})
    return rows


def houses(count: int) -> Rows:
    """The price of a square metre depends on the district, and falls with the house's age."""
    random, rows = Random(0), []
    for _ in range(count):
        district, rate = random.choice([("centre", 5200), ("harbour", 4100), ("hills", 2900)])
        area, built = round(random.lognormvariate(4.5, 0.35)), random.randint(1920, 2020)
        price = area * rate * (1 - (2020 - built) / 400) * random.lognormvariate(0, 0.08)
        rows.append({"district": district, "m2": area, "built": built, "price": round(price, -2)})
    return rows


def profiles() -> Rows:
    """The verdict depends on miles and gaming, whose scales are far apart."""
    draw = Random(0).gauss
    tastes = {"no": (65_000, 8), "maybe": (10_000, 3), "yes": (35_000, 12)}
    return [
        {
            "miles_flown": round(abs(draw(miles, 9000))),
            "gaming_percent": round(abs(draw(gaming, 2)), 1),
            "ice_cream_litres": round(abs(draw(1, 0.4)), 2),
            "verdict": verdict,
        }
        for verdict, (miles, gaming) in list(tastes.items()) * 200
    ]


def patients() -> Rows:
    """Every kind of patient once, with the lenses that a few rules prescribe."""
    rows = []
    choices = ("young", "middle", "old"), ("near", "far"), ("no", "yes"), ("few", "normal")
    for age, sight, astigmatism, tears in product(*choices):
        unsuited = tears == "few" or (age, astigmatism) == ("old", "yes")
        lenses = "glasses" if unsuited else "hard" if astigmatism == "yes" else "soft"
        row = {"age": age, "sight": sight, "astigmatism": astigmatism, "tears": tears}
        rows.append(row | {"lenses": lenses})
    return rows


def messages() -> Rows:
    """A third of them are spam."""
    pick = Random(0).choices
    common = "you the to a now today for call your"
    words = {
        "spam": f"{common} win free prize claim cash urgent offer".split(),
        "ham": f"{common} lunch meeting home later thanks sorry mum".split(),
    }
    labels = ["ham", "ham", "spam"] * 100
    return [{"label": label, "message": " ".join(pick(words[label], k=9))} for label in labels]


def _write(name: str, rows: Rows) -> None:
    with Path("data", f"{name}.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    Path("data").mkdir(exist_ok=True)
    _write("payments", payments(4000))
    _write("bakery", bakery_days(730))
    _write("tickets", tickets(600))
    _write("shoppers", shoppers(400))
    _write("subscribers", subscribers(1500, usual_fee=40))
    march = subscribers(2000, usual_fee=65, first_id=1500)
    _write("march-outcomes", [{"id": row["id"], "actual": row.pop("left")} for row in march])
    _write("march", march)
