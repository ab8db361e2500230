"""The recommenders on a dense users x items matrix `R`, with NaN where there is no rating."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import factors
from .fusion import disagreement, fuse

Array: TypeAlias = NDArray[Any]


def _normalized(weights: Array) -> Array:
    return weights / weights.sum(axis=-1, keepdims=True)


def _best(scores: Array, k: int) -> tuple[Array, Array]:
    columns = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    return columns, np.take_along_axis(scores, columns, axis=1)


def _least_gap(scores: Array, k: int) -> Array:
    """How near each row's k best positive scores come to each other, to the next one, or to 0."""
    best = _best(np.pad(scores, ((0, 0), (0, 1))), k + 1)[1]
    return np.where(best[:, :-1] > 0, -np.diff(best), np.inf).min(axis=1)


def _level_of(ratings: Array, levels: Array) -> Array:
    return np.abs(ratings[..., None] - levels).argmin(axis=-1)


def baselines(R: Array) -> Array:
    """The mean plus the biases of the user and the item, with shrinkage from the data."""
    users, items = np.nonzero(~np.isnan(R))
    mean = R[users, items].mean()
    centred = R[users, items] - mean
    sides = [items, users]
    counts = [
        np.bincount(side, minlength=size) for side, size in zip(sides, R.shape[::-1], strict=True)
    ]
    biases, shrinkage = [np.zeros(len(count)) for count in counts], [3.0, 5.0]
    for _ in range(10):
        for this, other in ((0, 1), (1, 0)):
            left = centred - biases[other][sides[other]]
            totals = np.bincount(sides[this], left, len(counts[this]))
            biases[this] = totals / (counts[this] + shrinkage[this])
        freedom = [(n / (n + lam)).sum() for n, lam in zip(counts, shrinkage, strict=True)]
        errors = centred - biases[0][items] - biases[1][users]
        variance = max(errors @ errors / max(len(errors) - sum(freedom), 1), 1e-4)
        shrinkage = [
            np.clip(variance * d / max(b @ b, 1e-30), 0.5, 1000)
            for d, b in zip(freedom, biases, strict=True)
        ]
    left = np.bincount(users, centred - biases[0][items], len(R))
    return mean + (left / (counts[1] + shrinkage[1]))[:, None] + biases[0]


def habits(given: Array, expected: Array) -> Array:
    """How much more often than expected each user gives each level, shrunk as the data ask."""
    overall = (given.sum(axis=0) + 1) / (expected.sum(axis=0) + 1)
    expected = overall * expected
    chance = expected * (1 - expected / np.maximum(given.sum(axis=1, keepdims=True), 1))
    excess = (((given - expected) ** 2 - chance) / (expected + 6)).sum()
    prior = 1 / np.clip(3 * excess / (expected**2 / (expected + 6)).sum(), 1 / 300, 1 / 3)
    return overall * (given + prior) / (expected + prior)


def correlation_signal(E: Array) -> float:
    """The mean squared true correlation of the 256 most rated items' residuals."""
    items = np.argsort(-np.count_nonzero(E, axis=0), kind="stable")[:256]
    sample = E[np.argsort(-np.count_nonzero(E[:, items], axis=1), kind="stable")[:4096]][:, items]
    present, others = (sample != 0).astype(float), 1 - np.eye(len(items))
    sample = sample / np.sqrt(max((sample**2).sum() / max(present.sum(), 1), 1e-30))
    products = (((sample.T @ sample) ** 2 - (sample**2).T @ sample**2) * others).sum()
    shared = present.T @ present * others
    prior = 4 / 0.008**2
    signal = (products + prior * 0.008) / ((shared * (shared - 1)).sum() + prior)
    return max(signal, 1e-4)


def corated_similarity(E: Array, shrinkage: float) -> Array:
    """The shrunk cosine of each two rows of residuals, over the columns where both have one."""
    present = (E != 0).astype(float)
    squares, others = E**2 @ present.T, np.maximum(present @ present.T - 1, 0)
    return E @ E.T / (np.sqrt(squares * squares.T) + 1e-20) * others / (others + shrinkage)


