"""Finds the cut of a leaf that lowers the loss most, by the second-order gain."""

from typing import Any

import numpy as np

from models.boosted_trees.growth.state import (
    BinnedRows,
    GrowthRules,
    RowNumbers,
    next_random,
    uniform,
)
from models.core.arrays import Codes, Indices
from models.core.compute.kernel import inlined_kernel

_LEAST_HESSIAN = 1e-3
_ROUNDING = 1.00001
"""A gain must exceed float32's error in the parent's own term."""


@inlined_kernel
def find_split(
    data: BinnedRows,
    rules: GrowthRules,
    rows: RowNumbers,
    left_sums: Indices,
    hessian_unit: float,
    random: int,
    leaf: Any,
) -> int:
    """Sets the leaf's `gain`, `sweep` and `cut`, and returns the generator's new state.

    As in LightGBM, a side's share of the hessian stands in for its share of the rows.
    """
    total = leaf["total"]
    hessian, l2 = total & 0xFFFFFFFF, np.float32(rules.l2 / hessian_unit)
    least = max((rules.min_rows_leaf - 0.5) * hessian / len(rows), _LEAST_HESSIAN / hessian_unit)
    limits = (
        np.float32(max(least, 0.5)),
        l2,
        np.float32(_ROUNDING * (total >> 32) ** 2 / (hessian + l2)),
    )
    best, column, is_drawn = 255, -1, False  # As a key of `_best_cut`, 255 is no gain.
    random, halves = next_random(random), left_sums.view(np.int32)
    # One column is certain to be tried, however small the share.
    certain = data.sweeps[int(uniform(random) * len(data.sweeps))]["column"]
    for number in range(len(data.sweeps)):
        sweep = data.sweeps[number]
        if sweep["column"] != column:
            column, random = sweep["column"], next_random(random)
            is_drawn = uniform(random) < rules.column_share or column == certain
        if not is_drawn:
            continue
        start, end = sweep["start"], sweep["end"]
        if rules.random_cuts:
            random = next_random(random)
            drawn_bin = data.by_row[rows[int(uniform(random) * len(rows))], column]
            start = min(start + max(drawn_bin - 1, 0), end - 1)
            end = start + 1
        key = _best_cut(halves[2 * start : 2 * end], total, limits)
        if key > best:
            best, leaf["sweep"], leaf["cut"] = key | 255, number, start + 255 - (key & 255)
    leaf["gain"] = best >> 8
    return random


@inlined_kernel
def _best_cut(halves: Codes, total: int, limits: Any) -> int:
    """The highest gain's float32 bits, with 255 less its place in the lowest byte.

    Positive floats order as their bits do, and a maximum of integers vectorises. Reading the
    packed sums as their int32 `halves`, the lower first, doubles the vectors' lanes.
    """
    least, l2, unsplit = limits
    best, gradient, hessian = np.int32(0), np.int32(total >> 32), np.int32(total)
    for place in range(len(halves) // 2):
        upper, lower = halves[2 * place + 1], halves[2 * place]
        left, right = np.float32(upper), np.float32(np.int32(gradient - upper))
        left_hessian, right_hessian = np.float32(lower), np.float32(np.int32(hessian - lower))
        a, b = left_hessian + l2, right_hessian + l2
        gain = (left * left * b + right * right * a) / (a * b) - unsplit
        allowed = (left_hessian >= least) & (right_hessian >= least)
        bits = np.float32(gain if allowed else np.float32(0)).view(np.int32)
        best = max(best, np.int32((bits | 255) - place))
    return np.int64(best)  # type: ignore[return-value]
