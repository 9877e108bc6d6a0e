"""What the user is told: errors that stop the work, and warnings that do not."""

from typing import NotRequired

from typing_extensions import TypedDict

Location = list[str | int]


class Notice(TypedDict):
    """A warning."""

    code: str
    message: str
    loc: NotRequired[Location]


class Problem(Exception):
    """Something the user can put right. The message names the cause and the remedy."""

    def __init__(self, code: str, message: str, loc: Location | None = None) -> None:
        super().__init__(code, message, loc)
        self.code = code
        self.message = message
        self.loc = loc

    def __str__(self) -> str:
        return self.message


class TooLarge(Problem):
    """Input past a stated limit."""


def invalid_parameter(name: str, message: str) -> Problem:
    return Problem("invalid_parameter", message, ["params", name])


def cannot_evaluate(message: str, *field: str) -> Problem:
    return Problem("invalid_evaluation", message, ["evaluation", *field])


def damaged_model(reason: str) -> Problem:
    return Problem("invalid_model_file", f"This is not a usable model file: {reason}.")
