"""Runs the migrations on the service's connection, or for `alembic` on TELLWHY_DATABASE_URL."""

from alembic import context
from sqlalchemy import Connection

from app.registry.database import Database
from app.registry.records import Record
from app.settings import Settings


def _is_ours(name: str | None, kind: str, _parents: object) -> bool:
    # On SQLite, DBOS keeps its own tables beside ours.
    return kind != "table" or name in Record.metadata.tables


def _run(connection: Connection) -> None:
    context.configure(
        connection, target_metadata=Record.metadata, include_name=_is_ours, render_as_batch=True
    )
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    _run(given)
else:
    with Database(Settings().database_url.get_secret_value()).engine.begin() as own:
        _run(own)
