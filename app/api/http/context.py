"""What a route knows of the service and of the current request."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from app.api.http.access import Headers, allows
from app.api.http.offload import Offloader, WorkKind
from app.errors import Forbidden
from app.jobs.queue import JobQueue
from app.jobs.watcher import JobWatcher
from app.monitoring.gauges import Gauges
from app.monitoring.recorder import Recorder
from app.registry.blobs import Blob
from app.registry.database import Database
from app.registry.housekeeping import Housekeeper
from app.registry.records import KeyScope
from app.serving.alias_cache import AliasCache
from app.serving.batching import Batcher
from app.serving.served import ServedModel
from app.settings import Settings

Result = TypeVar("Result")

SCOPE_KEY = "tellwhy"


@dataclass
class Service:
    """The parts of one API process that all requests share."""

    settings: Settings
    database: Database
    alias_cache: AliasCache
    queue: JobQueue
    job_watcher: JobWatcher
    offload: Offloader
    housekeeper: Housekeeper
    batcher: Batcher
    recorder: Recorder
    gauges: Gauges
    scratch: Path
    is_warm: bool = False

    @asynccontextmanager
    async def storing(self) -> AsyncIterator[Blob]:
        """A new blob for a heavy request to write. It is discarded unless `blobs.keep` gets it."""
        with self.offload.admission("store"):
            blob = await run_in_threadpool(Blob.begin, self.database, self.housekeeper.process_id)
            try:
                yield blob
            finally:
                await run_in_threadpool(self.housekeeper.abandon, blob)


@dataclass(slots=True)
class RequestContext:
    service: Service
    scope: Scope
    headers: Headers
    receive: Receive
    """Gives the body, through whatever limits the route has put on it."""
    receive_from_server: Receive
    key_scope: KeyScope | None = None
    route: str = "unmatched"
    served: ServedModel | None = None
    predicted_rows: int = 0
    held_bytes: int = 0

    async def model(self, ref: str) -> ServedModel:
        """Load a model, and label this request's metrics with its name and version."""
        self.served = await self.service.alias_cache.model(ref)
        return self.served

    def link(self, path: str) -> str:
        """The address by which a client reaches one of our paths, such as `/v1/jobs`."""
        return self.service.settings.root_path + path

    def hold(self, size_bytes: int) -> None:
        """Say how much memory this request now holds, or raise `Busy`. It counts until the end."""
        self.service.offload.change_held_bytes(self.held_bytes, size_bytes)
        self.held_bytes = size_bytes

    async def while_connected(self, work: Coroutine[Any, Any, Result]) -> Result:
        """Await `work`, but cancel it if the client leaves. The body must have been read."""

        async def until_client_leaves() -> None:
            while (await self.receive_from_server())["type"] != "http.disconnect":
                pass

        working, left = asyncio.create_task(work), asyncio.create_task(until_client_leaves())
        try:
            await asyncio.wait([working, left], return_when=asyncio.FIRST_COMPLETED)
            if left.done():
                raise ClientDisconnect
            return working.result()
        finally:
            working.cancel()
            left.cancel()
            await asyncio.gather(working, return_exceptions=True)

    async def in_child(self, kind: WorkKind, work: Callable[[], Result]) -> Result:
        """Run work in a child process, for as long as the client stays."""
        return await self.while_connected(self.service.offload.in_child(kind, work))

    async def browse(self, render: Callable[[], bytes]) -> bytes:
        """Admit a request that only reads stored data, and render its reply in a child process."""
        with self.service.offload.admission("browse"):
            body = await self.in_child("browse", render)
        self.hold(len(body))
        return body

    @property
    def request(self) -> Request:
        return Request(self.scope, self.receive)

    @property
    def sees_training_rows(self) -> bool:
        return allows(self.key_scope, "train")


async def context_of(request: Request) -> RequestContext:
    """A coroutine, since FastAPI would call a plain function in a thread."""
    context: RequestContext = request.scope[SCOPE_KEY]
    return context


async def _current_service(request: Request) -> Service:
    return (await context_of(request)).service


CurrentContext = Annotated[RequestContext, Depends(context_of)]
CurrentService = Annotated[Service, Depends(_current_service)]

BEARER = HTTPBearer(
    scheme_name="key",
    auto_error=False,
    description="Needed once any key exists. This tab keeps it until you log out or close the tab.",
)


@dataclass(frozen=True)
class ScopeCheck:
    """Refuses a key below `scope`. The docs' table of routes reads each route's scope from it."""

    scope: KeyScope

    async def __call__(self, context: CurrentContext) -> None:
        if not allows(context.key_scope, self.scope):
            raise Forbidden(
                "insufficient_scope",
                f"This needs a key with the scope {self.scope}; this one has {context.key_scope}.",
            )


def needs(scope: KeyScope) -> list[Any]:
    """The dependencies of a route that needs a key of this scope, which OpenAPI then shows."""
    return [Depends(BEARER), Depends(ScopeCheck(scope))]
