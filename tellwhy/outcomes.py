"""Sends outcomes and ids: a file as it is, and what is in memory in batches."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from tellwhy.connection import Connection
from tellwhy.options import ReadOptions
from tellwhy.replies import Notice, Recorded
from tellwhy.tables import FilePath, Frame, Rows, opened, table_of
from tellwhy.values import json_value, label_text

Outcomes = Mapping[Any, Any] | Frame | Rows | FilePath
"""A dict or a pandas Series from id to outcome, or data with the columns `id` and `actual`."""

_BATCH_ROWS = 10_000
_IDS_PER_URL = 50


def send_outcomes(
    connection: Connection, name: str, outcomes: Outcomes, read: ReadOptions | None
) -> Recorded:
    path = "models", name, "outcomes"
    if isinstance(outcomes, str | PathLike):
        with opened(outcomes) as file:
            whole: Recorded = connection.call("POST", *path, file=file, query=read)
        return whole
    pairs = json_value(_pairs(outcomes))
    known = [{"id": id, "actual": actual} for id, actual in pairs if None not in (id, actual)]
    whole = Recorded(recorded=0, unknown=[], warnings=[])
    if skipped := len(pairs) - len(known):
        message = f"Rows with no id or no outcome are left out: {skipped:,} of {len(pairs):,}."
        whole["warnings"].append(Notice(code="rows_without_target", message=message))
    for start in range(0, len(known), _BATCH_ROWS):
        reply = connection.call(
            "POST", *path, body={"outcomes": known[start : start + _BATCH_ROWS]}
        )
        whole["recorded"] += reply["recorded"]
        whole["unknown"] += reply["unknown"]
        whole["warnings"] += reply["warnings"]
    return whole


def id_queries(ids: Iterable[object]) -> list[dict[str, list[str]]]:
    """There is none for no ids, since a query without any means all of them."""
    texts = [ids] if isinstance(ids, str) else [*map(label_text, ids)]
    starts = range(0, len(texts), _IDS_PER_URL)
    return [{"id": texts[start : start + _IDS_PER_URL]} for start in starts]


def _pairs(outcomes: Any) -> list[tuple[Any, Any]]:
    if hasattr(outcomes, "items") and not hasattr(outcomes, "columns"):
        return list(outcomes.items())
    table = table_of(outcomes)
    return [*zip(table.column("id"), table.column("actual"), strict=True)] if len(table) else []
