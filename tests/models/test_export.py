"""Every algorithm's export gives the model's own answers, in each real engine."""

import math
from functools import cache

import numpy as np
import pytest

from app.serving.outputs import ModelOutputs
from models import ALGORITHMS, algorithm_named
from models.core.calibration import ClassCalibration, IntervalCalibration
from models.core.contract import Training
from models.core.data.dates import iso_from_seconds
from models.core.data.table import Categorical
from models.core.problems import Problem
from models.core.samples import sample_training
from models.export.expressions import ForestSum, Rank, Walk, in_order
from models.export.form import CellRules, neutral_form
from models.export.onnx.writer import write_onnx
from models.export.sql.dialects import DIALECTS
from models.export.sql.writer import write_sql
from tests.algorithms import EXPORTED, quick_params
from tests.harness.engines import ENGINES, assert_same_answers, onnx_columns, run_onnx, run_sql
from tests.models.tables import table_of

TYPES = {"size": "number", "spend": "number", "shop": "number", "when": "date"}
TYPES |= {"town": "category", "kind": "category"}
SQL_TYPES = {"number": "FLOAT8", "date": "TIMESTAMP", "category": "TEXT"}
VARIANTS = [
    ("decision-tree", "classification", {"splits": "multiway", "pruning": "none", "shrinkage": 0}),
    ("decision-tree", "classification", {"splits": "binary", "pruning": "none", "shrinkage": 9}),
    ("decision-tree", "classification", {"shrinkage": 0, "class_weights": "balanced"}),
    ("decision-tree", "classification", {"min_rows_leaf": 1000}),
    ("decision-tree", "regression", {"splits": "multiway", "pruning": "none", "shrinkage": 9}),
    ("naive-bayes", "classification", {"numeric": "gaussian"}),
    ("naive-bayes", "classification", {"numeric": "binned"}),
    ("boosted-trees", "regression", {"rounds": 9, "leaves": 99, "bags": 2, "start": "linear"}),
    ("boosted-trees", "classification", {"rounds": 2, "min_rows_leaf": 1000}),
    *(
        ("kmeans", "clustering", {"k": 4, "scale": scale})
        for scale in ("robust", "log", "standard", "minmax", "none")
    ),
]


