"""CatBoost at its defaults, run by the peers' Python: `python -m … SPLIT.pickle ANSWERS.npz`."""

import os
import sys
import time

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor


def main(source: str, destination: str) -> None:
    train, truth, test, _ = pd.read_pickle(source)
    categories = list(train.select_dtypes(exclude="number"))
    train, test = (frame.fillna(dict.fromkeys(categories, "")) for frame in (train, test))
    is_regression = truth.dtype.kind == "f"
    model = (CatBoostRegressor if is_regression else CatBoostClassifier)(
        cat_features=categories,
        thread_count=int(os.environ.get("TELLWHY_THREADS") or len(os.sched_getaffinity(0))),
        verbose=False,
        allow_writing_files=False,
    )
    start = time.perf_counter()
    model.fit(train, truth)
    seconds = time.perf_counter() - start
    answers = model.predict(test) if is_regression else model.predict_proba(test)
    np.savez(destination, answers=answers, seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
