"""`tellwhy predict`."""

import json
import os
from collections.abc import Iterable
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
    import orjson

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
    reply = orjson.loads(response.content)
    display.show_warnings(reply)
    if as_json:
        return display.show_json(reply)
    return display.show_columns(_as_columns(reply["predictions"]))


def _as_columns(answers: list[dict[str, Any]]) -> dict[str, Iterable[object]]:
    from models.core.data.labels import label_text

    found = {field: [answer[field] for answer in answers] for field in answers[0]}
    if "probabilities" in found:
        # With costs, the label need not be the most probable class.
        names = map(label_text, found["label"])
        found["probability"] = [*map(dict.get, found.pop("probabilities"), names)]
    if intervals := found.pop("interval", None):
        found |= {end: [each[end] for each in intervals] for end in ("low", "high")}
    if "explanation" in found:
        found["explanation"] = [json.dumps(e, ensure_ascii=False) for e in found.pop("explanation")]
    return {"row": range(len(answers)), **found}
