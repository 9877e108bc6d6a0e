"""The commands that use a model on a whole file, or take it elsewhere."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli import display
from app.cli.calling import client_or_exit
from app.cli.options import AsJson, InputFile, Output, ReadOptions, Ref, Url, destination, reading
from tellwhy.client import DEFAULT_URL, FileFormat


def evaluate(
    model: Ref,
    file: InputFile,
    read: ReadOptions = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Print a model's scores on a file that has the true answers."""
    with client_or_exit(url) as client:
        version = client.model(model)
        evaluation = client.evaluate(version, file, read=reading(read))
    if as_json:
        return display.show_json(evaluation)
    display.say(f"{version.ref} on {file.name}")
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
    with client_or_exit(url) as client:
        client.score(model, file, to, format=format, read=reading(read))


def export(
    model: Ref,
    format: Annotated[
        Literal["sql", "onnx", "npz"] | None,
        typer.Option(help="By default what --output ends in, or else sql. npz is a model file."),
    ] = None,
    dialect: Annotated[
        Literal["sqlite", "postgres", "duckdb"] | None, typer.Option(help="Of the SQL.")
    ] = None,
    table: Annotated[str | None, typer.Option(help="The table that the SQL reads.")] = None,
    output: Output = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Write a model as one SQL query, as ONNX, or as a file for another service."""
    kind = format or (output.suffix[1:].lower() if output else "")
    is_sql = kind not in ("onnx", "npz")
    to = destination(output, is_text=is_sql)
    if not is_sql and (dialect or table):
        raise typer.BadParameter("--dialect and --table are only for --format sql.")
    with client_or_exit(url) as client:
        if not is_sql:
            (client.export_onnx if kind == "onnx" else client.download_model)(model, to)
        elif dialect and table:
            sql = client.export_sql(model, dialect=dialect, table=table).encode()
            to.write_bytes(sql) if isinstance(to, Path) else to.write(sql)
        else:
            raise typer.BadParameter("SQL needs --dialect and --table. Or give --format onnx.")
