import re
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from app.reports.canvas import rendered, short
from app.reports.charts import draw_choices
from app.reports.classification import draw_confusion
from app.reports.pictures import draw_model, draw_scatter, drawings_of
from app.reports.tree import draw_tree
from app.serving.card import ModelMetadata
from models import ALGORITHMS
from models.core.data.table import Categorical
from models.core.problems import Problem
from models.core.views import DrawnNode
from tests.app.reports.fitted import CHINESE, CLASSES, DOLLARS, SCRIPT, awkward_model, texts_of
from tests.models.tables import table_of


@pytest.mark.parametrize("name", ALGORITHMS)
def test_every_picture_is_drawn_in_both_formats(name):
    saved = awkward_model(name)
    pictures = drawings_of(saved.model, ModelMetadata(**saved.about))
    assert "importance" in pictures
    for picture in pictures:
        assert texts_of(draw_model(saved, picture, "svg"))
        assert draw_model(saved, picture, "png").startswith(b"\x89PNG")


@pytest.mark.parametrize("picture", ["tree", "confusion", "roc", "importance"])
def test_awkward_names_show_as_text(picture):
    shown = " ".join(texts_of(draw_model(awkward_model("decision-tree"), picture, "svg")))
    assert all(name in shown for name in CLASSES)


def test_a_picture_that_the_model_lacks_lists_those_it_has():
    with pytest.raises(Problem, match="It has: clusters, choice, importance") as raised:
        draw_model(awkward_model("kmeans"), "tree", "svg")
    assert raised.value.code == "no_such_picture"


def test_the_depth_limit_says_what_it_hides():
    saved = awkward_model("decision-tree")
    shallow, deep = (texts_of(draw_model(saved, "tree", "svg", depth)) for depth in (1, 1000))
    assert len(shallow) < len(deep)
    assert any(text.startswith("+ ") for text in shallow)
    assert not any(text.startswith("+ ") for text in deep)


def test_a_split_of_thousands_of_branches_keeps_the_largest():
    root = DrawnNode(-1, "", "ticket", 0, 9_999, 0.5, 0)
    leaves = [DrawnNode(0, f"= t{i}", None, 0, 5_000 if i == 77 else 1, 1, 0) for i in range(5_000)]
    shown = texts_of(rendered(partial(draw_tree, [root, *leaves], ["yes"]), "svg"))
    assert {"= t77", "4,989 more branches", "4,989 rows"} <= set(shown)


def test_a_wide_tree_fits_the_page_with_its_conditions_whole():
    condition = 'in {"Western Australia", "Northern Territory", "New South Wales"} or missing'
    question = "state of the customer's billing address"
    nodes = [DrawnNode((i - 1) // 2, condition, question, 0, 123_456, 0.5, 9) for i in range(31)]
    drawing = partial(draw_tree, nodes, ["a class with a long name"])
    svg = rendered(drawing, "svg")
    page_points = 56 * 12
    assert float(re.search(rb'width="([\d.]+)pt"', svg)[1]) <= page_points
    assert " ".join(texts_of(svg)).count(f"{condition} {question}") == 31


def test_a_regression_tree_shows_numbers_and_intervals():
    leaf = DrawnNode(-1, "", None, 0, 5, 1, 0, (1234567.891, 1200000.1, 1269135.7))
    shown = texts_of(rendered(partial(draw_tree, [leaf], ()), "svg"))
    assert shown == ["1,234,600", "1,200,000 to 1,269,100", "5 rows"]


def test_a_matrix_of_many_classes_keeps_the_mixed_up_and_then_the_largest():
    counts = np.diag(np.arange(100) + 100)
    counts[5, :2] = 3, 4
    counts[99, 10:70] = 1
    matrix = {"labels": [f"c{code}" for code in range(100)], "counts": counts.tolist()}
    shown = set(texts_of(rendered(partial(draw_confusion, matrix), "svg")))
    assert {"c0", "c1", "c5", "c99", "199", "c69", "(70 others)", "34"} <= shown
    assert not {"c10", "c98"} & shown


@pytest.mark.parametrize("values", [[3], [1, 3, 5], [0, 1e-5, 3], [3, 30, 300]])
def test_a_choice_has_plain_numbers_on_its_axis(values):
    curve = {
        "parameter": "k",
        "metric": "accuracy",
        "values": values,
        "scores": values,
        "chosen": 3,
    }
    shown = texts_of(rendered(partial(draw_choices, [curve]), "svg"))
    assert "Chosen: k = 3" in shown
    assert not any("$" in text for text in shown)


def test_a_large_scatter_is_sampled_and_keeps_its_rare_class():
    codes = np.zeros(300_000, np.int32)
    codes[:2] = 1, -1
    table = table_of(np.random.default_rng(0).normal(size=(len(codes), 2)))
    svg = draw_scatter(table, Categorical(codes, [CHINESE, "_rare"]), SCRIPT, "svg")
    assert {CHINESE, "_rare", "(missing)", SCRIPT} <= set(texts_of(svg))
    assert any(text.endswith(" of 300,000 rows") for text in texts_of(svg))
    assert len(svg) < 500_000


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([1.7e308, -1.7e308, 0], "number"),
        ([5e-324, 0, 0], "number"),
        ([None] * 3, "number"),
        ([1.6e9, 1.7e9, None], "date"),
        ([1.6e9] * 3, "date"),
        ([None] * 3, "date"),
        ([-62135596800, 1.6e9, 253402214400], "date"),
        (["a\x00b", SCRIPT, None], "category"),
        ([None] * 3, "category"),
        ([], "category"),
    ],
)
@pytest.mark.parametrize("coloured", [True, False])
def test_any_cells_can_be_scattered(cells, kind, coloured):
    table = table_of({DOLLARS: cells, CHINESE: cells}, {DOLLARS: kind, CHINESE: kind})
    colour = Categorical.of(CLASSES[: len(cells)]) if coloured else None
    shown = " ".join(texts_of(draw_scatter(table, colour, "class", "svg")))
    assert DOLLARS in shown
    assert CHINESE in shown


def test_a_text_cannot_be_scattered():
    with pytest.raises(Problem, match="numbers, dates or categories"):
        draw_scatter(table_of({"x": [1], "note": ["hi"]}, {"note": "text"}), None, None, "svg")


def test_long_names_stay_apart():
    assert short("x" * 50 + " one", 12) == "xxxxxxx… one"
    assert short("好" * 50, 12) == "好好好…好好"


def test_naming_a_picture_does_not_load_matplotlib():
    code = "import sys, app.reports.kinds; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
