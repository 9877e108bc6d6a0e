"""The gradients of squared error and of log loss."""

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.compute.kernel import inlined_kernel, reordering_kernel

_PACKED_TOTAL = 2.0**30
"""What the gradients' sizes, and the hessians, are scaled to add up to. No sum can overflow."""


@inlined_kernel
def _exp(x: float) -> float:
    """Right to five digits, and levelling off beyond ±30. Unlike `math.exp`, it vectorises."""
    t = min(max(x, -30.0), 30.0) / 256
    power = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120)))))
    for _ in range(8):
        power *= power
    return power


@reordering_kernel
def fill_estimates(
    scores: Floats, output: int, classifies: bool, totals: Floats, estimates: Floats
) -> None:
    """An output's scores as they are, their logistic function if it is alone, or else its softmax.

    A round takes the outputs in order, and the first sets `totals` for them all.
    """
    size = len(estimates)
    if not classifies:
        for row in range(size):
            estimates[row] = scores[0, row]
    elif len(scores) == 1:
        for row in range(size):
            estimates[row] = 1 / (1 + _exp(-scores[0, row]))
    else:
        if output == 0:
            totals[:] = 0
            for each in range(len(scores)):
                for row in range(size):
                    estimates[row] = _exp(scores[each, row])
                    totals[row] += estimates[row]
        for row in range(size):
            estimates[row] = _exp(scores[output, row]) / totals[row]


@reordering_kernel
def pack_gradients(
    estimates: Floats, truth: Floats, label: int, curvature: float, packed: Indices
) -> tuple[float, float]:
    """For the class `label`, or for numbers if it is -1. Returns what a unit of each half is worth.

    A class's hessian is `curvature` * p * (1 - p).
    """
    gradients, hessians = 1e-100, 1e-100
    for row in range(len(packed)):
        gradient, hessian = _derivatives(estimates[row], truth[row], label)
        gradients += abs(gradient)
        hessians += hessian
    gradient_scale, hessian_scale = _PACKED_TOTAL / gradients, _PACKED_TOTAL / hessians
    if label < 0:
        hessian_scale = np.floor(hessian_scale)
    for row in range(len(packed)):
        gradient, hessian = _derivatives(estimates[row], truth[row], label)
        upper = np.int32(np.rint(gradient * gradient_scale))
        lower = np.int32(max(np.rint(hessian * hessian_scale), 1.0))
        packed[row] = (np.int64(upper) << 32) + lower
    return 1 / gradient_scale, curvature / hessian_scale


@inlined_kernel
def _derivatives(estimate: float, truth: float, label: int) -> tuple[float, float]:
    if label < 0:
        return estimate - truth, 1.0
    return estimate - (1.0 if truth == label else 0.0), estimate * (1 - estimate)
