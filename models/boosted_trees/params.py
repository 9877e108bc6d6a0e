"""What the user may set."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, field_validator

from models.core.contract import ClassifierParams, Params
from models.trees.scan import MAX_LEAVES

Auto = Literal["auto"]
_Rounds = Annotated[int, Field(ge=1, le=20_000)]
_Leaves = Annotated[int, Field(ge=2, le=MAX_LEAVES)]
_Share = Annotated[float, Field(gt=0, le=1)]
_Rows = Annotated[int, Field(ge=1, le=10**9)]
_Penalty = Annotated[float, Field(ge=0, le=1e9)]
_Cuts = Literal["best", "random"]
_Start = Literal["constant", "linear"]


class BoosterSettings(BaseModel):
    """One booster of a blend. Its fields mean what the parameters of the same names do."""

    model_config = Params.model_config

    weight: _Share = Field(description="Its share of the blend.")
    rounds: _Rounds
    leaves: _Leaves
    learning_rate: _Share
    min_rows_leaf: _Rows
    l2: _Penalty
    row_share: _Share
    column_share: _Share
    cuts: _Cuts
    start: _Start


class BoostParams(ClassifierParams):
    rounds: Auto | _Rounds = Field(
        "auto",
        description="How many trees a bag grows, for each class if there are over two. `auto` "
        "stops when the loss on held-out rows no longer falls.",
    )
    leaves: Auto | _Leaves = Field("auto", description="The most leaves in a tree.")
    learning_rate: Auto | _Share = Field("auto", description="What each tree is scaled by.")
    bags: Auto | Annotated[int, Field(ge=1, le=20)] = Field(
        "auto",
        description="How many models are averaged, each with another fold of the rows held out. "
        "1 is plain boosting on all the rows.",
    )
    min_rows_leaf: Auto | _Rows = Field(
        "auto", description="The fewest rows in a leaf. For classes, rows count by their hessians."
    )
    l2: Auto | _Penalty = Field("auto", description="The penalty on the squares of leaves' values.")
    row_share: Auto | _Share = Field("auto", description="The share of rows drawn for each tree.")
    column_share: Auto | _Share = Field(
        "auto", description="The share of columns drawn for each split."
    )
    cuts: Literal["auto", _Cuts] = Field(
        "auto",
        description="`best` tries every threshold of a column; `random` tries one, which gives "
        "smoother answers.",
    )
    start: Literal["auto", _Start] = Field(
        "auto", description="What the trees correct: a `constant`, or a `linear` model."
    )
    blend: Auto | Annotated[list[BoosterSettings], Field(max_length=8)] = Field(
        "auto",
        description="Further boosters to average with this one, which gets the weight that they "
        "leave. `auto` tries a few shapes of tree, unless `leaves` is given.",
    )

    @field_validator("blend")
    @classmethod
    def _leaves_some_weight(
        cls, blend: Auto | list[BoosterSettings]
    ) -> Auto | list[BoosterSettings]:
        if blend != "auto" and sum(booster.weight for booster in blend) >= 1:
            raise ValueError("the weights must add up to less than 1")
        return blend

    @property
    def is_textbook(self) -> bool:
        return self.bags == 1 and "auto" not in (self.rounds, self.leaves, self.learning_rate)
