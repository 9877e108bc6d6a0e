import time

from tests.app.fruit import QUESTION, train_fruit
from tests.drill.cluster import PATIENCE_SECONDS
from tests.drill.crowd import Crowd, pss_bytes
from tests.harness.service import Server, eventually

IDLE_BYTES = 400e6
REFUSED = {"1,000 neighbours": 413, "wrong keys": 422, "leaving": None}


def test_heavy_callers_fail_no_small_prediction_and_leave_little_memory_held(database_url, size):
    with Server(database_url=database_url, child_idle_seconds=5) as server:
        api, crowd = server.api, Crowd(server)
        answer = api.predict(crowd.small_model, QUESTION)
        end = time.monotonic() + size.load_seconds / 2
        with crowd:
            while time.monotonic() < end or not crowd.has_every_caller_had_a_turn():
                assert api.predict(crowd.small_model, QUESTION) == answer
                assert api.predict(crowd.small_model, *[QUESTION] * 10, explain=True)["predictions"]
                time.sleep(0.01)
        assert set(crowd.statuses) == {(name, REFUSED.get(name, 200)) for name in crowd.callers}
        assert len(api.ok("GET", f"/v1/models/{crowd.large_tree}/structure")["nodes"]) > 75_000
        eventually(lambda: pss_bytes(server) < IDLE_BYTES, PATIENCE_SECONDS)
        train_fruit(api)
        assert '"error"' not in server.output
