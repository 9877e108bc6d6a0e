"""References to a version: `name`, `name@3`, `name@latest` or `name@ALIAS`."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.errors import NotFound
from app.registry.records import AliasRecord, VersionRecord

LIVE = "live"
LATEST = "latest"
NAME_PATTERN = "[a-z0-9][a-z0-9_-]{0,62}"
NAME_RULE = (
    "A name has up to 63 lower-case letters (a to z), digits, hyphens and underscores, and starts "
    "with a letter or a digit, such as churn-2"
)
REF_PATTERN = f"{NAME_PATTERN}(?:@{NAME_PATTERN})?"


class StoredVersion(NamedTuple):
    """Where one version's file is."""

    name: str
    version: int
    blob_id: str
    size_bytes: int


Selectors = dict[str, StoredVersion]
"""One model's versions, by all that may follow its `@`: numbers, `latest` and aliases."""


def split_ref(ref: str) -> tuple[str, str]:
    name, _, selector = ref.partition("@")
    return name, selector or LIVE


def selectors_of(session: Session, names: Collection[str]) -> dict[str, Selectors]:
    """The selectors of each of these models that exists, by its name."""
    columns = [getattr(VersionRecord, field) for field in StoredVersion._fields]
    same_name = AliasRecord.name == VersionRecord.name
    # One statement, so that an alias and the version it names come from the same moment.
    query = (
        sa.select(*columns, AliasRecord.alias)
        .outerjoin(AliasRecord, same_name & (AliasRecord.version == VersionRecord.version))
        .where(VersionRecord.name.in_(names))
        .order_by(VersionRecord.version)
    )
    found: dict[str, Selectors] = defaultdict(dict)
    for *fields, alias in session.execute(query):
        stored = StoredVersion(*fields)
        for selector in (str(stored.version), LATEST, alias or LATEST):
            found[stored.name][selector] = stored
    return dict(found)


def select_version(models: dict[str, Selectors], ref: str) -> StoredVersion:
    name, selector = split_ref(ref)
    if name not in models:
        raise no_such_model(name)
    if selector not in models[name]:
        raise NotFound(
            "version_not_found" if selector.isdigit() else "alias_not_found",
            f"There is no {name}@{selector}. GET /v1/models/{name}/versions lists its versions "
            "and their aliases.",
        )
    return models[name][selector]


def resolve(session: Session, ref: str) -> VersionRecord:
    stored = select_version(selectors_of(session, [split_ref(ref)[0]]), ref)
    record = session.get(VersionRecord, (stored.name, stored.version))
    # If the version was deleted between the two queries, the reference may now name another.
    return record or resolve(session, ref)


def no_such_model(name: str) -> NotFound:
    return NotFound("model_not_found", f"There is no model {name!r}. GET /v1/models lists them.")