def customers(row_count, seed=0, gaps=0.05):
    """Columns of each type, and a number that depends on them all. `spend` never has a gap."""
    random = np.random.default_rng(seed)
    size, spend = random.normal(size=row_count), random.lognormal(3, 2, row_count)
    shop, town, kind = (random.integers(0, count, row_count) for count in (30, 70, 3))
    when = random.integers(-(10**8), 2 * 10**9, row_count)
    signal = size + np.log(spend) / 3 + 2 * np.sin(shop * 9) + np.sin(town) + kind
    signal += (when // 3600 % 24 > 11) + (when // 86400 % 7 < 2) + np.sin(when / 5_022_440)
    columns = {"size": size, "spend": spend, "shop": shop, "when": when}
    columns |= {"town": np.char.add("t", town.astype(str)), "kind": np.array([*"aAb"])[kind]}
    columns = {name: cells.tolist() for name, cells in columns.items()}
    for name in ("size", "shop", "when", "town"):
        columns[name] = [None if random.random() < gaps else cell for cell in columns[name]]
    return columns, signal + random.normal(0, 0.3, row_count)


@cache
def fitted(name, task, params=(), row_count=400, class_count=3):
    columns, signal = customers(row_count)
    cuts = np.quantile(signal, np.linspace(0, 1, class_count + 1)[1:-1] ** 1.3)
    classes = Categorical.of(f"c{code}" for code in np.searchsorted(cuts, signal))
    target = {"classification": classes, "regression": signal}.get(task)
    algorithm = algorithm_named(name)
    training = Training.of(table_of(columns, TYPES), target)
    return algorithm.fit(training, algorithm.params(**dict(params)))


def calibrated(model):
    count = len(model.classes)
    if model.task == "regression":
        return model.with_calibration(IntervalCalibration(margin=0.2, non_negative=True))
    steps = np.linspace(0, 1, count)
    parts = {"smoothing": steps / 99, "offsets": steps / 3, "costs": 3 - 2 * steps}
    calibration = ClassCalibration(
        scale=0.7, max_log_odds=2, **{k: v.tolist() for k, v in parts.items()}
    )
    return model.with_calibration(calibration) if count else model


def form_of(name, model):
    rules = {feature.name: CellRules({}) for feature in model.encoding.inputs}
    for feature, matcher in zip(
        model.encoding.category_features, model.encoding.matchers, strict=True
    ):
        rules[feature.name] = CellRules(matcher.exact)
    return neutral_form(algorithm_named(name), model, rules)


def hard_rows(form, row_count=150):
    """Rows with gaps, unseen categories, and values at and beside the model's thresholds."""
    columns, random = customers(row_count, seed=1, gaps=0.2)[0], np.random.default_rng(0)
    cuts = {"size": [0.0], "spend": [0.0], "shop": [0.0]}
    for each in in_order(each for _, expressions in form.outputs for each in expressions):
        for column, name in enumerate(cuts):
            if isinstance(each, ForestSum | Walk):
                cuts[name] += each.nodes.thresholds[each.nodes.columns == column].tolist()
            elif isinstance(each, Rank):
                cuts[name] += each.edges.tolist()
    for row in range(0, row_count, 2):
        for name, values in cuts.items():
            cut = min(values[random.integers(len(values))], 1e9)
            columns[name][row] = cut if row % 4 or not cut else math.nextafter(cut, math.inf)
    for row in range(0, row_count, 7):
        columns["town"][row], columns["kind"][row - 1] = "new", "c"
        columns["spend"][row - 2] = columns["kind"][row - 3] = None
    # The last second of a leap year, the first of a year, and that of a leap day.
    columns["when"][:3] = 978_307_199, 0, 951_782_400
    return columns


def check(request, engine, name, model, columns=None):
    form = form_of(name, model)
    columns = columns or hard_rows(form)
    types = dict(model.encoding.inputs)
    answers = model.predict(model.encoding.encode(table_of(columns, types))[0])
    expected = {
        key: [v.values[c] for c in v.codes] if isinstance(v, Categorical) else v.tolist()
        for key, v in ModelOutputs(model.task, model.classes).as_columns(answers).items()
    }
    if engine == "onnx":
        found = onnx_columns(run_onnx(write_onnx(form, "model"), columns)[0])
    else:
        sql_types = {name: SQL_TYPES[kind] for name, kind in types.items()}
        cells = {
            name: [c if c is None or types[name] != "date" else iso_from_seconds(c) for c in own]
            for name, own in columns.items()
        }
        sql = write_sql(form, DIALECTS[engine], ["input"])
        names, found = run_sql(request, engine, sql, cells, sql_types)
        assert names == [*columns, *expected]
        found = found[len(columns) :]
    assert_same_answers(found, [*expected.values()])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("name", "task"), EXPORTED)
def test_a_calibrated_model_gives_the_same_answers(request, engine, name, task):
    params = tuple(quick_params(name).items())
    check(request, engine, name, calibrated(fitted(name, task, params, class_count=2)))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("name", "task", "params"), VARIANTS, ids=str)
def test_each_kind_of_model_gives_the_same_answers(request, engine, name, task, params):
    check(request, engine, name, fitted(name, task, tuple(params.items())))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("name", "task", "params"), [VARIANTS[i] for i in (1, 5, 7, 10)], ids=str)
def test_extreme_numbers_neither_overflow_nor_underflow(request, engine, name, task, params):
    extremes = [1.7e308, -1.7e308, 1e155, 5e-324, -1e-200, 1e4, 0.0]
    columns = customers(2 * len(extremes), gaps=0)[0]
    columns["size"][::2] = columns["spend"][1::2] = extremes
    check(request, engine, name, calibrated(fitted(name, task, tuple(params.items()))), columns)


