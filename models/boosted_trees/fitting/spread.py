"""A regression's spread: a few small trees that learn the square root of the size of its errors."""

from collections.abc import Sequence

import numpy as np

from models.boosted_trees.fitting.members import Member, grow
from models.boosted_trees.fitting.target import BoostTarget
from models.boosted_trees.params import BoosterSettings

_SETTINGS = BoosterSettings(
    weight=1.0,
    rounds=30,
    leaves=8,
    learning_rate=0.1,
    min_rows_leaf=30,
    l2=10.0,
    row_share=0.5,
    column_share=0.5,
    cuts="best",
    start="constant",
)
_LEAST_ROUNDS, _ROUNDS_PER_SPREAD_ROUND = 8, 10


def fit_spread(members: Sequence[Member], row_count: int, seed: int) -> Member:
    """A row's error is that of the bag that held it out, or else of one that learnt from it."""
    target, bags = members[0].target, [booster.bag for booster in members[0].boosters]
    estimates = np.zeros(row_count)
    for number, bag in enumerate(bags):
        estimates[bag.rows] = sum(m.settings.weight * m.boosters[number].scores[0] for m in members)
    estimates[members[0].held] = sum(m.settings.weight * m.held_scores[0] for m in members)
    errors = BoostTarget.of_numbers(np.sqrt(abs(estimates - target.truth) * target.deviation))
    # A small model gets fewer and longer steps, so that the spread stays a small part of it.
    rounds = sum(m.rounds for m in members) // _ROUNDS_PER_SPREAD_ROUND
    rounds = min(max(rounds, _LEAST_ROUNDS), _SETTINGS.rounds)
    rate = _SETTINGS.learning_rate * _SETTINGS.rounds / rounds
    settings = _SETTINGS.model_copy(update={"rounds": rounds, "learning_rate": rate})
    spread = Member(bags, errors, settings, seed)
    grow([spread], lambda share: None, stop_early=False)
    return spread
