"""The scripts that people write today, run by the peers' Python: `python -m … TASK FILE`.

Prints the seconds taken, not counting imports, the peak megabytes, and the answer.
"""

import json
import sys
import time
from typing import Any

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.race import own_peak_megabytes


def convert(path: str) -> Any:
    frame = pd.read_csv(path)
    frame.to_parquet(f"{path}.parquet")
    return len(frame)


def first_prediction(algorithm: str, path: str) -> Any:
    frame = pd.read_csv(path)
    numbers = frame.drop(columns="y").to_numpy()
    if algorithm == "kmeans":
        return int(KMeans(5, init=numbers[:5]).fit(numbers).predict(numbers[:1])[0])
    estimator = {
        "knn": KNeighborsClassifier(5),
        "decision-tree": DecisionTreeClassifier(),
        "naive-bayes": GaussianNB(),
    }[algorithm]
    return estimator.fit(numbers, frame["y"]).predict(numbers[:1])[0]


if __name__ == "__main__":
    task, file = sys.argv[1:]
    started = time.perf_counter()
    answer = convert(file) if task == "convert" else first_prediction(task, file)
    seconds = time.perf_counter() - started
    print(json.dumps([seconds, own_peak_megabytes(), answer]))
