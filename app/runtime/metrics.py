"""Prometheus metrics. Under `tellwhy serve` they live in files that all API processes share."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import psutil
from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, multiprocess
from prometheus_client import generate_latest as render
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

_VERSION = ("model", "version")
_BUCKETS = (0.0005, 0.002, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 30)

REQUESTS = Counter("tellwhy_requests", "Requests.", ("method", "route", "status", *_VERSION))
LATENCY = Histogram(
    "tellwhy_request_duration_seconds",
    "Time to answer.",
    ("route", *_VERSION),
    buckets=_BUCKETS,
)
ROWS = Counter("tellwhy_predicted_rows", "Rows answered.", _VERSION)
UNSEEN = Counter("tellwhy_unseen_categories", "Values that training did not see.", _VERSION)
MODEL_LOADS = Counter("tellwhy_model_loads", "Loads from the database.", _VERSION)
CACHE_EVICTIONS = Counter("tellwhy_model_cache_evictions", "Models dropped from memory.")
CACHE_BYTES = Gauge("tellwhy_model_cache_bytes", "Memory held.", multiprocess_mode="livesum")
CACHE_MODELS = Gauge("tellwhy_model_cache_models", "Models loaded.", multiprocess_mode="livesum")


class _JobCollector(Collector):
    def __init__(self, counts: Mapping[str, int]) -> None:
        self._counts = counts

    def collect(self) -> Iterator[GaugeMetricFamily]:
        family = GaugeMetricFamily("tellwhy_jobs", "Jobs in the registry.", labels=["status"])
        for status, count in self._counts.items():
            family.add_metric([status], count)
        yield family


def exposition(jobs_by_status: Mapping[str, int]) -> bytes:
    """The body of `/metrics`, in Prometheus's text format."""
    registry = CollectorRegistry()
    registry.register(_JobCollector(jobs_by_status))
    if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        for gauges in Path(folder).glob("gauge_live*.db"):
            if not psutil.pid_exists(pid := int(gauges.stem.rpartition("_")[2])):
                multiprocess.mark_process_dead(pid)  # type: ignore[no-untyped-call]
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    return render(registry)
