"""Assembles one API process."""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI

from app.api.access import Access
from app.api.call import Service
from app.api.gate import Gate
from app.api.offload import Offload
from app.api.openapi import documented_app
from app.api.routes import ROUTERS
from app.compiling import samples_folder
from app.registry.database import Database
from app.registry.housekeeping import Housekeeper
from app.serving.cache import ModelCache
from app.serving.directory import Directory
from app.settings import Settings
from app.training.queue import JobQueue
from models.warm_up import warm_up_predicting


def create_app(settings: Settings, scratch: Path, *, is_exposed: bool) -> Gate:
    """For a database that is migrated already."""
    database = Database(settings.database_url.get_secret_value())
    service = Service(
        settings=settings,
        database=database,
        directory=Directory(database, ModelCache(database, settings)),
        queue=JobQueue(database, settings.max_queued_jobs),
        offload=Offload(settings, scratch),
        housekeeper=Housekeeper(database, is_trainer=False),
        scratch=scratch,
    )

    async def get_ready() -> None:
        await asyncio.to_thread(warm_up_predicting, samples_folder())
        # What is loaded by now stays; collections that walked it would stall requests.
        gc.freeze()
        service.is_warm = True
        service.offload.children.keep_one_ready()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # A thread that renders a large reply hands the event loop its turn sooner.
        sys.setswitchinterval(0.001)
        await service.directory.renew()
        service.housekeeper.start()
        tasks = [asyncio.create_task(c) for c in (get_ready(), service.directory.keep_renewing())]
        yield
        for task in tasks:
            task.cancel()
        service.offload.children.close()
        service.housekeeper.stop()

    access = Access(settings, service.directory, is_exposed=is_exposed)
    return Gate(documented_app(ROUTERS, lifespan), service, access, ROUTERS)
