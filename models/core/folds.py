"""Stratified k-fold splits, for cross-validation."""

import numpy as np

from models.core.arrays import Codes, Indices


def stratified_folds(labels: Codes, fold_count: int, seed: int) -> Indices:
    """Each row's fold. Fold sizes differ by one at most, in all and within each class."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    # NumPy sorts integers of up to 16 bits in linear time.
    narrow = labels.astype(np.min_scalar_type(labels.max(initial=0)))
    by_class = shuffled[np.argsort(narrow[shuffled], kind="stable")]
    folds = np.empty(len(labels), np.int64)
    folds[by_class] = np.arange(len(labels)) % fold_count
    return folds