def bells(levels: Array, centres: Array, widths: Array, habit: Array | float) -> Array:
    """A normal curve on the levels around each centre, times the habit."""
    exponents = ((levels - centres[..., None]) / widths[..., None]) ** 2 / 2
    depths = np.minimum(exponents - exponents.min(axis=-1, keepdims=True), 30)
    return _normalized(habit * np.exp(-depths))


def aimed_bells(levels: Array, means: Array, widths: Array, habit: Array | float) -> Array:
    """Bells on levels from 0 to 1, moved by a step of Newton's method towards these means."""
    first = bells(levels, means, widths, habit)
    least = np.maximum(0.3 * widths**2, np.diff(levels).max() ** 2 / 4)
    slopes = np.maximum(first @ levels**2 - (first @ levels) ** 2, least) / widths**2
    misses = means.clip(0.1 * widths, 1 - 0.1 * widths) - first @ levels
    return bells(levels, means + misses / slopes, widths, habit)


def evidential(
    R: Array,
    levels: Array,
    users: Array,
    items: Array,
    *,
    rule: str = "pcr6_sequential",
    k: int = 20,
    prior: factors.Moments | None = None,
) -> tuple[Array, Array, Array, Array]:
    """Probabilities, ignorance and support of `Evidential` for each (user, item), and a margin.

    The margin is the least gap between two values whose order matters: the neighbours' weights, and
    MRC's disagreements. The `prior`, for ratings from 0 to 1, is sampled unless it is given.
    """
    span = levels[-1] - levels[0] or 1
    R, levels = (R - levels[0]) / span, (levels - levels[0]) / span
    rated, E = ~np.isnan(R), R - baselines(R)
    E = np.where(np.abs(E) >= 1e-6, E, 0)
    signal = correlation_signal(E)
    base, variances, user_noise = prior or factors.moments(R)
    left = np.nan_to_num(R - base)

    raters = np.nonzero(rated)[0]
    given, expected = np.zeros((2, len(R), len(levels)))
    np.add.at(given, (raters, _level_of(R[rated], levels)), 1)
    np.add.at(expected, raters, aimed_bells(levels, base[rated], np.sqrt(user_noise)[raters], 1))
    habit = habits(given, expected)[users]

    weights, residuals, margins = [], [], []
    for rows, said, present, own, other, factor in (
        (E.T, left.T, rated, items, users, 1.0),
        (E, left, rated.T, users, items, 0.9),
    ):
        S = factor * np.maximum(corated_similarity(rows, 3 / signal), 0) ** 1.1
        np.fill_diagonal(S, 0)
        neighbors, weight = _best(S[own] * present[other], k)
        weights.append(weight)
        residuals.append(said[neighbors, other[:, None]])
        margins.append(_least_gap(S[own] * present[other], k))
    order, weight = _best(np.hstack(weights), 2 * k)
    margin = np.min([*margins, _least_gap(weight, 2 * k)], axis=0)
    centres, spreads = base[users, items], np.sqrt(variances[users, items])
    suggested = centres[:, None] + np.take_along_axis(np.hstack(residuals), order, axis=1)
    soft = bells(levels, suggested, 0.6 * spreads[:, None], habit[:, None])
    doubt = 1.05 * max(signal / 0.008, 1)
    reliability = weight / (weight + doubt)
    masses, ignorance = fuse(soft, rule=rule, reliability=reliability)
    if rule == "mrc":
        gaps = np.diff(np.sort(disagreement(soft, reliability=reliability)))
        margin = np.minimum(margin, gaps.min(axis=1))
    P = masses + ignorance[:, None] * aimed_bells(levels, centres, spreads, habit)
    return P, ignorance, (weight > 0).sum(axis=1), margin


def grades(R: Array, levels: Array) -> Array:
    """Ratings up to 1, with the lowest a step above the 0 of no rating."""
    step = (levels[-1] - levels[0]) / max(len(levels) - 1, 1) or 1
    return np.nan_to_num((R - levels[0] + step) / (levels[-1] - levels[0] + step))


