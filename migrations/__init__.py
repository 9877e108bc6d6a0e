"""Alembic migrations. Revisions are numbered, so that a program can tell a newer database."""

from pathlib import Path

HEAD = max(path.name[:4] for path in (Path(__file__).parent / "versions").glob("[0-9]*.py"))
