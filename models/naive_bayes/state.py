"""What a model keeps: counts and Gaussians, from which its probabilities follow."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats, Indices
from models.core.data.encoding import Encoding
from models.core.fitted_state import FittedState
from models.core.problems import damaged_model
from models.naive_bayes.likelihoods.bins import NumberBins
from models.naive_bayes.likelihoods.categorical import CategoryCounts, starts_of
from models.naive_bayes.likelihoods.gaussian import Gaussians
from models.naive_bayes.likelihoods.text import WordCounts
from models.naive_bayes.params import BayesSettings

_MAX_VALUE = 1e12
"""No count, weight or log prior is larger, so no sum of them overflows."""


class BayesWeighting(NamedTuple):
    """How log likelihoods add up to a class's score."""

    log_priors: Floats
    weights: Floats
    """For the numbers, then the categories, then the texts."""
    word_offsets: Floats
    """(texts, classes): what each known word adds beside its weighted log likelihood."""


class BayesState(NamedTuple):
    settings: BayesSettings
    class_rows: Indices
    log_priors: Floats
    weights: Floats
    word_offsets: Floats
    gaussians: Gaussians
    """Has no column unless numbers are Gaussian, as `bins` has none unless they are binned."""
    bins: NumberBins
    categories: CategoryCounts
    words: WordCounts

    def word_terms(self) -> tuple[Floats, Floats]:
        """What each word (words, classes) and each text that has any (texts, classes) add."""
        each, bases = self.words.log_likelihoods(self.settings.text, self.settings.smoothing)
        weights, sizes = self.weights[len(self.weights) - len(bases) :], np.diff(self.words.starts)
        each *= np.repeat(weights, sizes)[:, None]
        return each + np.repeat(self.word_offsets, sizes, axis=0), bases * weights[:, None]

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "class_rows": self.class_rows,
            "log_priors": self.log_priors,
            "weights": self.weights,
            "word_offsets": self.word_offsets,
            "means": self.gaussians.means,
            "deviations": self.gaussians.deviations,
            "bin_tops": self.bins.edges,
            "bins_per_column": np.diff(self.bins.categories.starts),
            "bin_counts": self.bins.categories.counts,
            "category_counts": self.categories.counts,
            "word_counts": self.words.counts,
            "text_counts": self.words.texts,
        }

    @staticmethod
    def checked(encoding: Encoding, class_count: int, fitted: FittedState) -> "BayesState":
        """Reads what `arrays` stored, and refuses any wrong shape or range."""
        chosen: list[Any] = [fitted.params.get(name, "auto") for name in BayesSettings._fields]
        if "auto" in chosen:
            raise damaged_model("its parameters are not all settled")
        settings = BayesSettings(*chosen)

        def counts(name: str, length: int) -> Indices:
            return fitted.array(name, np.int64, (length, class_count), 0, _MAX_VALUE)

        binned = len(encoding.number_features) * (settings.numeric == "binned")
        gaussian_shape = (len(encoding.number_features) - binned, class_count)
        bin_starts = starts_of(fitted.array("bins_per_column", np.int64, (binned,), 1, 2**31))
        category_starts = starts_of(encoding.level_counts)
        word_starts = np.array(encoding.word_starts)
        words = WordCounts(
            word_starts,
            counts("word_counts", word_starts[-1]),
            counts("text_counts", len(encoding.text_features)),
        )
        if settings.text == "bernoulli" and np.any(
            words.counts > np.repeat(words.texts, np.diff(word_starts), axis=0)
        ):
            raise damaged_model("a word stands in more texts than there are")
        offsets = np.zeros(words.texts.shape)  # Format 1 has none.
        if "word_offsets" in fitted.arrays:
            offsets = fitted.array(
                "word_offsets", np.float64, offsets.shape, -_MAX_VALUE, _MAX_VALUE
            )
        return BayesState(
            settings,
            fitted.array("class_rows", np.int64, (class_count,), 1, _MAX_VALUE),
            fitted.array("log_priors", np.float64, (class_count,), -_MAX_VALUE, 0),
            fitted.array("weights", np.float64, (len(encoding.features),), 0, _MAX_VALUE),
            offsets,
            Gaussians(
                fitted.array("means", np.float64, gaussian_shape),
                fitted.array("deviations", np.float64, gaussian_shape, float(np.finfo(float).tiny)),
            ),
            NumberBins(
                fitted.array("bin_tops", np.float64, (bin_starts[-1],)),
                CategoryCounts(bin_starts, counts("bin_counts", bin_starts[-1])),
            ),
            CategoryCounts(category_starts, counts("category_counts", category_starts[-1])),
            words,
        )
