"""How much more often than expected people give each level."""

from dataclasses import dataclass

from .._inputs import Array
from .._storage import stored

_LEAST_PRIOR, _MOST_PRIOR = 3, 300


@stored("recommend.Habits")
@dataclass(frozen=True, eq=False)
class Habits:
    """Everyone's habit, and how many ratings of a level a user's own habit starts from."""

    overall: Array
    prior: float

    def of(self, given: Array, expected: Array) -> Array:
        """Habits from the counts of the levels that users gave and were expected to give."""
        return self.overall * (given + self.prior) / (self.overall * expected + self.prior)


def fit_habits(given: Array, expected: Array) -> Habits:
    """Trust personal habits as far as the counts vary by more than chance."""
    overall = (given.sum(axis=0) + 1) / (expected.sum(axis=0) + 1)
    expected = overall * expected
    chance = expected * (1 - expected / given.sum(axis=1, keepdims=True))
    weights = 1 / (expected + 6)
    excess = (((given - expected) ** 2 - chance) * weights).sum() / (expected**2 * weights).sum()
    # Tripled, because fitting the baselines has already absorbed most of the variation.
    return Habits(overall, 1 / min(max(3 * float(excess), 1 / _MOST_PRIOR), 1 / _LEAST_PRIOR))
