import asyncio

import sqlalchemy as sa

from app.jobs.watcher import JobWatcher
from app.registry.database import Database
from app.registry.schema import migrate


def test_one_query_serves_every_waiter_and_none_is_made_for_nobody(database_url):
    database, queries = Database(database_url), []
    migrate(database)
    sa.event.listen(database.engine, "before_execute", lambda *query: queries.append(query))

    async def wait_for_jobs_that_are_gone():
        watcher = JobWatcher(database)
        waiters = asyncio.gather(*(watcher.wait(f"job{n % 7}", 600) for n in range(300)))
        polling = asyncio.create_task(watcher.keep_polling())
        await waiters
        await asyncio.sleep(0.3)
        polling.cancel()

    asyncio.run(wait_for_jobs_that_are_gone())
    database.engine.dispose()
    assert len(queries) == 1
