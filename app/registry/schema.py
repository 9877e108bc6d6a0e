"""Brings a database to the schema that this program uses."""

from pathlib import Path

import sqlalchemy as sa
from dbos import DBOS

import migrations
from app.errors import Conflict
from app.registry.database import Database


def migrate(database: Database) -> None:
    with database.migration_lock():
        if revision_of(database) != migrations.HEAD:
            _upgrade(database)
        DBOS.migrate(database.url_with_password)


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
