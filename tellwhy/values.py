"""Python's, NumPy's and pandas' values and column names, as the service spells them."""

import json
from collections.abc import Hashable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

_AS_THEY_ARE = {str, int, bool, type(None)}
_MISSING_TYPES = ("NAType", "NaTType")


def json_value(value: Any) -> Any:
    """The value in JSON's types. NaN, NA and NaT are None, and a duration is in seconds."""
    kind = type(value)
    if kind in _AS_THEY_ARE:
        return value
    if isinstance(value, float | Decimal):
        return None if value != value else float(value)
    if kind.__name__ in _MISSING_TYPES:
        return None
    if isinstance(value, Mapping):
        return {column_name(key): json_value(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [*map(json_value, value)]
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if kind.__name__ in ("datetime64", "timedelta64"):
        # In nanoseconds, `item` would give an integer.
        return json_value(value.astype(f"{kind.__name__}[us]").item())
    if kind.__name__ == "float32":
        # As a Parquet file is read: 0.1, not 0.10000000149.
        return json_value(float(str(value)))
    if hasattr(value, "tolist"):
        return json_value(value.tolist())
    return value if isinstance(value, str | int) else str(value)


def json_bytes(value: Any) -> bytes:
    return json.dumps(json_value(value), separators=(",", ":")).encode()


def label_text(label: Any) -> str:
    """One spelling for 7, 7.0 and "7", and JSON's spelling for true and false."""
    value = json_value(label)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def column_name(label: Hashable) -> str:
    """The levels of a pandas `MultiIndex` are joined as nested JSON is, as in `price.mean`."""
    if isinstance(label, tuple):
        return ".".join(filter(None, map(column_name, label)))
    return str(label).strip()
