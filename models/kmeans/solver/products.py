"""Nearest centres for rows of many numbers, by one float32 matrix product.

|x - c|² = |x|² + |c|² - 2 x·c takes half the arithmetic of the differences, but loses more digits.
So it settles only the rows whose nearest centre leads by more than it can be wrong.
"""

import numpy as np

from models.core.arrays import Codes, Floats, Floats32
from models.core.compute.kernel import borrowing_kernel, reordering_kernel
from models.kmeans.points import Centres, Points
from models.kmeans.solver.float32 import CEILING32, EPSILON32, median_origin
from models.kmeans.solver.hamerly import nearest_centres

_MIN_WIDTH, _MAX_CENTRES = 96, 2048
_UNDERFLOW = 1e-30
_UNSURE = -1


def suits_products(centres: Centres) -> bool:
    """Whether the product saves time, and a chunk of rows' products take little memory."""
    count, width = centres.dense.shape
    return not len(centres.sparse) and width >= _MIN_WIDTH and count <= _MAX_CENTRES


class ProductSearch:
    """Gives the same clusters as `nearest_centres`."""

    def __init__(self, centres: Centres) -> None:
        self._centres, self._origin = centres, median_origin(centres.dense)
        self._centres32, self._squares = _centred(centres.dense, self._origin)

    def nearest(self, points: Points) -> Codes:
        rows32, squares = _centred(points.dense, self._origin)
        with np.errstate(over="ignore", invalid="ignore"):
            products = rows32 @ self._centres32.T
        labels = np.empty(points.size, np.int32)
        rounding = (len(self._origin) + 10) * EPSILON32
        _clear_winners(products, squares, self._squares, rounding, labels)
        if len(unsure := np.flatnonzero(labels == _UNSURE)):
            labels[unsure] = nearest_centres(points.take(unsure), self._centres, self._origin)[0]
        return labels


@reordering_kernel
def _centred(dense: Floats, origin: Floats) -> tuple[Floats32, Floats]:
    """The rows less `origin`, as float32; and their squared lengths."""
    rows32, squares = np.empty(dense.shape, np.float32), np.empty(len(dense))
    for row in range(len(dense)):
        square = 0.0
        for column in range(len(origin)):
            rows32[row, column] = value = dense[row, column] - origin[column]
            square += value * value
        squares[row] = square
    return rows32, squares


@borrowing_kernel
def _clear_winners(
    products: Floats32, row_squares: Floats, centre_squares: Floats, rounding: float, labels: Codes
) -> None:
    """Fills `labels` from `products` (rows, centres), with `_UNSURE` where rounding could matter.

    A sum of n float32 products is off by at most n roundings of the lengths' product.
    """
    for row in range(len(labels)):
        nearest, least = 0, np.inf
        for centre in range(len(centre_squares)):
            squares = row_squares[row] + centre_squares[centre]
            high = squares * (1 + rounding) - 2 * products[row, centre]
            nearest, least = centre if high < least else nearest, min(high, least)
        candidates, overflows = 0, False
        for centre in range(len(centre_squares)):
            squares = row_squares[row] + centre_squares[centre]
            low = squares * (1 - rounding) - 2 * products[row, centre]
            candidates += low <= least + _UNDERFLOW
            overflows |= squares > CEILING32
        labels[row] = nearest if candidates == 1 and not overflows else _UNSURE
