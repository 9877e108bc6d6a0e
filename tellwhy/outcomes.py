"""Sends outcomes: a file as it is, and rows in memory in batches."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from tellwhy.connection import Connection
from tellwhy.options import ReadOptions
from tellwhy.replies import Json
from tellwhy.tables import FilePath, Frame, Rows, opened, table_of

Outcomes = Mapping[Any, Any] | Frame | Rows | FilePath
"""A dict or a pandas Series from id to outcome, or data with the columns `id` and `actual`."""

_BATCH_ROWS = 10_000


def send_outcomes(
    connection: Connection, name: str, outcomes: Outcomes, read: ReadOptions | None
) -> Json:
    path = "models", name, "outcomes"
    if isinstance(outcomes, str | PathLike):
        with opened(outcomes) as file:
            whole: Json = connection.call("POST", *path, file=file, query=read)
        return whole
    pairs = _pairs(outcomes)
    whole = {"recorded": 0, "unknown": []}
    for start in range(0, len(pairs), _BATCH_ROWS):
        batch = [{"id": id, "actual": actual} for id, actual in pairs[start : start + _BATCH_ROWS]]
        reply = connection.call("POST", *path, body={"outcomes": batch})
        whole = {field: whole[field] + reply[field] for field in reply} if start else reply
    return whole


def _pairs(outcomes: Any) -> list[tuple[Any, Any]]:
    if hasattr(outcomes, "items") and not hasattr(outcomes, "columns"):
        return list(outcomes.items())
    table = table_of(outcomes)
    return [*zip(table.column("id"), table.column("actual"), strict=True)] if len(table) else []
