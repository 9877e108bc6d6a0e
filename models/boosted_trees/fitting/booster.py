"""One sequence of trees on one bag, grown a few rounds at a time."""

import numpy as np

from models.boosted_trees.fitting.bags import Bag
from models.boosted_trees.fitting.target import BoostTarget
from models.boosted_trees.growth.grower import boost
from models.boosted_trees.growth.sharing import shared_histograms
from models.boosted_trees.growth.state import GrowthRules, Workspace
from models.boosted_trees.params import BoosterSettings
from models.core.arrays import Floats, Indices
from models.trees.scan import BINNED_NODE, BinnedNodes


class Booster:
    def __init__(self, bag: Bag, target: BoostTarget, settings: BoosterSettings, seed: int) -> None:
        self.bag, self.target, self.rounds = bag, target, 0
        self._rules = GrowthRules(
            min(settings.leaves, max(len(bag.kept) // settings.min_rows_leaf, 2)),
            float(settings.learning_rate),
            settings.min_rows_leaf,
            float(settings.l2),
            float(settings.row_share),
            float(settings.column_share),
            settings.cuts == "random",
            target.class_count > 0,
        )
        self._random = int(
            np.random.default_rng([seed, bag.number, settings.leaves]).integers(2**63)
        )
        self.slopes: Floats | float = 0.0
        if settings.start == "linear" and bag.linear:
            (_, self.slopes, self.intercepts), self.scores = bag.linear[0], bag.linear[1].copy()
        else:
            self.intercepts = target.constant(bag.kept)
            self.scores = self.intercepts[:, None].repeat(len(bag.kept) + len(bag.held), 1)
        self._grown: list[tuple[BinnedNodes, Indices]] = []

    @property
    def held_scores(self) -> Floats:
        return self.scores[:, len(self.bag.kept) :]

    def grow_to(self, rounds: int) -> None:
        """The trees do not depend on the steps in which this is called."""
        count, leaves = self.target.score_count, self._rules.leaves
        outputs = np.tile(np.arange(count, dtype=np.int32), rounds - self.rounds)
        nodes = np.zeros(len(outputs) * 2 * leaves, BINNED_NODE)
        starts = np.zeros(len(outputs) + 1, np.int64)
        data, trees = self.bag.data, (nodes, starts, outputs)
        truth = self.target.truth[self.bag.kept].astype(float, copy=False)
        with shared_histograms(data, Workspace.of(data, count, leaves)) as work:
            self._random = boost(data, self._rules, work, truth, self._random, self.scores, trees)
        self._grown.append((nodes[: starts[-1]].copy(), np.diff(starts)))
        self.rounds = rounds

    def trees(self, rounds: int) -> tuple[BinnedNodes, Indices]:
        """The nodes of the first `rounds`, and each tree's number of them."""
        nodes, sizes = zip(*self._grown, strict=True)
        kept = np.concatenate(sizes)[: rounds * self.target.score_count]
        return np.concatenate(nodes, dtype=BINNED_NODE)[: kept.sum()], kept
