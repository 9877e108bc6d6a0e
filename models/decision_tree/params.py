"""The tree's parameters."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from models.core.contract import ClassifierParams
from models.core.data.table import Feature
from models.core.problems import Problem, invalid_parameter

Auto = Literal["auto"]
Count = Annotated[int, Field(ge=1, le=1_000_000_000)]
Limit = Annotated[
    Count | None,
    BeforeValidator(
        lambda limit: None if limit == "unlimited" else limit, Count | Literal["unlimited"] | None
    ),
]


class TreeParams(ClassifierParams):
    splits: Literal["auto", "multiway", "binary"] = Field(
        "auto",
        description="`multiway` gives each category a branch; `binary` parts them into two sets. "
        "A number splits at a threshold either way.",
    )
    criterion: Literal[
        "auto", "information_gain", "gain_ratio", "gini", "entropy_sum", "variance"
    ] = Field(
        "auto",
        description="How a split is scored. `entropy_sum` sets one category against the rest and "
        "adds the two sides' entropies unweighted. `variance` is for regression.",
    )
    pruning: Literal["auto", "none", "pessimistic", "cost_complexity", "mdl"] = Field(
        "auto",
        description="How the grown tree is cut back. `pessimistic` and `mdl` "
        "(minimum description length) are for classes.",
    )
    leaf_cost: Auto | Annotated[float, Field(ge=0)] | None = Field(
        "auto",
        description="For `cost_complexity`: how many training errors, or how much squared error, "
        "a leaf must save to be kept.",
    )
    leaf_bits: Auto | Annotated[float, Field(ge=0)] | None = Field(
        "auto",
        description="For `mdl`: how many bits a leaf must save in describing the training classes.",
    )
    confidence: Auto | Annotated[float, Field(ge=1e-12, le=0.5)] | None = Field(
        "auto",
        description="For `pessimistic`: the chance that a leaf errs more often than estimated. "
        "Smaller prunes more.",
    )
    shrinkage: Auto | Annotated[float, Field(ge=0, le=1e12)] = Field(
        "auto",
        description="Pulls each answer towards those of the nodes above it. A split of about this "
        "many rows keeps half of its effect.",
    )
    max_depth: Limit = Field(
        None, description="The most questions on any path; `unlimited` or null for no limit."
    )
    min_rows_leaf: Auto | Count = Field("auto", description="The fewest training rows in a leaf.")
    safeguards: Auto | bool = Field(
        "auto",
        description="Charge a feature for its many ways to split, and smooth the answers. "
        "On unless `pruning` is `none` or `criterion` is `entropy_sum`.",
    )

    def check(self, features: Sequence[Feature], row_count: int) -> None:
        if self.criterion == "entropy_sum" and self.splits == "multiway":
            raise invalid_parameter(
                "criterion", "entropy_sum scores two sides; use it with splits: binary."
            )
        if self.criterion == "entropy_sum" and self.safeguards is True:
            raise invalid_parameter(
                "safeguards", "entropy_sum has no gain to charge; leave safeguards out."
            )
        for pruning, name in STRENGTHS.items():
            if isinstance(getattr(self, name), float) and self.implied_pruning != pruning:
                message = f"{name} is for {pruning} pruning, not {self.implied_pruning}; drop one."
                raise invalid_parameter(name, message)

    def unsuited(self, class_count: int) -> Problem | None:
        """The refusal of a value that does not suit this many classes; a regression has none."""
        if class_count and self.criterion == "variance":
            return invalid_parameter("criterion", "variance is for regression; leave it out.")
        if class_count > MAX_SHRUNK_CLASSES and self.shrinkage not in ("auto", 0):
            message = f"shrinkage takes up to {MAX_SHRUNK_CLASSES} classes; leave it out."
            return invalid_parameter("shrinkage", message)
        for name, allowed in _FOR_REGRESSION.items():
            if not class_count and (value := getattr(self, name)) not in allowed:
                message = f"{name}: {value} is for classes, not for a number; leave it out."
                return invalid_parameter(name, message)
        return None

    @property
    def is_textbook(self) -> bool:
        if self.safeguards == "auto":
            return self.pruning == "none" or self.criterion == "entropy_sum"
        return not self.safeguards

    @property
    def implied_pruning(self) -> str:
        """`pruning`, or under `auto` the kind whose strength is given."""
        given = [kind for kind, name in STRENGTHS.items() if isinstance(getattr(self, name), float)]
        return given[0] if given and self.pruning == "auto" else self.pruning


STRENGTHS = {"cost_complexity": "leaf_cost", "pessimistic": "confidence", "mdl": "leaf_bits"}
"""The parameter that says how hard each kind of pruning cuts."""
MAX_SHRUNK_CLASSES = 64
"""Shrinkage gives every node a share of every class, which would take too much memory past this."""
_FOR_REGRESSION = {
    "criterion": ("auto", "variance"),
    "pruning": ("auto", "none", "cost_complexity"),
    "confidence": ("auto", None),
    "leaf_bits": ("auto", None),
    "class_weights": ("none",),
}
