"""A tree's estimate as a formula, for export."""

import math

import numpy as np

from models.core.arrays import Floats
from models.decision_tree.classification_tree import ClassificationTree
from models.decision_tree.model import TreeModel
from models.decision_tree.regression_tree import RegressionTree
from models.decision_tree.tree import Tree
from models.export.expressions import Estimate, Expression, Row, Walk, WalkEnd, WalkSum, expression
from models.export.functions import argmax, element, where


def formula(model: TreeModel, row: Row) -> Estimate:
    tree = model.tree
    labels, scores = tree.estimate_at(np.arange(len(tree.nodes)))
    if len(tree.nodes) == 1:
        return Estimate(expression(labels[0]), [*map(expression, scores[0])])
    is_leaf, walk = tree.nodes.columns < 0, _walk(tree, row)
    end = WalkEnd([walk])

    def blended(by_node: Floats) -> Expression:
        return WalkSum([walk], by_node * is_leaf)

    if isinstance(tree, RegressionTree):
        return Estimate(expression(0), [blended(scores[:, 0]), element(scores[:, 1], end)])
    assert isinstance(tree, ClassificationTree)
    shares = [*map(blended, scores.T)]
    label = element(np.where(is_leaf, labels, -1.0), end)
    return Estimate(where(label < 0, argmax(shares, tree.tie_order.tolist()), label), shares)


def _walk(tree: Tree, row: Row) -> Walk:
    codes = [where(code < 0, math.nan, code) for code in row.categories]
    shares = tree.weights / tree.weights[tree.nodes.parents]
    return Walk([*row.numbers, *codes], tree.nodes, shares)
