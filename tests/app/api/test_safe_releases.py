"""Promotions and rollbacks that would leave callers with a worse model, or with none."""

import numpy as np
import pytest

from tests.app.fruit import QUESTION, ROWS, problem, train_fruit

MEMORISER = {"max_depth": 60, "pruning": "none"}


def noisy_rows(count, seed):
    random = np.random.default_rng(seed)
    return [
        {"x": x, "z": z, "y": "ab"[x + noise > 0]}
        for x, z, noise in random.normal(size=(count, 3)).round(5).tolist()
    ]


def dataset_of(api, rows):
    return api.ok("POST", "/v1/datasets", json=rows)["id"]


def train(api, rows, **body):
    return api.train("decision-tree", rows=rows, target="y", **body)


def challenge(api, model, rows, test, **body):
    """Whether the new version went live, and the last warning."""
    body |= {"promote": "if_better", "metric": "accuracy", "evaluation": {"dataset": test}}
    job = train(api, rows, model=model, **body)
    return job["promoted"], " ".join(warning["message"] for warning in job["warnings"][-1:])


def test_rows_that_the_new_version_learnt_from_do_not_count(sqlite_api):
    a, b, fresh = noisy_rows(300, 0), noisy_rows(600, 1), noisy_rows(500, 2)
    model = train(sqlite_api, a, params={"max_depth": 1})["model"]
    # The same rows in another format, with their order and their columns' reversed.
    text = "y,z,x\n" + "".join(f"{r['y']},{r['z']:.6f},{r['x']}\n" for r in reversed(b))
    test = sqlite_api.upload(text)["id"]
    promoted, why = challenge(sqlite_api, model, a + b, test, params=MEMORISER)
    assert not promoted and "learnt from 600 of the 600 test rows" in why
    test = dataset_of(sqlite_api, [b[0] | {"y": None}, *b, *fresh])
    promoted, why = challenge(sqlite_api, model, a + b, test, params=MEMORISER)
    assert not promoted and "on the 500 test rows that neither learnt from" in why


def test_rows_that_the_live_version_learnt_from_do_not_count(sqlite_api):
    a, b, fresh = noisy_rows(600, 0), noisy_rows(300, 1), noisy_rows(500, 2)
    test, stump = dataset_of(sqlite_api, a + fresh), {"max_depth": 1}
    kept, orphan = (train(sqlite_api, a, params=MEMORISER) for _ in range(2))
    assert challenge(sqlite_api, kept["model"], b, test, params=stump)[0]
    sqlite_api.ok("DELETE", f"/v1/datasets/{orphan['dataset']}")
    promoted, why = challenge(sqlite_api, orphan["model"], b, test, params=stump)
    assert not promoted and "dataset is gone" in why
    assert challenge(sqlite_api, orphan["model"], b, dataset_of(sqlite_api, fresh), params=stump)[0]


def test_an_id_tells_apart_rows_with_equal_features(sqlite_api):
    rows = [
        {"id": f"c{i}", "u": "pq"[i % 2], "v": "rs"[i % 3 == 0], "y": "ab"[i % 6 == 0]}
        for i in range(600)
    ]
    learnt, body = rows[:300], {"features": ["u", "v"]}
    model = train(sqlite_api, learnt, params={"max_depth": 1}, **body)["model"]
    assert not challenge(sqlite_api, model, learnt, dataset_of(sqlite_api, rows[:99]), **body)[0]
    assert challenge(sqlite_api, model, learnt, dataset_of(sqlite_api, rows[300:]), **body)[0]


def test_a_refusal_names_every_difference(sqlite_api):
    rows = [{"a": i, "b": i % 7, "c": i % 3, "y": "vwxyz"[i % 5]} for i in range(100)]
    model = train(sqlite_api, rows, features=["a", "b", "c"])["model"]
    fewer = [row | {"d": 1.5 * row["a"], "e": row["b"]} for row in rows if row["y"] in "vw"]
    job = train(sqlite_api, fewer, model=model, promote=True, features=["a", "b", "c"])
    assert not job["promoted"]
    assert "has lost the classes 'x', 'y', 'z'." in job["warnings"][-1]["message"]
    train(sqlite_api, fewer, model=model, features=["a", "b", "d", "e"], types={"b": "category"})
    alias = f"/v1/models/{model}/aliases/live"
    assert (
        "it also needs the features 'd', 'e'; it no longer has the feature 'c'; its feature 'b' is "
        "a category, not a number; it has lost the classes 'x', 'y', 'z'."
    ) in problem(sqlite_api.put(alias, json={"version": 3}), 409, "incompatible_version")["detail"]
    assert sqlite_api.ok("PUT", alias, json={"version": 2, "force": True})["version"] == 2


def test_regressions_are_compared_with_each_other_but_not_with_classifiers(sqlite_api):
    rows = [row | {"y": 3 * row["x"]} for row in noisy_rows(400, 0)]
    body = {"promote": "if_better", "evaluation": {"dataset": dataset_of(sqlite_api, rows[200:])}}
    model = train(sqlite_api, rows[:300], params={"max_depth": 1})["model"]
    assert train(sqlite_api, rows[:300], model=model, **body)["promoted"]
    model = train(sqlite_api, noisy_rows(100, 1))["model"]
    job = train(sqlite_api, rows[:300], model=model, **body)
    assert "cannot be compared" in job["warnings"][-1]["message"]
    refused = sqlite_api.put(f"/v1/models/{model}/aliases/live", json={"version": 2})
    assert "its task is regression, not classification" in problem(refused, 409)["detail"]


def test_a_new_class_needs_no_force(sqlite_api):
    model = train_fruit(sqlite_api, rows=ROWS[:8])["model"]
    assert train_fruit(sqlite_api, model=model, promote=True)["promoted"]


@pytest.mark.parametrize("is_loaded", [True, False])
def test_a_key_that_another_version_knows_is_ignored(api, is_loaded):
    model, newer = train_fruit(api)["model"], QUESTION | {"ripe": 1}
    predict = f"/v1/models/{model}/predict"
    if is_loaded:
        problem(api.post(predict, json={"rows": [newer]}), 422, "unknown_feature")
    rows = [row | {"ripe": i % 2} for i, row in enumerate(ROWS)]
    assert train_fruit(api, model=model, rows=rows, promote=True, force=True)["promoted"]
    assert api.predict(model, newer)["version"] == 2
    api.ok("POST", f"/v1/models/{model}/aliases/live/rollback")
    assert api.predict(model, newer) == api.predict(f"{model}@1", QUESTION)
    inputs = [
        {"name": k, "shape": [1], "datatype": "BYTES" if k == "colour" else "FP64", "data": [v]}
        for k, v in newer.items()
    ]
    api.ok("POST", f"/v2/models/{model}/infer", json={"inputs": inputs})
    problem(api.post(predict, json={"rows": [QUESTION | {"rype": 1}]}), 422, "unknown_feature")
