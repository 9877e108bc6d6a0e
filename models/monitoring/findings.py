"""What has changed in each series, in figures and in words, and in the user's own units."""

from collections.abc import Iterator
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from models.core.arrays import Floats, Mask
from models.core.messages import rounded, shown
from models.core.problems import Notice
from models.monitoring.drift import DriftTest, shares_of
from models.monitoring.profile import (
    FIRST_BIN,
    FIRST_LEVEL,
    MISSING,
    OTHER,
    SUM,
    UNSEEN,
    Series,
    TrainingProfile,
)

_MAX_CLAUSES = 3
_MAX_WARNINGS = 20


class SeriesSummary(TypedDict):
    """All but `mean` are shares."""

    missing: float
    mean: NotRequired[float]
    out_of_range: NotRequired[float]
    unknown_words: NotRequired[float]
    unseen: NotRequired[float]
    shares: NotRequired[dict[str, float]]


class SeriesDrift(TypedDict):
    """`change` says in words how it has drifted. `current` is null if there were no rows."""

    drifted: bool
    change: str | None
    training: SeriesSummary | None
    current: SeriesSummary | None


class FeatureDrift(SeriesDrift):
    name: str
    importance: float


def findings(profile: TrainingProfile, counts: Floats) -> tuple[list[FeatureDrift], SeriesDrift]:
    """The features, with the drifted first and then by importance; and the answers."""
    drift, features = DriftTest(profile)(counts), []
    answers = SeriesDrift(drifted=False, change=None, training=None, current=None)
    for series, new, is_shifted, moved in zip(profile.series, counts, *drift, strict=False):
        old = np.array(series.counts)
        clauses = [*_clauses(series, old, new, is_shifted, moved)][:_MAX_CLAUSES]
        found = SeriesDrift(
            drifted=bool(clauses),
            change="; ".join(clauses) or None,
            training=_summary(series, old),
            current=_summary(series, new),
        )
        if series.column is None:
            answers = found
        else:
            features.append(FeatureDrift(name=series.name, importance=series.importance, **found))
    return sorted(features, key=lambda each: (not each["drifted"], -each["importance"])), answers


def drift_warnings(profile: TrainingProfile, counts: Floats) -> list[Notice]:
    features, answers = findings(profile, counts)
    warnings = [
        Notice(
            code="drift", message=f"In {f['name']!r}, {f['change']}.", loc=["columns", f["name"]]
        )
        for f in features[:_MAX_WARNINGS]
        if f["drifted"]
    ]
    if answers["drifted"]:
        warnings.append(Notice(code="drift", message=f"Of the answers, {answers['change']}."))
    return warnings


def _mean(series: Series, counts: Floats) -> float:
    return float(series.origin + series.scale * counts[SUM] / counts[FIRST_BIN:].sum())


def _summary(series: Series, counts: Floats) -> SeriesSummary | None:
    shares, (total,) = shares_of(counts)
    if not total:
        return None
    summary = SeriesSummary(missing=float(shares[MISSING]))
    if series.kind == "category":
        summary["unseen"] = float(shares[UNSEEN])
        summary["shares"] = dict(zip(series.levels, shares[FIRST_LEVEL:].tolist(), strict=False))
    elif series.kind == "text" and counts[FIRST_BIN:].any():
        summary["unknown_words"] = _mean(series, counts)
    elif series.kind == "number" and counts[FIRST_BIN:].any():
        summary["mean"] = _mean(series, counts)
        summary["out_of_range"] = float(shares[FIRST_BIN] + shares[FIRST_BIN + len(series.edges)])
    return summary


def _clauses(
    series: Series, old: Floats, new: Floats, is_shifted: bool, moved: Mask
) -> Iterator[str]:
    if is_shifted and series.kind == "text":
        before, after = _mean(series, old), _mean(series, new)
        yield f"{after:.0%} of the words are unknown, against {before:.0%} in training"
    elif is_shifted:
        yield _shift(series, old, new)
    if not moved.any():
        return
    shares = np.array([shares_of(old)[0], shares_of(new)[0]]).T
    for slot in sorted(np.flatnonzero(moved).tolist(), key=lambda slot: -np.ptp(shares[slot])):
        before, after = shares[slot]
        yield f"{after:.1%} are {_slot_name(series, slot)}, against {before:.1%} in training"


def _shift(series: Series, old: Floats, new: Floats) -> str:
    before, after = _mean(series, old), _mean(series, new)
    if abs(after - before) >= 0.1 * series.deviation:
        digits = 3 + int(np.log10(max(abs(before) / (abs(after - before) or 1), 1)))
        return (
            f"the mean is {rounded(after, digits)}, against {rounded(before, digits)} in training"
        )
    # The spread or the shape has changed, so name the edge at which the two differ most.
    old_shares, new_shares = (
        each[FIRST_BIN:].cumsum() / each[FIRST_BIN:].sum() for each in (old, new)
    )
    edge = int(np.abs(old_shares - new_shares)[: len(series.edges)].argmax())
    return (
        f"{new_shares[edge]:.0%} are below {rounded(series.edges[edge], 3)}, against "
        f"{old_shares[edge]:.0%} in training"
    )


def _slot_name(series: Series, slot: int) -> str:
    if slot == MISSING:
        return "empty" if series.kind == "text" else "missing"
    if series.kind == "number":
        return f"{'below' if slot == FIRST_BIN else 'above'} the training range"
    if slot >= FIRST_LEVEL:
        return shown(series.levels[slot - FIRST_LEVEL])
    return "rarer categories" if slot == OTHER else "categories that training did not see"
