"""What an algorithm provides, and what it is given."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from models.core.arrays import Codes, Floats, Indices
from models.core.calibration import Calibration, ClassCalibration, IntervalCalibration
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label
from models.core.data.table import Categorical, Feature, Table
from models.core.disclosure import FULL_DISCLOSURE, Disclosure
from models.core.fitted_state import FittedState
from models.core.metrics import MetricName
from models.core.problems import Problem, damaged_model
from models.core.splits import SplitKey, Splits, cross_validation
from models.core.views import ClusterMap, DrawnNode

if TYPE_CHECKING:
    from models.export.expressions import Estimate, Row

TaskName = Literal["classification", "regression", "clustering"]
Target = Categorical | Floats | None
"""Each row's class, or its number, or nothing for clustering."""
Json = dict[str, Any]


class Params(BaseModel):
    # The base of each algorithm's parameters. A docstring would show in every one's spec.
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    def check(self, features: Sequence[Feature], row_count: int) -> None:
        """Raise `invalid_parameter` for what is known to be wrong before any row is read."""

    @property
    def is_textbook(self) -> bool:
        """Whether these ask for answers that can be checked by hand, so for no calibration."""
        return False


class ClassifierParams(Params):
    class_weights: Literal["none", "balanced"] = Field(
        "none", description="`balanced` gives each class the same total weight."
    )


class RowOrigins(NamedTuple):
    """Each training row's position in its dataset, and its id if the dataset has such a column."""

    rows: Indices
    ids: Sequence[str | None] | None


@dataclass(frozen=True)
class Training:
    """The rows to learn from. Every category, word and class occurs in them."""

    encoding: Encoding
    rows: Rows
    task: TaskName = "clustering"
    classes: Sequence[Label] = ()
    labels: Codes = field(default_factory=lambda: np.empty(0, np.int32))
    """Each row's position in `classes`; empty for other tasks."""
    values: Floats = field(default_factory=lambda: np.empty(0))
    """Each row's number to predict; empty for other tasks."""
    split_key: SplitKey | None = None
    """What every choice made on held-out rows must respect, an algorithm's own included."""
    live_clusters: Codes | None = None
    """Each row's cluster in the model's live version, whose numbers a clustering should keep."""
    origins: Callable[[], RowOrigins] | None = None
    """Called only for a model that keeps its rows."""

    @staticmethod
    def of(table: Table, target: Target = None, split_key: SplitKey | None = None) -> "Training":
        encoded = Encoding.learn(table, split_dates=target is not None)
        unlabelled = Training(*encoded, split_key=split_key)
        if isinstance(target, Categorical):
            labels, classes = target.in_order()
            return replace(unlabelled, task="classification", classes=classes, labels=labels)
        return (
            unlabelled if target is None else replace(unlabelled, task="regression", values=target)
        )

    @property
    def truth(self) -> NDArray[Any]:
        """The right answers: `labels` or `values`."""
        return self.labels if self.classes else self.values

    @cached_property
    def strata(self) -> Codes:
        """What splits spread evenly: each row's class, or the decile of its value."""
        if self.classes:
            return self.labels
        cuts = np.quantile(self.values, np.arange(1, 10) / 10, method="lower")
        return np.searchsorted(cuts, self.values).astype(np.int32)

    def validation_splits(self, fold_count: int, seed: int) -> Splits:
        """Folds for an algorithm's own choices: by `split_key`, unless it has too few values."""
        with suppress(Problem):
            return cross_validation(self.strata, self.split_key, seed, fold_count, or_fewer=True)
        return cross_validation(self.strata, None, seed, fold_count, or_fewer=True)

    def validation_folds(self, enough_rows: int, seed: int) -> list[tuple[Indices, Indices]]:
        """The kept and held-out rows of as few of five folds as test that many; latest first."""
        splits = self.validation_splits(5, seed)._replace(max_tested=enough_rows)
        folds: list[tuple[Indices, Indices]] = []
        for fold in reversed(range(splits.fold_count)):
            if sum(len(held) for _, held in folds) < enough_rows:
                folds.append(splits.sides(fold))
        return folds

    def class_weights(self, params: ClassifierParams) -> Floats:
        """The weight of one row of each class."""
        counts = np.bincount(self.labels, minlength=len(self.classes))
        if params.class_weights == "none":
            return np.ones(len(counts))
        return len(self.labels) / (len(counts) * counts)

    def fold(self, kept: Indices, held_out: Indices) -> tuple["Training", Rows, Codes]:
        """Splits off a fold that knows only the categories, words and classes of the `kept` rows.

        Returns that fold, the held-out rows in its encoding, and our code for each of its classes.
        """
        encoding, (rows, held) = self.encoding.restricted_to(
            self.rows.take(kept), self.rows.take(held_out)
        )
        key = self.split_key.take(kept) if self.split_key else None
        fold = replace(self, encoding=encoding, rows=rows, split_key=key, origins=None)
        if not self.classes:
            values = self.values[kept] if len(self.values) else self.values
            return replace(fold, values=values), held, self.labels
        labels = self.labels[kept]
        occurs = np.bincount(labels) > 0
        present = np.flatnonzero(occurs).astype(np.int32)
        labels = (np.cumsum(occurs, dtype=np.int32) - 1)[labels]
        classes = list(compress(self.classes, occurs))
        return replace(fold, classes=classes, labels=labels), held, present


