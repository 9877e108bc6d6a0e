"""`tellwhy train`."""

import json
import re
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli import display
from app.cli.client import REFUSED, Client
from app.cli.options import DEFAULT_URL, AsJson, InputFile, ReadOptions, Url, json_or_text, pairs
from models import ALGORITHMS

_MAX_EXAMPLE_CHARACTERS = 2000


def _repeated(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{help} May be repeated.")


def train(
    file: InputFile,
    target: Annotated[str | None, typer.Option(help="The column to predict.")] = None,
    algorithm: Annotated[
        str, typer.Option(help=f"{', '.join(ALGORITHMS)}, or auto for the best of them.")
    ] = "auto",
    model: Annotated[str | None, typer.Option(help="Its name; by default the file's.")] = None,
    features: Annotated[
        list[str] | None, _repeated("--feature", "COLUMN", "Use only these.")
    ] = None,
    params: Annotated[list[str] | None, _repeated("--param", "NAME=VALUE", "Such as k=3.")] = None,
    types: Annotated[
        list[str] | None, _repeated("--type", "COLUMN=TYPE", "Such as zip=category.")
    ] = None,
    test: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A file to test on.")
    ] = None,
    promote: Annotated[bool, typer.Option("--promote", help="Make a later version live.")] = False,
    seed: int = 0,
    read: ReadOptions = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Upload a file, train on it, and print the scores and how to call the model."""
    if algorithm not in (*ALGORITHMS, "auto"):
        raise typer.BadParameter(f"use {', '.join(ALGORITHMS)} or auto.", param_hint="--algorithm")
    if target is None and algorithm == "auto":
        message = "name the column to predict, or choose an --algorithm that clusters."
        raise typer.BadParameter(message, param_hint="--target")
    client = Client(url)
    body = {
        "model": model or re.sub(r"[^a-z0-9]+", "-", file.stem.lower()).strip("-")[:63] or "model",
        "features": features,
        "params": {name: json_or_text(value) for name, value in pairs(params)},
        "types": dict(pairs(types)),
        "promote": promote,
        "seed": seed,
        **({} if target is None else {"target": target}),
    }
    files = [file, test] if test else [file]
    job = _wait_with_progress(client, _submit(client, algorithm, body, files, read))
    if as_json:
        display.show_json(job)
    display.show_warnings(job)
    if job["status"] != "succeeded":
        display.note(f"Error: {job['error']['message']}" if job["error"] else "Cancelled.")
        raise typer.Exit(REFUSED)
    if not as_json:
        ref = job["model"] if job["promoted"] else f"{job['model']}@{job['version']}"
        display.show_model(client.call("GET", "models", ref))
        for line in _usage_lines(client, ref):
            display.say(line)


def _submit(
    client: Client, algorithm: str, body: dict[str, Any], files: list[Path], read: ReadOptions
) -> Any:
    """Upload the files and queue the job. If it is refused, delete the uploads."""
    ids = []
    try:
        for file in files:
            dataset = client.send_file(file, "datasets", params=pairs(read)).json()
            ids.append(dataset["id"])
            size = f"{dataset['row_count']:,} rows, {dataset['column_count']} columns"
            display.note(f"{file.name}: {size}")
            display.show_warnings(dataset)
        sources = {"dataset": ids[0], "evaluation": {"dataset": ids[1]} if ids[1:] else {}}
        return client.call("POST", algorithm, "jobs", json=body | sources)
    except typer.Exit as refusal:
        for dataset_id in ids if refusal.exit_code == REFUSED else ():
            client.call("DELETE", "datasets", dataset_id)
        raise


def _wait_with_progress(client: Client, job: Any) -> Any:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    try:
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            bar = progress.add_task("Queued", total=1)
            while job["status"] in ("queued", "running"):
                job = client.call("GET", "jobs", job["id"], params={"wait": 0.3})
                progress.update(bar, completed=job["progress"], description=job["status"].title())
    except KeyboardInterrupt:
        return client.call("POST", "jobs", job["id"], "cancel")
    return job


def _usage_lines(client: Client, ref: str) -> list[str]:
    base = f"{client.url}/v1/models/{ref}"
    lines = ["", f"Report:   {base}/report", f"API docs: {base}/docs"]
    lines += [f"Predict:  tellwhy predict {ref} FILE"]
    (operations,) = client.call("GET", "models", ref, "openapi.json")["paths"].values()
    example = operations["post"]["requestBody"]["content"]["application/json"]["example"]
    body = json.dumps(example, ensure_ascii=False)
    if len(body) > _MAX_EXAMPLE_CHARACTERS:
        return lines
    curl = shlex.join(["curl", f"{base}/predict", "-H", "Content-Type: application/json"])
    key = ' -H "Authorization: Bearer $TELLWHY_API_KEY"' if client.key else ""
    return [*lines, f"or:       {curl}{key} -d {shlex.quote(body)}"]
