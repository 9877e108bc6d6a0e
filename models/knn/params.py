"""What a user can set."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from models.core.contract import ClassifierParams
from models.core.data.table import Feature
from models.core.problems import invalid_parameter

MAX_K = 10_000

Distance = Literal["euclidean", "manhattan", "cosine"]
Scaling = Literal["minmax", "standard", "log", "none"]
Voting = Literal["uniform", "distance", "squared_distance"]
Weighting = Literal["none", "relevance", "decorrelated"]


class KnnParams(ClassifierParams):
    k: Literal["auto"] | Annotated[int, Field(ge=1, le=MAX_K)] = Field(
        "auto", description="How many neighbours vote."
    )
    metric: Literal["auto", Distance] = Field(
        "auto", description="The distance. `auto` is euclidean, or cosine for text alone."
    )
    weights: Literal["auto", Voting] = Field(
        "auto",
        description="What a neighbour's vote is divided by: nothing, its distance, or the square.",
    )
    scale: Literal["auto", Scaling] = Field(
        "auto",
        description="How numbers are made comparable: by their range, by their standard "
        "deviation, by the same after long tails are compressed (`log`), or not at all.",
    )
    feature_weights: Literal["auto", Weighting] = Field(
        "auto",
        description="`relevance` weighs each feature and word by what it tells about the target; "
        "`decorrelated` also keeps numbers that move together from counting twice.",
    )

    def check(self, features: Sequence[Feature], row_count: int) -> None:
        if self.k != "auto" and self.k > row_count:
            raise invalid_parameter(
                "k", f"k is {self.k} but there are {row_count} rows; use {row_count} or fewer."
            )

    @property
    def is_textbook(self) -> bool:
        if self.feature_weights == "auto":
            return self.k != "auto" and self.weights != "auto"
        return self.k != "auto" and self.feature_weights == "none"
