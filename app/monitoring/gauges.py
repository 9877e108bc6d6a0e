"""Each version's drift and live score as Prometheus gauges."""

import math
import threading
import time
from contextlib import suppress

from prometheus_client.core import GaugeMetricFamily, Metric

from app.errors import NotFound
from app.monitoring.assessment import QUICK_OUTCOMES, assess
from app.monitoring.hourly_counts import current_hour, versions_with_traffic
from app.monitoring.schemas import MonitoringRead
from app.registry.database import Database

_DRIFT_HOURS, _SCORE_HOURS = 24, 7 * 24
_SECONDS_PER_SCRAPE = 1.0
_FRESH_FOR = 50
"""An assessment is reused for this many times as long as it took, and for 2 s at least."""
_VERSION = ["model", "version"]


class Gauges:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._stale_at: dict[tuple[str, int], float] = {}
        self._found: dict[tuple[str, int], tuple[MonitoringRead, MonitoringRead]] = {}
        self._lock = threading.Lock()

    def refresh(self) -> None:
        """Assesses the stalest versions, for a short time. A later call goes on with the rest."""
        end = current_hour() + 1
        with self._database.transaction() as session:
            active = versions_with_traffic(session, end - _SCORE_HOURS)
        with self._lock:
            self._stale_at = {key: self._stale_at.get(key, 0) for key in active}
            self._found = {key: self._found[key] for key in active if key in self._found}
            started = time.monotonic()
            for key in sorted(active, key=self._stale_at.__getitem__):
                now, ref = time.monotonic(), f"{key[0]}@{key[1]}"
                if self._stale_at[key] > now or now > started + _SECONDS_PER_SCRAPE:
                    break
                with suppress(NotFound):
                    self._found[key] = (
                        assess(self._database, ref, range(end - _DRIFT_HOURS, end), 0),
                        assess(self._database, ref, range(end - _SCORE_HOURS, end), QUICK_OUTCOMES),
                    )
                self._stale_at[key] = now + max(_FRESH_FOR * (time.monotonic() - now), 2)

    def families(self) -> list[Metric]:
        drifted = _family("drifted", "1 if the last day's traffic has drifted.")
        features = _family("feature_drifted", "1 for each feature that has drifted.", "feature")
        live = _family("live_score", "The score on the last week's outcomes.", "metric")
        trained = _family("training_score", "The score at training.", "metric")
        worse = _family("live_score_worse", "1 if the live score is clearly worse.")
        for (name, version), (day, week) in list(self._found.items()):
            labels = [name, str(version)]
            if day.status in ("steady", "drifted"):
                drifted.add_metric(labels, day.status == "drifted")
            for feature in day.features:
                if feature["drifted"]:
                    features.add_metric([*labels, feature["name"]], 1)
            if score := week.score:
                for family, value in (live, score.live), (trained, score.training):
                    family.add_metric([*labels, score.metric], math.nan if value is None else value)
                worse.add_metric(labels, score.verdict == "worse")
        return [drifted, features, live, trained, worse]


def _family(name: str, description: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"tellwhy_{name}", description, labels=[*_VERSION, *labels])
