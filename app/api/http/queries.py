"""Refuses a query option that its route does not have, which FastAPI would ignore."""

from collections.abc import Iterable

from fastapi import APIRouter
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Header, Path
from fastapi.routing import APIRoute
from starlette.datastructures import QueryParams

from models.core.messages import hint, shown
from models.core.problems import Problem


class QueryCheck:
    def __init__(self, routers: Iterable[APIRouter]) -> None:
        routes = [r for router in routers for r in router.routes if isinstance(r, APIRoute)]
        self._routes = [(route, _options_of(route)) for route in routes]

    def check(self, method: str, path: str, query: bytes) -> None:
        for route, options in self._routes:
            if method in (route.methods or ()) and route.path_regex.fullmatch(path):
                for name in QueryParams(query):
                    if name not in options:
                        remedy = hint(name, options) if options else "It takes none."
                        message = f"This route has no query option {shown(name)}. {remedy}"
                        raise Problem("invalid_request", message, ["query", name])
                return


def _options_of(route: APIRoute) -> list[str]:
    """Its endpoint's query parameters, and the `query_options` of a route that reads its own."""
    fields = get_flat_params(route.dependant)
    declared = [f.alias for f in fields if not isinstance(f.field_info, Header | Path)]
    return [*declared, *getattr(route, "query_options", ())]
