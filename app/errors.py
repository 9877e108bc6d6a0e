"""The kinds of problem that the service adds to those of `models`. Each has an HTTP status."""

from models.core.problems import Problem


class Malformed(Problem):
    """A request that cannot be parsed."""


class WrongMediaType(Problem):
    pass


class Unauthorized(Problem):
    pass


class Forbidden(Problem):
    pass


class NotFound(Problem):
    pass


class Conflict(Problem):
    """Not possible in the registry's present state."""


class Busy(Problem):
    """Too much waiting work; the same request may succeed soon."""


class Unavailable(Problem):
    """Something that the service needs is out of reach for now."""


class ReadOnly(Unavailable):
    """The database answers, but takes no writes."""


class Unusable(Problem):
    """A database that the service cannot start on. Whoever reports it says which one it is."""

    def __init__(self, message: str) -> None:
        super().__init__(code="unusable_database", message=message)


class StorageFull(Problem):
    pass


class Damaged(Problem):
    """Stored bytes are not those that were written."""


class InvalidFields(Problem):
    """Several places in one request are wrong."""

    def __init__(self, problems: list[Problem]) -> None:
        first = problems[0]
        super().__init__(first.code, first.message, first.loc)
        self.args = (problems,)
        self.problems = problems


def database_unavailable() -> Unavailable:
    return Unavailable(
        "database_unavailable",
        "The database cannot be reached. Loaded models still answer; try this again shortly.",
    )


def database_read_only() -> ReadOnly:
    return ReadOnly(
        code="database_read_only",
        message="The database is read-only, so nothing can be stored. Make it writable, or name "
        "its primary server.",
    )


def storage_full() -> StorageFull:
    return StorageFull(
        "storage_full", "The disk is full, so nothing was stored. Free some space and try again."
    )
