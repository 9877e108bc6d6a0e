"""Output for people. Results go to standard output, and all else to standard error."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import typer

from app.cli.remedies import in_flags
from models.tasks import summarise
from tellwhy.replies import Notice

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def _plain(value: object) -> str:
    """Users' text must not steer the terminal."""
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else _CONTROL.sub(" ", text)


def say(text: str = "") -> None:
    typer.echo(_plain(text))


def note(text: str) -> None:
    typer.echo(_plain(text), err=True)


def show_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2))


def show_warning(warning: Notice) -> None:
    note(f"Warning: {in_flags(warning['message'])}")


def show_warnings(reply: Mapping[str, Any]) -> None:
    for warning in reply["warnings"]:
        show_warning(warning)


def show_columns(columns: Mapping[str, Iterable[object]]) -> None:
    padded = (
        _padded([title.replace("_", " ").upper(), *map(_plain, cells)])
        for title, cells in columns.items()
    )
    typer.echo("\n".join(map(str.rstrip, map("  ".join, zip(*padded, strict=True)))))


def _padded(column: Sequence[str]) -> list[str]:
    widths = [*map(len, column)] if "".join(column).isascii() else _widths(column)
    widest = max(widths)
    return [cell + " " * (widest - width) for cell, width in zip(column, widths, strict=True)]


def _widths(column: Sequence[str]) -> list[int]:
    """On a terminal, where some characters take two cells."""
    from rich.cells import cell_len

    return [*map(cell_len, column)]


def show_items(items: Sequence[dict[str, Any]], *fields: str) -> None:
    show_columns({field: [_cell(field, item[field]) for item in items] for field in fields})


def _cell(field: str, value: Any) -> object:
    if field == "created_at":
        return f"{value[:10]} {value[11:16]} UTC"
    if field == "aliases":
        names = [f"{a}={value[a]}" for a in value] if isinstance(value, dict) else value
        return " ".join(names)
    return value


def show_model(model: dict[str, Any]) -> None:
    say(f"{model['name']}@{model['version']}: {model['algorithm']} on {model['row_count']:,} rows")
    say(
        "Features: "
        + ", ".join(f"{f['name']} ({f['type']})" for f in model["features"][:20])
        + (", …" if model["features"][20:] else "")
    )
    say(
        "Parameters: "
        + ", ".join(f"{k}={_plain(v)}" for k, v in model["params"].items() if v is not None)
    )
    if model["leaderboard"]:
        say()
        show_items(model["leaderboard"], "rank", "algorithm", "metric", "score")
    if model["evaluation"]:
        say()
        show_evaluation(model["task"], model["evaluation"])


def show_evaluation(task: str, evaluation: dict[str, Any]) -> None:
    summary = summarise(task, evaluation)
    say(summary.headline)
    show_items(summary.table, *summary.columns)
