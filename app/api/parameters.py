"""Path and query parameters that several routers share, with the examples of the docs page."""

from typing import Annotated, Any, Generic, TypeVar

from fastapi import Path, Query
from pydantic import BaseModel

from app.api.openapi.examples import MODEL
from app.registry.refs import NAME_PATTERN, REF_PATTERN

Item = TypeVar("Item")

MAX_INTEGER = 2**31 - 1


def path_parameter(description: str, example: object, **limits: Any) -> Any:
    return Path(description=description, openapi_examples={"example": {"value": example}}, **limits)


def ref_parameter(example: str) -> Any:
    description = "`name` (its `live` version), `name@3`, `name@latest` or `name@ALIAS`."
    return path_parameter(description, example, pattern=f"^{REF_PATTERN}$")


Ref = Annotated[str, ref_parameter(MODEL)]
Name = Annotated[str, path_parameter("The model's name.", MODEL, pattern=f"^{NAME_PATTERN}$")]
Alias = Annotated[str, path_parameter("Such as `live`.", "live", pattern=f"^{NAME_PATTERN}$")]
Id = Annotated[str, path_parameter("An id, or `latest`.", "latest")]
Offset = Annotated[int, Query(ge=0, le=MAX_INTEGER)]
Limit = Annotated[int, Query(ge=1, le=10_000)]


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
