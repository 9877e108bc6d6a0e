"""What a task provides. Replies, files, tensors, specs and evaluations all follow from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence, Sized
from typing import Any, ClassVar, NamedTuple

from numpy.typing import NDArray

from models.core.arrays import Codes, Indices, Mask
from models.core.contract import Json, Model, Predictions, TaskName, Training
from models.core.data.encoding import Rows
from models.core.data.labels import Label
from models.core.data.table import Categorical
from models.core.metrics import Metric, MetricName
from models.core.problems import Notice

Arrays = dict[str, NDArray[Any]]
Evaluated = tuple[Json, list[Notice]]
"""An evaluation, in the shape that its task defines, and the warnings that follow from it."""


class Output(NamedTuple):
    """One named part of a model's answer."""

    field: str
    """Its name in a JSON reply."""
    column: str
    """Its name in a file. With `keys` there is one column for each, which fills in the `{}`."""
    tensor: str
    """Its name in the inference protocol, which is the one that MLServer uses."""
    json_type: Any
    read: Callable[[Predictions], NDArray[Any]]
    """Its values: (rows,), or (rows, keys)."""
    labels: Sequence[Label] | None = None
    """If given, the values are positions in this list."""
    keys: Sequence[str] | None = None


class Task(ABC):
    name: ClassVar[TaskName]
    evaluation_type: ClassVar[Any]
    """The TypedDict that its evaluations fit."""

    @abstractmethod
    def outputs(self, classes: Sequence[Label] = ()) -> tuple[Output, Output]:
        """The answer itself, and what says how sure it is."""

    @abstractmethod
    def metric(self, name: MetricName, training: Training, params: Sequence[Json]) -> Metric:
        """What ranks the candidates that have these `params`."""

    @abstractmethod
    def metric_for_comparing(self, name: MetricName, evaluation: Json) -> Metric:
        """What decides between two models, of which one has this evaluation."""

    @abstractmethod
    def evaluate(
        self,
        model: Model,
        rows: Rows,
        target: Categorical | None,
        seed: int,
        metric: MetricName = "auto",
        training_rows: Rows | None = None,
    ) -> Evaluated:
        """Scores a fitted model. Its `metric` and `training_rows` only sharpen the warnings."""

    def check_training(self, training: Training, target_name: str | None) -> None:  # noqa: B027
        """Refuses a target that cannot be learnt."""

    def check_test(self, training: Training, target: Categorical | None) -> None:  # noqa: B027
        """Refuses a test target that no model of these training rows can be scored against."""

    def training_warnings(self, training: Training, seed: int) -> Iterator[Notice]:
        return iter(())

    def paired_lists(self, evaluation: Json) -> Iterator[tuple[Sized, Sized]]:
        """Those that pictures draw against each other. An imported model's must be as long."""
        return iter(())


class SupervisedTask(Task):
    """A task with a target, whose models are scored on rows that they did not learn from."""

    @abstractmethod
    def strata(self, training: Training) -> Codes:
        """Each row's stratum, which splits spread evenly over the folds."""

    @abstractmethod
    def test_fold(
        self, fit: Callable[[Training], Model], training: Training, kept: Indices, held: Indices
    ) -> Arrays:
        """Fits on the `kept` rows, and sums up the model's answers for the `held` ones."""

    @abstractmethod
    def score(self, metric: Metric, folds: Sequence[Arrays]) -> Json:
        """A leaderboard's `score` and `accuracy`, from the results of `test_fold`."""

    @abstractmethod
    def evaluate_folds(
        self, folds: Sequence[Arrays], training: Training, metric: Metric, is_duplicate: Mask
    ) -> Evaluated:
        """`is_duplicate` marks the tested rows, fold by fold, that equal a row learnt from."""


def has_target(task: Task) -> bool:
    return isinstance(task, SupervisedTask)
