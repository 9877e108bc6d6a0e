"""The commands that run the service."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from app.settings import Settings


@contextmanager
def _settings_or_exit() -> Iterator["Settings"]:
    """Yields the settings. A wrong one, or a problem in the block, exits with a message."""
    from pydantic import ValidationError

    from app.errors import Unusable
    from app.settings import Settings
    from models.core.problems import Problem

    try:
        settings = Settings()
    except ValidationError as error:
        reasons = (f"TELLWHY_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise SystemExit("\n".join(reasons)) from None
    try:
        yield settings
    except Unusable as problem:
        raise SystemExit(f"TELLWHY_DATABASE_URL cannot be used: {problem.message}") from None
    except Problem as problem:
        raise SystemExit(problem.message) from None


def serve(
    host: Annotated[str, typer.Option(help="Any but loopback makes keys required.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="API processes.")] = 1,
    trainers: Annotated[int, typer.Option(min=0, help="Jobs at a time here; 0 for none.")] = 2,
) -> None:
    """Migrate the database, then run the API and a trainer."""
    from app.runtime import launch

    with _settings_or_exit() as settings:
        launch.serve(settings, host=host, port=port, workers=workers, trainers=trainers)


def worker(trainers: Annotated[int, typer.Option(min=1, help="Jobs at a time.")] = 2) -> None:
    """Run a trainer alone, on a machine that shares the database."""
    from app.runtime import launch

    with _settings_or_exit() as settings:
        launch.run_worker(settings, trainers=trainers)


def copy_database(
    url: Annotated[str, typer.Argument(help="An empty database: sqlite:///PATH or postgresql://…")],
) -> None:
    """Copy everything to another database, to back up, restore or move. The service may run."""
    from pydantic import SecretStr, ValidationError

    from app.copying import copy_registry
    from app.errors import Unusable
    from app.registry.database import Database
    from app.settings import Settings

    with _settings_or_exit() as settings:
        try:
            Settings(database_url=SecretStr(url))
            target = Database(url)
        except Unusable as problem:
            raise typer.BadParameter(problem.message, param_hint="URL") from None
        except ValidationError as error:
            raise typer.BadParameter(error.errors()[0]["msg"], param_hint="URL") from None
        counts = copy_registry(Database(settings.database_url.get_secret_value()), target)
    shown = (f"{table}: {counts[table]:,}" for table in ("datasets", "versions", "jobs", "keys"))
    print(f"Copied {', '.join(shown)}")
