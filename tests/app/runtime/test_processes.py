import os
import time
from functools import partial

import psutil
import pytest

from app.errors import NotFound
from app.registry.refs import select_version
from app.runtime.processes import ChildDied, ProcessPool
from app.settings import Settings


@pytest.fixture
def run():
    children = ProcessPool(1, Settings(log_level="error"), prepare=os.getpid)
    yield lambda work, watch=lambda _: None: children.run(work, watch)
    children.close()


def test_a_problem_comes_back_whole_and_the_child_is_used_again(run):
    child = run(os.getpid)
    with pytest.raises(NotFound, match="no model 'absent'"):
        run(partial(select_version, {}, "absent"))
    assert run(os.getpid) == child


def test_a_child_that_is_killed_halfway_through_its_reply_is_replaced(run):
    child = psutil.Process(run(os.getpid))

    def kill_once_it_waits_to_send_the_rest(_):
        time.sleep(2)
        child.kill()

    slow_and_large = "__import__('time').sleep(0.5) or bytes(20_000_000)"
    with pytest.raises(ChildDied):
        run(partial(eval, slow_and_large, {}), kill_once_it_waits_to_send_the_rest)
    assert run(os.getpid) != child.pid
