import numpy as np
import pytest

from models import algorithm_named
from models.core.contract import Training
from models.core.data.table import Categorical, Feature, Table
from models.core.splits import SplitKey
from models.evaluation.experiment import Experiment
from models.evaluation.spec import Plan, candidates
from models.monitoring.counting import RowCounter
from models.monitoring.findings import findings
from models.monitoring.profiling import training_profile

FEATURES = [
    *(Feature(name, "number") for name in ("normal", "skewed", "flag", "gappy")),
    Feature("at", "date"),
    Feature("colour", "category"),
    Feature("town", "category"),
    Feature("note", "text"),
]


def draw(count, seed):
    """Later seeds have later dates. Towns and words have long tails, so some are always new."""
    random = np.random.default_rng(seed)
    numbers = np.column_stack(
        [
            random.normal(50, 10, count),
            random.lognormal(0, 1, count),
            random.random(count) < 0.9,
            np.where(random.random(count) < 0.2, np.nan, random.random(count)),
            (seed + random.random(count)) * 1e7,
        ]
    )
    colours = Categorical.of(
        random.choice(["red", "green", "blue"], count, p=[0.6, 0.3, 0.1]).tolist()
    )
    towns = Categorical.of(random.zipf(1.2, count).astype(str).tolist())
    notes = [" ".join(f"w{word}" for word in row) for row in random.zipf(1.4, (count, 8))]
    return Table(FEATURES, numbers, [colours, towns], [notes])


@pytest.fixture(scope="module")
def watch():
    table, algorithm = draw(4000, 0), algorithm_named("naive-bayes")
    training = Training.of(table, Categorical.of((table.numbers[:, 0] > 60).tolist()))
    model = algorithm.fit(training, algorithm.params())
    profile = training_profile(model, training, [0.3] + [0.1] * 7, None)
    counter = RowCounter(profile, model.encoding)

    def changes(table):
        rows, unseen, word_totals = model.encoding.encode_with_totals(table)
        counts = profile.empty_counts()
        counter.add(counts, rows, model.predict(rows), unseen, word_totals)
        features, answers = findings(profile, counts)
        found = {feature["name"]: feature["change"] for feature in features}
        return {
            name: change for name, change in (found | {"": answers["change"]}).items() if change
        }

    return changes


@pytest.mark.parametrize(("size", "windows"), [(50, 100), (1000, 30), (50_000, 1)])
def test_unchanged_traffic_is_steady(watch, size, windows):
    assert not any(watch(draw(size, seed)) for seed in range(1, windows + 1))


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("column", range(4))
def test_a_shift_of_half_a_deviation_is_named(watch, column, sign):
    table = draw(1000, 1)
    table.numbers[:, column] += sign * np.nanstd(table.numbers[:, column]) / 2
    assert watch(table).keys() - {""} == {FEATURES[column].name}


@pytest.mark.parametrize("column", [0, 3, 4])
def test_a_tenth_going_missing_is_named(watch, column):
    table = draw(2000, 2)
    table.numbers[::10, column] = np.nan
    assert "missing" in watch(table)[FEATURES[column].name]


def test_changes_are_told_in_the_users_units(watch):
    table = draw(1000, 3)
    table.numbers[:, 0] *= 30
    table.categories[0].values[table.categories[0].values.index("green")] = "teal"
    table.texts[0][:500] = ["quite another language"] * 500
    changes = watch(table)
    assert changes["normal"].startswith(f"the mean is {table.numbers[:, 0].mean():,.0f}, against ")
    assert "did not see, against 0.0%" in changes["colour"]
    assert "of the words are unknown" in changes["note"]
    assert "100.0% are 'true'" in changes[""]


def test_the_training_rows_are_no_drift(watch):
    assert not watch(draw(4000, 0))


@pytest.mark.parametrize(("weights", "season"), [("distance", 0), ("uniform", 2)])
def test_a_split_by_time_expects_the_answers_that_new_rows_get(weights, season):
    """Weighted by distance, kNN repeats its own rows' classes; and the latest rows may be odd."""

    def rows(seed):
        random = np.random.default_rng(seed)
        numbers = random.normal(size=(4000, 3))
        numbers[-800:, 0] += season
        labels = random.random(4000) < 1 / (1 + np.exp(1.5 - numbers[:, 0]))
        return Table([Feature(name, "number") for name in "abc"], numbers), labels

    table, labels = rows(0)
    key = SplitKey("time_by", "week", np.arange(4000.0))
    training = Training.of(table, Categorical.of(labels.tolist()), key)
    plan = Plan(task="classification", candidates=candidates("knn", {"weights": weights}))
    result = Experiment(plan, training).run()
    model = result.model
    profile = training_profile(model, training, result.importance, result.held_out)
    new, counts = model.encoding.encode(rows(1)[0])[0], profile.empty_counts()
    RowCounter(profile, model.encoding).add(counts, new, model.predict(new))
    assert not findings(profile, counts)[1]["change"]


