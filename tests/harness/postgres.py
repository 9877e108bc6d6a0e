"""A Postgres server of our own, in a temporary folder."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.harness.service import free_port


def postgres_programs() -> Path | None:
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else []
    found += sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    return found[0].parent if found else None


class Postgres:
    def __init__(self, *, standby_of: "Postgres | None" = None) -> None:
        programs = postgres_programs()
        if not programs:
            raise RuntimeError("Postgres is not installed: initdb was not found")
        self.programs = programs
        self.port = free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="tellwhy-postgres-"))
        # Postgres refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        if standby_of:
            primary = f"--dbname=postgresql://tellwhy@127.0.0.1:{standby_of.port}"
            self._run("pg_basebackup", primary, "-R", "--checkpoint=fast", "--no-sync")
        else:
            self._run("initdb", "-Utellwhy", "--auth=trust", "--encoding=UTF8", "--no-sync")

    def __enter__(self) -> "Postgres":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        if (self._folder / "data/postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    def start(self) -> None:
        options = f"-p {self.port} -h 127.0.0.1 -k {self._folder} -N 300"
        self._run("pg_ctl", "start", "--wait", "--log", str(self._folder / "log"), "-o", options)

    def stop(self) -> None:
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    def promote(self) -> None:
        self._run("pg_ctl", "promote", "--wait")

    def new_database(self, options: str = "") -> str:
        server, name = f"postgresql://tellwhy@127.0.0.1:{self.port}", f"t{secrets.token_hex(6)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return f"{server}/{name}"

    def _run(self, program: str, *arguments: str) -> None:
        command = [str(self.programs / program), *arguments, "-D", str(self._folder / "data")]
        subprocess.run(
            command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL
        )
