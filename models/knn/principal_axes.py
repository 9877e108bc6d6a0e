"""How many principal axes a search by products should bound its distances on."""

import numpy as np

from models.core.arrays import Floats32

_TRIAL_QUERIES = 48
_PREFIXES = (14, 30, 46, 62, 94)

_MEASURING_COST = 12
"""Of one axis of one surviving row, in multiply-adds of a product."""


def best_basis(sample: Floats32) -> Floats32 | None:
    """The leading principal axes that make a trial search cheapest, if any do."""
    width = sample.shape[1]
    prefixes = [size for size in _PREFIXES if 2 * size <= min(sample.shape)]
    if not prefixes:
        return None
    centred = sample - sample.mean(0)
    centred /= max(np.abs(centred).max(), np.finfo(np.float32).tiny)
    # Any orthonormal basis gives true bounds, so a short power iteration is enough.
    sketch = centred.T @ (centred @ centred[: prefixes[-1] + 10].T)
    span = np.linalg.qr(sketch.astype(np.float64)).Q
    reduced = centred @ span.astype(np.float32)
    basis = (span @ np.linalg.eigh((reduced.T @ reduced).astype(np.float64))[1][:, ::-1]).astype(
        np.float32
    )
    projected = centred @ basis
    nearest = _trial_distances(centred).min(1, keepdims=True)
    costs = {width: float(width)}
    for size in prefixes:
        survivors = np.mean(_trial_distances(projected[:, :size]) < nearest)
        costs[size] = size + float(survivors) * width * _MEASURING_COST
    best = min(costs, key=costs.__getitem__)
    return None if best == width else np.ascontiguousarray(basis[:, :best])


def _trial_distances(sample: Floats32) -> Floats32:
    lengths = np.vecdot(sample, sample)
    queries = sample[:_TRIAL_QUERIES]
    squares: Floats32 = lengths[: len(queries), None] + lengths - 2 * queries @ sample.T
    np.fill_diagonal(squares, np.inf)
    return squares
