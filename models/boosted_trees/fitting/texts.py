"""Scores texts by linear models on TF-IDF: support vector machines, or ridge regression."""

import numpy as np

from models.boosted_trees.columns import WordWeights, text_of_each_word
from models.boosted_trees.fitting.target import BoostTarget
from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.compute.kernel import kernel
from models.core.contract import Training
from models.core.data.sparse import keep_columns
from models.core.data.tfidf import inverse_frequencies, tfidf

_PENALTY = 1.0
_PASSES = 6
_BIAS = 0.1


class TextLearner:
    def __init__(self, training: Training, target: BoostTarget) -> None:
        encoding, words = training.encoding, training.rows.words
        self._target, self._word_starts = target, encoding.word_starts
        self._inverse_frequencies = inverse_frequencies(encoding, words)
        vectors = tfidf(encoding, words, self._inverse_frequencies)
        text_of_word, texts = text_of_each_word(encoding), range(len(encoding.vocabularies))
        self._texts = [keep_columns(vectors, text_of_word == text) for text in texts]

    def learn(self, kept: Indices, folds: Indices) -> tuple[WordWeights, Floats]:
        """The mean of the models that each leave out one of the `folds` of the `kept` rows, and
        each of those rows' scores from the model that left it out."""
        count, fold_count = self._target.score_count, folds.max() + 1
        weights = np.zeros((self._word_starts[-1], count))
        biases = np.zeros((len(self._texts), count))
        out_of_fold = np.empty((len(kept), len(self._texts), count))
        for text, vectors in enumerate(self._texts):
            responses = np.ascontiguousarray(self._target.responses(kept).T)
            classifies = self._target.class_count > 0
            responses = 2 * responses - 1 if classifies else responses
            words = weights[self._word_starts[text] : self._word_starts[text + 1]]
            order = np.random.default_rng(0).permutation(len(kept))
            for fold in range(fold_count):
                found, is_held = np.zeros((len(words) + 1, count)), folds == fold
                scores = _fit(*vectors, kept, order, is_held, responses, classifies, found)
                out_of_fold[is_held, text] = scores[is_held]
                words += found[:-1] / fold_count
                biases[text] += found[-1] / fold_count
        learnt = WordWeights(self._inverse_frequencies, weights, biases)
        return learnt, out_of_fold.reshape(len(kept), -1)


@kernel
def _fit(
    starts: Indices,
    words: Codes,
    amounts: Floats,
    rows: Indices,
    order: Indices,
    is_held: Mask,
    responses: Floats,
    classifies: bool,
    weights: Floats,
) -> Floats:
    """Dual coordinate descent (Hsieh and others, 2008) on the squared hinge or the squared error.

    Fills `weights` (words and then the bias, outputs), and returns the held-out rows' scores.
    """
    duals, scores = np.zeros(responses.shape), np.empty(responses.shape)
    for number in range(_PASSES + 1):
        for place in order:
            if is_held[place] != (number == _PASSES):
                continue
            entries = range(starts[rows[place]], starts[rows[place] + 1])
            for output in range(responses.shape[1]):
                target, dual = responses[place, output], duals[place, output]
                score = weights[-1, output]
                for entry in entries:
                    score += amounts[entry] * weights[words[entry], output]
                scores[place, output] = score
                # A row's squared length is 1 for its words, and `_BIAS` for the bias.
                step = (target - score - _PENALTY * dual) / (1 + _BIAS + _PENALTY)
                if classifies and (dual + step) * target < 0:
                    step = -dual
                if step == 0 or is_held[place]:
                    continue
                duals[place, output] += step
                weights[-1, output] += _BIAS * step
                for entry in entries:
                    weights[words[entry], output] += step * amounts[entry]
    return scores
