import numpy as np
import pytest

from models.core.data.moments import moments
from models.core.data.scaling import ColumnScaling


@pytest.mark.parametrize("seed", range(5))
def test_moments_match_numpy_and_ignore_row_order(seed):
    random = np.random.default_rng(seed)
    numbers = random.normal([0, 1e9, -3e-7], [1, 1, 1e-9], (70_000, 3))
    numbers[random.random(numbers.shape) < 0.1] = np.nan
    groups = random.integers(0, 3, len(numbers), np.int32)
    found = moments(numbers, groups, 3)
    for group in range(3):
        own = numbers[groups == group]
        np.testing.assert_allclose(found.mean[group], np.nanmean(own, 0), rtol=1e-9)
        np.testing.assert_allclose(found.deviation[group], np.nanstd(own, 0), rtol=1e-6)
    order = random.permutation(len(numbers))
    np.testing.assert_equal(moments(numbers[order], groups[order], 3), found)


def test_extreme_constant_and_empty_columns():
    found = moments(np.array([[-1.5e308, 0.1, np.nan], [1.5e308, 0.1, np.nan]]))
    assert found.mean.tolist() == [[0, 0.1, 0]]
    assert ColumnScaling.of(found, "standard").spreads.tolist() == [1.5e308, 1, 1]
    assert ColumnScaling.of(found, "minmax").spreads.tolist() == [np.finfo(float).max, 1, 1]


@pytest.mark.parametrize(
    ("scale", "offset", "spread"), [("standard", 4, 2), ("minmax", 2, 4), ("none", 0, 1)]
)
def test_column_scaling(scale, offset, spread):
    scaling = ColumnScaling.of(moments(np.array([[2], [np.nan], [6]])), scale)
    np.testing.assert_equal(tuple(scaling), ([4], [offset], [spread]))


@pytest.mark.parametrize("shape", [(1, 1), (85, 3), (70_001, 3), (300, 257)])
def test_batched_rows_give_the_bits_of_one_group(shape):
    numbers = np.random.default_rng(0).lognormal(size=shape)
    numbers[1::7, 0] = np.nan
    np.testing.assert_equal(moments(numbers), moments(numbers, np.zeros(len(numbers), np.int32)))
