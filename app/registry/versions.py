"""Models and their immutable versions."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session, defer

from app.errors import Conflict
from app.registry import aliases, blobs
from app.registry.database import invalidate_caches
from app.registry.jobs import UNFINISHED_IDS
from app.registry.records import (
    AliasRecord,
    Json,
    ModelRecord,
    PredictionRecord,
    TrafficRecord,
    VersionRecord,
)
from app.registry.refs import LIVE, no_such_model, resolve


def add_version(
    session: Session,
    name: str,
    *,
    blob_id: str,
    size_bytes: int,
    card: Json,
    profile: Json | None,
    job_id: str | None = None,
) -> tuple[VersionRecord, bool]:
    """Returns the new version, and whether it is the model's first, which becomes `live`."""
    model = session.get(ModelRecord, name) or ModelRecord(name=name, last_version=0)
    model.last_version += 1
    session.add(model)
    is_first = session.scalar(versions_of(name).limit(1)) is None
    blobs.keep(session, blob_id)
    record = VersionRecord(
        name=name,
        version=model.last_version,
        blob_id=blob_id,
        job_id=job_id,
        algorithm=card["algorithm"],
        task=card["task"],
        accuracy=(card["evaluation"] or {}).get("accuracy"),
        metric=card["metric"],
        score=card["score"],
        size_bytes=size_bytes,
        card=card,
        profile=profile,
    )
    session.add(record)
    session.flush()
    if is_first:
        aliases.move(session, name, LIVE, record.version, force=True)
    invalidate_caches(session)
    return record, is_first


def lock_version(session: Session, name: str, version: int) -> bool:
    """Keeps other writers off this model until the commit. Returns whether the version exists."""
    unchanged = sa.update(ModelRecord).values(last_version=ModelRecord.last_version)
    session.execute(unchanged.filter_by(name=name))
    found = sa.select(VersionRecord.version).filter_by(name=name, version=version)
    return session.scalar(found) is not None


def all_versions(session: Session) -> list[tuple[str, int]]:
    """The name and number of every version."""
    return list(session.execute(sa.select(VersionRecord.name, VersionRecord.version)).tuples())


def versions_of(name: str) -> sa.Select[VersionRecord]:
    versions = sa.select(VersionRecord).filter_by(name=name).options(defer(VersionRecord.card))
    return versions.order_by(VersionRecord.version)


def latest_versions(search: str = "") -> sa.Select[VersionRecord]:
    """The newest version of each model whose name holds `search`."""
    name, version = VersionRecord.name, VersionRecord.version
    newest = sa.select(name, sa.func.max(version).label("version")).group_by(name).subquery()
    return (
        sa.select(VersionRecord)
        .join(newest, sa.and_(name == newest.c.name, version == newest.c.version))
        .where(name.contains(search.lower(), autoescape=True))
        .options(defer(VersionRecord.card))
        .order_by(name)
    )


def live_versions(session: Session, names: Collection[str]) -> Sequence[VersionRecord]:
    """Those of these models that have one, by name."""
    name, version = VersionRecord.name, VersionRecord.version
    query = (
        sa.select(VersionRecord)
        .join(AliasRecord, sa.and_(name == AliasRecord.name, version == AliasRecord.version))
        .where(AliasRecord.alias == LIVE, name.in_(names))
        .options(defer(VersionRecord.card), defer(VersionRecord.profile))
        .order_by(name)
    )
    return session.scalars(query).all()


def known_keys(session: Session, names: Collection[str]) -> dict[str, frozenset[str]]:
    """For each of these models, the keys that any of its versions accepts in a row."""
    card, found = VersionRecord.card, {name: set[str]() for name in names}
    query = sa.select(VersionRecord.name, card["features"], card["ignored"])
    for name, features, ignored in session.execute(query.where(VersionRecord.name.in_(names))):
        found[name].update(ignored, (feature["name"] for feature in features))
    return {name: frozenset(keys) for name, keys in found.items()}


def delete_version(session: Session, name: str, version: int) -> None:
    record = resolve(session, f"{name}@{version}")
    for alias, target in aliases.aliases_of(session, [name])[name].items():
        if target == version:
            raise Conflict(
                "version_in_use",
                f"The alias {alias!r} points to version {version}. Move or delete it first.",
            )
    _remove(session, record)


def delete_model(session: Session, name: str) -> None:
    records = session.scalars(versions_of(name)).all()
    if not records:
        raise no_such_model(name)
    for alias in aliases.aliases_of(session, [name])[name]:
        aliases.delete_alias(session, name, alias)
    for record in records:
        _remove(session, record)
    session.execute(sa.delete(PredictionRecord).filter_by(name=name))


def _remove(session: Session, record: VersionRecord) -> None:
    if job := session.scalar(UNFINISHED_IDS.filter_by(model=record.name, version=record.version)):
        raise Conflict(
            "version_in_use",
            f"Job {job} is using version {record.version}. Wait for it, or cancel it.",
        )
    lock_version(session, record.name, record.version)
    session.execute(sa.delete(TrafficRecord).filter_by(name=record.name, version=record.version))
    session.delete(record)
    blobs.discard(session, record.blob_id)
