"""TF-IDF: word counts as vectors of unit length, one for each text feature."""

import numpy as np

from models.core.arrays import Floats
from models.core.data.encoding import Encoding
from models.core.data.sparse import Sparse, row_of_each_value


def inverse_frequencies(encoding: Encoding, words: Sparse) -> Floats:
    rows_with_word = np.bincount(words.columns, minlength=encoding.word_starts[-1])
    return np.log(len(words.starts) / (1 + rows_with_word)) + 1


def tfidf(encoding: Encoding, words: Sparse, word_weights: Floats) -> Sparse:
    """Sublinear term frequency times `word_weights`. A text with no weighted word stays zero."""
    if not len(words.values):
        return words
    values = (1 + np.log(words.values)) * word_weights[words.columns]
    feature = np.searchsorted(encoding.word_starts, words.columns, side="right") - 1
    text = row_of_each_value(words) * len(encoding.vocabularies) + feature
    lengths = np.sqrt(np.bincount(text, values**2))[text]
    return Sparse(words.starts, words.columns, values / np.where(lengths > 0, lengths, 1))
