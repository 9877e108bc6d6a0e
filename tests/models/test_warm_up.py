"""No user waits for the compiler: warming up reaches every kernel that real input can."""

import subprocess
import sys

import pytest

from tests.harness.service import ROOT

pytestmark = pytest.mark.slow
SCRIPT = """
import gc
import numpy as np
from numba.core.dispatcher import Dispatcher
from models import ALGORITHMS, algorithm_named
from models.core.samples import sample_table, target_for
from models.core.contract import Training
from models.core.data.table import Table
from models.evaluation.experiment import Experiment
from models.evaluation.spec import Plan, candidates
from models.warm_up import warm_up

def compiled():
    kernels = [each for each in gc.get_objects() if isinstance(each, Dispatcher)]
    return {(k.py_func.__module__, k.__name__, str(s)) for k in kernels for s in k.signatures}

warm_up()
warmed = compiled()
for rows, numbers, categories, texts, gaps, change in [
    (30, 1, 0, 0, False, None), (300, 2, 2, 1, True, None), (300, 0, 1, 0, True, None),
    (300, 0, 0, 1, False, None), (6000, 3, 0, 0, False, None), (3000, 16, 0, 0, False, np.round),
    (2000, 200, 0, 0, False, None), (2000, 200, 0, 0, False, lambda x: 1.0 * (x > 2)),
    (6000, 6, 8, 0, True, None),
]:
    table, target = sample_table(
        rows, numbers=numbers, categories=categories, texts=texts, missing=gaps
    )
    if change:
        table = Table(table.features, change(table.numbers))
    for name, task in [(n, task) for n in ALGORITHMS for task in algorithm_named(n).tasks]:
        if task == "regression" and rows > 300:
            continue
        training = Training.of(table, target_for(task, target))
        model = Experiment(Plan(candidates=candidates(name, {}), task=task), training).run().model
        model.predict(training.rows)
        model.explain(model.encoding.encode(table.take(np.arange(1)))[0])
        model.structure(), model.importance()
print(sorted(kernel for kernel in compiled() - warmed if kernel[0].startswith("models.")))
"""


def test_nothing_compiles_after_warming_up():
    # In a process of its own, since other tests have loaded kernels into this one.
    run = subprocess.run([sys.executable, "-c", SCRIPT], cwd=ROOT, capture_output=True, text=True)
    assert run.stdout.strip() == "[]", run.stderr
