"""API keys. Only their hashes are stored; a key is random enough to need no slow hash."""

import hashlib
import secrets

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.errors import Conflict
from app.registry.lookup import by_id
from app.registry.records import KeyRecord, KeyScope


def key_hash(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def add_key(session: Session, scope: KeyScope, name: str | None) -> tuple[KeyRecord, str]:
    key = f"tw_{secrets.token_urlsafe(32)}"
    record = KeyRecord(name=name, scope=scope, sha256=key_hash(key.encode()))
    session.add(record)
    session.flush()
    return record, key


def scopes_by_hash(session: Session) -> dict[str, KeyScope]:
    return dict(session.execute(sa.select(KeyRecord.sha256, KeyRecord.scope)).all())


def ensure_admin_key(session: Session) -> str | None:
    """Make an admin key and return it; None if one is stored already."""
    if "admin" in scopes_by_hash(session).values():
        return None
    return add_key(session, "admin", "first admin key")[1]


def revoke_key(session: Session, key_id: str, *, has_other_admin: bool) -> None:
    session.delete(by_id(session, KeyRecord, key_id))
    if not has_other_admin and "admin" not in scopes_by_hash(session).values():
        raise Conflict(
            "last_admin_key", "This is the only admin key. Make another before revoking it."
        )
