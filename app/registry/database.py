"""Connections and transactions. All that differs between SQLite and Postgres is here."""

import re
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

from app.errors import Damaged, Unusable, database_read_only, database_unavailable, storage_full
from app.registry.records import Record, StateRecord
from models.core.problems import Problem

LEASE_SECONDS = 0.15
"""How long an API process trusts its cached aliases and keys, and so how long a change waits."""

_SQLITE_PRAGMAS = """
    PRAGMA busy_timeout=30000;
    PRAGMA synchronous=FULL;
    PRAGMA foreign_keys=ON;
    PRAGMA journal_size_limit=67108864;
    PRAGMA secure_delete=FAST;
    PRAGMA wal_autocheckpoint=0;
"""
_POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 15_000,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    # A SQL_ASCII database then keeps UTF-8 as it is sent.
    "client_encoding": "utf8",
    # A pooler may run each transaction on another connection, so nothing is kept on one.
    "prepare_threshold": None,
}
_NO_IDLE_LIMIT = sa.text("SET LOCAL idle_in_transaction_session_timeout = 0")
_SEVERAL_HOSTS = re.compile(r"postgres[\w+]*://(?:[^/]*@)?[^/?@]*,[^/?@]*(?:[/?][^@]*)?")
_DISK_FULL_CODES = ("SQLITE_FULL", "53100")
_DAMAGE_CODES = ("SQLITE_CORRUPT", "XX001")
_READ_ONLY_CODES = ("SQLITE_READONLY", "SQLITE_READONLY_DIRECTORY", "25006")
_OUTAGES = (sa.exc.OperationalError, sa.exc.TimeoutError)
_RESERVE_BYTES = 64 << 20
_VACUUM_PAGES = 512


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.executescript(_SQLITE_PRAGMAS)
    connection.isolation_level = "IMMEDIATE"
    if sqlite3.sqlite_version_info < (3, 42):
        # In a file made under 3.42 or later, DBOS's columns default to `unixepoch('subsec')`.
        connection.create_function("unixepoch", 1, lambda _subsec: round(time.time(), 3))


def _limit_idle_time(connection: sa.Connection) -> None:
    """A process that freezes inside a transaction must not keep its locks."""
    if connection.get_execution_options().get("isolation_level") != "AUTOCOMMIT":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '15s'")


def _reconnect_if_read_only(failure: sa.engine.ExceptionContext) -> None:
    """A connection may stay read-only after its database has become writable again."""
    if error_code(failure.original_exception) in _READ_ONLY_CODES:
        failure.is_disconnect = True


def _leave_demoted_server(connection: Any, *_: object) -> None:
    """After a failover it would give stale answers. The pool's ping renews this status."""
    if connection.info.parameter_status("default_transaction_read_only") == "on":
        raise sa.exc.DisconnectionError


def _parse_url(text: str) -> sa.URL:
    try:
        url = _with_hosts_in_query(text) if _SEVERAL_HOSTS.fullmatch(text) else sa.make_url(text)
    except ValueError:
        raise Unusable("Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE.") from None
    return url if url.drivername == "sqlite" else url.set(drivername="postgresql+psycopg")


def _with_hosts_in_query(text: str) -> sa.URL:
    """libpq's `//a:5432,b:5432/` as `?host=a,b&port=5432,5432`, which SQLAlchemy reads."""
    from psycopg import ProgrammingError, conninfo  # Here, since SQLite's processes need none.

    try:
        given = conninfo.conninfo_to_dict("postgresql://" + text.partition("://")[2])
    except ProgrammingError as error:
        raise ValueError from error
    query = {"target_session_attrs": "read-write"} | {k: str(v) for k, v in given.items()}
    if not re.fullmatch(r"[\d,]*", query.get("port", "")):
        raise ValueError
    user, password, name = (query.pop(key, None) for key in ("user", "password", "dbname"))
    return sa.URL.create("postgresql", user, password, database=name, query=query)


class Database:
    def __init__(self, url: str) -> None:
        self.url = _parse_url(url)
        self.is_sqlite = self.url.drivername == "sqlite"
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
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _prepare_sqlite)
        else:
            sa.event.listen(self.engine, "begin", _limit_idle_time)
            sa.event.listen(self.engine, "handle_error", _reconnect_if_read_only)
        if self.url.query.get("target_session_attrs") == "read-write":
            sa.event.listen(self.engine, "checkout", _leave_demoted_server)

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
            code = error_code(getattr(error, "orig", None))
            if code in _DISK_FULL_CODES:
                raise storage_full() from error
            if code in _DAMAGE_CODES:
                raise damaged() from error
            if code in _READ_ONLY_CODES:
                raise database_read_only() from error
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
                session.execute(_NO_IDLE_LIMIT)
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
            # A transaction's lock, since behind a pooler a session's could never be released.
            take = sa.text("SELECT pg_try_advisory_xact_lock(hashtext('tellwhy schema'))")
            # Polled, since DBOS builds indexes that wait for every running statement.
            while True:
                with self.transaction() as session:
                    if session.scalar(take):
                        session.execute(_NO_IDLE_LIMIT)
                        yield
                        return
                time.sleep(0.1)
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
        """Copy SQLite's write-ahead log into the main file, while nobody can write.

        Before 3.51.3, a checkpoint that races with a write can lose later commits (SQLite's
        "WAL-reset bug"). So SQLite's own checkpoints are off, and ours hold the write lock.
        """
        if self.is_sqlite:
            # On a full disk the log still holds it all.
            with suppress(sqlite3.Error, Problem), self.transaction() as session:
                session.execute(sa.text("BEGIN IMMEDIATE"))
                self._script("PRAGMA wal_checkpoint;")  # It needs a connection of its own.

    def _script(self, statements: str) -> None:
        with self.transaction() as session:
            session.connection().connection.executescript(statements)


@cache
def _shared_database(url: str) -> Database:
    return Database(url)


def error_code(error: BaseException | None) -> str | None:
    """SQLite's name for a driver's error, or Postgres's SQLSTATE."""
    return getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None)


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


def avoid_sorting(session: Session) -> None:
    """Until the transaction ends, an order is read from its index, whatever the statistics say."""
    if not _is_sqlite(session):
        session.execute(sa.text("SET LOCAL enable_sort = off"))


def insert_into(session: Session, table: Any) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that can say what to do on a conflict."""
    return sqlite.insert(table) if _is_sqlite(session) else postgresql.insert(table)


def upsert(session: Session, table: type[Record], key: dict[str, Any], **values: Any) -> None:
    insert = insert_into(session, table).values(**key, **values)
    changes = {name: insert.excluded[name] for name in values}
    session.execute(insert.on_conflict_do_update(index_elements=list(key), set_=changes))


def paginate(
    session: Session, query: sa.Select[Any], offset: int, limit: int
) -> tuple[list[Any], int]:
    """One page of a query's records, and the number on all pages."""
    total = session.scalars(sa.select(sa.func.count()).select_from(query.order_by(None).subquery()))
    return list(session.scalars(query.offset(offset).limit(limit))), total.one()
