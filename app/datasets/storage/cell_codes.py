"""A cell as one integer, which gives back its exact text and, for a plain decimal, its value.

The low six bits are the form: EMPTY, STRING, or a decimal's `places << 1 | negative`. The rest are
its digits, or a string's index. `mark` is the decimal mark's byte. See docs/stored-formats.md.
"""

from typing import Any

import numpy as np
from numba import float64
from numpy.typing import NDArray

from app.datasets.swar import Bytes, byte_at
from models.core.arrays import Floats
from models.core.compute.intrinsics import instruction
from models.core.compute.kernel import borrowing_kernel, inlined_kernel

CellCodes = NDArray[np.int64]

FORM_BITS = 6
FORM_MASK = 63
EMPTY, STRING = 62, 63
MAX_LINE_BYTES = 24
"""The longest decimal as text, with its line end."""

_DIGITS_LIMIT = 1 << 57
# With more places, `decode` could round the wrong way.
_MAX_PLACES = 20
# No two decimals of up to 15 digits are nearest to the same float.
_UNIQUE_DIGITS_LIMIT = 1e15
# Polars writes a smaller float with an exponent.
_SMALLEST_PLAIN = 1e-5
_DIVISORS = np.full(FORM_MASK + 1, np.nan)
_DIVISORS[: 2 * _MAX_PLACES + 2] = [s * 10**n for n in range(_MAX_PLACES + 1) for s in (1, -1)]
_NEWLINE, _MINUS, _ZERO = b"\n-0"


@inlined_kernel
def _read_digits(text: Bytes, start: int, digits: int) -> tuple[int, int]:
    while True:
        digit = byte_at(text, start) - _ZERO
        if digit < 0 or digit > 9:
            return digits, start
        digits = min(digits * 10 + digit, _DIGITS_LIMIT)
        start += 1


@inlined_kernel
def read_decimal(text: Bytes, start: int, mark: int) -> tuple[int, int]:
    """The code and the end of the plain decimal at `start`, or (EMPTY, start) if there is none."""
    negative = int(byte_at(text, start) == _MINUS)
    first = start + negative
    digits, end = _read_digits(text, first, 0)
    if end == first:
        return EMPTY, start
    is_plain = (end == first + 1) | (byte_at(text, first) != _ZERO)
    places = 0
    if byte_at(text, end) == mark:
        digits, last = _read_digits(text, end + 1, digits)
        places, end = last - end - 1, last
        is_plain &= 0 < places <= _MAX_PLACES
    if is_plain and digits < _DIGITS_LIMIT:
        return digits << FORM_BITS | places << 1 | negative, end
    return EMPTY, start


@inlined_kernel
def write_decimal(code: int, mark: int, text: Bytes, size: int) -> int:
    """Write a decimal's text at offset `size`. Returns the offset after it."""
    digits, places = np.uint64(code >> FORM_BITS), (code & FORM_MASK) >> 1
    count = places + 1
    while count < 18 and digits >= np.uint64(_DIVISORS[2 * count]):
        count += 1
    text[size] = _MINUS
    size = at = size + (code & 1) + count + (places > 0)
    for digit in range(count):
        if digit == places > 0:
            at -= 1
            text[np.uint64(at)] = mark
        at -= 1
        text[np.uint64(at)] = np.uint64(_ZERO) + digits % np.uint64(10)
        digits //= np.uint64(10)
    return size


@borrowing_kernel
def write_decimals(codes: CellCodes, mark: int, lines: Bytes, size: int) -> int:
    """Append a line for each decimal. Returns the new size."""
    for code in codes:
        size = write_decimal(code, mark, lines, size) + 1
        lines[size - 1] = _NEWLINE
    return size


@borrowing_kernel
def encode(values: Floats, codes: CellCodes) -> bool:
    """Fill `codes` with each float's shortest decimal, such as 1.5 or 2.0, and EMPTY for NaN.

    Returns False if some float would need an exponent, or too many digits.
    """
    most_places = 1
    for row in range(len(values)):
        size = abs(values[row])
        if np.isnan(size):
            codes[row] = EMPTY
            continue
        while True:
            scaled = np.rint(size * _DIVISORS[2 * most_places])
            if scaled >= _UNIQUE_DIGITS_LIMIT or 0 < size < _SMALLEST_PLAIN:
                return False
            if scaled / _DIVISORS[2 * most_places] == size:
                break
            most_places += 1
        digits, places = int(scaled), most_places
        while places > 1 and digits % 10 == 0:
            digits, places = digits // 10, places - 1
        codes[row] = digits << FORM_BITS | places << 1 | int(np.signbit(values[row]))
    return True


@instruction(float64)
def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` with one rounding."""
    return builder.fma(a, b, c)


@borrowing_kernel
def decode(codes: CellCodes, values: Floats) -> None:
    """Fill `values` with the float nearest to each decimal, and with NaN for any other cell."""
    for row in range(len(codes)):
        digits = codes[row] >> FORM_BITS
        rounded, divisor = float(digits), _DIVISORS[codes[row] & FORM_MASK]
        quotient = rounded / divisor
        # Over 15 digits need not fit a float, so the quotient is corrected by the exact remainder.
        remainder = _multiply_add(-quotient, divisor, rounded) + (digits - int(rounded))
        values[row] = quotient + remainder / divisor
