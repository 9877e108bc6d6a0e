"""What monitoring says of a version."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from models.core.problems import Notice
from models.evaluation.live import Verdict
from models.evaluation.result import Evaluation
from models.monitoring.findings import FeatureDrift, SeriesDrift

Status = Literal["too_few_rows", "steady", "drifted", "no_profile"]


class LiveScore(BaseModel):
    """The score on the outcomes, beside that at training."""

    metric: str
    training: float | None
    live: float | None
    outcomes: int = Field(description="Past the size of the sample, an estimate.")
    verdict: Verdict | None = Field(description="Null if the version has no score from training.")


class Period(BaseModel):
    start: datetime
    rows: int
    status: Status
    outcomes: int = Field(description="Those among the sample that `performance` is computed on.")
    score: float | None


class MonitoringSummary(BaseModel):
    model: str
    version: int
    rows: int
    status: Status
    score: LiveScore | None


class MonitoringRead(BaseModel):
    model: str
    version: int
    since: datetime
    until: datetime
    rows: int
    status: Status = Field(description="Of the features and the answers, not of the score.")
    features: list[FeatureDrift] = Field(description="The drifted first, then by importance.")
    predictions: SeriesDrift
    performance: Evaluation | None = Field(description="On the predictions that have outcomes.")
    score: LiveScore | None
    timeline: list[Period] = Field(description="The hours, days or weeks that had traffic.")
    step_hours: int = Field(description="The length of each period of `timeline`.")
    warnings: list[Notice]
