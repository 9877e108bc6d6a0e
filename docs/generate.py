"""Rewrites the tables that the docs take from the code. `make docs` runs it.

In a page, the table `NAME` stands between `<!-- generated: NAME -->` and `<!-- end -->`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import get_args

from fastapi.routing import APIRoute
from pydantic import SecretStr
from pydantic.fields import FieldInfo

from app import codes
from app.api.http.context import ScopeCheck
from app.api.routes import ROUTERS
from app.datasets.options import Limits
from app.registry.records import KeyScope
from app.settings import Settings
from models import ALGORITHMS

PAGES = sorted(Path(__file__).parent.rglob("*.md"))
REGION = re.compile(r"(<!-- generated: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)

_ALGORITHM_IN_PATH = re.compile(f"(?<=/v1/)({'|'.join(ALGORITHMS)})(?=/)")


def regenerated(page: str) -> str:
    """The page's text, with each of its generated tables brought up to date."""
    return REGION.sub(lambda found: f"{found[1]}\n{TABLES[found[2]]}\n\n{found[3]}", page)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(cells)} |" for cells in (header, *rows))
    return "\n".join([head, "|---" * len(header) + "|", *body])


def _sections(tables: dict[str, str]) -> str:
    return "\n\n".join(f"### {title}\n\n{table}" for title, table in tables.items())


def _settings(names: Iterable[str]) -> str:
    fields = ((name, Settings.model_fields[name]) for name in names)
    rows = (
        (f"`TELLWHY_{name.upper()}`", _default(name, field), field.description or "")
        for name, field in fields
    )
    return _table(("Setting", "Default", "Meaning"), rows)


def _default(name: str, field: FieldInfo) -> str:
    if field.default_factory:
        return "depends on the machine"
    value = field.default
    if isinstance(value, SecretStr):
        value = value.get_secret_value()
    if not isinstance(value, int | float):
        return f"`{value}`" if value else "not set"
    for unit, size in (("GiB", 1 << 30), ("MiB", 1 << 20)):
        if "bytes" in name and value % size == 0:
            return f"{value // size} {unit}"
    return f"{value:,}"


def _routes() -> str:
    """One table for each part of the docs page. The routes that every algorithm has stand once."""
    parts: dict[str, dict[str, tuple[str, str, str]]] = {}
    for route in _documented_routes():
        path, of_algorithm = _ALGORITHM_IN_PATH.subn("{algorithm}", route.path_format)
        part = parts.setdefault("Each algorithm" if of_algorithm else str(route.tags[0]), {})
        summary = " ".join(route.description.partition("\n\n")[0].split())
        for method in sorted(route.methods or ()):
            part[method + path] = f"`{method} {path}`", summary, _scope(route)
    header = "Route", "What it does", "Scope"
    return _sections({title: _table(header, rows.values()) for title, rows in parts.items()})


def _documented_routes() -> Iterator[APIRoute]:
    for router in ROUTERS:
        yield from (r for r in router.routes if isinstance(r, APIRoute) and r.include_in_schema)


def _scope(route: APIRoute) -> str:
    """The widest that the route or its router asks for."""
    checks = (each.dependency for each in route.dependencies)
    scopes: list[str] = [check.scope for check in checks if isinstance(check, ScopeCheck)]
    return max(scopes, key=get_args(KeyScope).index, default="none")


def _request_errors() -> str:
    rows = (
        (str(status), f"`{code}`", meaning)
        for status, meanings in codes.REQUEST_ERRORS.items()
        for code, meaning in meanings.items()
    )
    return _table(("Status", "Code", "Meaning"), rows)


def _codes(meanings: codes.Meanings) -> str:
    return _table(("Code", "Meaning"), ((f"`{code}`", text) for code, text in meanings.items()))


TABLES = {
    "settings": _settings(n for n in Settings.model_fields if n not in Limits.model_fields),
    "file-limits": _settings(Limits.model_fields),
    "routes": _routes(),
    "request-errors": _request_errors(),
    "job-errors": _codes(codes.JOB_ERRORS),
    "command-errors": _codes(codes.COMMAND_ERRORS),
    "warnings": _sections({title: _codes(each) for title, each in codes.WARNINGS.items()}),
}

if __name__ == "__main__":
    for path in PAGES:
        text = path.read_text()
        if (fresh := regenerated(text)) != text:
            path.write_text(fresh)
            print(f"Rewrote {path}")
