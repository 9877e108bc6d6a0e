"""Cleaners of temporary files, containers' limits, and the Pythons that `make` may find."""

import os
import shutil
import subprocess
import sys

import psutil
import pytest

from app.settings import Settings
from models.core.compute import resources
from models.core.compute.threads import thread_count
from tests.app.api.test_operations import half_an_upload
from tests.harness.service import ROOT, Server, eventually

MEGABYTES_400 = str(400 << 20)


def test_uploads_and_metrics_survive_a_cleaning_of_the_temporary_folder(sqlite_url, tmp_path):
    server = Server("--workers", 2, "--trainers", 0, database_url=sqlite_url)
    server.environment["TMPDIR"] = str(tmp_path)
    with server:
        server.api.upload("a,b\n1,2\n")
        with half_an_upload(server) as upload:
            eventually(lambda: list(tmp_path.glob("tellwhy-scratch-*/tmp*")))
            shutil.rmtree(tmp_path)
            upload.sendall(b"1,2\n")
            assert b" 503 " in upload.recv(100)
        server.api.upload("name,size\ncafé,2\n".encode("utf-16"))
        assert (
            'route="/v1/datasets",status="201",version=""} 2.0' in server.api.get("/metrics").text
        )
    assert not list(tmp_path.iterdir())


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """Writes the files through which Linux shows a process its limits, on a machine of 64 cores."""

    def write(memberships, files):
        for name, text in {"memberships": memberships, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        resources._cpu_limits.cache_clear()

    monkeypatch.setattr(resources, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("TELLWHY_THREADS", raising=False)
    yield write
    resources._cpu_limits.cache_clear()


@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        ("0::/", {"cpu.max": "250000 100000", "memory.max": MEGABYTES_400}),
        (
            "0::/pod/box",
            {
                "pod/cpu.max": "300000 100000",
                "pod/box/cpu.max": "max 100000",
                "pod/memory.max": str(800 << 20),
                "pod/box/memory.max": MEGABYTES_400,
            },
        ),
        (
            "5:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f\n1:name=systemd:/\n0::/",
            {
                "cpu/cpu.cfs_quota_us": "150000",
                "cpu/cpu.cfs_period_us": "50000",
                "memory/memory.limit_in_bytes": MEGABYTES_400,
            },
        ),
    ],
    ids=["v2", "v2 nested", "v1"],
)
def test_threads_and_a_jobs_memory_follow_a_containers_limits(cgroups, memberships, files):
    cgroups(memberships, files)
    assert (thread_count(), Settings().job_memory_bytes) == (3, 300 << 20)


def test_with_no_limit_they_follow_the_machine(cgroups):
    v1 = {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100_000}
    cgroups("1:cpu:/\n0::/", v1 | {"cpu.max": "max 100000", "memory.max": "max"})
    assert (thread_count(), resources.memory_bytes()) == (64, psutil.virtual_memory().total)


def make_with(folder, versions):
    """Runs `make` where `python3` and the rest report these versions, and pip only says its own."""
    shutil.copy(ROOT / "Makefile", folder)
    for name in ("pyproject.toml", "constraints.txt"):
        (folder / name).touch()
    for name in ("python3", "python3.11", "python3.12", "python3.13", "python3.14"):
        version = versions.get(name, (2, 7))
        (folder / name).write_text(f"""#!{sys.executable}
import os, pathlib, shutil, sys
sys.version_info = {version}
if sys.argv[1] == "-c":
    exec(sys.argv[2])
elif sys.argv[2] == "venv":
    shutil.rmtree(".venv", ignore_errors=True)
    os.makedirs(".venv/bin")
    shutil.copy(__file__, ".venv/bin/python")
    pathlib.Path(".venv/bin/pip").touch()
else:
    print("pip under", *sys.version_info)
""")
        (folder / name).chmod(0o755)
    environment = {"PATH": f"{folder}:{os.environ['PATH']}"}
    command = ["make", "--silent", ".venv/.product"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("unsupported", [(3, 9), (3, 15)])
def test_make_says_when_no_python_will_do_and_picks_one_that_will(tmp_path, unsupported):
    refused = make_with(tmp_path, {"python3": unsupported})
    assert refused.returncode and refused.stderr.startswith("Tellwhy needs Python 3.11 to 3.14")
    assert not (tmp_path / ".venv").exists()
    subprocess.run([tmp_path / "python3", "-m", "venv"], cwd=tmp_path, check=True)
    made = make_with(tmp_path, {"python3": unsupported, "python3.12": (3, 12)})
    assert (made.returncode, made.stdout.splitlines()[-1]) == (0, "pip under 3 12")
