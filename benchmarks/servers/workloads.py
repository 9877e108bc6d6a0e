"""The models that are served, in the same terms for Tellwhy and for the peers."""

from typing import Any, NamedTuple

from benchmarks.tables import TABLES, usual_preparation


class Workload(NamedTuple):
    algorithm: str
    params: dict[str, Any]
    is_mixed: bool = False


WORKLOADS = {
    "tree": Workload("decision-tree", {"criterion": "gini", "splits": "binary", "pruning": "none"}),
    "knn": Workload(
        "knn", {"k": 5, "scale": "standard", "weights": "uniform", "feature_weights": "none"}
    ),
    "bayes": Workload("naive-bayes", {"numeric": "gaussian", "alpha": 1.0}),
    "boosted": Workload(
        "boosted-trees", {"rounds": 100, "leaves": 31, "learning_rate": 0.1, "bags": 1}
    ),
    "kmeans": Workload("kmeans", {"k": 2}),
    "mixed": Workload("decision-tree", {"pruning": "none"}, is_mixed=True),
}


def training_table(name: str) -> tuple[Any, Any]:
    """569 rows of 30 numbers, or Titanic's categories and gaps."""
    from sklearn.datasets import load_breast_cancer

    if WORKLOADS[name].is_mixed:
        split = TABLES["titanic"]()
        return split.train, split.train_labels.astype(int)
    frame, labels = load_breast_cancer(return_X_y=True, as_frame=True)
    return frame.rename(columns=lambda column: column.replace(" ", "_")), labels.to_numpy()


def fitted_pipeline(name: str) -> Any:
    from sklearn.cluster import KMeans
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.tree import DecisionTreeClassifier

    frame, labels = training_table(name)
    if WORKLOADS[name].is_mixed:
        return make_pipeline(usual_preparation(frame), DecisionTreeClassifier()).fit(frame, labels)
    if name == "boosted":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(n_jobs=1, verbose=-1).fit(frame.to_numpy(), labels)
    pipelines = {
        "tree": DecisionTreeClassifier(),
        "knn": make_pipeline(StandardScaler(), KNeighborsClassifier()),
        "bayes": make_pipeline(GaussianNB()),
        "kmeans": make_pipeline(StandardScaler(), KMeans(2)),
    }
    return pipelines[name].fit(frame.to_numpy(), labels)
