"""`tellwhy predict`."""

from collections.abc import Iterable
from contextlib import nullcontext
from functools import cache
from typing import Annotated, Any

import typer

from app.cli import display
from app.cli.calling import client_or_exit
from app.cli.options import AsJson, ReadOptions, Ref, Url, as_file, destination, pairs, reading
from tellwhy.client import DEFAULT_URL
from tellwhy.tables import opened
from tellwhy.values import label_text


def predict(
    model: Ref,
    source: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE | FEATURE=VALUE...", help="A file, or one row; an empty value is missing."
        ),
    ],
    explain: Annotated[bool, typer.Option("--explain", help="Add each answer's reason.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    keep: Annotated[
        bool, typer.Option("--keep-columns", help="Print CSV with the input's columns too.")
    ] = False,
    row_id: Annotated[
        str | None, typer.Option("--id", help="Keep the one row under this id, for `outcomes`.")
    ] = None,
    id_column: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Keep a file's rows under the ids in this column."),
    ] = None,
    read: ReadOptions = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Predict the rows of a file, or one row."""
    import orjson

    path = as_file(source, "FEATURE=VALUE")
    rows = [] if path else [{name: value or None for name, value in pairs(source)}]
    if explain and (as_csv or keep):
        raise typer.BadParameter("CSV cannot hold reasons; use --json.", param_hint="--explain")
    if row_id is not None and (path or keep):
        message = "it is for one row, without --keep-columns. For a file, use --id-column."
        raise typer.BadParameter(message, param_hint="--id")
    if id_column is not None and (not path or keep):
        message = "it is for a file, without --keep-columns. --csv prints the ids with the answers."
        raise typer.BadParameter(message, param_hint="--id-column")
    if keep:
        with client_or_exit(url) as client:
            return client.score(
                model, path or rows, destination(None, is_text=True), read=reading(read)
            )
    body = {"rows": rows, "explain": explain} | ({} if row_id is None else {"ids": [row_id]})
    # The reply is printed as the API gives it, so this goes below the client's `predict`.
    with client_or_exit(url) as client, opened(path) if path else nullcontext() as file:
        response = client.connection.send(
            *("POST", "models", model, "predict"),
            query={**reading(read), "explain": explain, "id_column": id_column} if file else None,
            body=None if file else body,
            file=file,
            headers={"Accept": "text/csv"} if as_csv else None,
        )
    if as_csv:
        if int(count := response.headers["tellwhy-warnings"]):
            display.note(f"Warnings: {count:,}. Run without --csv to see them.")
        return typer.echo(response.content, nl=False)
    reply = orjson.loads(response.content)
    display.show_warnings(reply)
    if as_json:
        return display.show_json(reply)
    display.show_columns(_as_columns(reply["predictions"], reply.get("ids")))
    for row, answer in enumerate(reply["predictions"] if explain else []):
        display.say()
        display.say(f"Row {row}")
        display.show_outline(answer["explanation"])
    return None


def _as_columns(
    answers: list[dict[str, Any]], ids: list[str] | None
) -> dict[str, Iterable[object]]:
    found = {field: [answer[field] for answer in answers] for field in answers[0]}
    if "probabilities" in found:
        # With costs, the label need not be the most probable class.
        names = map(cache(label_text), found["label"])
        found["probability"] = [*map(dict.get, found.pop("probabilities"), names)]
    if intervals := found.pop("interval", None):
        found |= {end: [each[end] for each in intervals] for end in ("low", "high")}
    found.pop("explanation", None)
    return {"row": range(len(answers)), **({"id": ids} if ids else {}), **found}
