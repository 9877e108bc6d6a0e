"""Clustering: a row's cluster and its distance from the centre, judged by the silhouette."""

from collections.abc import Sequence
from types import MappingProxyType
from typing import Literal

from models.core.assessment import Assessment
from models.core.contract import Clusterer, Model, Target
from models.core.data.encoding import Rows
from models.core.data.labels import Label
from models.core.metrics import Metric, MetricName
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
        training_rows: Rows | None = None,
    ) -> Evaluated:
        assert isinstance(model, Clusterer)
        source = {"method": "dataset", "dataset": None, "rows": rows.size}
        return source | model.assess(rows, seed), []


TASK = Clustering()
