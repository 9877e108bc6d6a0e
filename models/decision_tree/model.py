"""A fitted tree: its answers, its reasons and its workings."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from models.core.arrays import Floats
from models.core.contract import Classifier, Json, Predictions
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label, label_text
from models.core.fitted_state import FittedState
from models.core.views import DrawnNode
from models.decision_tree.abreast import steps_of
from models.decision_tree.reading import Condition, Reading
from models.decision_tree.stored import checked_tree
from models.decision_tree.sweep import Records
from models.decision_tree.walk import Walker
from models.decision_tree.wording import branch_text, rule_text

_BATCH_ROWS = 32


class TreeModel(Classifier):
    def __init__(self, encoding: Encoding, classes: Sequence[Label], fitted: FittedState) -> None:
        super().__init__(encoding, classes, fitted)
        self.tree = checked_tree(fitted, encoding, len(classes))
        self.reading = Reading(self.tree, encoding)
        self._walker = Walker.of(self.tree)
        self._labels = self._walker.nodes["label"]
        columns = fitted.array("root_columns", np.int32, (None,), 0, len(self.reading.features) - 1)
        gains = fitted.array("root_gains", np.float64, columns.shape, 0)
        self._root_gains = columns, gains, fitted.array("root_scores", np.float64, columns.shape)

    @property
    def microseconds_per_row(self) -> float:
        # A row with nothing but gaps visits every node.
        return 0.2 + 0.005 * (len(self.tree) + len(self.classes))

    @property
    def memory_bytes(self) -> int:
        return super().memory_bytes + self._walker.nodes.nbytes

    def predict(self, rows: Rows) -> Predictions:
        return self._walker.walk(rows, 0, self._steps if rows.size >= _BATCH_ROWS else None)[0]

    def explain(self, rows: Rows, *, show_training_rows: bool) -> tuple[Predictions, list[Json]]:
        """A tree holds only counts of training rows, so it has none to hide."""
        predictions, stops = self._walker.walk(rows)
        return predictions, [
            self._reason(rows, row, stop, self.classes[label])
            for row, (stop, label) in enumerate(
                zip(stops.tolist(), predictions.labels.tolist(), strict=True)
            )
        ]

    def structure(self) -> Json:
        return {
            "nodes": [*map(self._node, range(len(self.tree)))],
            "root_gains": self._best_at_root(),
        }

    def importance(self) -> Floats:
        """Each feature's share of the impurity that the splits remove."""
        tree = self.tree
        masses = self.reading.impurities * tree.weights
        removed = masses - np.bincount(tree.parents[1:], masses[1:], len(tree))
        asks = tree.columns >= 0
        features = self.reading.features[tree.columns[asks]]
        sums = np.bincount(features, np.maximum(removed[asks], 0), len(self.encoding.features))
        return np.asarray(sums / (sums.sum() or 1.0))

    def drawn_tree(self, max_depth: int) -> list[DrawnNode]:
        tree = self.tree
        last_level, shown = 0, 1
        for _ in range(min(max_depth, len(tree))):
            last_level, shown = shown, int(tree.child_starts[shown])
        parents, below = tree.parents.tolist(), [0] * len(tree)
        for node in range(len(tree) - 1, shown - 1, -1):
            below[parents[node]] += 1 + below[node]
        as_leaves = next(Walker.of(tree).stopping_at([np.ones(len(tree), np.bool_)]))
        return [
            DrawnNode(
                parents[node],
                branch_text(self.reading.condition(node)) if node else "",
                self.reading.feature(column) if column >= 0 else None,
                int(self._labels[node]),
                int(tree.rows[node]),
                float(as_leaves.walk(self._blank_row, node)[0].scores.max()),
                below[node] if node >= last_level else 0,
            )
            for node, column in enumerate(tree.columns[:shown].tolist())
        ]

    def label(self, node: int) -> Label:
        return self.classes[int(self._labels[node])]

    def counts(self, node: int) -> dict[str, int]:
        """The node's training rows, by class."""
        starts, classes, counts = self.tree.counts
        places = range(starts[node], starts[node + 1])
        return {self._class_names[classes[place]]: int(counts[place]) for place in places}

    @cached_property
    def _steps(self) -> Records:
        return steps_of(self.tree, self.encoding)

    @cached_property
    def _class_names(self) -> list[str]:
        return [*map(label_text, self.classes)]

    @cached_property
    def _blank_row(self) -> Rows:
        texts = [[None] for _ in self.encoding.vocabularies]
        numbers = np.full((1, len(self.encoding.number_features)), np.nan)
        return self.encoding.rows(
            numbers, np.full((1, len(self.encoding.levels)), -1, np.int32), texts
        )

    def _reason(self, rows: Rows, row: int, stop: int, label: Label) -> Json:
        path, node = [], stop
        while node:
            path.append(node)
            node = int(self.tree.parents[node])
        path.reverse()
        conditions = [*map(self.reading.condition, path)]
        reason = {"path": [self._step(rows, row, node) for node in path], **self._tally(stop)}
        if children := self.tree.children(stop):
            alone = rows.take(np.array([row]))
            blend = reason["blend"] = [self._blended(alone, child) for child in children]
            feature, actual = blend[0]["feature"], blend[0]["actual"]
            conditions.append(
                Condition(feature, "missing" if actual is None else "==", actual, False)
            )
        return {"rule": rule_text(conditions, label), **reason}

    def _blended(self, row: Rows, node: int) -> Json:
        scores = self._walker.walk(row, node)[0].scores[0].tolist()
        return self._step(row, 0, node) | {
            "share": float(self.tree.weights[node] / self.tree.weights[self.tree.parents[node]]),
            "probabilities": dict(zip(self._class_names, scores, strict=True)),
        }

    def _step(self, rows: Rows, row: int, node: int) -> Json:
        feature, op, value, _ = self.reading.condition(node)
        actual = self.reading.cell(rows, row, self.tree.columns[self.tree.parents[node]])
        return {"feature": feature, "op": op, "value": value, "actual": actual, **self._tally(node)}

    def _tally(self, node: int) -> Json:
        return {"node": node, "rows": int(self.tree.rows[node]), "counts": self.counts(node)}

    def _node(self, node: int) -> Json:
        conditions = {child: self.reading.condition(child) for child in self.tree.children(node)}
        return {
            "id": node,
            "feature": self.reading.feature(self.tree.columns[node]) if conditions else None,
            "label": self.label(node),
            "rows": int(self.tree.rows[node]),
            "counts": self.counts(node),
            "impurity": float(self.reading.impurities[node]),
            "branches": [
                {"op": op, "value": value, "node": child, "takes_missing": takes_missing}
                for child, (_, op, value, takes_missing) in conditions.items()
            ],
        }

    def _best_at_root(self) -> list[Json]:
        """One for each feature that could split the root, best first."""
        columns, gains, scores = self._root_gains
        features = self.reading.features[columns]
        order = np.lexsort((features, -scores.round(10)))
        best = order[np.sort(np.unique(features[order], return_index=True)[1])]
        # The sum of entropies is the one score of which less is better.
        sign = -1 if self.tree.params.criterion == "entropy_sum" else 1
        return [
            {
                "feature": self.reading.feature(column),
                "gain": float(gains[place]),
                "score": sign * float(scores[place]),
            }
            | ({} if (word := self.reading.word(column)) is None else {"word": word})
            for place, column in zip(best, columns[best], strict=True)
        ]
