"""Accounts for finished requests in the metrics and the log."""

import asyncio
import logging
import re
from collections import defaultdict

from app.runtime import metrics
from app.runtime.logs import log
from app.serving.served import ServedModel

Kind = tuple[str, str, int, ServedModel | None]
"""A request's method, route, status and model."""

_KNOWN_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}
_QUIET_ROUTE = re.compile(r".*/(predict|infer|live|ready|metrics)")


class RequestMetrics:
    """Requests that end in one turn of the event loop are counted together, which is cheaper."""

    def __init__(self) -> None:
        self._pending: dict[Kind, list[tuple[float, int, bytes]]] = defaultdict(list)

    def add(self, kind: Kind, seconds: float, predicted_rows: int, request_id: bytes) -> None:
        if not self._pending:
            asyncio.get_running_loop().call_soon(self._settle)
        self._pending[kind].append((seconds, predicted_rows, request_id))

    def _settle(self) -> None:
        pending, self._pending = self._pending, defaultdict(list)
        for (method, route, status, served), requests in pending.items():
            method = method if method in _KNOWN_METHODS else "OTHER"
            model, version = served.metric_labels if served else ("", "")
            durations, rows, _ = zip(*requests, strict=True)
            metrics.count_requests(
                (method, route, str(status), model, version), durations, sum(rows)
            )
            level = (
                logging.DEBUG if status == 200 and _QUIET_ROUTE.fullmatch(route) else logging.INFO
            )
            for seconds, _, request_id in requests if log.isEnabledFor(level) else ():
                # The route's pattern, not the address: a path or query may hold the user's values.
                fields = {
                    "request_id": request_id.decode(),
                    "method": method,
                    "route": route,
                    "status": status,
                    "milliseconds": round(seconds * 1000, 2),
                    **({"model": model, "version": version} if served else {}),
                }
                log.info("request", extra={"fields": fields})
