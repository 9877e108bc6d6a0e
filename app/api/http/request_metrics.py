"""Records each finished request in the metrics and the log."""

import logging
import re
from functools import lru_cache

from prometheus_client import Counter, Histogram

from app.api.http.context import RequestContext
from app.runtime import metrics
from app.runtime.logs import log

_KNOWN_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}
_DEBUG_ROUTE = re.compile(r".*/(predict|infer|live|ready|metrics)")

# Looking a series up by its labels takes longer than adding to it.
_rows_series = lru_cache(4096)(metrics.ROWS.labels)


@lru_cache(4096)
def _series_and_log_level(
    method: str, route: str, status: int, model: str, version: str
) -> tuple[Counter, Histogram, int]:
    return (
        metrics.REQUESTS.labels(method, route, status, model, version),
        metrics.LATENCY.labels(route, model, version),
        logging.DEBUG if status == 200 and _DEBUG_ROUTE.fullmatch(route) else logging.INFO,
    )


def record_request(context: RequestContext, status: int, seconds: float, request_id: bytes) -> None:
    method = context.scope["method"] if context.scope["method"] in _KNOWN_METHODS else "OTHER"
    model, version = context.served.metric_labels if context.served else ("", "")
    requests, latency, level = _series_and_log_level(method, context.route, status, model, version)
    requests.inc()
    latency.observe(seconds)
    if context.predicted_rows:
        _rows_series(model, version).inc(context.predicted_rows)
    if log.isEnabledFor(level):
        # The route's pattern, not the address: a path or query may hold the user's values.
        fields = {
            "request_id": request_id.decode(),
            "method": method,
            "route": context.route,
            "status": status,
            "milliseconds": round(seconds * 1000, 2),
            **({"model": model, "version": version} if model else {}),
        }
        log.info("request", extra={"fields": fields})
