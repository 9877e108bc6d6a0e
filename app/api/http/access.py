"""Access control: API keys and their scopes, and the checks that protect a keyless service."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address

from app.errors import Forbidden, Unauthorized
from app.registry.keys import key_hash
from app.registry.records import KeyScope
from app.serving.alias_cache import AliasCache
from app.settings import Settings

Headers = Mapping[bytes, bytes]

DOCS_FILES = "/docs/static"
WEB_FILES = "/web"

_RANKS: dict[KeyScope | None, int] = {None: 0, "predict": 1, "train": 2, "admin": 3}
_OPEN_PATH = re.compile(
    rf"(/v2)?/health/(live|ready)|/|/docs|/openapi\.json|{DOCS_FILES}/[\w.-]+"
    rf"|{WEB_FILES}(/[\w-]+)+\.\w+"
)
_TYPED_SCHEME = re.compile(rb"\A\s*bearer\s+", re.IGNORECASE)
_HOST_AND_PORT = re.compile(rb"\[?(.*?)\]?(:\d+)?")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


def allows(held: KeyScope | None, needed: KeyScope) -> bool:
    return _RANKS[held] >= _RANKS[needed]


class AccessControl:
    def __init__(self, settings: Settings, alias_cache: AliasCache, *, is_exposed: bool) -> None:
        self._alias_cache = alias_cache
        key = settings.api_key
        self._admin_hash = _hash_of_key(key.get_secret_value().encode()) if key else None
        self._always_needs_key = is_exposed or bool(key)
        self._hash_of = lru_cache(1024)(_hash_of_credentials)

    def scope_of(self, path: str, headers: Headers) -> KeyScope | None:
        """The scope of the caller's key. With no valid key: None on a public path, else 401."""
        credentials = headers.get(b"authorization", b"")
        if b"sec-fetch-site" in headers or b"origin" in headers:
            _refuse_other_sites(headers, credentials)
        scopes = self._alias_cache.key_scopes
        if not scopes and not self._always_needs_key:
            _refuse_foreign_host(headers.get(b"host", b"localhost"))
            return "admin"
        given = self._hash_of(credentials)
        scope = "admin" if given == self._admin_hash else scopes.get(given)
        if scope or _OPEN_PATH.fullmatch(path):
            return scope
        raise Unauthorized(
            "unauthorized",
            ("This key is unknown or revoked." if credentials else "This service needs a key.")
            + " Send `Authorization: Bearer KEY`; in a browser, enter the key as the password.",
        )


def _hash_of_credentials(credentials: bytes) -> str:
    scheme, _, key = credentials.partition(b" ")
    if scheme.lower() == b"bearer":
        return _hash_of_key(key.strip())
    if scheme.lower() == b"basic":
        with suppress(ValueError):
            return _hash_of_key(base64.b64decode(key).partition(b":")[2])
    return ""


def _hash_of_key(key: bytes) -> str:
    """People type `Bearer` in front of a key, in a form that adds the word itself."""
    return key_hash(_TYPED_SCHEME.sub(b"", key))


@lru_cache(16)
def _refuse_foreign_host(host: bytes) -> None:
    """Stops DNS rebinding, by which a web page could pose as this machine."""
    name = _HOST_AND_PORT.fullmatch(host)
    if not name or not is_loopback(name[1].decode("latin-1")):
        raise Forbidden(
            "foreign_host",
            "With no key, this service answers only to localhost. To reach it by another name, "
            "set TELLWHY_API_KEY or create a key.",
        )


def _refuse_other_sites(headers: Headers, credentials: bytes) -> None:
    """Stops cross-site request forgery."""
    site, origin = headers.get(b"sec-fetch-site"), headers.get(b"origin")
    if site:
        is_ours = site in (b"same-origin", b"none")
    else:
        is_ours = (origin or b"").partition(b"://")[2] == headers.get(b"host")
    # A link only shows a page; a form that posts here always carries an origin.
    is_link = origin is None and headers.get(b"sec-fetch-dest") == b"document"
    # A browser adds a password by itself, but never a bearer key.
    if not (is_ours or is_link or credentials[:7].lower() == b"bearer "):
        raise Forbidden("cross_site_request", "Pages on other sites may not call this service.")
