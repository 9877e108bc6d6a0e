"""This process's copy of the aliases and keys, held under a short lease.

One small query renews the lease in the background. A change returns only once the lease has
expired, so no later request sees the old state, and no prediction costs a query.
"""

import asyncio
import re
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import monotonic
from typing import TypeVar

from sqlalchemy.orm import Session

from app.errors import Unavailable, database_unavailable
from app.registry.database import LEASE_SECONDS, Database, current_epoch
from app.registry.keys import scopes_by_hash
from app.registry.records import KeyScope
from app.registry.refs import (
    REF_PATTERN,
    Selectors,
    StoredVersion,
    no_such_model,
    select_version,
    selectors_of,
    split_ref,
)
from app.registry.versions import known_keys
from app.runtime.logs import log
from app.serving.model_cache import ModelCache
from app.serving.served import ServedModel

Result = TypeVar("Result")

_READ_TIMEOUT_SECONDS = 3.0
_MAX_UNLOADED_NAMES = 1000


class AliasCache:
    def __init__(self, database: Database, cache: ModelCache) -> None:
        self.key_scopes: dict[str, KeyScope] = {}
        self.is_database_down = False
        self._database = database
        self._cache = cache
        self._models: dict[str, Selectors] = {}
        self._epoch = -1
        self._lease_end = 0.0
        self._renewal: asyncio.Task[None] | None = None
        # One read at a time, so that an older answer never overwrites a newer one.
        self._read_lock = asyncio.Lock()
        self._thread = ThreadPoolExecutor(1, "alias-cache")

    @property
    def is_current(self) -> bool:
        """Whether the lease holds. While the database is down, the last known state is used."""
        return monotonic() < self._lease_end or self.is_database_down

    @property
    def has_models(self) -> bool:
        return bool(self._cache.names())

    async def wait_until_current(self) -> None:
        arrived = monotonic()
        while self._lease_end <= arrived and not self.is_database_down:
            await self.renew()

    async def renew(self) -> None:
        if not self._renewal or self._renewal.done():
            self._renewal = asyncio.create_task(self._renew())
        await asyncio.shield(self._renewal)

    async def keep_renewing(self) -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS * 0.6)
            with suppress(Exception):  # The next request that needs the lease reports the error.
                await self.renew()

    def loaded(self, ref: str) -> ServedModel | None:
        """The model, if both its reference and the model itself are cached."""
        name, selector = split_ref(ref)
        stored = self._models[name].get(selector) if name in self._models else None
        return self._cache.loaded(stored) if stored else None

    async def model(self, ref: str) -> ServedModel:
        if served := self.loaded(ref):
            return served
        stored = await self.locate(ref)
        return self._cache.loaded(stored) or await self._cache.load(stored)

    def versions_of(self, name: str) -> list[str]:
        return [selector for selector in self._models.get(name, ()) if selector.isdigit()]

    async def locate(self, ref: str) -> StoredVersion:
        """The version that a reference names, without loading it."""
        if not re.fullmatch(REF_PATTERN, ref):
            raise no_such_model(ref[:130])
        if self.is_database_down:
            raise database_unavailable()
        name, selector = split_ref(ref)
        if selector not in self._models.get(name, ()):
            async with self._read_lock:
                found, keys = await self._read(lambda session: self._look_up(session, [name]))
                self._cache.share_keys(keys)
                self._models.pop(name, None)
                self._models |= found
        return select_version(self._models, ref)

    async def _renew(self) -> None:
        async with self._read_lock:
            started = monotonic()
            try:
                epoch = await self._read(current_epoch)
                if epoch != self._epoch:
                    await self._reload()
            except Unavailable:
                if self._epoch < 0:
                    raise
                if not self.is_database_down:
                    log.warning("The database is away; serving the last known aliases and keys")
                self.is_database_down = True
            else:
                self._epoch, self._lease_end = epoch, started + LEASE_SECONDS
                self.is_database_down = False

    async def _reload(self) -> None:
        names = self._cache.names() | set(list(self._models)[-_MAX_UNLOADED_NAMES:])
        self.key_scopes, (self._models, keys) = await self._read(
            lambda session: (scopes_by_hash(session), self._look_up(session, names))
        )
        self._cache.keep_only([each for model in self._models.values() for each in model.values()])
        self._cache.share_keys(keys)

    def _look_up(
        self, session: Session, names: Collection[str]
    ) -> tuple[dict[str, Selectors], dict[str, frozenset[str]]]:
        """These models' selectors, and the row keys of those that have gained or lost a version."""
        found = selectors_of(session, names)
        changed = [
            name
            for name, selectors in found.items()
            if {*selectors.values()} != {*self._models.get(name, {}).values()}
        ]
        return found, known_keys(session, changed)

    async def _read(self, query: Callable[[Session], Result]) -> Result:
        def run() -> Result:
            with self._database.transaction() as session:
                return query(session)

        reading = asyncio.wrap_future(self._thread.submit(run))
        try:
            return await asyncio.wait_for(reading, _READ_TIMEOUT_SECONDS)
        except TimeoutError:
            raise database_unavailable() from None
