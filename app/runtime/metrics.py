"""Prometheus metrics. Under `tellwhy serve` they live in files that all API processes share."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import psutil
from prometheus_client import REGISTRY, Counter, Gauge, Histogram, multiprocess
from prometheus_client import generate_latest as render
from prometheus_client.core import GaugeMetricFamily, Metric, Sample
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
SAVED_ROWS = Counter("tellwhy_monitored_rows", "Rows whose counts were saved.", _VERSION)
DROPPED = Counter("tellwhy_monitoring_dropped", "Rows not saved.", (*_VERSION, "kind"))
MODEL_LOADS = Counter("tellwhy_model_loads", "Loads from the database.", _VERSION)
CACHE_EVICTIONS = Counter("tellwhy_model_cache_evictions", "Models dropped from memory.")
CACHE_BYTES = Gauge("tellwhy_model_cache_bytes", "Memory held.", multiprocess_mode="livesum")
CACHE_MODELS = Gauge("tellwhy_model_cache_models", "Models loaded.", multiprocess_mode="livesum")


VersionLabels = tuple[str, str]

_deleted: set[VersionLabels] = set()
"""Remembered, so that their series stay hidden while the database is down."""


def collect() -> list[Metric]:
    """The metrics of all API processes, as they are now."""
    folder = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
    if not folder:
        return list(REGISTRY.collect())
    for gauges in Path(folder).glob("gauge_live*.db"):
        if not psutil.pid_exists(pid := int(gauges.stem.rpartition("_")[2])):
            multiprocess.mark_process_dead(pid)  # type: ignore[no-untyped-call]
    return list(multiprocess.MultiProcessCollector(None).collect())  # type: ignore[no-untyped-call]


def _version_of(sample: Sample) -> VersionLabels:
    return sample.labels.get("model", ""), sample.labels.get("version", "")


def hide_deleted(families: list[Metric], versions: set[VersionLabels]) -> None:
    """From now on, leave out the series in `families` of any version but these.

    They are hidden, since the files that several processes share cannot drop a series.
    """
    found = {_version_of(sample) for family in families for sample in family.samples}
    _deleted.update(found - versions - {("", "")})


class _Exposition(Collector):
    def __init__(self, families: list[Metric], jobs_by_status: Mapping[str, int]) -> None:
        self._families = families
        self._jobs_by_status = jobs_by_status

    def collect(self) -> Iterator[Metric]:
        jobs = GaugeMetricFamily("tellwhy_jobs", "Jobs in the registry.", labels=["status"])
        for status, count in self._jobs_by_status.items():
            jobs.add_metric([status], count)
        yield jobs
        for family in self._families:
            family.samples = [s for s in family.samples if _version_of(s) not in _deleted]
            yield family


def exposition(families: list[Metric], jobs_by_status: Mapping[str, int]) -> bytes:
    """The body of `/metrics`, in Prometheus's text format."""
    return render(_Exposition(families, jobs_by_status))
