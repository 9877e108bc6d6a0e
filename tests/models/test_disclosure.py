"""No algorithm, for any task, tells a predict key a training value. Each such value is marked."""

import re

import numpy as np
import orjson
import pytest

from models import ALGORITHMS, algorithm_named
from models.core.contract import Training
from models.core.data.table import Categorical
from models.core.disclosure import Disclosure
from models.core.samples import target_for
from tests.models.tables import rows_for, table_of

ROWS = 2400
MARKED_TEXT = re.compile(r"secret\w+")
NUMBER = re.compile(r"\d+\.\d+")
SERVED = [(name, task) for name in ALGORITHMS for task in algorithm_named(name).tasks]
QUESTIONS = {
    "amount": [None, 0.5, 3.5, 9000.0, 0.5, 3.5],
    "address": [None, "secret7", "elsewhere", None, "secret8", None],
    "note": [None, "plain", "secretword1 plain", None, "", "plain"],
    "region": [None, "north", "south", None, None, "north"],
}


def marked_table(features):
    """Every feature tells the class, and the last row, which is far out, is there three times."""
    random = np.random.default_rng(0)
    labels = np.arange(ROWS, dtype=np.int32) % 2
    columns = {
        "amount": [*random.normal(3 * labels + 10), *[9000.123456789] * 3],
        "address": [f"secret{row % 120}" for row in range(ROWS)] + ["secretfar"] * 3,
        "note": [f"plain secretword{row % 4} secretword{row % 30}" for row in range(ROWS)]
        + ["secretdiary"] * 3,
        "region": [["north", "south"][label] for label in labels] + ["north"] * 3,
    }
    table = table_of({name: columns[name] for name in features}, {"note": "text"})
    return table, Categorical(np.append(labels, [0] * 3).astype(np.int32), ["a", "b"])


@pytest.mark.parametrize("features", [["amount"], ["address"], ["note"], list(QUESTIONS)], ids=str)
@pytest.mark.parametrize(("name", "task"), SERVED)
def test_an_explanation_holds_no_marked_value_that_was_not_sent(name, task, features):
    algorithm, (table, classes) = algorithm_named(name), marked_table(features)
    training = Training.of(table, target_for(task, classes))
    model = algorithm.fit(training, algorithm.params())
    disclosure = Disclosure.limited(model.encoding, training.rows.size)
    questions = {feature: QUESTIONS[feature] for feature in features}
    answers, reasons = model.explain(rows_for(model, questions), disclosure)
    marked_numbers = np.append(table.numbers, training.values)
    for row, reason in enumerate(reasons):
        text, sent = orjson.dumps(reason).decode(), str([c[row] for c in questions.values()])
        assert set(MARKED_TEXT.findall(text)) <= set(MARKED_TEXT.findall(sent))
        for number in set(map(float, NUMBER.findall(text))) - set(answers.scores[row]):
            assert np.abs(marked_numbers - number).min(initial=1) > 1e-11, reason


def test_a_list_is_short_if_its_categories_are_few_and_repeat():
    sizes = {"four": 4, "half": 15, "rare": 16}
    few = Training.of(table_of({k: [f"v{i % n}" for i in range(30)] for k, n in sizes.items()}))
    assert Disclosure.limited(few.encoding, 30).short_lists == {"four", "half"}
    many = Training.of(table_of({f"c{n}": [f"v{i % n}" for i in range(900)] for n in (100, 101)}))
    assert Disclosure.limited(many.encoding, 900).short_lists == {"c100"}
