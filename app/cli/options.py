"""Options that several commands share."""

import json
import os
import sys
from pathlib import Path
from typing import IO, Annotated, Any

import typer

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
Ref = Annotated[str, typer.Argument(help="NAME, NAME@3 or NAME@ALIAS.")]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", dir_okay=False, help="A file, in place of standard output."),
]


def pairs(assignments: list[str] | None) -> list[tuple[str, str]]:
    """Split each NAME=VALUE."""
    parts = [assignment.partition("=") for assignment in assignments or ()]
    for name, sign, _ in parts:
        if not sign:
            raise typer.BadParameter(f"{name!r} is not NAME=VALUE.")
    return [(name, value) for name, _, value in parts]


def reading(assignments: list[str] | None) -> dict[str, list[str]]:
    """The --read options, any of which may be repeated."""
    options: dict[str, list[str]] = {}
    for name, value in pairs(assignments):
        options.setdefault(name, []).append(value)
    return options


def as_file(source: list[str], other_form: str) -> Path | None:
    """The file that the arguments name, or None if they are assignments."""
    if len(source) == 1 and os.path.isfile(source[0]):  # noqa: PTH113  (a long text is no error)
        return Path(source[0])
    if "=" not in source[0]:
        raise typer.BadParameter(f"{source[0]!r} is neither a file nor {other_form}.")
    return None


def destination(output: Path | None, *, is_text: bool) -> Path | IO[bytes]:
    """Where to write. It is checked now, rather than after a long job."""
    if output is None:
        if not is_text and sys.stdout.isatty():
            raise typer.BadParameter("this format is not text; name a file.", param_hint="--output")
        return sys.stdout.buffer
    if not output.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {output.parent}.", param_hint="--output")
    return output


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text
