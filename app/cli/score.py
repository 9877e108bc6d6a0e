"""The commands that use a model on a whole file, or take it elsewhere."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli import display
from app.cli.calling import client_or_exit
from app.cli.options import AsJson, InputFile, Output, ReadOptions, Ref, Url, destination, reading
from tellwhy.client import DEFAULT_URL, Dialect
from tellwhy.transfers.downloads import FileFormat, format_of


def evaluate(
    model: Ref,
    file: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, help="Rows with the target.")
    ] = None,
    outcomes: Annotated[
        bool, typer.Option("--outcomes", help="Use the rows whose outcome was recorded.")
    ] = False,
    read: ReadOptions = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Print a model's scores on a file, or on the recorded outcomes."""
    if (file is not None) == outcomes:
        raise typer.BadParameter("give either a file or --outcomes.")
    with client_or_exit(url) as client:
        version = client.model(model)
        evaluation = client.evaluate(version, file, outcomes=outcomes, read=reading(read))
    if as_json:
        return display.show_json(evaluation)
    display.say(f"{version.ref} on {file.name if file else 'the outcomes'}")
    return display.show_evaluation(version.task, evaluation)


def score(
    model: Ref,
    file: InputFile,
    output: Output = None,
    format: Annotated[
        FileFormat | None, typer.Option(help="By default what --output ends in, or else csv.")
    ] = None,
    read: ReadOptions = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Write a file of any size again, with its predictions as further columns."""
    to = destination(output, is_text=format != "parquet")
    try:
        format = format or format_of(to)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--output") from None
    with client_or_exit(url) as client:
        client.score(model, file, to, format=format, read=reading(read))


def export(
    model: Ref,
    format: Annotated[
        Literal["sql", "onnx", "npz"] | None,
        typer.Option(help="By default what --output ends in, or else sql. npz is a model file."),
    ] = None,
    dialect: Annotated[Dialect | None, typer.Option(help="Of the SQL; sqlite by default.")] = None,
    table: Annotated[str | None, typer.Option(help="The table to score; input by default.")] = None,
    schema: Annotated[str | None, typer.Option(help="That table's schema.")] = None,
    output: Output = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Write a model as one SQL query, as ONNX, or as a file for another service."""
    kind = format or (output.suffix[1:].lower() if output else "sql")
    is_sql = kind not in ("onnx", "npz")
    to = destination(output, is_text=is_sql)
    if not is_sql and (dialect or table or schema):
        raise typer.BadParameter("--dialect, --table and --schema are only for --format sql.")
    with client_or_exit(url) as client:
        if is_sql:
            sql = client.export_sql(model, dialect=dialect, table=table, schema=schema)
            write = to.write_bytes if isinstance(to, Path) else to.write
            write(sql.encode())
        elif kind == "onnx":
            client.export_onnx(model, to)
        else:
            client.download_model(model, to)
