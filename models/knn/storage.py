"""The training rows as a model file holds them: each value in as few bytes as keep it exact."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes
from models.core.encoding import Encoding, Rows
from models.core.learnt import Learnt, sparse_arrays


def stored_rows(rows: Rows, labels: Codes) -> dict[str, NDArray[Any]]:
    return {
        "numbers": rows.numbers,
        "categories": rows.categories,
        "labels": labels,
        **sparse_arrays("words", rows.words),
    }


class StoredRows:
    def __init__(self, learnt: Learnt, encoding: Encoding, class_count: int) -> None:
        self.labels = learnt.array("labels", np.int32, (None,), 0, class_count - 1)
        n = len(self.labels)
        self.rows = Rows(
            learnt.array("numbers", np.float64, (n, len(encoding.number_features)), gaps=True),
            learnt.array("categories", np.int32, (n, len(encoding.levels)), -1),
            learnt.sparse("words", n, encoding.word_starts[-1]),
        )
