"""Shows that bounds checks are on. Only `make test-bounds` collects this file, by its name.

Each array here is the start of a longer one, so that a read past its end is harmless if unchecked.
"""

import numpy as np
import pytest

from models.core.compute.kernel import kernel
from models.core.data.moments import moments


@kernel
def element_at(values, index):
    return values[index]


def test_a_new_kernel_checks_its_indexes():
    with pytest.raises(IndexError):
        element_at(np.zeros(2)[:1], 1)


def test_the_services_kernels_did_not_come_from_a_cache_without_checks():
    one_group_for_two_rows = np.zeros(2, np.int32)[:1]
    with pytest.raises(IndexError, match="index is out of bounds"):
        moments(np.ones((2, 1)), one_group_for_two_rows)
