"""`tellwhy train` and `tellwhy retrain`."""

import json
import os
import re
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from app.cli import display
from app.cli.calling import client_or_exit
from app.cli.options import AsJson, InputFile, ReadOptions, Url, json_or_text, pairs, reading
from models import ALGORITHMS
from models.core.messages import rounded
from tellwhy import Client, JobFailed, Model
from tellwhy.client import DEFAULT_URL
from tellwhy.errors import JobInterrupted
from tellwhy.options import Promote
from tellwhy.replies import Json

_MAX_EXAMPLE_CHARACTERS = 2000

TestFile = Annotated[
    Path | None, typer.Option(exists=True, dir_okay=False, help="A file to test on.")
]
PromoteFlag = Annotated[bool, typer.Option("--promote", help="Make a later version live.")]
Force = Annotated[bool, typer.Option("--force", help="Promote even if it breaks callers.")]
IfBetter = Annotated[
    bool, typer.Option("--if-better", help="Make it live if it beats the live one.")
]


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
    exclude: Annotated[list[str] | None, _repeated("--exclude", "COLUMN", "Leave it out.")] = None,
    task: Annotated[
        Literal["classification", "regression"] | None,
        typer.Option(help="By default the target decides."),
    ] = None,
    metric: Annotated[
        str | None, typer.Option(help="What to choose by, such as accuracy or mae.")
    ] = None,
    costs: Annotated[
        list[str] | None, _repeated("--costs", "CLASS=COST", "Of missing a row, such as yes=9.")
    ] = None,
    coverage: Annotated[
        float | None, typer.Option(help="Of a regression's intervals; 0.9 by default.")
    ] = None,
    group_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Test on groups that were not learnt from.")
    ] = None,
    time_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Test on the latest rows.")
    ] = None,
    test: TestFile = None,
    promote: PromoteFlag = False,
    if_better: IfBetter = False,
    force: Force = False,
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
    if group_by and time_by:
        raise typer.BadParameter("give --group-by or --time-by, not both.")
    if if_better and not test:
        raise typer.BadParameter("name a --test file to compare on.", param_hint="--if-better")
    with client_or_exit(url) as client:
        job = partial(
            client.train,
            file,
            model=model or re.sub(r"[^a-z0-9]+", "-", file.stem.lower()).strip("-")[:63] or "model",
            target=target,
            algorithm=algorithm,
            test=test,
            read=reading(read),
            task=task,
            features=features,
            exclude=exclude,
            types=dict(pairs(types)),
            params={name: json_or_text(value) for name, value in pairs(params)},
            metric=metric,
            costs=dict(map(_cost, costs)) if costs else None,
            coverage=coverage,
            group_by=group_by,
            time_by=time_by,
            seed=seed,
            promote=_promotion(promote, if_better),
            force=force,
        )
        _run_and_show(client, job, as_json)


def retrain(
    name: Annotated[str, typer.Argument(help="The model's name.")],
    file: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, help="In place of its old data.")
    ] = None,
    append: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A file of rows to add.")
    ] = None,
    outcomes: Annotated[
        bool | None,
        typer.Option(help="Add the rows whose outcome is known; by default as the live one did."),
    ] = None,
    test: TestFile = None,
    promote: PromoteFlag = False,
    if_better: IfBetter = False,
    force: Force = False,
    read: ReadOptions = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Train the live version's job again, on new data or with more rows.

    With no --test, --if-better compares the versions on the recorded outcomes.
    """
    with client_or_exit(url) as client:
        job = partial(
            client.retrain,
            name,
            file,
            append=append,
            outcomes=outcomes,
            test=test,
            promote=_promotion(promote, if_better),
            force=force,
            read=reading(read),
        )
        _run_and_show(client, job, as_json)


def _cost(assignment: str) -> tuple[str, float]:
    # From the right, since a class may be called <=50K.
    label, sign, cost = assignment.rpartition("=")
    if not sign or type(number := json_or_text(cost)) not in (int, float):
        raise typer.BadParameter(f"{assignment!r} is not CLASS=COST.", param_hint="--costs")
    return label, number


def _promotion(promote: bool, if_better: bool) -> Promote:
    return "if_better" if if_better else promote


def _run_and_show(client: Client, job: Callable[[], Model], as_json: bool) -> None:
    try:
        model = job()
    except (JobFailed, JobInterrupted) as end:
        if as_json:
            display.show_json(end.job)
        raise
    if as_json:
        return display.show_json(model.job)
    display.show_model(model.card)
    if model.is_live and (replaced := _replaced_version(client, model)):
        display.say()
        display.say(f"Version {model.version} is now live, in place of version {replaced}.")
        if model.job and (comparison := model.job["comparison"]):
            display.say(_in_words(comparison))
    for line in _usage_lines(client, model.name if model.is_live else model.ref):
        display.say(line)
    return None


def _replaced_version(client: Client, model: Model) -> int | None:
    moves = client.history(model.name)
    return next((move["previous"] for move in moves if move["version"] == model.version), None)


def _in_words(comparison: Json) -> str:
    return (
        f"On the {comparison['rows']:,} test rows that neither learnt from, its "
        f"{comparison['metric']} is {rounded(comparison['score'])} against "
        f"{rounded(comparison['live_score'])}."
    )


def _usage_lines(client: Client, ref: str) -> list[str]:
    base = f"{client.connection.url}/v1/models/{ref}"
    lines = ["", f"Report:   {base}/report", f"API docs: {base}/docs"]
    lines += [f"Predict:  tellwhy predict {ref} FILE"]
    (operations,) = client.connection.call("GET", "models", ref, "openapi.json")["paths"].values()
    example = operations["post"]["requestBody"]["content"]["application/json"]["example"]
    body = json.dumps(example, ensure_ascii=False)
    if len(body) > _MAX_EXAMPLE_CHARACTERS:
        return lines
    curl = shlex.join(["curl", f"{base}/predict", "-H", "Content-Type: application/json"])
    key = (
        ' -H "Authorization: Bearer $TELLWHY_API_KEY"' if os.environ.get("TELLWHY_API_KEY") else ""
    )
    return [*lines, f"or:       {curl}{key} -d {shlex.quote(body)}"]
