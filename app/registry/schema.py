"""Checks that a database can serve, and brings it to the schema that this program uses."""

import sqlite3
from pathlib import Path

import sqlalchemy as sa
from dbos import DBOS
from dbos._migration import ensure_dbos_schema, run_dbos_migrations, should_migrate

import migrations
from app.errors import Conflict, ReadOnly, Unavailable, Unusable
from app.registry.database import Database, error_code
from app.registry.records import Record, StateRecord

_OLDEST_SQLITE = (3, 35)  # The first with RETURNING.
_NO_RIGHT_CODES = ("42501", "3F000")


def migrate(database: Database) -> None:
    """Raises `Unusable`, with the reason and the remedy, if the service could not work on it."""
    try:
        _check_server(database)
        with database.migration_lock():
            _refuse_other_programs(database)
            if revision_of(database) != migrations.HEAD:
                _upgrade(database)
            with database.exclusive():
                pass  # Fails unless we may write.
            _migrate_dbos(database)
    except ReadOnly as problem:
        raise Unusable(problem.message) from None
    except (Unavailable, sa.exc.DBAPIError, sqlite3.Error) as error:
        raise unusable(database, error) from None


def unusable(database: Database, error: Exception) -> Unusable:
    """The driver's reason for an error, on one line, and the likely remedy."""
    cause = getattr(error, "orig", None) or getattr(error.__cause__, "orig", error)
    reason = str(cause).partition("\n")[0].rstrip(".")
    if database.is_sqlite:
        remedy = "Name a SQLite file, or a new one, in a folder that exists and can be written."
    elif error_code(cause) in _NO_RIGHT_CODES:
        user, name = database.url.username or "USER", database.url.database or "NAME"
        remedy = (
            f'As its owner, run: GRANT CREATE ON DATABASE "{name}" TO "{user}"; '
            f'GRANT USAGE, CREATE ON SCHEMA public TO "{user}"; '
            "or, if Tellwhy's tables exist, connect as the user who made them."
        )
    else:
        remedy = "Check that the server runs, and the host, port, database, user and password."
    return Unusable(f"{reason}. {remedy}")


def revision_of(database: Database) -> str | None:
    """The database's Alembic revision; None if it is empty. A newer one is refused."""
    with database.transaction() as session:
        if not sa.inspect(session.connection()).has_table("alembic_version"):
            return None
        revision: str | None = session.scalar(sa.text("SELECT version_num FROM alembic_version"))
    if revision and revision > migrations.HEAD:
        raise Conflict(
            "newer_database",
            f"The database has schema {revision}, from a newer Tellwhy; this one knows up to "
            f"{migrations.HEAD}. Upgrade this program.",
        )
    return revision


def _check_server(database: Database) -> None:
    if database.is_sqlite:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise Unusable(
                f"This Python has SQLite {sqlite3.sqlite_version}, and 3.35 or later is needed. "
                "Use a Python with a newer one, such as conda-forge's or uv's, or use Postgres."
            )
        return
    with database.transaction() as session:
        encoding = session.scalar(sa.text("SHOW server_encoding"))
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise Unusable(
            f"Its encoding is {encoding}, which cannot hold every text. Make another with "
            "`createdb --encoding=UTF8 --locale=C --template=template0`, and move any data "
            "with pg_dump."
        )


def _refuse_other_programs(database: Database) -> None:
    with database.transaction() as session:
        tables = set(sa.inspect(session.connection()).get_table_names())
    taken = tables & {"alembic_version", *Record.metadata.tables}
    if taken and StateRecord.__tablename__ not in tables:
        raise Unusable(
            f"Its table {min(taken)} is another program's. Give Tellwhy a database of its own."
        )


def _migrate_dbos(database: Database) -> None:
    if database.is_sqlite:
        DBOS.migrate(database.url_with_password)
    # `DBOS.migrate` would leave a lock, settings and prepared statements on a pooler's connections.
    elif should_migrate(database.engine, "dbos", use_listen_notify=True):
        ensure_dbos_schema(database.engine, "dbos")
        run_dbos_migrations(database.engine, "dbos", use_listen_notify=True)


def _upgrade(database: Database) -> None:
    # Imported here since most starts have nothing to migrate.
    from alembic import command, config

    with database.transaction() as session:
        connection = session.connection()
        if database.is_sqlite:
            # The driver would commit each CREATE alone, and a crash would leave half a schema.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        settings = config.Config(attributes={"connection": connection})
        folder = str(Path(migrations.__file__).parent)
        settings.set_main_option("script_location", folder.replace("%", "%%"))
        command.upgrade(settings, "head")
