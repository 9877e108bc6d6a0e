"""The members of a blend: each is one kind of booster on every bag, stopped by their joint loss."""

from collections.abc import Callable, Sequence

import numpy as np

from models.boosted_trees.fitting.bags import Bag
from models.boosted_trees.fitting.booster import Booster
from models.boosted_trees.fitting.target import BoostTarget
from models.boosted_trees.params import BoosterSettings
from models.core.arrays import Floats
from models.core.compute.threads import parallel_map

_LEAST_STEP, _STEP_SHARE = 8, 0.12
_PATIENCE, _PATIENCE_SHARE = 12, 0.2
_LEAST_GAIN = 3e-4
"""As a share of the loss. A smaller one is not worth its trees."""
_BLEND_PARTS = 8
_PILOT_RATE, _HIGHEST_PILOT_RATE, _PILOT_SPEEDUP = 0.3, 0.6, 4
_PILOT_BAGS = 2
_OF_PILOT_RATE, _LEAST_OF_PILOT_RATE = 0.5, 0.15


class Member:
    def __init__(
        self, bags: Sequence[Bag], target: BoostTarget, settings: BoosterSettings, seed: int
    ) -> None:
        self.settings, self.target = settings, target
        self.boosters = [Booster(bag, target, settings, seed) for bag in bags]
        self.held = np.concatenate([bag.held for bag in bags])
        self.rounds = 0
        """How many are kept."""
        self.held_scores: Floats = np.empty(0)
        """The scores of the `held` rows after that many."""
        self.losses: dict[int, float] = {}
        """On the `held` rows, by the number of rounds."""

    @property
    def next_check(self) -> int:
        grown = self.boosters[0].rounds
        return min(grown + max(_LEAST_STEP, int(grown * _STEP_SHARE)), self.settings.rounds)

    def check(self, *, stop_early: bool) -> bool:
        """Keeps the rounds so far if they help, and says whether to go on."""
        grown = self.boosters[0].rounds
        if stop_early:
            losses = [self.target.losses(each.bag.held, each.held_scores) for each in self.boosters]
            self.losses[grown] = float(np.concatenate(losses).mean())
        best = self.losses.get(self.rounds, np.inf)
        if not stop_early or self.losses[grown] < best * (1 - _LEAST_GAIN):
            self.rounds = grown
            self.held_scores = np.hstack([each.held_scores for each in self.boosters])
        return grown < min(self.settings.rounds, self.rounds * (1 + _PATIENCE_SHARE) + _PATIENCE)


def grow(members: Sequence[Member], progress: Callable[[float], None], *, stop_early: bool) -> None:
    """All the boosters advance together, which keeps every core busy."""
    growing, total = list(members), sum(member.settings.rounds for member in members)
    while growing:
        steps = [(booster, each.next_check) for each in growing for booster in each.boosters]
        parallel_map(lambda step: step[0].grow_to(step[1]), steps)
        growing = [member for member in growing if member.check(stop_early=stop_early)]
        progress(1 - sum(m.settings.rounds - m.boosters[0].rounds for m in growing) / total)


def with_learning_rates(
    bags: Sequence[Bag], target: BoostTarget, settings: Sequence[BoosterSettings], seed: int
) -> list[BoosterSettings]:
    """Each gets the rate that spreads what there is to learn over its rounds.

    A quick pilot on a few of the bags, at a high rate, measures how much that is.
    """
    rate = min(_PILOT_RATE * target.score_count**0.25, _HIGHEST_PILOT_RATE)
    quick = [
        {"learning_rate": rate, "rounds": 1 + each.rounds // _PILOT_SPEEDUP} for each in settings
    ]
    pilots = [
        Member(bags[-_PILOT_BAGS:], target, each.model_copy(update=update), seed)
        for each, update in zip(settings, quick, strict=True)
    ]
    grow(pilots, lambda share: None, stop_early=True)
    shares = [pilot.rounds / pilot.settings.rounds for pilot in pilots]
    rates = [round(rate * max(_OF_PILOT_RATE * share, _LEAST_OF_PILOT_RATE), 3) for share in shares]
    return [
        each.model_copy(update={"learning_rate": found})
        for each, found in zip(settings, rates, strict=True)
    ]


def blend_weights(members: Sequence[Member]) -> list[float]:
    """Greedy ensemble selection (Caruana and others, 2004), by the loss on the held-out rows."""
    target, held = members[0].target, members[0].held
    counts, total = np.zeros(len(members)), np.zeros_like(members[0].held_scores)
    for parts in range(1, _BLEND_PARTS + 1):
        losses = [target.losses(held, (total + m.held_scores) / parts).mean() for m in members]
        best = int(np.argmin(losses))
        counts[best] += 1
        total += members[best].held_scores
    return list((counts / _BLEND_PARTS).tolist())
