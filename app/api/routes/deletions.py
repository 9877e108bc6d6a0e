"""The routes that delete. The stored bytes are freed a few seconds later."""

from typing import Annotated

from fastapi import APIRouter

from app.api.http.context import CurrentService, needs
from app.api.parameters import MAX_INTEGER, Alias, Id, Name, path_parameter
from app.registry import aliases, datasets, jobs, versions

router = APIRouter(tags=["Clean up"], dependencies=needs("train"))

Version = Annotated[int, path_parameter("No alias may point to it.", 3, ge=1, le=MAX_INTEGER)]


@router.delete("/v1/jobs/{id}", status_code=204)
def delete_job(service: CurrentService, id: Id) -> None:
    """Deletes the record of a finished job."""
    with service.database.exclusive() as session:
        jobs.delete_job(session, id)


@router.delete("/v1/datasets/{id}", status_code=204)
def delete_dataset(service: CurrentService, id: Id) -> None:
    """Deletes a dataset, unless a job is using it.

    Models that learnt from it, and datasets that add rows to it, are not affected.
    """
    with service.database.exclusive() as session:
        datasets.delete_dataset(session, id)


@router.delete("/v1/models/{name}/versions/{version}", status_code=204, dependencies=needs("admin"))
def delete_version(service: CurrentService, name: Name, version: Version) -> None:
    """Deletes a version, unless an alias or a job is using it."""
    with service.database.invalidating() as session:
        versions.delete_version(session, name, version)


@router.delete("/v1/models/{name}/aliases/{alias}", status_code=204, dependencies=needs("admin"))
def delete_alias(service: CurrentService, name: Name, alias: Alias) -> None:
    """Deletes an alias."""
    with service.database.invalidating() as session:
        aliases.delete_alias(session, name, alias)


@router.delete("/v1/models/{ref}", status_code=204, dependencies=needs("admin"))
def delete_model(service: CurrentService, ref: Name) -> None:
    """Deletes a model, with all its versions and aliases.

    The version numbers are not given again.
    """
    with service.database.invalidating() as session:
        versions.delete_model(session, ref)
