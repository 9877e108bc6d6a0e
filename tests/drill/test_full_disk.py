import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

from tests.app.fruit import problem
from tests.conftest import DATABASES
from tests.drill.audit import audit, orphaned_chunks
from tests.drill.cluster import PATIENCE_SECONDS, Cluster
from tests.drill.load import Load
from tests.drill.workload import LARGE_FILE, SEARCH, Workload
from tests.harness.service import eventually

DISK_BYTES = 240 << 20


@pytest.fixture
def disk():
    with tempfile.TemporaryDirectory() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "drill", folder]
        if subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("mounting a small disk needs root")
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture(params=DATABASES)
def database_url(request, disk):
    """Postgres keeps its log elsewhere: without room for that it stops, which is another fault."""
    if request.param == "sqlite":
        yield f"sqlite:///{disk}/tellwhy.db"
        return
    url = request.getfixturevalue("postgres").new_database()
    server, _, name = url.rpartition("/")
    (disk / name).mkdir()
    shutil.chown(disk / name, "nobody")
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE TABLESPACE {name} LOCATION '{disk / name}'")
        connection.execute(f"ALTER DATABASE {name} SET TABLESPACE {name}")
        yield url
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
        connection.execute(f"DROP TABLESPACE {name}")


def upload_until_refused(api):
    accepted = []
    while (reply := api.post("/v1/datasets", content=LARGE_FILE)).is_success:
        accepted.append(reply.json()["id"])
    problem(reply, 507, "storage_full")
    return accepted


def vacuum(cluster):
    """Postgres reuses the room of deleted rows after this, which it does itself within minutes."""
    with cluster.database.engine.connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("VACUUM")


def fill(disk, seconds):
    """As another program would, taking whatever is freed meanwhile."""
    until = time.monotonic() + seconds
    with (disk / "filler").open("ab", buffering=0) as filler:
        while time.monotonic() < until:
            with suppress(OSError):
                while filler.write(bytes(1 << 20)):
                    pass
            time.sleep(0.01)


def test_the_disk_fills(disk, database_url):
    with Cluster(database_url, temporary_root=disk) as cluster:
        api, workload = cluster.api, Workload(cluster.api)
        with Load(cluster, workload, {503, 507}) as load:
            job = cluster.under_way(api.job("decision-tree", 0, dataset=workload.noise, **SEARCH))
            fill(disk, seconds=4)
            problem(api.post("/v1/datasets", content=LARGE_FILE), 507, "storage_full")
            (disk / "filler").unlink()
            job = cluster.job(job, wait=PATIENCE_SECONDS)
            assert job["status"] == "succeeded" or job["error"]["code"] == "storage_full"

            (spare := disk / "spare").write_bytes(bytes(8 << 20))
            datasets = upload_until_refused(api)
            assert len(datasets) >= 3
            if not cluster.database.is_sqlite:
                spare.unlink()  # Only Postgres's operator can keep a reserve on its disk.
            while_full = shutil.disk_usage(disk).free
            for dataset in datasets:
                api.ok("DELETE", f"/v1/datasets/{dataset}")
            eventually(lambda: not orphaned_chunks(cluster), PATIENCE_SECONDS)
            if cluster.database.is_sqlite:
                given_back = 0.9 * len(datasets) * len(LARGE_FILE)
                eventually(lambda: shutil.disk_usage(disk).free > while_full + given_back)
            else:
                vacuum(cluster)
            for _ in datasets[1:]:
                api.upload(LARGE_FILE)
        assert not {reply for action, reply in load.replies if action == "predict"} - {"ok"}
        audit(cluster, workload, load, excused={"storage_full", "crashed"})
