"""Which pictures a model or a table has, as SVG or PNG."""

from functools import partial
from typing import Any

import numpy as np

from app.reports.canvas import Drawing, rendered
from app.reports.charts import draw_choices, draw_importance
from app.reports.classification import draw_calibration, draw_confusion, draw_roc
from app.reports.dependence import draw_dependence
from app.reports.kinds import DEFAULT_TREE_DEPTH, MAX_TREE_DEPTH, Picture, PictureFormat
from app.reports.points import draw_clusters, draw_table
from app.reports.regression import draw_predicted_against_actual
from app.reports.tree import draw_tree
from app.serving.card import ModelMetadata
from models.core.contract import Model
from models.core.data.table import Categorical, Table
from models.core.model_file import ModelFile
from models.core.problems import Problem


def _classifier_pictures(evaluation: Any) -> dict[Picture, Drawing]:
    drawings: dict[Picture, Drawing] = {
        "confusion": partial(draw_confusion, evaluation["confusion_matrix"])
    }
    if evaluation["roc_curves"]:
        drawings["roc"] = partial(draw_roc, evaluation)
    if evaluation.get("calibration"):
        drawings["calibration"] = partial(draw_calibration, evaluation)
    return drawings


def _regression_pictures(evaluation: Any) -> dict[Picture, Drawing]:
    return {"predicted": partial(draw_predicted_against_actual, evaluation)}


_EVALUATION_PICTURES = {"classification": _classifier_pictures, "regression": _regression_pictures}


def draw_model(
    saved: ModelFile, picture: Picture, format: PictureFormat, depth: int | None = None
) -> bytes:
    """`depth` is how many questions of a tree to follow, up to `MAX_TREE_DEPTH`."""
    drawings = drawings_of(saved.model, ModelMetadata(**saved.about), depth)
    if picture not in drawings:
        raise Problem(
            "no_such_picture",
            f"This model has no {picture} picture. It has: {', '.join(drawings) or 'none'}.",
        )
    return rendered(drawings[picture], format)


def drawings_of(
    model: Model, about: ModelMetadata, depth: int | None = None
) -> dict[Picture, Drawing]:
    drawings: dict[Picture, Drawing] = {}
    if nodes := model.drawn_tree(
        DEFAULT_TREE_DEPTH if depth is None else min(depth, MAX_TREE_DEPTH)
    ):
        drawings["tree"] = partial(draw_tree, nodes, model.classes)
    if chart := model.cluster_map():
        drawings["clusters"] = partial(draw_clusters, chart)
    if about.evaluation and (draw_evaluation := _EVALUATION_PICTURES.get(model.task)):
        drawings |= draw_evaluation(about.evaluation)
    if model.fitted.curves:
        drawings["choice"] = partial(draw_choices, model.fitted.curves)
    if (shares := np.array(about.importance or model.importance())).any():
        drawings["importance"] = partial(draw_importance, model.encoding.inputs, shares)
    if about.partial_dependence:
        drawings["dependence"] = partial(draw_dependence, about.partial_dependence)
    return drawings


def draw_scatter(
    table: Table, colour: Categorical | None, colour_name: str | None, format: PictureFormat
) -> bytes:
    """The table's first feature runs across, and its second upwards."""
    if len(table.features) != 2 or table.texts:
        message = "A scatter plot needs two different columns of numbers, dates or categories."
        raise Problem("invalid_scatter", message)
    return rendered(partial(draw_table, table, colour, colour_name), format)
