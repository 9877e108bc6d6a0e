"""An LRU cache of loaded models, bounded in bytes."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Collection

from app.registry.database import Database
from app.registry.refs import StoredVersion
from app.runtime import metrics
from app.serving.served import ServedModel, load_stored
from app.settings import Settings

_BYTES_PER_MODEL = 20_000
_BYTES_PER_FEATURE = 2000
_BYTES_PER_KNOWN_VALUE = 250


def _memory_bytes(served: ServedModel) -> int:
    """An estimate: the arrays, and the Python objects that are built from the header."""
    encoding = served.model.encoding
    known_values = int(encoding.level_counts.sum()) + encoding.word_starts[-1]
    return (
        served.model.memory_bytes
        + _BYTES_PER_MODEL
        + _BYTES_PER_FEATURE * len(encoding.features)
        + _BYTES_PER_KNOWN_VALUE * known_values
    )


class ModelCache:
    """Used from the event loop only. Versions are immutable, so an entry never goes stale."""

    def __init__(
        self, database: Database, settings: Settings, on_load: Callable[[ServedModel], None]
    ) -> None:
        self._on_load = on_load
        self._database = database
        self._settings = settings
        self._loaded: OrderedDict[str, ServedModel] = OrderedDict()
        self._loading: dict[str, asyncio.Task[ServedModel]] = {}
        self._known_keys: dict[str, frozenset[str]] = {}
        self._bytes = 0

    def loaded(self, stored: StoredVersion) -> ServedModel | None:
        served = self._loaded.get(stored.blob_id)
        if served:
            self._loaded.move_to_end(stored.blob_id)
        return served

    async def load(self, stored: StoredVersion) -> ServedModel:
        """Requests that arrive together share one load."""
        if stored.blob_id not in self._loading:
            self._loading[stored.blob_id] = asyncio.create_task(self._load(stored))
        return await asyncio.shield(self._loading[stored.blob_id])

    def names(self) -> set[str]:
        return {served.stored.name for served in self._loaded.values()}

    def share_keys(self, known_keys: dict[str, frozenset[str]]) -> None:
        """Makes each version of these models ignore the keys that only its other versions know."""
        self._known_keys |= known_keys
        for served in self._loaded.values():
            if served.stored.name in known_keys:
                served.accept_keys(known_keys[served.stored.name])

    def keep_only(self, versions: Collection[StoredVersion]) -> None:
        names, blob_ids = {each.name for each in versions}, {each.blob_id for each in versions}
        self._known_keys = {name: keys for name, keys in self._known_keys.items() if name in names}
        for blob_id in self._loaded.keys() - blob_ids:
            self._evict(blob_id)

    async def _load(self, stored: StoredVersion) -> ServedModel:
        def read() -> ServedModel:
            saved = load_stored(self._database, stored)
            served = ServedModel(stored, saved, self._settings)
            # Indexes are built on first use, which must not happen on the event loop.
            example = served.reader.read_rows([saved.about["example"]])
            saved.model.predict(saved.model.encoding.encode(example)[0])
            return served

        try:
            served = await asyncio.to_thread(read)
        finally:
            del self._loading[stored.blob_id]
        metrics.MODEL_LOADS.labels(*served.metric_labels).inc()
        served.accept_keys(self._known_keys.get(stored.name, ()))
        self._on_load(served)
        self._loaded[stored.blob_id] = served
        self._add_bytes(_memory_bytes(served))
        while self._bytes > self._settings.model_cache_bytes and len(self._loaded) > 1:
            self._evict(next(iter(self._loaded)))
        return served

    def _evict(self, blob_id: str) -> None:
        self._add_bytes(-_memory_bytes(self._loaded.pop(blob_id)))
        metrics.CACHE_EVICTIONS.inc()

    def _add_bytes(self, added_bytes: int) -> None:
        self._bytes += added_bytes
        metrics.CACHE_BYTES.set(self._bytes)
        metrics.CACHE_MODELS.set(len(self._loaded))