@dataclass(frozen=True)
class FitContext:
    """What a fit needs beside data and parameters."""

    seed: int = 0
    metric: MetricName = "auto"
    """What `auto` values are chosen by."""
    progress: Callable[[float], None] = lambda share: None
    """Takes 0 to 1. Cheap, and safe on any thread."""
    on_fold: Callable[[Indices, FittedState], None] | None = None
    """See `Algorithm.validates_itself`. Takes some rows, and a model that did not learn from them,
    in the encoding and classes of all the rows. Safe on any thread."""


class Predictions(NamedTuple):
    labels: Codes
    """Each row's position in `classes`, or its cluster; zeros for a regression."""
    scores: Floats
    """For each row: its classes' probabilities; its distance to the centre; or, of a regression,
    (value, spread) as an estimate and (value, low, high) as an answer. The spread is any measure of
    the likely error, in the target's units."""


class HeldOut(NamedTuple):
    """Predictions for rows that the predicting model did not learn from."""

    rows: Indices
    """Their positions in the training rows."""
    folds: Codes
    predictions: Predictions


class Model(ABC):
    """A fitted result: immutable, and safe to call from many threads.

    Kernels do not check bounds and a model file may come from anyone, so a subclass's constructor
    takes each array through `FittedState.array` and raises `damaged_model` for any inconsistency.
    """

    task: ClassVar[TaskName]
    has_classes: ClassVar[bool] = False
    calibration: Calibration = Calibration()

    def __init__(self, encoding: Encoding, classes: Sequence[Label], fitted: FittedState) -> None:
        self.encoding = encoding
        self.classes = classes
        self.fitted = fitted

    @property
    @abstractmethod
    def microseconds_per_row(self) -> float:
        """A rough upper estimate for `predict`; the service keeps slow work off its event loop."""

    @property
    def memory_bytes(self) -> int:
        """Roughly what its arrays, and all that it derives from them, come to in use."""
        return 2 * sum(array.nbytes for array in self.fitted.arrays.values())

    @abstractmethod
    def estimate(self, rows: Rows) -> Predictions:
        """The algorithm's own answers, before `calibration`."""

    @abstractmethod
    def explanations(self, rows: Rows, answers: Predictions, disclosure: Disclosure) -> list[Json]:
        """Why each row got that answer, in the shape of `Algorithm.explanation`.

        Ask `disclosure` before showing anything from training that is not in `rows`.
        """

    def predict(self, rows: Rows) -> Predictions:
        return Predictions(*self.calibration.apply(*self.estimate(rows)))

    def explain(
        self, rows: Rows, disclosure: Disclosure = FULL_DISCLOSURE
    ) -> tuple[Predictions, list[Json]]:
        answers = self.predict(rows)
        return answers, self.explanations(rows, answers, disclosure)

    def with_calibration(self, calibration: Calibration) -> Self:
        if not calibration.suits(len(self.classes)):
            raise damaged_model("its calibration does not fit its classes")
        calibrated = copy.copy(self)
        calibrated.calibration = calibration
        return calibrated

    @abstractmethod
    def structure(self) -> Json:
        """What was learnt, in the shape of `Algorithm.structure`."""

    @abstractmethod
    def importance(self) -> Floats:
        """Each of `encoding.features`' share, as read off the fitted state; sums to 1, or is all 0.

        For a model with a target it is only a first guess: see `evaluation.importance`.
        """

    @abstractmethod
    def how_it_decides(self) -> str:
        """A few plain sentences for the report, whose reader is no specialist."""

    def drawn_tree(self, max_depth: int) -> list[DrawnNode] | None:
        """Its upper nodes for the `tree` picture, if it is a tree."""
        return None

    def cluster_map(self) -> ClusterMap | None:
        """The points of the `clusters` picture, if it has clusters."""
        return None


class Classifier(Model):
    task = "classification"
    has_classes = True
    calibration: ClassCalibration = ClassCalibration()
    adds_log_odds: ClassVar[bool] = False
    """Whether its explanations add up to log odds, which smoothing would spoil."""


class Regressor(Model):
    task = "regression"
    calibration: IntervalCalibration = IntervalCalibration()


class Clusterer(Model):
    task = "clustering"

    @abstractmethod
    def assess(self, rows: Rows, seed: int) -> Json:
        """How the clusters fit any rows, in the shape of `assessment.Assessment`."""


P = TypeVar("P", bound=Params)


@dataclass(frozen=True)
class Algorithm(Generic[P]):
    """All that the service knows of an algorithm. Its folder exports one as `ALGORITHM`."""

    name: str
    title: str
    params: type[P]
    learn: Callable[[Training, P, FitContext], FittedState]
    models: Sequence[type[Model]]
    """One class for each task that it serves."""
    explanation: Any
    """A TypedDict or a union of them, as is `structure`; both go into the OpenAPI spec."""
    structure: type[Any]
    examples: Callable[[], Iterable[tuple[Training, P]]]
    """Small fits that, with `predict` and `explain` on their own rows, reach every kernel."""
    exports: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)
    """Plain-text forms of a model, by format name."""
    formula: "Callable[[Any, Row], Estimate] | None" = None
    """A model's `estimate` as expressions over one row, which are exported as SQL or ONNX."""
    validates_itself: Callable[[P], bool] = lambda params: False
    """Whether a fit makes models on the default folds anyway, and passes them to `on_fold`. A job
    then tests those, and does not fit the algorithm again for each fold."""

    @property
    def tasks(self) -> list[TaskName]:
        return [model.task for model in self.models]

    def model_for(self, task: TaskName) -> type[Model]:
        return self.models[self.tasks.index(task)]

    def fit(self, training: Training, params: P, context: FitContext | None = None) -> Model:
        params.check(training.encoding.features, training.rows.size)
        fitted = self.learn(training, params, context or FitContext())
        return self.model_for(training.task)(training.encoding, training.classes, fitted)
