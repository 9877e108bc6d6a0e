import os
import re
import signal
import subprocess

import pytest

from tests.app.fruit import noise_csv, train_fruit
from tests.drill.cluster import PATIENCE_SECONDS, compute_children, group
from tests.drill.workload import ENDLESS
from tests.harness.service import ROOT, TELLWHY, Program, Server, eventually


def press_ctrl_c(program):
    os.killpg(program.process.pid, signal.SIGINT)
    assert program.process.wait(60) == 0
    eventually(lambda: not group(program.process.pid))
    for noise in ("Traceback", "Warning", '"error"'):
        assert noise not in program.output


def in_a_terminal(program):
    program.leads_a_group = True
    return program


def test_a_port_in_use_is_refused_before_anything_else_is_done(sqlite_server, tmp_path):
    environment = os.environ | {"TELLWHY_DATABASE_URL": f"sqlite:///{tmp_path}/tellwhy.db"}
    command = [*TELLWHY, "serve", "--port", str(sqlite_server.port)]
    run = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, timeout=60)
    (message,) = run.stderr.decode().splitlines()
    assert run.returncode == 1
    assert "already in use" in message and "--port" in message
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_ends_every_process_and_a_running_job_waits_for_the_next(sqlite_url, workers):
    with in_a_terminal(Server("--workers", workers, database_url=sqlite_url)) as server:
        job = server.api.job(
            "knn", 0, dataset=server.api.upload(noise_csv(4000, 10))["id"], **ENDLESS
        )
        eventually(lambda: server.api.ok("GET", f"/v1/jobs/{job['id']}")["progress"], 300)
        press_ctrl_c(server)
    with in_a_terminal(Program("worker", database_url=sqlite_url)) as worker:
        eventually(lambda: "Taking over" in worker.output)
        press_ctrl_c(worker)


def test_ctrl_c_while_the_kernels_compile(sqlite_url, tmp_path):
    server = in_a_terminal(Server(database_url=sqlite_url, cache_dir=tmp_path))
    server.launch()
    eventually(lambda: compute_children(server), PATIENCE_SECONDS)
    press_ctrl_c(server)
    (samples,) = tmp_path.glob("samples-*")
    assert not (samples / "compiled").exists()


def test_the_embedded_trainer_is_replaced_when_it_dies(sqlite_url):
    with Server(database_url=sqlite_url) as server:
        pid = eventually(lambda: re.search(r'"pid":(\d+)', server.output), PATIENCE_SECONDS)[1]
        os.kill(int(pid), signal.SIGKILL)
        train_fruit(server.api)
