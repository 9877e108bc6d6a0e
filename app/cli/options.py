"""Options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

DEFAULT_URL = "http://127.0.0.1:8000"

Url = Annotated[
    str, typer.Option(envvar="TELLWHY_URL", help="The service. TELLWHY_API_KEY holds the key.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the API's reply, for scripts.")]
Alias = Annotated[str, typer.Option(help="The alias to move.")]
ReadOptions = Annotated[
    list[str] | None,
    typer.Option("--read", metavar="NAME=VALUE", help="A reading option, such as header=false."),
]
InputFile = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The table or texts.")]


def pairs(assignments: list[str] | None) -> list[tuple[str, str]]:
    """Split each NAME=VALUE."""
    parts = [assignment.partition("=") for assignment in assignments or ()]
    for name, sign, _ in parts:
        if not sign:
            raise typer.BadParameter(f"{name!r} is not NAME=VALUE.")
    return [(name, value) for name, _, value in parts]


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text
