import os
import signal
import sys

import psutil
import pytest

from tests.harness.service import Program, eventually


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux takes a thread's id for kill")
def test_a_worker_stops_whichever_thread_gets_the_signal(sqlite_url):
    with Program("worker", database_url=sqlite_url) as worker:
        eventually(lambda: worker.process.status() == psutil.STATUS_SLEEPING)
        others = {thread.id for thread in worker.process.threads()} - {worker.process.pid}
        os.kill(min(others), signal.SIGTERM)
        assert worker.process.wait(60) == 0
