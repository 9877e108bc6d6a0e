import os
import signal
import time
from contextlib import suppress

import psutil

from tests.drill.audit import audit
from tests.drill.cluster import PATIENCE_SECONDS, Cluster, compute_children, trainer_id
from tests.drill.load import HUNG_UP, Load
from tests.drill.workload import SEARCH, Workload
from tests.harness.service import eventually

TAKEOVER_SECONDS = 60


def kill_one(cluster, victim, random):
    program = cluster.server if victim.startswith("API") else random.choice(cluster.workers)
    if victim.endswith("child"):
        children = eventually(lambda: compute_children(program), PATIENCE_SECONDS)
        with suppress(psutil.NoSuchProcess):
            random.choice(children).kill()
        return
    cluster.kill(program)
    cluster.launch(program)
    if random.random() < 0.8:  # Else the next kill may hit it while it starts.
        cluster.wait_for(program)


def test_kills_at_random_moments(database_url, size, random):
    kinds = ["API", "worker", "worker's child", "API's child", "worker", "worker's child"]
    victims = [kinds[n % len(kinds)] for n in range(size.kills_per_database)]
    random.shuffle(victims)
    with Cluster(database_url) as cluster:
        workload = Workload(cluster.api)
        cluster.add_workers(1)
        with Load(cluster, workload, {503, HUNG_UP}, with_large_jobs=True) as load:
            for victim in victims:
                time.sleep(random.uniform(0, 3))
                kill_one(cluster, victim, random)
            for program in (cluster.server, *cluster.workers):
                cluster.wait_for(program)
        assert load.acknowledged_ids
        audit(cluster, workload, load, excused={"crashed"})


def is_idle(process):
    return process.cpu_percent(0.5) == 0 and process.status() == psutil.STATUS_SLEEPING


def test_one_worker_freezes_and_wakes_while_another_is_lost_for_good(database_url):
    with Cluster(database_url) as cluster:
        workload, (sleeper,) = Workload(cluster.api), cluster.workers

        def search():
            return cluster.api.job("decision-tree", wait=0, dataset=workload.noise, **SEARCH)

        def holds(worker, **filters):
            return cluster.workflows(status="PENDING", executor_id=trainer_id(worker), **filters)

        with Load(cluster, workload) as load:
            whole = cluster.under_way(search())
            cluster.freeze(sleeper)
            frozen_at = time.monotonic()
            assert holds(sleeper, workflow_id_prefix=whole["id"])
            lost, _ = cluster.add_workers(2)
            spread = search()
            eventually(lambda: holds(lost, name="shard"), PATIENCE_SECONDS)
            cluster.kill(lost)
            for worker, since in ((sleeper, frozen_at), (lost, time.monotonic())):
                seconds_left = since + TAKEOVER_SECONDS - time.monotonic()
                eventually(lambda worker=worker: not holds(worker), seconds_left)
            for job in (whole, spread):
                job = cluster.job(job, wait=PATIENCE_SECONDS)
                assert workload.result_of(job) == workload.search_result
            # The children wake first, so that nothing stops them trying to publish again.
            for child in compute_children(sleeper):
                child.resume()
            eventually(lambda: all(map(is_idle, compute_children(sleeper))), PATIENCE_SECONDS)
            os.killpg(sleeper.process.pid, signal.SIGCONT)
            cluster.workers[-1].stop()
            cluster.api.train("decision-tree", dataset=workload.noise, target="y")
        audit(cluster, workload, load)
