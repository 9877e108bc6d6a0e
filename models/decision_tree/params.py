"""The tree's parameters."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from models.core.contract import ClassifierParams
from models.core.data.table import Feature
from models.core.problems import invalid_parameter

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
    criterion: Literal["auto", "information_gain", "gain_ratio", "gini", "entropy_sum"] = Field(
        "auto",
        description="How a split is scored. `entropy_sum` sets one category against the rest and "
        "adds the two sides' entropies unweighted.",
    )
    pruning: Literal["auto", "none", "pessimistic", "cost_complexity"] = Field(
        "auto", description="How the grown tree is cut back."
    )
    leaf_cost: Auto | Annotated[float, Field(ge=0, le=1e12)] | None = Field(
        "auto",
        description="For `cost_complexity`: how many training errors a leaf must save to be kept.",
    )
    confidence: Auto | Annotated[float, Field(ge=1e-12, le=0.5)] | None = Field(
        "auto",
        description="For `pessimistic`: the chance that a leaf errs more often than estimated. "
        "Smaller prunes more.",
    )
    max_depth: Limit = Field(
        None, description="The most questions on any path; `unlimited` or null for no limit."
    )
    min_rows_leaf: Auto | Count = Field("auto", description="The fewest training rows in a leaf.")
    safeguards: Auto | bool = Field(
        "auto",
        description="Charge a feature for its many ways to split, smooth probabilities, and keep "
        "leaves for rare classes. On unless `pruning` is `none` or `criterion` is `entropy_sum`.",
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

    @property
    def implied_pruning(self) -> str:
        """`pruning`, or under `auto` the kind whose strength is given."""
        given = [kind for kind, name in STRENGTHS.items() if isinstance(getattr(self, name), float)]
        return given[0] if given and self.pruning == "auto" else self.pruning


STRENGTHS = {"cost_complexity": "leaf_cost", "pessimistic": "confidence"}
"""The parameter that says how hard each kind of pruning cuts."""
