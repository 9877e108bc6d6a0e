"""Aliases, their history, and which moves are safe for a model's callers."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.errors import Conflict, NotFound
from app.registry.records import AliasRecord, Json, MoveRecord, VersionRecord
from app.registry.refs import LATEST, resolve
from models.core.data.labels import label_text
from models.core.messages import shown
from models.core.problems import Problem


def aliased_version(session: Session, name: str, alias: str) -> VersionRecord | None:
    record = session.get(AliasRecord, (name, alias))
    return session.get(VersionRecord, (name, record.version)) if record else None


def aliases_of(session: Session, names: list[str]) -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = {name: {} for name in names}
    query = sa.select(AliasRecord).where(AliasRecord.name.in_(names)).order_by(AliasRecord.alias)
    for record in session.scalars(query):
        found[record.name][record.alias] = record.version
    return found


def history(name: str, alias: str) -> sa.Select[MoveRecord]:
    moves = sa.select(MoveRecord).filter_by(name=name, alias=alias)
    return moves.order_by(MoveRecord.number.desc())


def move(session: Session, name: str, alias: str, version: int, *, force: bool) -> MoveRecord:
    if alias == LATEST or alias.isdigit():
        message = "An alias is never `latest` or all digits; choose a word such as `staging`."
        raise Problem("invalid_alias", message, ["path", "alias"])
    target = resolve(session, f"{name}@{version}")
    current = aliased_version(session, name, alias)
    if current is target:
        return session.scalars(history(name, alias).limit(1)).one()
    if current and not force and (changes := [*_breaking_changes(current.card, target.card)]):
        raise Conflict(
            "incompatible_version",
            f"Version {version} would break callers of {name}@{alias}: {'; '.join(changes)}. "
            'Move the alias with "force": true once they are ready.',
        )
    return _record_move(session, name, alias, version)


def roll_back(session: Session, name: str, alias: str) -> MoveRecord:
    resolve(session, f"{name}@{alias}")
    undoable = history(name, alias).filter_by(is_rollback=False, is_undone=False)
    last = session.scalar(undoable.limit(1))
    if not last or last.previous is None:
        raise Conflict("nothing_to_roll_back", f"{name}@{alias} has no earlier move to undo.")
    if not session.get(VersionRecord, (name, last.previous)):
        raise Conflict(
            "nothing_to_roll_back",
            f"{name}@{alias} pointed to version {last.previous}, which has been deleted. "
            "Move the alias to another version instead.",
        )
    last.is_undone = True
    return _record_move(session, name, alias, last.previous, is_rollback=True)


def delete_alias(session: Session, name: str, alias: str) -> None:
    if not session.get(AliasRecord, (name, alias)):
        raise NotFound("alias_not_found", f"There is no alias {name}@{alias}.")
    for table in (MoveRecord, AliasRecord):
        session.execute(sa.delete(table).filter_by(name=name, alias=alias))


def _record_move(
    session: Session, name: str, alias: str, version: int, *, is_rollback: bool = False
) -> MoveRecord:
    last = session.scalar(history(name, alias).limit(1))
    record = MoveRecord(
        name=name,
        alias=alias,
        number=last.number + 1 if last else 1,
        version=version,
        previous=last.version if last else None,
        is_rollback=is_rollback,
    )
    session.add(record)
    session.merge(AliasRecord(name=name, alias=alias, version=version))
    session.flush()
    return record


def _breaking_changes(old: Json, new: Json) -> Iterator[str]:
    """Every reason why the callers of one model card could not use another."""
    if old["task"] != new["task"]:
        yield f"its task is {new['task']}, not {old['task']}"
    before, after = ({f["name"]: f["type"] for f in card["features"]} for card in (old, new))
    if added := [name for name in after if name not in before]:
        yield f"it also needs {_named('the feature', 'the features', added)}"
    if dropped := [name for name in before if name not in after]:
        yield f"it no longer has {_named('the feature', 'the features', dropped)}"
    shared = [name for name in before if name in after]
    for name in shared:
        if before[name] != after[name]:
            yield f"its feature {name!r} is a {after[name]}, not a {before[name]}"
    if shared != [name for name in after if name in before]:
        yield "its features are in another order"
    if old["classes"] and new["classes"]:
        if _label_types(old) != _label_types(new):
            yield f"its labels are {_label_types(new)}, not {_label_types(old)}"
        kept = set(map(label_text, new["classes"]))
        if lost := [label for label in old["classes"] if label_text(label) not in kept]:
            yield f"it has lost {_named('the class', 'the classes', lost)}"


def _named(one: str, several: str, names: Sequence[object]) -> str:
    return f"{several if len(names) > 1 else one} {', '.join(map(shown, names))}"


def _label_types(card: Json) -> str:
    names = {bool: "booleans", int: "integers", float: "decimals", str: "strings"}
    return " and ".join(sorted({names[type(label)] for label in card["classes"]}))
