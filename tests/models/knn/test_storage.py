"""The training rows in a model file."""

from dataclasses import replace

import numpy as np
import pytest

from models.core.contract import RowOrigins
from models.core.fitted_state import FittedState
from models.core.problems import Problem
from models.core.samples import sample_training
from models.knn.model import KnnClassifier
from models.knn.storage import packed, unpacked
from tests.models.knn.reference import fit

RANDOM = np.random.default_rng(0)
ROWS = 70_000

COLUMNS = {
    "pixels": (RANDOM.integers(0, 256, ROWS), 1),
    "pixels with one missing": (np.append(RANDOM.integers(0, 256, ROWS - 1), np.nan), 2),
    "prices": (RANDOM.integers(-30_000, 30_000, ROWS) / 100, 2),
    "a late third digit": (np.append(RANDOM.integers(0, 100, ROWS - 1), 0.001), 4),
    "a late third digit, after a gap": (np.append(np.full(ROWS - 2, np.nan), [0.1, 0.001]), 1),
    "dates": (1.7e9 + RANDOM.integers(0, 10**8, ROWS), 4),
    "empty": (np.full(ROWS, np.nan), 1),
    "measurements": (RANDOM.normal(size=ROWS), 8),
    "huge": (RANDOM.choice([1e308, 1.5e308], ROWS), 8),
    "long whole numbers": (2.0**53 + 2 * RANDOM.integers(0, 9, ROWS), 8),
    "tiny": (RANDOM.choice([0, 5e-324], ROWS), 8),
}


@pytest.mark.parametrize("names", [list(COLUMNS), ["prices"], ["measurements"]])
def test_packing_is_exact_and_tight(names):
    numbers = np.column_stack([COLUMNS[name][0] for name in names]).astype(float)
    arrays = packed("x", numbers)
    np.testing.assert_array_equal(unpacked(FittedState({}, arrays), "x", *numbers.shape), numbers)
    assert arrays["x_sizes"].tolist() == [COLUMNS[name][1] for name in names]


def refused(change_params=None, **change_arrays):
    origins = RowOrigins(np.arange(60), ["a"] * 60)
    training = replace(sample_training(), origins=lambda: origins)
    fitted = fit(training, scale="log", feature_weights="decorrelated").fitted
    changed = {name: change(fitted.arrays[name]) for name, change in change_arrays.items()}
    params, arrays = fitted.params | (change_params or {}), {**fitted.arrays, **changed}
    with pytest.raises(Problem) as refusal:
        KnnClassifier(
            training.encoding, training.classes, replace(fitted, params=params, arrays=arrays)
        )
    return refusal.value.code == "invalid_model_file"


@pytest.mark.parametrize(
    "change", [{"k": 61}, {"k": "auto"}, {"scale": "minmax"}, {"feature_weights": "none"}]
)
def test_parameters_must_fit_the_arrays(change):
    assert refused(change)


@pytest.mark.parametrize(
    "change",
    [
        {"labels": lambda labels: labels + 1},
        {"labels": lambda labels: labels[1:]},
        {"categories": lambda codes: codes + 1},
        {"numbers_sizes": lambda sizes: sizes + 1},
        {"numbers_8": lambda numbers: numbers + np.inf},
        {"word_counts_scales": lambda scales: scales * [[1], [0], [1]]},
        {"words_columns": lambda columns: columns + 1},
        {"spreads": np.zeros_like},
        {"category_weights": lambda weights: weights + 2},
        {"class_weights": np.zeros_like},
        {"dataset_rows": lambda rows: rows[1:]},
        {"id_ends": np.negative},
    ],
)
def test_damaged_arrays_are_refused(change):
    assert refused(**change)
