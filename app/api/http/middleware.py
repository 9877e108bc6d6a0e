"""The ASGI middleware around every request: its id, access check, errors, metrics and log line.

Prediction routes are declared in the routers like any other, but are called directly from here,
since FastAPI's own dispatch would take longer than a prediction does.
"""

import re
import secrets
from collections.abc import Awaitable, Callable, Sequence
from functools import lru_cache, partial
from itertools import count
from time import perf_counter
from traceback import clear_frames
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute, iter_route_contexts
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.http.accept import wants_a_page
from app.api.http.access import AccessControl
from app.api.http.context import SCOPE_KEY, RequestContext, Service
from app.api.http.problems import error_response
from app.api.http.queries import QueryCheck
from app.api.http.request_metrics import record_request

_VALID_REQUEST_ID = re.compile(rb"[\w.:-]{1,128}")


class DirectRoute(APIRoute):
    """A POST route, open to every key, called with the context and the path's parameters."""


async def _reraise(_: Request, error: Exception) -> Any:
    raise error


class RequestMiddleware:
    def __init__(
        self, app: FastAPI, service: Service, access: AccessControl, routers: Sequence[APIRouter]
    ) -> None:
        self.app = app
        self._service = service
        self._access = access
        self._root_path = service.settings.root_path
        self._routes = [
            r for router in routers for r in router.routes if isinstance(r, DirectRoute)
        ]
        self._queries = QueryCheck(routers)
        self._direct = lru_cache(4096)(self._match_direct)
        self._id_format = secrets.token_hex(6).encode() + b"-%x"
        self._ids = count()
        # Errors pass through FastAPI to `__call__`, which gives them all one shape.
        for kind in (Exception, HTTPException, RequestValidationError):
            app.add_exception_handler(kind, _reraise)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started = perf_counter()
        path, method, headers = scope["path"], scope["method"], dict(scope["headers"])
        if self._root_path and f"{path}/".startswith(f"{self._root_path}/"):
            # Some proxies pass the prefix on, and others take it off.
            path = scope["path"] = path.removeprefix(self._root_path) or "/"
        context = RequestContext(self._service, scope, headers, receive, receive)
        request_id = headers.get(b"x-request-id")
        if not request_id or not _VALID_REQUEST_ID.fullmatch(request_id):
            request_id = self._id_format % next(self._ids)
        status = 0

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            return send(message)

        try:
            if not self._service.alias_cache.is_current:
                await self._service.alias_cache.wait_until_current()
            context.key_scope = self._access.scope_of(path, headers)
            if scope["query_string"]:
                self._queries.check(method, path, scope["query_string"])
            if method == "POST" and (direct := self._direct(path)):
                context.route, endpoint = direct
                await (await endpoint(context))(scope, receive, send_with_id)
            else:
                await self._dispatch(context, send_with_id)
        except Exception as error:
            if status:
                raise  # The server then closes the connection, so the client sees the failure.
            for_browser = wants_a_page(headers.get(b"accept"))
            response = error_response(
                error, path, request_id.decode(), self._root_path, for_browser=for_browser
            )
            # An error from a task is in a cycle with its frames, and they may hold a huge reply.
            clear_frames(error.__traceback__)
            await response(scope, receive, send_with_id)
        finally:
            if context.held_bytes:
                context.hold(0)
            record_request(context, status, perf_counter() - started, request_id)

    async def _dispatch(self, context: RequestContext, send: Send) -> None:
        # A copy, or scope and context would form a cycle that only the garbage collector frees.
        scope = {**context.scope, SCOPE_KEY: context}
        path = scope["path"]
        scope |= {"root_path": self._root_path, "path": self._root_path + path}
        try:
            await self.app(scope, context.receive, send)
        except HTTPException as error:
            if error.status_code == 405:
                # FastAPI names only the methods of the first route with this path.
                error.headers = {"Allow": ", ".join(self._methods_at(path) or ["GET", "HEAD"])}
            trimmed = path.rstrip("/")
            if error.status_code != 404 or trimmed == path or not self._methods_at(trimmed):
                raise
            # With no scheme or host: behind a proxy, ours are not those that the client used.
            query = scope["query_string"].decode("latin-1")
            address = context.link(quote(trimmed, safe="/@")) + (query and f"?{query}")
            await RedirectResponse(address)(scope, context.receive, send)
        finally:
            context.route = scope["route"].path if "route" in scope else context.route

    def _methods_at(self, path: str) -> list[str]:
        routes = (r for r in iter_route_contexts(self.app.routes) if r.path_regex.match(path))
        methods = {method for route in routes for method in route.methods or ()}
        return sorted(methods | {"HEAD"} if "GET" in methods else methods)

    def _match_direct(self, path: str) -> tuple[str, Callable[..., Awaitable[ASGIApp]]] | None:
        for route in self._routes:
            if match := route.path_regex.fullmatch(path):
                return route.path, partial(route.endpoint, **match.groupdict())
        return None
