"""Clustering: a row's cluster and its distance from the centre, judged by the silhouette."""

from collections.abc import Iterable, Iterator, Sequence
from types import MappingProxyType
from typing import Literal

from models.core.assessment import CLEAR_SILHOUETTE, Assessment
from models.core.contract import Clusterer, Model, Target
from models.core.data.encoding import Rows
from models.core.data.labels import Label
from models.core.metrics import Metric, MetricName
from models.core.problems import Notice
from models.tasks.contract import Evaluated, Output, Task


class ClusterEvaluation(Assessment):
    """On the model's own training rows, or on a dataset."""

    method: Literal["training", "dataset"]
    dataset: str | None
    rows: int


class Clustering(Task):
    name = "clustering"
    evaluation_type = ClusterEvaluation
    metrics = MappingProxyType({"silhouette": Metric("silhouette")})

    def outputs(self, classes: Sequence[Label] = ()) -> tuple[Output, Output]:
        return (
            Output("cluster", "cluster", "predict", int, lambda found: found.labels),
            Output("distance", "distance", "distance", float, lambda found: found.scores[:, 0]),
        )

    def evaluate(
        self,
        model: Model,
        rows: Rows,
        target: Target,
        seed: int,
        metric: MetricName = "auto",
        training_rows: Iterable[Rows] | None = None,
    ) -> Evaluated:
        assert isinstance(model, Clusterer)
        source = {"method": "dataset", "dataset": None, "rows": rows.size}
        assessment = model.assess(rows, seed)
        return source | assessment, [*_weak_clusters(assessment["silhouette"])]


def _weak_clusters(silhouette: float | None) -> Iterator[Notice]:
    if silhouette is not None and silhouette < CLEAR_SILHOUETTE:
        message = (
            f"The clusters blend into each other (the silhouette is {silhouette:.2f}), so they "
            "divide the rows without being distinct groups. Try other features, or another k."
        )
        yield Notice(code="weak_clusters", message=message)


TASK = Clustering()
