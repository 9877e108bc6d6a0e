"""Connections and transactions. All that differs between SQLite and Postgres is here."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from typing import Any

import orjson
import sqlalchemy as sa
from filelock import FileLock
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from app.errors import Damaged, database_unavailable, storage_full
from app.registry.records import Record, StateRecord

LEASE_SECONDS = 0.15
"""How long an API process trusts its cached aliases and keys, and so how long a change waits."""

_SQLITE_PRAGMAS = """
    PRAGMA busy_timeout=30000;
    PRAGMA synchronous=FULL;
    PRAGMA foreign_keys=ON;
    PRAGMA journal_size_limit=67108864;
    PRAGMA secure_delete=FAST;
"""
_POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 15_000,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
}
_DISK_FULL_CODES = ("SQLITE_FULL", "53100")
_DAMAGE_CODES = ("SQLITE_CORRUPT", "XX001")
_OUTAGES = (sa.exc.OperationalError, sa.exc.TimeoutError)
_RESERVE_BYTES = 64 << 20
_VACUUM_PAGES = 512


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.executescript(_SQLITE_PRAGMAS)
    connection.isolation_level = "IMMEDIATE"


def _prepare_postgres(connection: Any, _: object) -> None:
    # A process that freezes inside a transaction must not keep its locks.
    connection.execute("SET idle_in_transaction_session_timeout = '15s'")
    connection.commit()


class Database:
    def __init__(self, url: str) -> None:
        self.url = sa.make_url(url)
        self.is_sqlite = self.url.drivername == "sqlite"
        if not self.is_sqlite:
            self.url = self.url.set(drivername="postgresql+psycopg")
        self.engine = sa.create_engine(
            self.url,
            connect_args={} if self.is_sqlite else _POSTGRES_OPTIONS,
            pool_size=4,
            max_overflow=60 if self.is_sqlite else 8,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
        )
        prepare = _prepare_sqlite if self.is_sqlite else _prepare_postgres
        sa.event.listen(self.engine, "connect", prepare)

    def __reduce__(self) -> tuple[Any, ...]:
        """In a child process, every copy unpickles to one object, with one connection pool."""
        return _shared_database, (self.url_with_password,)

    @property
    def url_with_password(self) -> str:
        return self.url.render_as_string(hide_password=False)

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """For reads, and for writes that depend on nothing they read."""
        try:
            with Session(self.engine, expire_on_commit=False) as session, session.begin():
                yield session
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            cause = getattr(error, "orig", None)
            code = getattr(cause, "sqlite_errorname" if self.is_sqlite else "sqlstate", None)
            if code in _DISK_FULL_CODES:
                raise storage_full() from error
            if code in _DAMAGE_CODES:
                raise damaged() from error
            if isinstance(error, _OUTAGES) or error.connection_invalidated:
                raise database_unavailable() from error
            raise

    @contextmanager
    def exclusive(self) -> Iterator[Session]:
        """A transaction under a global lock, so that what it reads still holds at its commit."""
        with self.transaction() as session:
            session.execute(sa.update(StateRecord).values(epoch=StateRecord.epoch))
            yield session

    @contextmanager
    def invalidating(self) -> Iterator[Session]:
        """An exclusive change to aliases or keys. Ends once every API process's cache expires."""
        with self.exclusive() as session:
            yield session
            invalidate_caches(session)
        time.sleep(LEASE_SECONDS)

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """A transaction that may last for hours, and sees the database as it was at its start."""
        with self.transaction() as session:
            if self.is_sqlite:
                session.execute(sa.text("BEGIN"))
            else:
                session.execute(sa.text("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
                session.execute(sa.text("SET LOCAL idle_in_transaction_session_timeout = 0"))
            yield session

    def check_free_space(self, size_bytes: int) -> None:
        """Refuse a write that would use the last of the disk: SQLite needs room even to delete."""
        if self.is_sqlite:
            free_bytes = shutil.disk_usage(str(self.url.database)).free
            if free_bytes < size_bytes + _RESERVE_BYTES:
                raise storage_full()

    def bulk_write_lock(self) -> AbstractContextManager[Any]:
        """Large SQLite writes queue for this lock, which lets small ones in between them."""
        return FileLock(f"{self.url.database}-bulk") if self.is_sqlite else nullcontext()

    @contextmanager
    def migration_lock(self) -> Iterator[None]:
        """Replicas that start together migrate one after another."""
        if not self.is_sqlite:
            with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as lock:
                key = sa.func.hashtext("tellwhy schema")
                # Polled, since DBOS builds indexes that wait for every running statement.
                while not lock.scalar(sa.select(sa.func.pg_try_advisory_lock(key))):
                    time.sleep(0.1)
                try:
                    yield
                finally:
                    lock.execute(sa.select(sa.func.pg_advisory_unlock(key)))
            return
        # The lock would create a mistyped path's folders; connecting refuses it first.
        self._script("SELECT 1;")
        with self.bulk_write_lock():
            # Page size and auto-vacuum take effect only in an empty file.
            self._script("PRAGMA page_size=16384; PRAGMA auto_vacuum=2; PRAGMA journal_mode=WAL;")
            yield

    def vacuum(self) -> None:
        """Shrink SQLite's file, which otherwise keeps the pages of deleted rows."""
        if not self.is_sqlite:
            return
        with self.transaction() as session:
            free_pages = session.scalars(sa.text("PRAGMA freelist_count")).one()
        for _ in range(0, free_pages, _VACUUM_PAGES):
            with self.bulk_write_lock():
                self._script(f"PRAGMA incremental_vacuum({_VACUUM_PAGES});")
                self.checkpoint_wal()

    def checkpoint_wal(self) -> None:
        """Copy SQLite's write-ahead log into the main file."""
        if self.is_sqlite:
            with suppress(sqlite3.Error):  # On a full disk the log still holds it all.
                self._script("PRAGMA wal_checkpoint;")

    def _script(self, statements: str) -> None:
        with self.transaction() as session:
            session.connection().connection.executescript(statements)


@cache
def _shared_database(url: str) -> Database:
    return Database(url)


def damaged() -> Damaged:
    return Damaged(
        "stored_data_damaged",
        "The stored bytes are damaged. Restore a backup, or delete this and create it again.",
    )


def invalidate_caches(session: Session) -> None:
    """Make every API process reload its aliases and keys when it next renews its lease."""
    session.execute(sa.update(StateRecord).values(epoch=StateRecord.epoch + 1))


def current_epoch(session: Session) -> int:
    return session.scalars(sa.select(StateRecord.epoch)).one()


def _is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"


def database_time(session: Session) -> sa.ColumnElement[float]:
    """The database's time, which all machines agree on."""
    if _is_sqlite(session):
        return sa.literal_column("((julianday('now') - 2440587.5) * 86400)", sa.Double)
    return sa.literal_column("date_part('epoch', clock_timestamp())", sa.Double)


def upsert(session: Session, table: type[Record], key: dict[str, Any], **values: Any) -> None:
    insert = (sqlite if _is_sqlite(session) else postgresql).insert(table).values(**key, **values)
    changes = {name: insert.excluded[name] for name in values}
    session.execute(insert.on_conflict_do_update(index_elements=list(key), set_=changes))


def paginate(
    session: Session, query: sa.Select[Any], offset: int, limit: int
) -> tuple[list[Any], int]:
    """One page of a query's records, and the number on all pages."""
    total = session.scalars(sa.select(sa.func.count()).select_from(query.order_by(None).subquery()))
    return list(session.scalars(query.offset(offset).limit(limit))), total.one()
