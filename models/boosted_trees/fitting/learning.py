"""A fit: choose the rounds and the blend on held-out folds, and join the bags into one model."""

from collections.abc import Sequence

import numpy as np

from models.boosted_trees.ensemble import ensemble_arrays
from models.boosted_trees.fitting.assembly import Part, assemble
from models.boosted_trees.fitting.bags import BagMaker
from models.boosted_trees.fitting.defaults import FOLDS, bag_count, boosters_to_try
from models.boosted_trees.fitting.members import Member, blend_weights, grow
from models.boosted_trees.fitting.spread import fit_spread
from models.boosted_trees.params import BoosterSettings, BoostParams
from models.core.arrays import Floats, Indices
from models.core.contract import FitContext, Json, Training
from models.core.fitted_state import FittedState
from models.core.views import Curve

_Sides = list[tuple[Indices, Indices]]


def learn(training: Training, params: BoostParams, context: FitContext) -> FittedState:
    return _Fit(training, params, context).run()


class _Fit:
    def __init__(self, training: Training, params: BoostParams, context: FitContext) -> None:
        self._training, self._params, self._context = training, params, context
        self._maker = BagMaker(training, context.seed)

    def run(self) -> FittedState:
        training, params, maker = self._training, self._params, self._maker
        size, has_texts = training.rows.size, bool(training.encoding.text_features)
        settings = boosters_to_try(params, size, maker.target.score_count, has_texts)
        count, members, curves = bag_count(params, size), [], []
        searches = params.rounds == "auto" or (params.blend == "auto" and len(settings) > 1)
        sides, refits = self._validation_sides(count) if searches or count > 1 else ([], True)
        if sides and (searches or not refits):
            members = self._grown(sides, settings, (0, 0.5 if refits else 1))
            settings, curves = [member.settings for member in members], self._curves(members[0])
        elif params.blend == "auto":
            settings = settings[:1]
        if refits:
            whole = [(maker.all_rows, maker.all_rows[:0])] * (1 if params.bags == "auto" else count)
            members = self._grown(whole, settings, (0.5 if members else 0, 1))
        bags = range(len(members[0].boosters))
        start, forest = assemble(
            self._parts(members, bags), maker.edges, maker.ranges, self._offsets()
        )
        arrays = ensemble_arrays(maker.columns, start, forest)
        return FittedState(self._resolved(settings, len(bags)), arrays, curves=curves)

    def _validation_sides(self, count: int) -> tuple[_Sides, bool]:
        """The bags' kept and held-out rows, and whether the model must then be fitted on all.

        Folds by time all lack the latest rows, so there only the last is used, and only to choose.
        """
        if self._training.rows.size < 2:
            return [], True
        splits = self._training.validation_splits(max(count, FOLDS), self._context.seed)
        folds = range(splits.fold_count)[-1 if splits.forward else -count :]
        return [splits.sides(fold) for fold in folds], len(folds) == 1

    def _grown(
        self, sides: _Sides, settings: Sequence[BoosterSettings], span: tuple[float, float]
    ) -> list[Member]:
        """The members that earn a place, with their rounds and weights settled; heaviest first."""
        params, holds_out = self._params, len(sides[0][1]) > 0
        bags = self._maker.bags(sides, linear=any(each.start == "linear" for each in settings))
        members = [Member(bags, self._maker.target, each, self._context.seed) for each in settings]

        def report(share: float) -> None:
            self._context.progress(span[0] + share * (span[1] - span[0]))

        grow(members, report, stop_early=holds_out and params.rounds == "auto")
        weights = [each.weight for each in settings]
        if holds_out and params.blend == "auto" and len(members) > 1:
            weights = blend_weights(members)
        for member, weight in zip(members, weights, strict=True):
            settled = {"weight": weight, "rounds": member.rounds}
            member.settings = member.settings.model_copy(update=settled)
        kept = [member for member in members if member.settings.weight]
        return sorted(kept, key=lambda m: -m.settings.weight) if params.blend == "auto" else kept

    def _parts(self, members: Sequence[Member], bags: range) -> list[Part]:
        weighted = [(member, 0) for member in members]
        if not self._training.classes:
            weighted.append((fit_spread(members, self._training.rows.size, self._context.seed), 1))
        return [
            Part(member.boosters[bag], member.rounds, member.settings.weight / len(bags), output)
            for member, output in weighted
            for bag in bags
        ]

    def _offsets(self) -> Floats:
        """Weighting a class multiplies its odds by its weight."""
        if not self._training.classes:
            return np.zeros(2)
        return self._maker.target.as_scores(np.log(self._training.class_weights(self._params)))

    def _resolved(self, settings: Sequence[BoosterSettings], bags: int) -> Json:
        first, *others = (each.model_dump() for each in settings)
        del first["weight"]
        return self._params.model_dump() | first | {"bags": bags, "blend": others}

    def _curves(self, member: Member) -> list[Curve]:
        if not member.losses:
            return []
        metric, scores = "log_loss", np.array([*member.losses.values()])
        if not self._training.classes:
            metric, scores = "rmse", np.sqrt(scores) * member.target.deviation
        rounds = [*map(float, member.losses)]
        return [
            Curve(
                parameter="rounds",
                metric=metric,
                values=rounds,
                scores=scores.tolist(),
                chosen=member.rounds,
            )
        ]
