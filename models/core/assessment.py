"""How well a clustering fits some rows, and what its clusters are like."""

from typing import NotRequired

from typing_extensions import TypedDict

from models.core.data.labels import Label

CLEAR_SILHOUETTE = 0.25
"""Below this, Kaufman and Rousseeuw read a clustering as having no substantial structure."""

Centre = dict[str, Label | None]
"""By feature: a mean, the commonest category, or a text's weightiest words; null where unknown."""


class Distinction(TypedDict):
    """One way in which a cluster differs from the rows as a whole.

    The values are a feature's mean or, with `category` or `word`, the share of rows that hold it.
    """

    feature: str
    category: NotRequired[Label]
    word: NotRequired[str]
    cluster_value: float | str
    overall_value: float | str


class ClusterProfile(TypedDict):
    cluster: int
    rows: int
    share: float
    centre: Centre
    distinctive: list[Distinction]
    """The most telling first; empty for a cluster that got no row."""


class Assessment(TypedDict):
    inertia: float
    silhouette: float | None
    """From a sample when there are many rows; null when it has no meaning, as for one cluster."""
    clusters: list[ClusterProfile]
