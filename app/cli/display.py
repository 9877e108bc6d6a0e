"""Output for people. Results go to standard output, and all else to standard error."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import typer

from app.cli.remedies import in_flags
from models.core.messages import rounded
from models.tasks import summarise
from tellwhy.errors import condensed
from tellwhy.replies import Notice

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MAX_ITEMS = 20


def _plain(value: object) -> str:
    """Users' text must not steer the terminal."""
    text = _text(value)
    return text if text.isprintable() else _CONTROL.sub(" ", text)


def _text(value: object) -> str:
    if isinstance(value, float):
        return rounded(value)
    if isinstance(value, dict):
        return f"({_fields(value, '=')})"
    if isinstance(value, list):
        return f"[{some([*map(_text, value)])}]"
    return "" if value is None else str(value)


def _fields(fields: Mapping[str, Any], sign: str) -> str:
    return some([f"{key}{sign}{_text(each)}" for key, each in fields.items() if each is not None])


def some(items: Sequence[str]) -> str:
    """The first items of a list that may be long."""
    return ", ".join(items[:_MAX_ITEMS]) + (", …" if items[_MAX_ITEMS:] else "")


def say(text: str = "") -> None:
    typer.echo(_plain(text))


def note(text: str) -> None:
    typer.echo(_plain(text), err=True)


def show_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2))


def show_warning(warning: Notice) -> None:
    _warn_once(warning["message"])


@cache
def _warn_once(message: str) -> None:
    """A job repeats what its upload said of the columns that it uses."""
    note(f"Warning: {in_flags(message)}")


def show_warnings(reply: Mapping[str, Any]) -> None:
    for warning in condensed(reply["warnings"]):
        show_warning(warning)


def _is_objects(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def show_outline(fields: Mapping[str, Any], indent: str = "") -> None:
    """JSON for people: the plain fields on one line, and below it a line for each listed object."""
    lists = {key: value for key, value in fields.items() if _is_objects(value)}
    plain = {key: value for key, value in fields.items() if key not in lists}
    say(indent + _fields(plain, ": "))
    for key, items in lists.items():
        say(f"{indent}  {key}:")
        for item in items:
            show_outline(item, indent + "    ")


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
    say("Features: " + some([f"{f['name']} ({f['type']})" for f in model["features"]]))
    # Nested settings, such as those of a blend's members, would fill several lines.
    params = {name: each for name, each in model["params"].items() if not _is_objects(each)}
    say("Parameters: " + _fields(params, "="))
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