def likes(R: Array, levels: Array) -> Array:
    """The grades of the ratings that reach the middle of the scale."""
    return grades(R, levels) * ((levels[0] + levels[-1]) / 2 <= R)


def opinions(R: Array, levels: Array) -> Array:
    """The likes, and beside them the dislikes, graded on the reversed scale."""
    liked = likes(R, levels)
    return np.hstack([liked, grades(levels[0] + levels[-1] - R, levels) * (liked == 0)])


def vector_asm(X: Array, common: float, x_only: float, y_only: float) -> Array:
    """The vector 3p-ASM of each two rows. Only a row's nonzero cells can exceed another's."""
    columns = X.T.copy()
    gaps = np.array([(np.maximum(x[x > 0, None] - columns[x > 0], 0) ** 2).sum(axis=0) for x in X])
    shared = common * (X @ X.T)
    return shared / np.maximum(shared + x_only * gaps + y_only * gaps.T, 1e-300)


def _kept(S: Array, k: int | Array) -> Array:
    """S without its diagonal and all but the k greatest positive cells of each row."""
    S = np.where(np.eye(len(S), dtype=bool), 0, np.maximum(S, 0))
    ranks = np.argsort(np.argsort(-S, axis=1, kind="stable"), axis=1)
    return S * (ranks < k)


def item_scores(
    R: Array,
    levels: Array,
    *,
    similarity: Callable[[Array], Array] | None = None,
    k: int = 35,
    user_neighbors: int = 20,
) -> Array:
    """The score that `ItemNeighbors` gives each user and item."""
    X = likes(R, levels)
    counts = (~np.isnan(R)).sum(axis=1, keepdims=True)
    S = similarity(X.T) if similarity else vector_asm((X * counts**-0.15).T, 0.5, 0.475, 0.025)
    W = _kept(S.T * np.outer(X.any(axis=0), X.any(axis=0)), k).T
    if not user_neighbors:
        return X @ W
    rarity = np.maximum((~np.isnan(R)).sum(axis=0), 1) ** -0.15
    trust = np.minimum(counts / 10, 1) ** 2
    of_items = X**2 * rarity @ W
    circle = user_neighbors * 2 ** np.minimum(np.floor(np.log2(1 / trust)), 4)
    similar = _kept(vector_asm(opinions(R, levels) * np.tile(rarity, 2), 0.5, 0.25, 0.25), circle)
    of_users = similar ** (0.5 + 2.5 * trust) @ X**2
    due = np.where(of_items.any(axis=1), 1.5 * of_items.sum(axis=1), 1)
    of_users *= (due / np.maximum(of_users.sum(axis=1), 1e-300))[:, None]
    received = (X**2).sum(axis=0)
    fame = (received / received.max()) ** 0.75
    return (trust**2 * of_items + of_users) * (trust + (1 - trust) * fame)


def ease(X: Array, ridge: float) -> Array:
    """The weights of EASE, whose scores are X @ weights: each column regressed on the others."""
    weights = np.zeros((X.shape[1], X.shape[1]))
    for j in range(X.shape[1]):
        others = np.arange(X.shape[1]) != j
        A = X[:, others]
        weights[others, j] = np.linalg.solve(A.T @ A + ridge * np.eye(A.shape[1]), A.T @ X[:, j])
    return weights


def top_n(scores: Array, R: Array, n: int) -> tuple[Array, Array]:
    """Each user's n best unrated items and their scores."""
    return _best(np.where(np.isnan(R), scores, -np.inf), n)


def soft_ratings(count: int, *, overlaps: bool, alpha: float = 0.9, sigma: float = 2 / 3) -> Array:
    """The DSmP of a rating on each level. Even regions are levels, odd ones their overlaps."""
    regions = np.arange(0, 2 * count - 1, 1 if overlaps else 2)
    table = np.zeros((count, count))
    for level in range(count):
        away = np.abs(regions - 2 * level)
        moved = alpha * sigma / 3 if (away == 1).any() else 0
        focal = [(away <= 1, alpha * (1 - sigma)), (away <= 3, alpha * sigma - moved)]
        focal += [(away >= 0, 1 - alpha)]
        focal += [(regions == r, moved / (away == 1).sum()) for r in regions[away == 1]]
        weights = 1e-3 + sum(inside * mass for inside, mass in focal if inside.sum() == 1)
        p = sum(mass * _normalized(inside * weights) for inside, mass in focal)
        table[level] = np.maximum(1 - np.abs(regions / 2 - np.arange(count)[:, None]), 0) @ p
    return table


