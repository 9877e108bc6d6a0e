"""What a job has to do, settled and checked when it is accepted."""

from pydantic import BaseModel

from app.datasets.model_reading import ModelReading
from app.training.requests import Promote
from app.training.splitting import SplitCandidate
from models.core.contract import Json
from models.core.data.table import Feature
from models.core.problems import Notice
from models.evaluation.spec import Plan


class JobSpec(BaseModel):
    time_limit_seconds: float | None = None


class TrainingSpec(JobSpec):
    plan: Plan
    recipe: Json | None = None
    """The job as it was asked; None if version 0.1.0 queued it."""
    target: str | None
    features: list[Feature]
    outcomes: bool = False
    """Whether it learns from the kept rows that have outcomes, beside its dataset."""
    reading: ModelReading | None = None
    """What is inherited from the live version."""
    time: Feature | None
    split_candidates: list[SplitCandidate] = []
    keeps_features: bool = True
    """False if the job chose them, and so may drop one that proves to group the rows."""
    ignored: list[str]
    promote: Promote
    force: bool
    warnings: list[Notice]
