import time

from tests.app.fruit import QUESTION, ROWS, problem, train_fruit
from tests.drill.audit import audit
from tests.drill.cluster import PATIENCE_SECONDS, Cluster
from tests.drill.load import Load
from tests.drill.workload import SEARCH, SMALL_FILE, Workload
from tests.harness.postgres import Postgres, postgres_programs
from tests.harness.requirements import require
from tests.harness.service import eventually


def check_replica_without_database(cluster, model, key, revoked_key):
    api = cluster.api
    assert api.ok("GET", "/health/ready")["ready"]
    with cluster.server.client(key) as caller, cluster.server.client(revoked_key) as stranger:
        assert caller.predict(model, QUESTION)["version"] == 2
        problem(stranger.post(f"/v1/models/{model}/predict", json={"rows": [QUESTION]}), 401)
    for refusal in (
        api.post("/v1/datasets", content=SMALL_FILE),
        api.post("/v1/knn/jobs", json={"model": "m", "rows": ROWS, "target": "fruit"}),
        api.put(f"/v1/models/{model}/aliases/live", json={"version": 1}),
    ):
        problem(refusal, 503, "database_unavailable")
        assert refusal.headers["retry-after"]


def test_postgres_stops_and_returns(size):
    require(postgres_programs(), "Postgres")
    with Postgres() as postgres, Cluster(postgres.new_database()) as cluster:
        api, workload = cluster.api, Workload(cluster.api)
        cluster.add_workers(1)
        model = train_fruit(api)["model"]
        train_fruit(api, model=model, promote=True)
        kept, revoked = (api.ok("POST", "/v1/keys", json={"scope": "predict"}) for _ in range(2))
        api.ok("DELETE", f"/v1/keys/{revoked['id']}")
        api.predict(model, QUESTION)
        api.predict(workload.watched, QUESTION)
        with Load(cluster, workload, {503}) as load:
            job = cluster.under_way(api.job("decision-tree", 0, dataset=workload.noise, **SEARCH))
            postgres.stop()
            until = time.monotonic() + size.outage_seconds
            eventually(lambda: not api.ok("GET", "/health/ready")["database"])
            while time.monotonic() < until:
                check_replica_without_database(cluster, model, kept["key"], revoked["key"])
                time.sleep(0.5)
            postgres.start()
            eventually(lambda: api.ok("GET", "/health/ready")["database"])
            api.ok("POST", f"/v1/models/{model}/aliases/live/rollback")
            assert api.predict(model, QUESTION)["version"] == 1
            assert workload.result_of(cluster.job(job, PATIENCE_SECONDS)) == workload.search_result
            train_fruit(api)
        assert not load.replies["predict", 503]
        assert not load.replies["predict_with_id", 503]
        assert load.replies["send_outcome", 503]
        audit(cluster, workload, load)
