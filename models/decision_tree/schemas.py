"""The shapes of a tree's structure and of its explanations."""

from typing import NotRequired

from typing_extensions import TypedDict

from models.core.data.labels import Label
from models.decision_tree.conditions import Op, Value


class TreeBranch(TypedDict):
    op: Op
    value: Value
    node: int
    takes_missing: bool


class TreeNode(TypedDict):
    """A classifier's has `label`, `probabilities` and `counts`; a regression's has the others."""

    id: int
    feature: str | None
    label: NotRequired[Label]
    probabilities: NotRequired[dict[str, float]]
    prediction: NotRequired[float]
    low: NotRequired[float]
    high: NotRequired[float]
    rows: int
    counts: NotRequired[dict[str, int]]
    mean: NotRequired[float]
    impurity: float
    branches: list[TreeBranch]


class TreeRootGain(TypedDict):
    """A feature's best split of the root."""

    feature: str
    word: NotRequired[str]
    gain: float
    score: float


class TreeStructure(TypedDict):
    nodes: list[TreeNode]
    root_gains: list[TreeRootGain]


class TreeStep(TypedDict):
    """A branch that was taken, and the training rows that took it too."""

    feature: str
    op: Op
    value: Value
    withheld: NotRequired[int]
    """How many categories or words are left out of `value`, as the key may not see them."""
    actual: Label | None
    node: int
    rows: int
    counts: NotRequired[dict[str, int]]
    prediction: NotRequired[float]


class TreeBlendedBranch(TreeStep):
    share: float
    probabilities: NotRequired[dict[str, float]]


class TreeExplanation(TypedDict):
    """The path from the root, and the node at its end."""

    rule: str
    path: list[TreeStep]
    node: int
    rows: int
    counts: NotRequired[dict[str, int]]
    prediction: NotRequired[float]
    blend: NotRequired[list[TreeBlendedBranch]]
