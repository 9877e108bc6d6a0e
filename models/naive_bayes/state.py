"""What a model keeps: counts and bell curves, from which its probabilities follow."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats, Indices
from models.core.data.encoding import Encoding
from models.core.fitted_state import FittedState
from models.core.problems import damaged_model
from models.naive_bayes.bins import Bins
from models.naive_bayes.gaussian import Bells
from models.naive_bayes.levels import Levels, starts_of
from models.naive_bayes.params import Settings
from models.naive_bayes.words import Words

_MOST = 1e12
"""No count, weight or log prior is larger, so no sum of them overflows."""


class State(NamedTuple):
    settings: Settings
    class_rows: Indices
    log_priors: Floats
    weights: Floats
    bells: Bells
    """Has no column unless numbers are Gaussian, as `bins` has none unless they are binned."""
    bins: Bins
    categories: Levels
    words: Words

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "class_rows": self.class_rows,
            "log_priors": self.log_priors,
            "weights": self.weights,
            "means": self.bells.means,
            "deviations": self.bells.deviations,
            "bin_tops": self.bins.tops,
            "bins_per_column": np.diff(self.bins.levels.starts),
            "bin_counts": self.bins.levels.counts,
            "category_counts": self.categories.counts,
            "word_counts": self.words.counts,
            "text_counts": self.words.texts,
        }

    @staticmethod
    def checked(encoding: Encoding, class_count: int, fitted: FittedState) -> "State":
        chosen: list[Any] = [fitted.params.get(name, "auto") for name in Settings._fields]
        if "auto" in chosen:
            raise damaged_model("its parameters are not all settled")
        settings = Settings(*chosen)

        def counts(name: str, lines: int) -> Indices:
            return fitted.array(name, np.int64, (lines, class_count), 0, _MOST)

        binned = len(encoding.number_features) * (settings.numeric == "binned")
        bell_shape = (len(encoding.number_features) - binned, class_count)
        bin_starts = starts_of(fitted.array("bins_per_column", np.int64, (binned,), 1, 2**31))
        level_starts, word_starts = starts_of(encoding.level_counts), np.array(encoding.word_starts)
        words = Words(
            word_starts,
            counts("word_counts", word_starts[-1]),
            counts("text_counts", len(encoding.text_features)),
        )
        if settings.text == "bernoulli" and np.any(
            words.counts > np.repeat(words.texts, np.diff(word_starts), axis=0)
        ):
            raise damaged_model("a word stands in more texts than there are")
        return State(
            settings,
            fitted.array("class_rows", np.int64, (class_count,), 1, _MOST),
            fitted.array("log_priors", np.float64, (class_count,), -_MOST, 0),
            fitted.array("weights", np.float64, (len(encoding.features),), 0, _MOST),
            Bells(
                fitted.array("means", np.float64, bell_shape),
                fitted.array("deviations", np.float64, bell_shape, float(np.finfo(float).tiny)),
            ),
            Bins(
                fitted.array("bin_tops", np.float64, (bin_starts[-1],)),
                Levels(bin_starts, counts("bin_counts", bin_starts[-1])),
            ),
            Levels(level_starts, counts("category_counts", level_starts[-1])),
            words,
        )