@pytest.mark.parametrize("engine", ENGINES)
def test_more_classes_than_a_function_takes_arguments(request, engine):
    model = fitted("decision-tree", "classification", (("pruning", "none"),), class_count=140)
    check(request, engine, "decision-tree", calibrated(model))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_tree_deeper_than_sql_can_nest(request, engine):
    columns, algorithm = {"x": [float(x) for x in range(120)]}, algorithm_named("decision-tree")
    training = Training.of(table_of(columns), Categorical.of("ab" * 60))
    model = algorithm.fit(training, algorithm.params(pruning="none", min_rows_leaf=1, shrinkage=0))
    assert len(model.tree.nodes) > 200
    check(request, engine, "decision-tree", model, columns)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_split_on_whether_a_category_is_missing(request, engine):
    columns, algorithm = {"x": ["a", None, "b", None] * 9}, algorithm_named("decision-tree")
    training = Training.of(table_of(columns), np.array([0.0, 1] * 18))
    model = algorithm.fit(training, algorithm.params(splits="binary"))
    assert len(model.tree.nodes) == 3
    check(request, engine, "decision-tree", model, {"x": ["a", None, "new"]})


@pytest.mark.parametrize("engine", ENGINES)
def test_a_blend_over_hundreds_of_branches(request, engine):
    algorithm, codes = algorithm_named("decision-tree"), np.arange(900) % 300
    training = Training.of(table_of({"x": [f"k{code}" for code in codes]}), np.sqrt(codes))
    params = algorithm.params(splits="multiway", pruning="none", min_rows_leaf=1)
    model = algorithm.fit(training, params)
    assert len(model.tree.nodes) == 301
    check(request, engine, "decision-tree", model, {"x": ["k0", "k99", None, "new"]})


@pytest.mark.parametrize("engine", ENGINES)
def test_the_largest_boosted_tree_is_within_each_parser(request, engine):
    columns, algorithm = {f"x{bit}": [] for bit in range(10)}, algorithm_named("boosted-trees")
    for bit, cells in enumerate(columns.values()):
        cells += [row >> bit & 1 for row in range(1024)]
    params = algorithm.params(rounds=1, leaves=1024, bags=1, min_rows_leaf=1, l2=0)
    model = algorithm.fit(
        Training.of(table_of(columns), np.sum([*columns.values()], 0, float)), params
    )
    assert model.structure()["leaves"] >= 1024
    check(request, engine, "boosted-trees", model, {k: v[::37] for k, v in columns.items()})


def test_a_model_too_wide_for_an_engine_is_refused():
    training = sample_training(12, task="clustering", numbers=1700, categories=0, texts=0)
    algorithm = algorithm_named("kmeans")
    form = form_of("kmeans", algorithm.fit(training, algorithm.params(k=2, scale="standard")))
    with pytest.raises(Problem, match="Postgres takes 1,664"):
        write_sql(form, DIALECTS["postgres"], ["input"])


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_default_boosted_model_of_30000_rows_runs_in_every_engine(request, task):
    model = calibrated(fitted("boosted-trees", task, row_count=30_000, class_count=2))
    for engine in [*DIALECTS, "onnx"]:
        check(request, engine, "boosted-trees", model)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_what_cannot_be_carried_over_is_refused_by_name(name):
    algorithm = algorithm_named(name)
    model = algorithm.fit(sample_training(task=algorithm.tasks[0]), algorithm.params())
    with pytest.raises(Problem, match="'text_0'" if algorithm.formula else name) as refusal:
        form_of(name, model)
    assert refusal.value.code == "cannot_export"


@pytest.mark.parametrize("engine", ENGINES)
def test_boosted_trees_with_a_category_of_which_no_level_recurs(request, engine):
    columns, signal = customers(200)
    columns["town"] = [town and f"t{row}" for row, town in enumerate(columns["town"])]
    algorithm = algorithm_named("boosted-trees")
    training = Training.of(table_of(columns, TYPES), signal)
    check(request, engine, algorithm.name, algorithm.fit(training, algorithm.params(rounds=3)))