def chan_darwiche(P: Array) -> Array:
    """The distance of each two users, summed over items; P is users x items x levels."""
    logs = np.log(np.maximum(P, 1e-300)).transpose(2, 0, 1).copy()
    return np.array([np.ptp(logs - logs[:, [user]], axis=0).sum(axis=1) for user in range(len(P))])


def _probabilities(P: Array, rule: str, reliability: Array) -> Array:
    masses, ignorance = fuse(P, rule=rule, reliability=reliability)
    return masses + ignorance[..., None] / P.shape[-1]


def _fill_in(
    soft: Array, rated: Array, concepts: Sequence[Array], rule: str
) -> tuple[Array, Array]:
    """Each user's guess at each item, and whether any shared group lies behind it."""
    guesses, telling = [], []
    for member in concepts:
        interested = rated.astype(float) @ member > 0
        preferences = [
            _probabilities(soft.transpose(1, 0, 2), rule, rated.T & keen) for keen in interested.T
        ]
        shared = interested[:, None] & member
        sources = np.broadcast_to(np.stack(preferences, axis=1), (*shared.shape, soft.shape[-1]))
        guesses.append(_probabilities(sources, rule, shared))
        telling.append(shared.any(axis=-1))
    if not concepts:
        return np.full_like(soft, 1 / soft.shape[-1]), np.zeros_like(rated)
    present = np.stack(telling, axis=-1)
    return _probabilities(np.stack(guesses, axis=2), rule, present), present.sum(axis=-1) > 0


def dsmt(
    R: Array,
    levels: Array,
    users: Array,
    items: Array,
    concepts: Sequence[Array] = (),
    *,
    rule: str = "mrc",
    k: int = 70,
    overlaps: bool = True,
    gamma: float = 1e-4,
    top: float = 0.3,
) -> tuple[Array, Array, Array]:
    """Probabilities and support of `DSmT`, and a margin as in `evidential`.

    A concept is a Boolean items x groups matrix.
    """
    rated, level = ~np.isnan(R), _level_of(np.nan_to_num(R), levels)
    soft = soft_ratings(len(levels), overlaps=overlaps)[level]
    guess, telling = _fill_in(soft, rated, concepts, rule)
    S = np.exp(-gamma * chan_darwiche(np.where(rated[..., None], soft, guess)))
    pairs = np.sort(S[np.triu_indices(len(S), 1)])
    cut = int((1 - top) * len(pairs))
    to_cut = np.maximum(S - pairs[cut - 1], pairs[cut] - S)[users]
    S[pairs[cut] > S] = 0
    np.fill_diagonal(S, 0)
    margin = np.where(rated.T[items], abs(to_cut), np.inf).min(axis=1)
    margin = np.minimum(margin, _least_gap(S[users] * rated.T[items], k))

    neighbors, similarity = _best(S[users] * rated.T[items], k)
    sources, reliability = soft[neighbors, items[:, None]], similarity
    if rule in ("rc", "mrc"):
        discounted = sources * similarity[..., None]
        sources = discounted + (1 - similarity[..., None]) * _normalized(discounted + 1e-3)
        reliability = similarity > 0
    masses, ignorance = fuse(sources, rule=rule, reliability=reliability)
    both = np.stack([_normalized(masses + 1e-300), guess[users, items]], axis=1)
    trust = np.stack([1 - ignorance, telling[users, items]], axis=1)
    prior = _normalized(np.bincount(level[rated], minlength=len(levels)) + 1.0)
    P = np.where(trust.sum(axis=1, keepdims=True) > 0, _probabilities(both, rule, trust), prior)
    return P, (similarity > 0).sum(axis=1), margin
