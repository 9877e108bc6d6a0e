"""A boosted model's trees as they are stored: binary, on numbers, each adding to one output."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from models.boosted_trees.columns import LARGEST_VALUE
from models.core.arrays import Codes, Floats, Indices
from models.core.data.sparse import Sparse, empty_sparse
from models.core.fitted_state import FittedState
from models.trees.nodes import Forest, TreeNodes
from models.trees.storage import check_row_counts, check_shape

_MAX_ROWS = 2.0**32


class StoredForest(NamedTuple):
    """Each field is an array of the model file. The nodes are ordered as in `TreeNodes`."""

    tree_roots: Indices
    tree_outputs: Codes
    node_columns: Codes
    """-1 in a leaf."""
    node_thresholds: Floats
    node_missing_branches: Codes
    node_row_counts: Floats
    leaf_values: Floats

    @classmethod
    def checked(cls, fitted: FittedState, column_count: int, output_count: int) -> Self:
        roots = fitted.array("tree_roots", np.int64, (None,), 0)
        columns = fitted.array("node_columns", np.int32, (None,), -1, column_count - 1)
        leaf_count = int(np.count_nonzero(columns < 0))
        return cls(
            roots,
            fitted.array("tree_outputs", np.int32, roots.shape, 0, output_count - 1),
            columns,
            fitted.array("node_thresholds", np.float64, columns.shape),
            fitted.array("node_missing_branches", np.int32, columns.shape, -1, 1),
            fitted.array("node_row_counts", np.float64, columns.shape, 1, _MAX_ROWS),
            fitted.array("leaf_values", np.float64, (leaf_count,), -LARGEST_VALUE, LARGEST_VALUE),
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self._asdict()

    def as_forest(self, column_count: int) -> Forest:
        """Raises `damaged_model` unless the nodes form trees."""
        is_leaf, row_counts = self.node_columns < 0, self.node_row_counts
        nodes = TreeNodes(
            roots=self.tree_roots,
            columns=self.node_columns,
            branch_counts=2 * (~is_leaf).astype(np.int32),
            thresholds=self.node_thresholds,
            missing_branches=self.node_missing_branches,
            routes=empty_sparse(len(is_leaf)),
            first_category=column_count,
        )
        check_shape(nodes)
        check_row_counts(nodes, row_counts)
        outputs = self.tree_outputs.repeat(np.diff(self.tree_roots, append=len(nodes)))
        starts = np.concatenate(([0], is_leaf.cumsum()))
        return Forest(nodes, Sparse(starts, outputs[is_leaf], self.leaf_values), row_counts)
