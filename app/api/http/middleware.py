"""The plain ASGI layer that every request passes: its id, access, errors, metrics and log line.

Prediction routes are declared in the routers like any other, but the gate calls them directly,
since FastAPI's own dispatch would take longer than a prediction does.
"""

import re
import secrets
from collections.abc import Awaitable, Callable, Iterable
from functools import lru_cache, partial
from itertools import count
from time import perf_counter
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.http.access import Access
from app.api.http.context import SCOPE_KEY, RequestContext, Service
from app.api.http.problems import error_response
from app.api.http.request_metrics import RequestMetrics

_GIVEN_ID = re.compile(rb"[\w.:-]{1,128}")


class DirectRoute(APIRoute):
    """A POST route, open to every key, whose endpoint takes the call and its path's parts."""


_Direct = tuple[str, Callable[[RequestContext], Awaitable[ASGIApp]]]


async def _pass_on(_: Request, error: Exception) -> Any:
    raise error


class RequestMiddleware:
    def __init__(
        self, app: FastAPI, service: Service, access: Access, routers: Iterable[APIRouter]
    ) -> None:
        self.app = app
        self._service = service
        self._access = access
        self._routes = [r for router in routers for r in router.routes if type(r) is DirectRoute]
        self._direct = lru_cache(4096)(self._match_direct)
        self._id_form = secrets.token_hex(6).encode() + b"-%x"
        self._ids = count()
        self._ledger = RequestMetrics()
        for kind in (Exception, HTTPException, RequestValidationError):
            app.add_exception_handler(kind, _pass_on)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started = perf_counter()
        path, method, headers = scope["path"], scope["method"], dict(scope["headers"])
        context = RequestContext(self._service, scope, headers, receive)
        request_id = headers.get(b"x-request-id")
        if not request_id or not _GIVEN_ID.fullmatch(request_id):
            request_id = self._id_form % next(self._ids)
        status = 0

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            return send(message)

        try:
            if not self._service.alias_cache.is_current:
                await self._service.alias_cache.catch_up()
            context.key_scope = self._access.scope_of(path, headers)
            if method == "POST" and (direct := self._direct(path)):
                context.route, endpoint = direct
                await (await endpoint(context))(scope, receive, send_with_id)
            else:
                await self._dispatch(context, send_with_id)
        except Exception as error:
            if status:
                raise  # The server then cuts the connection, so half a download is never whole.
            for_browser = b"text/html" in headers.get(b"accept", b"")
            response = error_response(error, path, request_id.decode(), for_browser=for_browser)
            await response(scope, receive, send_with_id)
        finally:
            kind = method, context.route, status, context.served
            self._ledger.add(kind, perf_counter() - started, context.predicted_rows, request_id)

    async def _dispatch(self, context: RequestContext, send: Send) -> None:
        # A copy, since a scope and a call that held each other would wait for the collector.
        scope = {**context.scope, SCOPE_KEY: context}
        try:
            await self.app(scope, context.receive, send)
        finally:
            context.route = scope["route"].path if "route" in scope else context.route

    def _match_direct(self, path: str) -> _Direct | None:
        for route in self._routes:
            if match := route.path_regex.fullmatch(path):
                return route.path, partial(route.endpoint, **match.groupdict())
        return None