def trained_findings(algorithm, table, labels, new_table):
    training = Training.of(table, Categorical.of(labels.tolist()))
    result = Experiment(
        Plan(task=training.task, candidates=candidates(algorithm, {})), training
    ).run()
    profile = training_profile(result.model, training, result.importance, result.held_out)
    (new, unseen), counts = training.encoding.encode(new_table), profile.empty_counts()
    RowCounter(profile, training.encoding).add(counts, new, result.model.predict(new), unseen)
    return findings(profile, counts)


def shops(random, count, shares):
    names = random.choice(len(shares), count, p=shares / shares.sum()).astype(str).tolist()
    return Table([Feature("shop", "category")], np.empty((count, 0)), [Categorical.of(names)])


@pytest.mark.parametrize(("values", "rows"), [(50, 300), (50, 1000), (200, 100), (200, 3000)])
def test_categories_that_were_commonest_by_luck_may_be_rarer_in_new_rows(values, rows):
    random, shares = np.random.default_rng(0), np.ones(values)
    for _ in range(5):
        table, new = shops(random, rows, shares), shops(random, 20_000, shares)
        (shop,), _ = trained_findings("naive-bayes", table, random.random(rows) < 0.5, new)
        assert not shop["change"]


def test_a_move_from_the_common_categories_to_the_rarer_is_named():
    random, shares = np.random.default_rng(0), 1 / np.arange(1, 51)
    table, new = shops(random, 1000, shares), shops(random, 1000, shares + 0.1 * (shares < 0.04))
    (shop,), _ = trained_findings("naive-bayes", table, random.random(1000) < 0.5, new)
    assert "are rarer categories" in shop["change"]


def test_a_tree_is_expected_to_answer_as_itself_and_not_as_the_trees_of_its_folds():
    """With a weak signal, one tree is pruned to its root and the next is not."""
    features = [Feature(name, "number") for name in "abc"]
    for seed in range(10):
        random = np.random.default_rng(seed)
        table, new = (Table(features, random.normal(size=(rows, 3))) for rows in (1000, 20_000))
        labels = random.random(1000) < 1 / (1 + np.exp(0.5 - 0.5 * table.numbers[:, 0]))
        assert not trained_findings("decision-tree", table, labels, new)[1]["change"]


def test_answers_between_a_models_own_and_its_held_out_ones_are_no_drift():
    table = Table([Feature("a", "number")], np.arange(1000.0)[:, None])
    labels = (np.arange(1000) >= 700) ^ (np.arange(1000) % 10 == 0)
    training = Training.of(table, Categorical.of(labels.tolist()))
    plan = Plan(task="classification", candidates=candidates("decision-tree", {}))
    result = Experiment(plan, training).run()

    def answers(true_share, count):
        is_true = np.arange(count) >= count * (1 - true_share)
        return result.model.predict(training.rows.take(np.where(is_true, 955, 5)))

    held_out = result.held_out._replace(rows=np.arange(1000), predictions=answers(0.45, 1000))
    profile = training_profile(result.model, training, result.importance, held_out)

    def has_drifted(true_share):
        counts = profile.empty_counts()
        RowCounter(profile, training.encoding).add(counts, training.rows, answers(true_share, 1000))
        return findings(profile, counts)[1]["drifted"]

    assert [share for share in (0.15, 0.3, 0.38, 0.45, 0.6) if has_drifted(share)] == [0.15, 0.6]


def test_rounding_is_no_drift(watch):
    table = draw(5000, 4)
    table.numbers[:, :4] *= 1 + 1e-7
    assert not watch(table)


DAY = 86_400


def far_days(trained_days, asked_days):
    """Those of `asked_days` that a model of `trained_days` warns of."""
    features, algorithm = [Feature("at", "date")], algorithm_named("decision-tree")
    trained, asked = (
        Table(features, (19_000.0 + np.array(days))[:, None] * DAY)
        for days in (trained_days, asked_days)
    )
    training = Training.of(trained, np.arange(len(trained_days), dtype=float))
    model = algorithm.fit(training, algorithm.params())
    profile, rows = training_profile(model, training, [1.0], None), model.encoding.encode(asked)[0]
    found = RowCounter(profile, model.encoding).add(
        profile.empty_counts(), rows, model.predict(rows)
    )
    return [asked_days[row] for dates in found for row in dates.rows]


@pytest.mark.parametrize(
    ("trained", "near", "far"),
    [
        (range(-730, 0), [-800, -1, 7, 140, np.nan], [-1000, 185, 730]),
        (range(-3650, 0, 30), [7, 365], [1000]),
        (np.arange(-3, 0, 1 / 24), [7, 13], [30]),
        ([0] * 50, [-7, 7], [-30, 30]),
        ([-45_000, *range(-730, 0)], [7, 140], [185]),
        ([np.nan] * 50, [0, 10_000], []),
    ],
    ids=["daily", "monthly", "three days", "one day", "a stray early date", "no dates"],
)
def test_a_date_is_far_once_it_is_further_ahead_than_a_test_by_time_looks(trained, near, far):
    assert far_days(trained, near + far) == far
