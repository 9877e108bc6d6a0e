"""What a task provides. Replies, files, tensors, specs and evaluations all follow from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Annotated, Any, ClassVar, NamedTuple

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from models.core.arrays import Floats
from models.core.calibration import Calibration
from models.core.contract import HeldOut, Json, Model, Predictions, Target, TaskName, Training
from models.core.data.encoding import Rows
from models.core.data.labels import Label
from models.core.data.table import FeatureType
from models.core.metrics import Metric, MetricName
from models.core.problems import Notice
from models.core.splits import Splits

Evaluated = tuple[Json, list[Notice]]
"""An evaluation, in the shape that its task defines, and the warnings that follow from it."""
Figures = dict[str, float]
"""Values by the names of their metrics."""


class Objective(BaseModel):
    """What a job aims for. A task refuses the fields that are not its own."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    metric: MetricName = Field(
        default="auto",
        description="What candidates are chosen by: by default log loss, or RMSE for a number.",
    )
    costs: dict[str, Annotated[float, Field(ge=1e-12, le=1e12)]] | None = Field(
        default=None,
        description="For each class, the cost of missing one row of it; 1 where not given. The "
        "label is the class with the highest cost × probability.",
    )
    calibrate: bool | None = Field(
        default=None,
        description="Whether to calibrate probabilities on held-out rows. By default yes, unless "
        "`params` ask for the textbook model, such as a tree with `pruning: none`.",
    )
    coverage: float | None = Field(
        default=None,
        ge=0.01,
        le=0.999,
        description="The share of true values that a regression's intervals hold; 0.9 by default.",
    )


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
    metrics: ClassVar[Mapping[str, Metric]]
    """The first is the default."""
    target_type: ClassVar[FeatureType] = "category"
    """How its target is read, if it has one."""
    options: ClassVar[tuple[str, ...]] = ()
    """The fields of `Objective` that it takes."""

    def metric(self, name: MetricName) -> Metric:
        return self.metrics[next(iter(self.metrics)) if name == "auto" else name]

    @abstractmethod
    def outputs(self, classes: Sequence[Label] = ()) -> tuple[Output, Output]:
        """The answer itself, and what says how sure it is."""

    @abstractmethod
    def evaluate(
        self,
        model: Model,
        rows: Rows,
        target: Target,
        seed: int,
        metric: MetricName = "auto",
        training_rows: Iterable[Rows] | None = None,
    ) -> Evaluated:
        """Scores a fitted model. Its `metric` and `training_rows` only sharpen the warnings.

        The training rows come in one part or more, so that they need not all be in memory.
        """

    def check_training(  # noqa: B027
        self, training: Training, target_name: str, objective: Objective
    ) -> None:
        """Refuses a target that cannot be learnt, or an objective that does not fit it."""

    def check_test(self, training: Training, target: Target) -> None:  # noqa: B027
        """Refuses a test target that no model of these training rows can be scored against."""

    def training_warnings(self, training: Training, seed: int) -> Iterator[Notice]:
        return iter(())

    def paired_lists(self, evaluation: Json) -> Iterator[tuple[Sized, Sized]]:
        """Pairs of the evaluation's lists that are drawn together, so must be equally long."""
        return iter(())

    def card_fields(self, model: Model) -> Json:
        """What a model's card says of how it answers."""
        return {}


class SupervisedTask(Task):
    """A task with a target, whose models are scored on rows that they did not learn from."""

    @abstractmethod
    def needs_held_out_rows(self, objective: Objective) -> bool:
        """Whether `calibrate` needs estimates for held-out rows to reach this objective."""

    @abstractmethod
    def calibrate(
        self,
        model_class: type[Model],
        training: Training,
        estimates: HeldOut | None,
        objective: Objective,
        params: Json,
    ) -> Calibration:
        """Fits the last step of a prediction. `params` are the candidate's."""

    def finish(
        self, model: Model, training: Training, objective: Objective, params: Json
    ) -> tuple[Model, list[Notice]]:
        """Adjusts the calibration, which was fitted to the folds' models, to the stored one."""
        return model, []

    @abstractmethod
    def align(
        self, classes: Sequence[Label], target: Target, answers: Predictions
    ) -> tuple[NDArray[Any], Predictions]:
        """The truth and the answers as `score` takes them."""

    @abstractmethod
    def evaluate_answers(
        self, classes: Sequence[Label], target: Target, answers: Predictions, metric: MetricName
    ) -> Evaluated:
        """`evaluate`, for answers that were given earlier."""

    @abstractmethod
    def score(self, metric: Metric, truth: NDArray[Any], answers: Predictions) -> float: ...

    @abstractmethod
    def squared_errors(self, truth: NDArray[Any], estimates: Predictions) -> Floats:
        """The squared error of each row's estimate."""

    @abstractmethod
    def confirms_gain(self, earlier: Json, truth: NDArray[Any], answers: Predictions) -> bool:
        """Whether a better score than that of an `earlier` evaluation can be believed.

        Rows that happen to lack the rare large errors score well, and have no spread to show it.
        """

    @abstractmethod
    def evaluate_held_out(
        self,
        training: Training,
        answers: HeldOut,
        splits: Splits,
        metric: MetricName,
        selection_bias: Figures,
    ) -> Evaluated:
        """`selection_bias` is subtracted from the figures that it names."""


def has_target(task: Task) -> bool:
    return isinstance(task, SupervisedTask)
