"""What one candidate did on one fold, and the same as arrays that can travel."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Mask
from models.core.metrics import ACCURACY, Metric
from models.evaluation.tally import Tally

TrialArrays = dict[str, NDArray[Any]]


class Standing(NamedTuple):
    """What a candidate is ranked by."""

    merit: float = -np.inf
    accuracy: float = np.nan

    @staticmethod
    def of(tally: Tally, metric: Metric) -> "Standing":
        return Standing(metric.signed(tally.score(metric)), tally.score(ACCURACY))


class Trial(NamedTuple):
    validation: Standing = Standing()
    """From the fold's training rows alone."""
    tally: Tally | None = None
    """From its held-out rows, as is `right`."""
    right: Mask = np.empty(0, np.bool_)
    failure: str = ""

    def to_arrays(self) -> TrialArrays:
        arrays: TrialArrays = {
            "validation": np.array(self.validation),
            "failure": np.frombuffer(self.failure.encode(), np.uint8),
        }
        if self.tally is not None:
            cells = np.flatnonzero(self.tally.counts)
            arrays |= self.tally._asdict()
            arrays |= {"cells": cells, "counts": self.tally.counts.ravel()[cells]}
            arrays["right"] = np.packbits(self.right)
        return arrays

    @staticmethod
    def from_arrays(arrays: TrialArrays) -> "Trial":
        validation = Standing(*arrays["validation"].tolist())
        failure = arrays["failure"].tobytes().decode()
        if "cells" not in arrays:
            return Trial(validation, failure=failure)
        counts = np.zeros((len(arrays["pairs"]),) * 2, np.int64)
        counts.flat[arrays["cells"]] = arrays["counts"]
        tally = Tally(*(arrays[name] for name in Tally._fields))._replace(counts=counts)
        right = np.unpackbits(arrays["right"], count=counts.sum()).astype(np.bool_)
        return Trial(validation, tally, right, failure)
