"""DRILL_SIZE=full runs the long form, and DRILL_SEED picks other moments and victims."""

import os
from random import Random
from typing import NamedTuple

import pytest

pytest.register_assert_rewrite("tests.drill.audit", "tests.drill.load")


class Size(NamedTuple):
    kills_per_database: int
    outage_seconds: float
    load_seconds: float


_SIZES = {"short": Size(6, 3, 12), "full": Size(50, 45, 600)}


@pytest.fixture
def size():
    return _SIZES[os.environ.get("DRILL_SIZE", "short")]


@pytest.fixture
def random(request):
    return Random(f"{os.environ.get('DRILL_SEED', 0)} {request.node.name}")
