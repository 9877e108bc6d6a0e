"""The costs that turn probabilities into a label: the user's, or ones that keep a rare class."""

from collections.abc import Mapping, Sequence
from math import ceil, sqrt

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.data.labels import UNSEEN, Label, Matcher, label_text
from models.core.messages import hint, shown
from models.core.metrics import roc_points
from models.core.problems import Problem

_MIN_ROWS = 5
_RARE_BESIDE_COMMONEST = 0.2
NEGLECTED = 0.1
"""A class is neglected if it is predicted less than this often, relative to how often it occurs."""
_AIM = 1 / 3


def given_costs(classes: Sequence[Label], costs: Mapping[str, float]) -> Floats:
    matcher, found, names = Matcher(classes), np.ones(len(classes)), dict[int, str]()
    for name, cost in costs.items():
        if (code := matcher.code(name)) == UNSEEN:
            message = f"{shown(name)} is not a class. {hint(name, [*map(label_text, classes)])}"
            raise Problem("invalid_parameter", message, ["costs", name])
        if (first := names.setdefault(code, name)) != name and found[code] != cost:
            message = f"{shown(first)} and {shown(name)} are the same class; give it one cost."
            raise Problem("invalid_parameter", message, ["costs", name])
        found[code] = cost
    return found


def rare_classes(sizes: Indices) -> Indices:
    """Those with far fewer rows than the commonest, yet enough to learn from."""
    return np.flatnonzero((sizes >= _MIN_ROWS) & (sizes < _RARE_BESIDE_COMMONEST * sizes.max()))


def recognisable(truth: Codes, probabilities: Floats, code: int) -> bool:
    """Whether held-out rows of this class rank above the others, by a standard error or more."""
    own = truth == code
    if own.all() or not own.any():
        return False
    false_rates, true_rates = roc_points(own, probabilities[:, code])
    return bool(np.trapezoid(true_rates, false_rates) > 0.5 + sqrt(1 / (12 * own.sum())))


def raised_costs(costs: Floats, probabilities: Floats, priors: Floats, codes: Indices) -> Floats:
    """Raises each neglected class's cost until it is predicted a third as often as it occurs."""
    weighted, raised = probabilities * costs, costs.copy()
    best, counts = weighted.max(1), np.bincount(weighted.argmax(1), minlength=len(costs))
    for code in codes:
        occurrences = priors[code] * len(best)
        if counts[code] >= NEGLECTED * occurrences:
            continue
        # A row goes to this class once its cost is multiplied by more than the row's factor.
        factors, rows = np.unique(best / weighted[:, code], return_counts=True)
        reached = np.cumsum(rows)
        last = int(np.searchsorted(reached, ceil(_AIM * occurrences)))
        # Rows that tie go all at once, which may be far too many.
        if last and reached[last] > occurrences and reached[last - 1] >= NEGLECTED * occurrences:
            last -= 1
        if reached[last] <= len(best) / 2:
            factor = sqrt(factors[last] * min(factors[last + 1], 1.5 * factors[last]))
            raised[code] = min(costs[code] * factor, 1e12)
    return raised
