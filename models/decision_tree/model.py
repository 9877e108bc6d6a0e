"""A fitted tree of either task: its estimates, their explanations, and its structure."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from models.core.arrays import Floats
from models.core.contract import Json, Model, Predictions
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label
from models.core.disclosure import Disclosure
from models.core.fitted_state import FittedState
from models.core.views import DrawnNode
from models.decision_tree.conditions import Condition, SplitDescriber, branch_text, rule_text
from models.decision_tree.tree import Tree

_NODES_AT_ONCE = 256
_CATEGORIES_DRAWN = 6


class TreeModel(Model):
    """A subclass for each task says how its answers are shown."""

    def __init__(
        self, encoding: Encoding, classes: Sequence[Label], fitted: FittedState, tree: Tree
    ) -> None:
        super().__init__(encoding, classes, fitted)
        self.tree, self._nodes = tree, tree.nodes
        self.splits = SplitDescriber(self._nodes, encoding)
        columns = fitted.array("root_columns", np.int32, (None,), 0, len(self.splits.features) - 1)
        gains = fitted.array("root_gains", np.float64, columns.shape, 0)
        self._root_gains = columns, gains, fitted.array("root_scores", np.float64, columns.shape)

    @property
    def microseconds_per_row(self) -> float:
        # A row with every value missing visits every node.
        return 0.2 + 0.005 * (len(self._nodes) + len(self.classes))

    @property
    def memory_bytes(self) -> int:
        return super().memory_bytes + self.tree.walker.nbytes

    def estimate(self, rows: Rows) -> Predictions:
        return self.tree.estimate(rows)[0]

    def explanations(self, rows: Rows, answers: Predictions, disclosure: Disclosure) -> list[Json]:
        stops = self.tree.estimate(rows)[1]
        conclusions = self._conclusions(answers)
        ends = enumerate(stops.tolist())
        return [self._reason(rows, row, stop, conclusions[row], disclosure) for row, stop in ends]

    def structure(self) -> Json:
        return {
            "nodes": [*map(self._node, range(len(self._nodes)), self.node_answers())],
            "root_gains": self._best_at_root(),
        }

    def importance(self) -> Floats:
        """Each feature's share of the impurity that the splits remove."""
        weighted = self.tree.impurities * self.tree.weights
        removed = np.maximum(weighted - self._nodes.sum_of_children(weighted), 0)
        is_split = self._nodes.columns >= 0
        features = self.splits.features[self._nodes.columns[is_split]]
        sums = np.bincount(features, removed[is_split], len(self.encoding.features))
        return np.asarray(sums / (sums.sum() or 1.0))

    def how_it_decides(self) -> str:
        leaves = np.count_nonzero(self._nodes.columns < 0)
        if leaves == 1:
            return "It found no question worth asking, so every row gets the same answer."
        return (
            "It asks about one column at a time, and each reply leads to the next question, "
            f"until the row reaches one of {leaves:,} ends. The answer comes from the training "
            "rows that took the same path."
        )

    def drawn_tree(self, max_depth: int) -> list[DrawnNode]:
        tree, nodes = self.tree, self._nodes
        last_level, shown = 0, 1
        for _ in range(min(max_depth, len(nodes))):
            last_level, shown = shown, nodes.children(shown - 1).stop
        parents, below = nodes.parents.tolist(), [0] * len(nodes)
        for node in range(len(nodes) - 1, shown - 1, -1):
            below[parents[node]] += 1 + below[node]
        drawn = [
            DrawnNode(
                parents[node],
                branch_text(self.splits.condition(node).shortened(_CATEGORIES_DRAWN))
                if node
                else "",
                self.splits.feature(column) if column >= 0 else None,
                label=0,
                rows=int(tree.rows[node]),
                share=1,
                hidden_nodes=below[node] if node >= last_level else 0,
            )
            for node, column in enumerate(nodes.columns[:shown].tolist())
        ]
        return [*map(self._with_answer, drawn, self.node_answers(shown))]

    def node_answers(self, count: int | None = None) -> list[Json]:
        """What each of the first `count` nodes would answer as a leaf, calibration included."""
        nodes, answers = np.arange(count or len(self._nodes)), list[Json]()
        for start in range(0, len(nodes), _NODES_AT_ONCE):
            estimates = self.tree.estimate_at(nodes[start : start + _NODES_AT_ONCE])
            answers += self._answer_fields(Predictions(*self.calibration.apply(*estimates)))
        return answers

    @abstractmethod
    def answer_text(self, answer: Json) -> str:
        """The label or number in one of `node_answers`."""

    @abstractmethod
    def certainty_text(self, answer: Json) -> str:
        """The probability or interval in one of `node_answers`."""

    @abstractmethod
    def rows_text(self, node: int) -> str: ...

    @abstractmethod
    def _conclusions(self, answers: Predictions) -> list[str]:
        """Each row's label or number, as a rule ends."""

    @abstractmethod
    def _answer_fields(self, answers: Predictions) -> Iterator[Json]:
        """Each answer as fields of a `TreeNode`."""

    @abstractmethod
    def _contents(self, node: int) -> Json:
        """The fields of a `TreeStep` that sum up the node's training rows."""

    @abstractmethod
    def _branch_estimate(self, scores: list[float]) -> Json:
        """An estimate as fields of a `TreeBlendedBranch`."""

    @abstractmethod
    def _with_answer(self, drawn: DrawnNode, answer: Json) -> DrawnNode: ...

    def _reason(
        self, rows: Rows, row: int, stop: int, conclusion: str, disclosure: Disclosure
    ) -> Json:
        """A `TreeExplanation` of the row whose path ends at node `stop`."""
        path, node = [], stop
        while node:
            path.append(node)
            node = int(self._nodes.parents[node])
        path.reverse()
        conditions = [self._branch(rows, row, node, disclosure)[0] for node in path]
        steps = [self._step(rows, row, node, disclosure) for node in path]
        reason = {"path": steps, **self._node_counts(stop)}
        if children := self._nodes.children(stop):
            alone = rows.take(np.array([row]))
            blend = reason["blend"] = [
                self._blended(alone, child, disclosure) for child in children
            ]
            feature, actual = blend[0]["feature"], blend[0]["actual"]
            conditions.append(
                Condition(feature, "missing" if actual is None else "==", actual, False)
            )
        return {"rule": rule_text(conditions, conclusion), **reason}

    def _blended(self, row: Rows, node: int, disclosure: Disclosure) -> Json:
        scores = self.tree.estimate(row, node)[0].scores[0].tolist()
        share = float(self.tree.weights[node] / self.tree.weights[self._nodes.parents[node]])
        return (
            self._step(row, 0, node, disclosure) | {"share": share} | self._branch_estimate(scores)
        )

    def _branch(
        self, rows: Rows, row: int, node: int, disclosure: Disclosure
    ) -> tuple[Condition, Label | None]:
        """The condition that leads to `node`, as the caller may see it, and the row's value."""
        actual = self.splits.cell(rows, row, self._nodes.columns[self._nodes.parents[node]])
        return self.splits.condition(node).disclosed(disclosure, actual), actual

    def _step(self, rows: Rows, row: int, node: int, disclosure: Disclosure) -> Json:
        (feature, op, value, _, withheld), actual = self._branch(rows, row, node, disclosure)
        return {
            "feature": feature,
            "op": op,
            "value": value,
            **({"withheld": withheld} if withheld else {}),
            "actual": actual,
            **self._node_counts(node),
        }

    def _node_counts(self, node: int) -> Json:
        return {"node": node, "rows": int(self.tree.rows[node]), **self._contents(node)}

    def _node(self, node: int, answer: Json) -> Json:
        conditions = {child: self.splits.condition(child) for child in self._nodes.children(node)}
        return {
            "id": node,
            "feature": self.splits.feature(self._nodes.columns[node]) if conditions else None,
            "rows": int(self.tree.rows[node]),
            **self._contents(node),
            **answer,
            "impurity": float(self.tree.impurities[node]),
            "branches": [
                {"op": op, "value": value, "node": child, "takes_missing": takes_missing}
                for child, (_, op, value, takes_missing, _) in conditions.items()
            ],
        }

    def _best_at_root(self) -> list[Json]:
        """The best split of each feature that could split the root, best first."""
        columns, gains, scores = self._root_gains
        features = self.splits.features[columns]
        order = np.lexsort((features, -scores.round(10)))
        best = order[np.sort(np.unique(features[order], return_index=True)[1])]
        # The sum of entropies is the one score of which less is better.
        sign = -1 if self.tree.params.criterion == "entropy_sum" else 1
        return [
            {
                "feature": self.splits.feature(column),
                "gain": float(gains[place]),
                "score": sign * float(scores[place]),
            }
            | ({} if (word := self.splits.word(column)) is None else {"word": word})
            for place, column in zip(best, columns[best], strict=True)
        ]
