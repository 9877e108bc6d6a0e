"""The parameters of k-means, and given centres as a table."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, FiniteFloat, TypeAdapter

from models.core.contract import Params
from models.core.data.dates import seconds_from_iso
from models.core.data.labels import Label, label_text
from models.core.data.scaling import Scale
from models.core.data.table import Categorical, Feature, Table
from models.core.problems import invalid_parameter

MAX_K = 10_000

KMeansScale = Literal["robust", "log", Scale]
GivenCentre = dict[str, Label | None] | list[Label | None]

_NUMBER = TypeAdapter(FiniteFloat)


class KMeansParams(Params):
    k: Literal["auto"] | Annotated[int, Field(ge=1, le=MAX_K)] = Field(
        "auto", description="How many clusters. `auto` chooses by silhouette."
    )
    max_iterations: int = Field(
        500, ge=1, le=100_000, description="Stop here even if rows still change cluster."
    )
    scale: KMeansScale = Field(
        "robust",
        description="How numbers are scaled before distances are taken. `robust` is `standard`, "
        "with logarithms of long-tailed numbers and no say for a few outliers. `log` is the same, "
        "with logarithms of all numbers.",
    )
    init: (
        Literal["k-means++", "random"]
        | Annotated[list[GivenCentre], Field(min_length=1, max_length=MAX_K)]
    ) = Field(
        "k-means++",
        description="How to start. Or the starting centres in the data's own units, each an "
        "object keyed by feature or an array in feature order.",
    )

    def check(self, features: Sequence[Feature], row_count: int) -> None:
        name, k = "k", self.k
        if isinstance(self.init, list):
            name, k = "init", len(centres_table(self.init, features))
            if self.k not in ("auto", k):
                centres = "1 centre" if k == 1 else f"{k} centres"
                raise invalid_parameter(
                    "k", f"k is {self.k} but init gives {centres}; leave k out, or use {k}."
                )
        if k != "auto" and k > row_count:
            rows = "is 1 row" if row_count == 1 else f"are {row_count} rows"
            raise invalid_parameter(name, f"k is {k} but there {rows}; use {row_count} or fewer.")


def centres_table(centres: Sequence[GivenCentre], features: Sequence[Feature]) -> Table:
    rows = [
        _in_feature_order(centre, position, features) for position, centre in enumerate(centres)
    ]
    columns = list(zip(features, zip(*rows, strict=True), strict=True))
    numbers = [_numbers(cells, feature) for feature, cells in columns if feature.is_numeric]
    return Table(
        features,
        np.array(numbers, np.float64).reshape(-1, len(rows)).T.copy(),
        [Categorical.of(cells) for feature, cells in columns if feature.type == "category"],
        [
            [None if cell is None else label_text(cell) for cell in cells]
            for feature, cells in columns
            if feature.type == "text"
        ],
    )


def _in_feature_order(
    centre: GivenCentre, position: int, features: Sequence[Feature]
) -> list[Label | None]:
    if isinstance(centre, list):
        if len(centre) == len(features):
            return centre
        values = "1 value" if len(centre) == 1 else f"{len(centre)} values"
        wanted = "is 1 feature" if len(features) == 1 else f"are {len(features)} features"
        fault = f"has {values} but there {wanted}"
    else:
        names = [feature.name for feature in features]
        if unknown := centre.keys() - names:
            fault = f"names {min(unknown)!r}, which is not a feature"
        elif absent := names - centre.keys():
            fault = f"lacks the feature {min(absent)!r}"
        else:
            return [centre[name] for name in names]
    raise invalid_parameter("init", f"init[{position}] {fault}; give one value for each feature.")


def _numbers(cells: Sequence[Label | None], feature: Feature) -> Sequence[Label | None]:
    if feature.type == "number" and set(map(type, cells)) == {float}:
        return cells
    return [_number(cell, feature) for cell in cells]


def _number(cell: Label | None, feature: Feature) -> float:
    if cell is None:
        return np.nan
    try:
        if feature.type == "number":
            return _NUMBER.validate_python(str(cell))
        return seconds_from_iso(str(cell))
    except ValueError as error:
        wanted = "a number" if feature.type == "number" else "an ISO 8601 date"
        raise invalid_parameter(
            "init", f"init gives {cell!r} for {feature.name!r}; give {wanted}, or null."
        ) from error
