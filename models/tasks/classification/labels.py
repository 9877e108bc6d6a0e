"""Checks a target's classes, and matches a test dataset's labels to a model's."""

from collections.abc import Sequence

import numpy as np

from models.core.contract import Target
from models.core.data.labels import UNSEEN, Label, Matcher
from models.core.data.table import Categorical
from models.core.messages import listed
from models.core.problems import Problem

MAX_CLASSES = 1000
_MAX_UNKNOWN_LABELS = 20
_OTHER_UNKNOWN_LABELS = "(other unknown labels)"


def check_class_count(target: str, count: int) -> None:
    if not 2 <= count <= MAX_CLASSES:
        raise Problem(
            "too_few_classes" if count < 2 else "too_many_classes",
            f"The target {target!r} has {count:,} different values; a classifier needs from 2 to "
            f"{MAX_CLASSES:,} classes.",
            ["target"],
        )


def match_labels(classes: Sequence[Label], target: Target) -> tuple[Categorical, list[Label]]:
    """The target, coded by the model's classes and then by unknown labels; and those labels."""
    if not isinstance(target, Categorical):
        message = "A classifier is scored against the right answers; add the target column."
        raise Problem("missing_target", message)
    codes, labels = target.in_order()
    places = np.array([*map(Matcher(classes).code, labels)], np.int32)
    unknown = [label for label, place in zip(labels, places, strict=True) if place == UNSEEN]
    if len(unknown) == len(labels):
        raise Problem(
            "labels_match_no_class",
            f"No label in the test dataset ({listed(labels)}) is one of the model's classes "
            f"({listed(classes)}). Spell them the same way, and check the target column.",
        )
    ranks = np.minimum(np.arange(len(unknown)), _MAX_UNKNOWN_LABELS)
    places[places == UNSEEN] = len(classes) + ranks
    shown = [*classes, *unknown[:_MAX_UNKNOWN_LABELS]]
    if len(unknown) > _MAX_UNKNOWN_LABELS:
        shown.append(_OTHER_UNKNOWN_LABELS)
    return Categorical(places[codes], shown), unknown
