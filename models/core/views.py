"""What a model offers to be drawn, in terms that belong to no one algorithm."""

from typing import NamedTuple

from typing_extensions import TypedDict

from models.core.arrays import Codes, Floats


class Curve(TypedDict):
    """The scores behind one `auto` choice."""

    parameter: str
    metric: str
    values: list[float]
    scores: list[float]
    chosen: float


class DrawnNode(NamedTuple):
    parent: int
    """A position in the same list, earlier than this one; -1 at the root."""
    branch: str
    """The answer to the parent's question that leads here, such as `≤ 2.45`."""
    question: str | None
    """What the node asks about; None at a leaf."""
    label: int
    """A position in the model's classes."""
    rows: int
    share: float
    """The label's probability."""
    hidden_nodes: int
    """How many nodes below this one the depth limit leaves out."""
    number: tuple[float, float, float] | None = None
    """A regression's (value, low, high), in place of `label` and `share`."""


class ClusterMap(NamedTuple):
    """A sample of the rows, and the centres, on two axes."""

    axes: tuple[str, str]
    points: Floats
    clusters: Codes
    centres: Floats
