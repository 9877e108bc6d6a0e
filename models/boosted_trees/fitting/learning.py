"""A fit: choose the rounds and the blend on held-out folds, and join the bags into one model."""

from collections.abc import Sequence

import numpy as np

from models.boosted_trees.columns import SplitColumns
from models.boosted_trees.fitting.assembly import WeightedBooster, assemble
from models.boosted_trees.fitting.bags import BagMaker
from models.boosted_trees.fitting.defaults import TableSize, bag_count, boosters_to_try
from models.boosted_trees.fitting.members import Member, blend_weights, grow, with_learning_rates
from models.boosted_trees.fitting.spread import fit_spread
from models.boosted_trees.params import BoosterSettings, BoostParams
from models.core.arrays import Indices
from models.core.compute.threads import parallel_map
from models.core.contract import FitContext, Training
from models.core.fitted_state import FittedState
from models.core.problems import Problem
from models.core.splits import DEFAULT_FOLDS
from models.core.views import Curve

_Sides = list[tuple[Indices, Indices]]
"""Each bag's kept and held-out rows."""
_MAX_SCORES = 50_000_000


def learn(training: Training, params: BoostParams, context: FitContext) -> FittedState:
    size = training.rows.size + training.encoding.word_starts[-1]
    if len(training.classes) > 2 and size * len(training.classes) > _MAX_SCORES:
        message = (
            f"Boosting keeps a score for each class and each row or word, up to {_MAX_SCORES:,}. "
            f"Here there are {len(training.classes):,} classes and {size:,} rows and words; merge "
            "some classes, or use another algorithm."
        )
        raise Problem("invalid_target", message, ["target"])
    return _Fit(training, params, context).run()


class _Fit:
    def __init__(self, training: Training, params: BoostParams, context: FitContext) -> None:
        self._training, self._params, self._context = training, params, context
        self._maker = BagMaker(training, context.seed)
        self._members: list[Member] = []
        self._spread: list[Member] = []

    def run(self) -> FittedState:
        training, params, maker = self._training, self._params, self._maker
        has_texts = bool(training.encoding.text_features)
        size = TableSize(training.rows.size, len(maker.edges), maker.target.score_count, has_texts)
        settings = boosters_to_try(params, size)
        count, curves = bag_count(params, size), []
        searches = "auto" in (params.rounds, params.learning_rate) or (
            params.blend == "auto" and len(settings) > 1
        )
        sides = self._validation_sides(count) if size.rows > 1 and (searches or count > 1) else []
        # With one fold there is nothing to average, so it serves only to choose.
        refits = len(sides) < 2
        if sides and (searches or not refits):
            self._grow(sides, settings, (0, 0.5 if refits else 1))
            self._hand_over_folds()
            settings, curves = [each.settings for each in self._members], self._curves()
        elif params.blend == "auto":
            settings = settings[:1]
        if refits:
            rows = np.arange(size.rows)
            whole = [(rows, rows[:0])] * (1 if params.bags == "auto" else count)
            self._grow(whole, settings, (0.5 if self._members else 0, 1))
        return self._fitted(range(len(self._members[0].boosters)), maker.columns, curves)

    def _validation_sides(self, count: int) -> _Sides:
        training, seed = self._training, self._context.seed
        splits = training.validation_splits(max(count, DEFAULT_FOLDS), seed)
        if splits.forward:
            # Folds by time all lack the latest rows, so are poor bags. This is the last fifth.
            splits, count = training.validation_splits(DEFAULT_FOLDS - 1, seed), 1
        return [splits.sides(fold) for fold in range(splits.fold_count)[-count:]]

    def _grow(
        self, sides: _Sides, settings: Sequence[BoosterSettings], span: tuple[float, float]
    ) -> None:
        """Grows a member for each of `settings`, and keeps those with a weight in the blend."""
        params, seed, holds_out = self._params, self._context.seed, len(sides[0][1]) > 0
        self._members, self._spread = [], []  # Frees the bags of an earlier search.
        bags = self._maker.bags(sides, linear=any(each.start == "linear" for each in settings))
        if holds_out and params.learning_rate == "auto":
            count = len(settings) if params.blend == "auto" else 1
            piloted = with_learning_rates(bags, self._maker.target, settings[:count], seed)
            settings = [*piloted, *settings[count:]]
        members = [Member(bags, self._maker.target, each, seed) for each in settings]

        def report(share: float) -> None:
            self._context.progress(span[0] + share * (span[1] - span[0]))

        grow(members, report, stop_early=holds_out and params.rounds == "auto")
        weights = [each.weight for each in settings]
        if holds_out and params.blend == "auto" and len(members) > 1:
            weights = blend_weights(members)
        for member, weight in zip(members, weights, strict=True):
            settled = {"weight": weight, "rounds": member.rounds}
            member.settings = member.settings.model_copy(update=settled)
        self._members = [member for member in members if member.settings.weight]
        if params.blend == "auto":
            self._members.sort(key=lambda member: -member.settings.weight)
        if not self._training.classes:
            self._spread = [fit_spread(self._members, self._training.rows.size, seed)]
        # From here on only the trees are read, and the models made of them need the memory.
        for bag in bags:
            del bag.data, bag.linear
        for member in *self._members, *self._spread:
            del member.held_scores
            for booster in member.boosters:
                del booster.scores

    def _hand_over_folds(self) -> None:
        if on_fold := self._context.on_fold:
            bags = [booster.bag for booster in self._members[0].boosters]
            parallel_map(
                lambda bag: on_fold(bag.held, self._fitted([bag.number], bag.columns)), bags
            )

    def _fitted(
        self, bags: Sequence[int], columns: SplitColumns, curves: Sequence[Curve] = ()
    ) -> FittedState:
        """The model that is the mean of these bags."""
        training, maker = self._training, self._maker
        boosters = [
            WeightedBooster(
                member.boosters[bag], member.rounds, member.settings.weight / len(bags), output
            )
            for output, members in enumerate((self._members, self._spread))
            for member in members
            for bag in bags
        ]
        offsets = np.zeros(2)
        if training.classes:  # Weighting a class multiplies its odds by its weight.
            offsets = maker.target.as_scores(np.log(training.class_weights(self._params)))
        start, forest = assemble(boosters, maker.edges, maker.ranges, offsets)
        arrays = columns.arrays() | start.arrays() | forest.arrays()
        first, *others = (member.settings.model_dump() for member in self._members)
        del first["weight"]
        params = self._params.model_dump() | first | {"bags": len(bags), "blend": others}
        return FittedState(params, arrays, curves=curves)

    def _curves(self) -> list[Curve]:
        member = self._members[0]
        metric, scores = "log_loss", np.array([*member.losses.values()])
        if not self._training.classes:
            metric, scores = "rmse", np.sqrt(scores) * member.target.deviation
        curve = Curve(
            parameter="rounds",
            metric=metric,
            values=[*member.losses],
            scores=scores.tolist(),
            chosen=member.rounds,
        )
        return [curve] if member.losses else []
