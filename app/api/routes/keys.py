"""API keys."""

from fastapi import APIRouter

from app.api.http.bodies import JsonRoute
from app.api.http.context import CurrentService, needs
from app.api.parameters import Id, Limit, Offset, Page
from app.api.schemas import KeyCreate, KeyCreated, KeyRead
from app.registry import keys
from app.registry.database import paginate
from app.registry.lookup import newest_first
from app.registry.records import KeyRecord

router = APIRouter(tags=["Keys"], route_class=JsonRoute, dependencies=needs("admin"))


@router.get("/v1/keys")
def list_keys(service: CurrentService, offset: Offset = 0, limit: Limit = 100) -> Page[KeyRead]:
    """Lists the keys, without their secrets."""
    with service.database.transaction() as session:
        records, total = paginate(session, newest_first(KeyRecord), offset, limit)
    return Page(items=[*map(KeyRead.model_validate, records)], total=total)


@router.post("/v1/keys", status_code=201)
def create_key(service: CurrentService, body: KeyCreate) -> KeyCreated:
    """Makes a key.

    From now on every request needs a key, so keep the reply: it is shown only once.

    Give `key` to whoever it was made for. A service's first key brings an `admin_key` too, which is
    yours: this page goes on with it, and it is the one to enter under **Authorize**, or as the
    password of a report.
    """
    with service.database.invalidating() as session:
        # Otherwise the first key would lock its maker out.
        has_admin = body.scope == "admin" or service.settings.api_key
        admin_key = None if has_admin else keys.ensure_admin_key(session)
        record, key = keys.add_key(session, body.scope, body.name)
    return KeyCreated(**KeyRead.model_validate(record).model_dump(), key=key, admin_key=admin_key)


@router.delete("/v1/keys/{id}", status_code=204)
def revoke_key(service: CurrentService, id: Id) -> None:
    """Revokes a key."""
    with service.database.invalidating() as session:
        keys.revoke_key(session, id, has_other_admin=bool(service.settings.api_key))
