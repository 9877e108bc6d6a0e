"""The commands that watch a live model."""

from typing import Annotated, Any

import typer

from app.cli import display
from app.cli.calling import client_or_exit
from app.cli.options import AsJson, ReadOptions, Ref, Url, as_file, pairs, reading
from tellwhy.client import DEFAULT_URL

GONE_WRONG = 4


def monitor(
    model: Ref,
    since: Annotated[str | None, typer.Option(help="An ISO date or time; 7 days ago.")] = None,
    until: Annotated[str | None, typer.Option(help="An ISO date or time; now.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 4 if it has drifted, or scores worse.")
    ] = False,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Say whether a model's rows have drifted from training, and how right its answers are."""
    with client_or_exit(url) as client:
        version = client.model(model)
        report = client.monitoring(version, since=since, until=until)
    if as_json:
        display.show_json(report)
    else:
        status, rows = report["status"].replace("_", " "), report["rows"]
        display.say(f"{version.ref}: {status}, {rows:,} row{'s' * (rows != 1)}")
        _show_drift(report)
        if report["performance"]:
            display.say()
            display.show_evaluation(version.task, report["performance"])
        if score := report["score"]:
            display.say()
            display.show_items([score], "metric", "training", "live", "outcomes", "verdict")
    is_worse = report["score"] and report["score"]["verdict"] == "worse"
    if check and (report["status"] == "drifted" or is_worse):
        raise typer.Exit(GONE_WRONG)


def _show_drift(report: dict[str, Any]) -> None:
    series = [*report["features"], {**report["predictions"], "name": "(the answers)"}]
    if drifted := [each for each in series if each["drifted"]]:
        display.say()
        display.show_items(drifted, "name", "change")


def outcomes(
    name: Annotated[str, typer.Argument(help="The model's name.")],
    source: Annotated[
        list[str],
        typer.Argument(metavar="FILE | ID=ACTUAL...", help="A file has the columns id and actual."),
    ],
    read: ReadOptions = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Record what really happened to rows that were predicted with an id."""
    given = as_file(source, "ID=ACTUAL") or dict(pairs(source))
    with client_or_exit(url) as client:
        reply = client.record_outcomes(name, given, read=reading(read))
    if as_json:
        return display.show_json(reply)
    if unknown := reply["unknown"]:
        display.note(f"Warning: No prediction is kept for these ids: {display.some(unknown)}")
    return display.say(f"Outcomes recorded: {reply['recorded']:,}")
