"""Gives a new version's clusters the numbers that callers know them by."""

import numpy as np

from models.core.arrays import Codes, Indices


def matching_order(labels: Codes, earlier: Codes, k: int) -> Indices:
    """For each number below `k`, the cluster of `labels` that should bear it.

    `earlier` is each row's cluster in another model. The pairs of clusters that share most rows
    are matched first, and clusters with no match take the numbers that are left.
    """
    usable = earlier < k
    pairs, shared = np.unique(earlier[usable] * np.int64(k) + labels[usable], return_counts=True)
    order, is_free = np.full(k, -1), np.ones(k, bool)
    for pair in pairs[np.argsort(-shared, kind="stable")].tolist():
        number, cluster = divmod(pair, k)
        if order[number] < 0 and is_free[cluster]:
            order[number], is_free[cluster] = cluster, False
    order[order < 0] = np.flatnonzero(is_free)
    return order
