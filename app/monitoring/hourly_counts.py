"""Each version's counts by the hour, in the database."""

import time
import zlib
from collections.abc import Iterator

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.registry.database import upsert
from app.registry.records import TrafficRecord
from app.registry.versions import lock_version
from models.core.arrays import Floats
from models.monitoring.profile import SLOTS

HOUR = 3600


def current_hour() -> int:
    return int(time.time() // HOUR)


def add_counts(session: Session, name: str, version: int, hour: int, counts: Floats) -> None:
    """Those of a version that has been deleted are dropped."""
    if lock_version(session, name, version):
        stored = (each for _, each in read_counts(session, name, version, range(hour, hour + 1)))
        packed = zlib.compress(np.asarray(sum(stored, counts), "<f8").tobytes(), 1)
        upsert(
            session, TrafficRecord, {"name": name, "version": version, "hour": hour}, counts=packed
        )


def read_counts(
    session: Session, name: str, version: int, hours: range
) -> Iterator[tuple[int, Floats]]:
    """Those of the hours that had traffic, in order."""
    query = (
        sa.select(TrafficRecord.hour, TrafficRecord.counts)
        .filter_by(name=name, version=version)
        .where(TrafficRecord.hour.between(hours.start, hours.stop - 1))
        .order_by(TrafficRecord.hour)
    )
    for hour, packed in session.execute(query):
        yield hour, np.frombuffer(zlib.decompress(packed), "<f8").reshape(-1, SLOTS)


def versions_with_traffic(session: Session, first_hour: int) -> list[tuple[str, int]]:
    query = sa.select(TrafficRecord.name, TrafficRecord.version).distinct()
    found = session.execute(query.where(TrafficRecord.hour >= first_hour))
    return [(name, version) for name, version in found]
