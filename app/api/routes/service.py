"""What this service offers, and what the caller may do there."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.api.http.context import CurrentContext, needs
from app.api.parameters import Page
from app.registry.records import KeyScope
from models import ALGORITHMS, algorithm_named
from models.core.contract import TaskName

router = APIRouter(tags=["Service"], dependencies=needs("predict"))


class AccessRead(BaseModel):
    scope: KeyScope = Field(description="That of the caller's key; `admin` while none is needed.")


class AlgorithmRead(BaseModel):
    name: str
    title: str
    tasks: list[TaskName]


@router.get("/v1/access")
async def get_access(context: CurrentContext) -> AccessRead:
    """Gives the `scope` of the caller's key, which is `admin` while no key is needed."""
    return AccessRead.model_validate({"scope": context.key_scope})


@router.get("/v1/algorithms")
def list_algorithms() -> Page[AlgorithmRead]:
    """Lists each algorithm's `name`, `title` and `tasks`."""
    algorithms = map(algorithm_named, ALGORITHMS)
    items = [AlgorithmRead.model_validate(each, from_attributes=True) for each in algorithms]
    return Page(items=items, total=len(items))
