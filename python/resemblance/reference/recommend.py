"""The recommenders on a dense users x items matrix `R`, with NaN where there is no rating."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .fusion import fuse

Array: TypeAlias = NDArray[Any]


def _normalized(weights: Array) -> Array:
    return weights / weights.sum(axis=-1, keepdims=True)


def _best(scores: Array, k: int) -> tuple[Array, Array]:
    columns = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    return columns, np.take_along_axis(scores, columns, axis=1)


def _level_of(ratings: Array, levels: Array) -> Array:
    return np.abs(ratings[..., None] - levels).argmin(axis=-1)


def baselines(R: Array) -> tuple[float, Array, Array, float]:
    """The mean, user biases, item biases and residual spread, with shrinkage from the data."""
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
    return mean, left / (counts[1] + shrinkage[1]), biases[0], np.sqrt(variance)


def factors(E: Array, rated: Array, spread: float) -> tuple[Array, float]:
    """What 8 factors explain of the residuals, by variational Bayes, and the spread left."""
    rank, pattern, squares = 8, rated.astype(float), max((E**2).sum(), 1e-30)
    Q = np.random.default_rng(0).standard_normal((E.shape[1], rank))
    for _ in range(3):
        Q = E.T @ (E @ Q)
        sizes, axes = np.linalg.eigh(Q.T @ Q)
        Q = Q @ axes * (sizes > 1e-12 * sizes[-1]) / np.sqrt(np.maximum(sizes, 1e-300))

    def posterior(
        E: Array, pattern: Array, means: Array, moments: Array, prior: Array, noise: float
    ) -> tuple[Array, Array, Array, float]:
        A, b = np.tensordot(pattern, moments, 1), E @ means
        covariance = np.linalg.inv(A / noise + np.diag(1 / prior))
        means = (covariance @ b[..., None])[..., 0] / noise
        moments = covariance + means[:, :, None] * means[:, None]
        errors = squares - 2 * (means * b).sum() + (A * moments).sum()
        determined = 1 - np.diagonal(covariance.mean(axis=0)) / prior
        prior = np.maximum((means**2).mean(axis=0) / np.maximum(determined, 1e-6), 1e-9)
        return means, moments, prior, max(spread**2 * errors / squares, 1e-4)

    user_prior, item_prior = np.ones(rank), np.full(rank, 0.3 * spread**2 / rank)
    Q, noise = Q * np.sqrt(len(Q) * item_prior), spread**2
    QQ = Q[:, :, None] * Q[:, None]
    for _ in range(12):
        P, PP, user_prior, noise = posterior(E, pattern, Q, QQ, user_prior, noise)
        Q, QQ, item_prior, noise = posterior(E.T, pattern.T, P, PP, item_prior, noise)
    return posterior(E, pattern, Q, QQ, user_prior, noise)[0] @ Q.T, np.sqrt(noise)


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


def evidential(
    R: Array,
    levels: Array,
    users: Array,
    items: Array,
    *,
    rule: str = "pcr6_sequential",
    k: int = 20,
) -> tuple[Array, Array, Array]:
    """Probabilities, ignorance and support of `Evidential` for each (user, item)."""
    span = levels[-1] - levels[0] or 1
    R, levels = (R - levels[0]) / span, (levels - levels[0]) / span
    rated = ~np.isnan(R)
    mean, user_bias, item_bias, spread = baselines(R)
    base = mean + user_bias[:, None] + item_bias
    E = np.where(np.abs(R - base) >= 1e-6, R - base, 0)
    signal = correlation_signal(E)
    explained, spread = factors(E, rated, spread)
    base += explained
    left = np.nan_to_num(R - base)

    def bell(centres: Array, width: float, habit: Array | float) -> Array:
        exponents = (levels - centres[..., None]) ** 2 / (2 * width**2)
        depths = np.minimum(exponents - exponents.min(axis=-1, keepdims=True), 30)
        return _normalized(habit * np.exp(-depths))

    raters = np.nonzero(rated)[0]
    given, expected = np.zeros((2, len(R), len(levels)))
    np.add.at(given, (raters, _level_of(R[rated], levels)), 1)
    np.add.at(expected, raters, bell(base[rated], 1.13 * spread, 1))
    habit = habits(given, expected)[users]

    weights, residuals = [], []
    for rows, said, present, own, other, factor in (
        (E.T, left.T, rated, items, users, 1.0),
        (E, left, rated.T, users, items, 0.9),
    ):
        S = np.maximum(corated_similarity(rows, 3 / signal), 0)
        np.fill_diagonal(S, 0)
        neighbors, similarity = _best(S[own] * present[other], k)
        weights.append(factor * similarity**1.1)
        residuals.append(said[neighbors, other[:, None]])
    order, weight = _best(np.hstack(weights), 2 * k)
    centres = base[users, items, None] + np.take_along_axis(np.hstack(residuals), order, axis=1)
    soft = bell(centres, 0.8 * spread, habit[:, None])
    doubt = 0.35 * max(signal / 0.008, 1)
    masses, ignorance = fuse(soft, rule=rule, reliability=weight / (weight + doubt))
    prior = bell(base[users, items], 1.13 * spread, habit)
    return masses + ignorance[:, None] * prior, ignorance, (weight > 0).sum(axis=1)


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
) -> tuple[Array, Array]:
    """Probabilities and support of `DSmT`. A concept is a Boolean items x groups matrix."""
    rated, level = ~np.isnan(R), _level_of(np.nan_to_num(R), levels)
    soft = soft_ratings(len(levels), overlaps=overlaps)[level]
    guess, telling = _fill_in(soft, rated, concepts, rule)
    S = np.exp(-gamma * chan_darwiche(np.where(rated[..., None], soft, guess)))
    pairs = np.sort(S[np.triu_indices(len(S), 1)])
    S[pairs[int((1 - top) * len(pairs))] > S] = 0
    np.fill_diagonal(S, 0)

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
    return P, (similarity > 0).sum(axis=1)
