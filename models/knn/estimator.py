"""What classification and regression share: how much each neighbour counts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.compute.kernel import inlined_kernel
from models.core.contract import Predictions
from models.core.data.encoding import Rows
from models.knn.index.candidates import CandidateLists
from models.knn.params import Voting
from models.knn.search import NeighbourSearch

_POWERS = {"uniform": 0, "distance": 1, "squared_distance": 2}

NONE_LEFT_OUT = np.empty(0, np.int64)
_NO_SHARES = np.empty((0, 0))


class VotingRule(NamedTuple):
    k: int
    voting: Voting


def rule_table(rules: Sequence[VotingRule]) -> Indices:
    """(rules, 2): k, and the power of the distance. The last rule must have the largest k."""
    return np.array([(rule.k, _POWERS[rule.voting]) for rule in rules])


class NeighbourEstimator(ABC):
    """Finds each query's neighbours, and combines their targets by one or more rules."""

    search: NeighbourSearch
    width: int
    """How many scores an estimate has."""

    @abstractmethod
    def combine(
        self,
        lists: CandidateLists,
        positions: Indices,
        rules: Indices,
        found: Predictions,
        left_out: Indices,
        shares: Floats,
    ) -> None:
        """Writes row `position * len(rules) + rule` of `found` for each list and each rule.

        For leave-one-out, `left_out` names each position's own row. Unless it is empty, `shares`
        (queries, capacity) receives the weight by the first rule of one row of each entry that
        counts; a query's rows' weights sum to 1.
        """

    def blank(self, count: int) -> Predictions:
        return Predictions(np.zeros(count, np.int32), np.empty((count, self.width)))

    def estimate(
        self, queries: Rows, rules: Indices, left_out: Indices = NONE_LEFT_OUT
    ) -> Predictions:
        found = self.blank(queries.size * len(rules))

        def read(lists: CandidateLists, positions: Indices) -> None:
            self.combine(lists, positions, rules, found, left_out, _NO_SHARES)

        self.search.find(queries, read)
        return found


@inlined_kernel
def relative_inverse(distance: float, closest: float, squared: bool) -> float:
    """The inverse distance, relative to the nearest row's so that it cannot overflow."""
    inverse = closest / distance if distance > closest else 1.0
    return float(np.sqrt(inverse)) if squared else inverse


@inlined_kernel
def row_weight(rule: Indices, counted: int, tied: int, inverse: float) -> float:
    """The weight of each of `tied` equidistant rows, which share what `counted` leaves of k."""
    remaining, power = max(rule[0] - counted, 0), rule[1]
    share = 1.0 if tied <= remaining else remaining / tied
    return share * (inverse if power > 0 else 1.0) * (inverse if power > 1 else 1.0)
