"""`tellwhy predict`."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.options import DEFAULT_URL, AsJson, ReadOptions, Url, pairs


def predict(
    model: Annotated[str, typer.Argument(help="NAME, NAME@3 or NAME@ALIAS.")],
    source: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE | FEATURE=VALUE...", help="A file, or one row; an empty value is missing."
        ),
    ],
    explain: Annotated[bool, typer.Option("--explain", help="Add each answer's reason.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    read: ReadOptions = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Predict the rows of a file, or one row."""
    from app.cli import display
    from app.cli.client import Client

    client, path = Client(url), ("models", model, "predict")
    headers = {"Accept": "text/csv"} if as_csv else {}
    if len(source) == 1 and os.path.isfile(source[0]):  # noqa: PTH113  (a long text is no error)
        query = [*pairs(read), ("explain", explain)]
        response = client.send_file(Path(source[0]), *path, params=query, headers=headers)
    elif "=" not in source[0]:
        raise typer.BadParameter(f"{source[0]!r} is neither a file nor FEATURE=VALUE.")
    else:
        body = {
            "rows": [{name: value or None for name, value in pairs(source)}],
            "explain": explain,
        }
        response = client.send("POST", *path, json=body, headers=headers)
    if as_csv:
        if int(count := response.headers["tellwhy-warnings"]):
            display.note(f"Warning: there are {count} warnings; run without --csv to see them.")
        return typer.echo(response.content, nl=False)
    reply = response.json()
    display.show_warnings(reply)
    if as_json:
        return display.show_json(reply)
    rows = [_as_row(number, answer) for number, answer in enumerate(reply["predictions"])]
    return display.show_items(rows, *rows[0])


def _as_row(number: int, answer: dict[str, Any]) -> dict[str, Any]:
    row = {"row": number, **answer}
    if "probabilities" in row:
        row["probability"] = max(row.pop("probabilities").values())
    if "explanation" in row:
        row["explanation"] = json.dumps(row.pop("explanation"), ensure_ascii=False)
    return row
