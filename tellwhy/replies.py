"""The types of the service's replies. Its `/docs` page describes every field."""

from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, Self, TypedDict

Json = dict[str, Any]
Label = bool | int | float | str
Scope = Literal["predict", "train", "admin"]


class Notice(TypedDict):
    code: str
    message: str
    loc: NotRequired[list[str | int]]


class FieldError(TypedDict):
    loc: list[str | int]
    msg: str


class JobSummary(TypedDict):
    id: str
    kind: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    model: str
    version: int | None
    promoted: bool
    dataset: str | None
    warnings: list[Notice]
    error: Notice | None
    created_at: str
    started_at: str | None
    finished_at: str | None


class Job(JobSummary):
    evaluation: Json | None
    leaderboard: list[Json] | None
    comparison: Json | None
    scored_dataset: str | None
    report_url: str | None
    docs_url: str | None


class Move(TypedDict):
    """One change of the version that an alias points to."""

    name: str
    alias: str
    version: int
    previous: int | None
    is_rollback: bool
    is_undone: bool
    created_at: str


class Recorded(TypedDict):
    """What became of some outcomes. `unknown` are the ids that no kept prediction has."""

    recorded: int
    unknown: list[str]
    warnings: list[Notice]


@dataclass(frozen=True)
class Dataset:
    """A table that the service has stored. `description` has its columns' types and profiles."""

    id: str
    name: str | None
    row_count: int
    description: Json = field(repr=False)
    categories: tuple[str, ...] = field(default=(), repr=False)
    """The columns that were categorical in the uploaded frame, even if they hold numbers."""

    @classmethod
    def of(cls, reply: Json, categories: tuple[str, ...] = ()) -> Self:
        return cls(reply["id"], reply["name"], reply["row_count"], reply, categories)

    @property
    def columns(self) -> list[str]:
        return [column["name"] for column in self.description["columns"]]
