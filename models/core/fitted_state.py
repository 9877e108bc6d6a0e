"""What an algorithm learns, in the form that a model file stores: named arrays plus JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from models.core.data.sparse import Sparse
from models.core.problems import Notice, damaged_model
from models.core.views import Curve

Scalar = TypeVar("Scalar", bound=np.generic)


@dataclass(frozen=True)
class FittedState:
    params: dict[str, Any]
    """The parameters, with what each `auto` became."""
    arrays: Mapping[str, NDArray[Any]]
    facts: dict[str, Any] = field(default_factory=dict)
    curves: Sequence[Curve] = ()
    warnings: Sequence[Notice] = ()

    def array(
        self,
        name: str,
        dtype: type[Scalar],
        shape: tuple[int | None, ...],
        low: float = -np.inf,
        high: float = np.inf,
        *,
        allow_nan: bool = False,
    ) -> NDArray[Scalar]:
        """The named array, checked for type, shape (None is any length) and `low..high`.

        Raises `damaged_model` if it fails, or holds an infinity, or a NaN without `allow_nan`.
        """
        array = self.arrays.get(name)
        if (
            array is None
            or array.dtype != dtype
            or array.ndim != len(shape)
            or any(want not in (None, have) for want, have in zip(shape, array.shape, strict=True))
        ):
            raise damaged_model(f"its array {name!r} is absent, or has the wrong type or shape")
        if array.size:
            smallest, largest = (np.fmin, np.fmax) if allow_nan else (np.minimum, np.maximum)
            ends = np.array([smallest.reduce(array, None), largest.reduce(array, None)], float)
            within = np.isfinite(ends) & (ends >= low) & (ends <= high)
            if not np.all(within | (allow_nan & np.isnan(ends))):
                raise damaged_model(f"its array {name!r} holds a value out of range")
        return np.asarray(array, order="C")

    def sparse(self, name: str, row_count: int, column_count: int) -> Sparse:
        """The sparse matrix that `sparse_arrays` stored under `name`, checked like `array`."""
        columns = self.array(f"{name}_columns", np.int32, (None,), 0, column_count - 1)
        starts = self.array(f"{name}_starts", np.int64, (row_count + 1,), 0, len(columns))
        if starts[0] != 0 or starts[-1] != len(columns) or np.any(np.diff(starts) < 0):
            raise damaged_model(f"the rows of {name!r} are out of order")
        return Sparse(starts, columns, self.array(f"{name}_values", np.float64, (len(columns),)))


def sparse_arrays(name: str, sparse: Sparse) -> dict[str, NDArray[Any]]:
    return {f"{name}_{part}": array for part, array in sparse._asdict().items()}
