"""An API replica and its workers on one database, with the means to watch and harm them."""

import os
import re
import signal
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
from dbos import DBOSClient

from app.jobs.queue import APPLICATION
from app.registry.database import Database
from tests.harness.service import Program, Server, eventually, is_running

PATIENCE_SECONDS = 300
"""For what must happen, but at no promised time."""


def group(leader_id):
    """The living processes that one launch started, including any that outlived their parent."""
    found = []
    for process in psutil.process_iter():
        with suppress(OSError):
            if os.getpgid(process.pid) == leader_id and is_running(process):
                found.append(process)
    return found


def compute_children(program):
    found = []
    for child in program.process.children():
        with suppress(psutil.Error):
            if "--multiprocessing-fork" in child.cmdline():
                found.append(child)
    return found


def trainer_id(worker):
    return re.search(rf'"trainer":"(\w+)","pid":{worker.process.pid}\b', worker.output)[1]


class Cluster(ExitStack):
    """Starts with one worker."""

    def __init__(self, database_url, temporary_root=None, slots=2, **settings):
        super().__init__()
        self.database = Database(database_url)
        self.workers = []
        # On one thread, a job lasts long enough to be caught running on any machine.
        self._settings = {"database_url": database_url, "threads": 1, **settings}
        self._slots = slots
        self._groups = []
        self.temporary = Path(self.enter_context(tempfile.TemporaryDirectory(dir=temporary_root)))
        self.server = Server("--trainers", 0, api_key="drill", database_url=database_url)
        self.api = self.server.api

    def __enter__(self):
        self.callback(self.database.engine.dispose)
        try:
            self._add(self.server)
            self.add_workers(1)
            self.wait_for(self.server)
        except BaseException:
            self.close()
            raise
        return self

    @property
    def programs(self):
        return [p for p in (self.server, *self.workers) if p.process.poll() is None]

    @property
    def output(self):
        return "".join(program.output for program in (self.server, *self.workers))

    def add_workers(self, count):
        new = [Program("worker", "--trainers", self._slots, **self._settings) for _ in range(count)]
        for worker in new:
            self._add(worker)
        self.workers += new
        for worker in new:
            self.wait_for(worker)
        return new

    def launch(self, program):
        program.launch()
        self._groups.append(program.process.pid)

    def wait_for(self, program):
        eventually(lambda: program.process.poll() is not None or program.is_ready(), 600)
        assert program.process.poll() is None, program.output

    def kill(self, program):
        program.process.kill()
        program.process.wait()

    def freeze(self, program):
        with ExitStack() as locks:
            if self.database.is_sqlite:
                # SQLite has no server that could take its write lock from a frozen process.
                locks.enter_context(self.database.bulk_write_lock())
                locks.enter_context(self.database.exclusive())
            os.killpg(program.process.pid, signal.SIGSTOP)

    def orphans(self):
        living = {program.process.pid for program in self.programs}
        return [process for leader in {*self._groups} - living for process in group(leader)]

    def workflows(self, **filters):
        client = DBOSClient(
            system_database_engine=self.database.engine, application_name=APPLICATION, lazy=True
        )
        return client.list_workflows(load_input=False, load_output=False, **filters)

    def job(self, job, wait=0):
        """The job as it is now."""
        return self.api.ok("GET", f"/v1/jobs/{job['id']}", params={"wait": wait})

    def under_way(self, job):
        eventually(lambda: self.job(job)["progress"] > 0, PATIENCE_SECONDS)
        return job

    def _add(self, program):
        program.leads_a_group = True
        program.environment["TMPDIR"] = str(self.temporary)
        self.launch(program)
        self.push(program.__exit__)
        self.callback(self._wake_and_show, program)

    def _wake_and_show(self, program):
        if program.process.poll() is None:
            os.killpg(program.process.pid, signal.SIGCONT)
        # pytest shows this for a test that failed.
        lines = program.output.splitlines()
        print(*dict.fromkeys(line[:1500] for line in lines if '"info"' not in line), sep="\n")
