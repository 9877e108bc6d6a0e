"""Counts what one loaded model is asked, with no lock on the way of a prediction."""

from collections import defaultdict

from models.core.arrays import Floats
from models.core.data.encoding import Encoding
from models.monitoring.counting import RowCounter
from models.monitoring.profile import TrainingProfile


class Traffic:
    """Each thread adds to totals of its own, which only grow. A reader takes their difference."""

    def __init__(self, profile: TrainingProfile, encoding: Encoding) -> None:
        self.counter = RowCounter(profile, encoding)
        self.by_thread: defaultdict[int, Floats] = defaultdict(profile.empty_counts)
        self._taken = profile.empty_counts()

    def take(self) -> Floats | None:
        """What has been added since the last call, if anything has."""
        before, self._taken = self._taken, sum(list(self.by_thread.values()), 0 * self._taken)
        return None if (self._taken == before).all() else self._taken - before
