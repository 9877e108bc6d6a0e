"""The predictions that were sent with ids, and their outcomes, in the database."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
import orjson
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.monitoring.hourly_counts import HOUR
from app.registry.database import Database, avoid_sorting, database_time, insert_into
from app.registry.records import Json, PredictionRecord, Record, TrafficRecord
from app.registry.versions import lock_version
from models.core.arrays import Floats
from models.core.contract import Predictions
from models.core.data.labels import Label
from models.core.problems import Location, Problem

Item = TypeVar("Item")

BATCH_ROWS = 5000
"""In one transaction. SQLite has one writer at a time, and others must get their turn."""

# Without the ORM, which would take several times as long for each row.
_TABLE = Record.metadata.tables[PredictionRecord.__tablename__]
_DRAWS = 2**32
_REPLACED = ("created_at", "row", "label", "scores")


class Outcomes(NamedTuple):
    """A random sample of the predictions that have an outcome."""

    total: int
    """An estimate, if it is more than the sample."""
    times: Floats
    actuals: list[Label]
    answers: Predictions


class RowWithOutcome(NamedTuple):
    row: bytes
    actual: bytes
    outcome_at: float
    draw: int


def batches(items: Iterator[Item] | Sequence[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_ROWS)):
        yield batch


def keep(session: Session, name: str, version: int, records: Sequence[Json]) -> None:
    """A later prediction under the same id replaces an earlier one, unless that has an outcome."""
    if lock_version(session, name, version):
        insert = insert_into(session, _TABLE)
        statement = insert.on_conflict_do_update(
            index_elements=["name", "id", "version"],
            set_={column: insert.excluded[column] for column in _REPLACED},
            where=_TABLE.c.actual.is_(None),
        )
        session.execute(statement, records)


def record_outcomes(database: Database, name: str, outcomes: Mapping[str, Label]) -> list[str]:
    """Gives each id's outcome to every version's prediction for it. Returns the unknown ids."""
    update = _TABLE.update().where(_TABLE.c.name == name, _TABLE.c.id == sa.bindparam("key"))
    unknown = []
    # In one order, so that two requests for the same ids cannot deadlock.
    for ids in batches(sorted(outcomes)):
        with database.bulk_write_lock(), database.transaction() as session:
            known = {*session.scalars(sa.select(_TABLE.c.id).where(_having(name, ids)))}
            changes = [
                {"key": key, "actual": orjson.dumps(outcomes[key]), "draw": _draw(key)}
                for key in ids
                if key in known
            ]
            if changes:
                first_time = sa.func.coalesce(_TABLE.c.outcome_at, database_time(session))
                session.execute(update.values(outcome_at=first_time), changes)
        unknown += [key for key in ids if key not in known]
    return unknown


def _draw(key: str) -> int:
    return int.from_bytes(hashlib.blake2s(key.encode(), digest_size=4).digest())


def _having(name: str, ids: Sequence[str]) -> sa.ColumnElement[bool]:
    return (_TABLE.c.name == name) & _TABLE.c.id.in_(ids)


def sample_outcomes(
    session: Session, name: str, version: int, since: float, until: float, limit: int
) -> Outcomes | None:
    columns = _TABLE.c
    wanted = columns.name == name, columns.version == version, columns.draw.is_not(None)
    query = sa.select(
        columns.created_at, columns.actual, columns.label, columns.scores, columns.draw
    )
    query = query.where(*wanted, columns.created_at >= since, columns.created_at < until)
    avoid_sorting(session)
    found = session.execute(query.order_by(columns.draw).limit(limit + 1)).all() if limit else []
    if not found:
        return None
    total = len(found)
    if total > limit:
        # Counting would read them all. Draws are uniform, so the lowest show how many there are.
        total = max(total, int(round(limit * _DRAWS / (found[-1].draw + 1), -2)))
    times, actuals, labels, scores, _ = zip(*found[:limit], strict=True)
    return Outcomes(
        total,
        np.array(times),
        orjson.loads(b"[%b]" % b",".join(actuals)),
        answers_of(labels, scores),
    )


def has_outcomes(session: Session, name: str) -> bool:
    return bool(session.scalar(sa.select(sa.exists().where(_with_outcome(name)))))


def no_outcomes(name: str, loc: Location) -> Problem:
    message = (
        f"No kept row of {name} has an outcome to use. Predict with `ids` and POST their outcomes "
        f"to /v1/models/{name}/outcomes, or name a dataset."
    )
    return Problem("no_outcomes", message, loc)


def _with_outcome(name: str) -> sa.ColumnElement[bool]:
    return (_TABLE.c.name == name) & _TABLE.c.draw.is_not(None)


def rows_with_outcomes(database: Database, name: str) -> Iterator[RowWithOutcome]:
    """One for each id. If several versions answered it, that is the row which was sent last."""
    for _, group in groupby(_records_with_outcomes(database, name), lambda record: record.id):
        records = list(group)
        last = max(records, key=lambda record: record.created_at)
        first_time = min(record.outcome_at for record in records)
        yield RowWithOutcome(last.row, last.actual, first_time, last.draw)


def _records_with_outcomes(database: Database, name: str) -> Iterator[sa.Row[Any]]:
    """A page at a time, so that no transaction is long."""
    key = _TABLE.c.id, _TABLE.c.version
    wanted = _TABLE.c["row", "actual", "outcome_at", "draw", "created_at"]
    # A test of `draw` would lead the planner to that index, and to sort all rows for each page.
    query = sa.select(*key, *wanted).where(_TABLE.c.name == name, _TABLE.c.actual.is_not(None))
    page = query = query.order_by(*key).limit(BATCH_ROWS)
    while True:
        with database.transaction() as session:
            records = session.execute(page).all()
        yield from records
        if len(records) < BATCH_ROWS:
            return
        page = query.where(sa.tuple_(*key) > tuple(records[-1][:2]))


def answers_of(labels: Sequence[int], scores: Sequence[bytes]) -> Predictions:
    """From the stored form of one version's answers."""
    values = np.frombuffer(b"".join(scores), "<f8").reshape(len(labels), -1)
    return Predictions(np.array(labels, np.int32), values.astype(float))


def predictions_of(name: str, ids: Sequence[str] = ()) -> sa.Select[PredictionRecord]:
    """Those with these ids, or all of the model's."""
    query = sa.select(PredictionRecord).filter_by(name=name)
    query = query.where(PredictionRecord.id.in_(ids)) if ids else query
    return query.order_by(PredictionRecord.id, PredictionRecord.version)


def delete_predictions(session: Session, name: str, ids: Sequence[str]) -> int:
    deleted = session.execute(_TABLE.delete().where(_having(name, ids)).returning(_TABLE.c.id))
    return len(deleted.all())


def expire(database: Database, before: float) -> None:
    """Deletes some of the predictions, and the counts, that are older. Call it regularly."""
    keys: Any = sa.tuple_(*_TABLE.primary_key)
    old = sa.select(*_TABLE.primary_key).where(_TABLE.c.created_at < before)
    old_hours = TrafficRecord.hour < int(before // HOUR)
    # Looking first spares an idle service a write.
    with database.transaction() as session:
        if session.scalar(sa.select(old.exists())):
            session.execute(_TABLE.delete().where(keys.in_(old.limit(4 * BATCH_ROWS))))
        if session.scalar(sa.select(sa.exists().where(old_hours))):
            session.execute(sa.delete(TrafficRecord).where(old_hours))
