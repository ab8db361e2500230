"""How `Blend` learns, from a fifth of the ratings, how far to trust each voter and trait."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .._inputs import Array, Sparse
from .._jobs import Job
from ._ease import CELLS_AT_ONCE
from ._histories import Histories, known_histories
from ._item_neighbors import trust_in
from ._ratings import Ratings
from ._sparse import owners_of
from ._splits import split_by_time
from ._top_n import steps
from ._voters import Voters, are_hits

_HELD_SHARE = 0.2
# At most so many users judge the voters, each on so many items.
_MOST_JUDGES, _CANDIDATES = 2000, 100
# Past this many judges times items, there are fewer judges, down to a tenth.
_MOST_CELLS = 100_000_000
# What is believed before the hold-out speaks. An item that the user has then beats all new ones.
_USUAL_SHARES = {"items": 0.15, "users": 0.08, "ease": 0.7, "sharp ease": 0.07, "recent ease": 0.5}
_USUAL_CIRCLE = 2.0
_USUAL_POWERS = {
    "popularity": -0.15,
    "like rate": -0.4,
    "recent popularity": 0.0,
    "fame": 1.0,
    "liking": 0.55,
}
# For repeats, the usual, least and greatest power. Choosing an item often never counts against it.
_REPEAT_POWERS = {
    "repeat": (2.5, -30, 30),
    "repeat: rows": (1, 0, 3),
    "repeat: more than once": (0, 0, 3),
    "repeat: amount": (0.1, 0, 3),
    "repeat: age": (0, -3, 0),
    "repeat: item's rows a user": (0, -3, 3),
    "repeat: user's items": (0, -3, 3),
}
# The softmax raises the scores to this power.
_USUAL_SHARPNESS, _SHARPNESSES = 2.0, (0.3, 10)
# How many hits that belief is worth, for a weight that is off by 1.
_BELIEF = 10


class HoldOut(NamedTuple):
    """The ratings that are left, some of their users, and how often those had each held-out hit."""

    train: Ratings
    judges: Histories
    hits: Sparse

    def parts(self, job: Job) -> Iterator[tuple[Histories, Array]]:
        everyone = np.arange(self.hits.shape[0])
        for part, _ in steps(len(everyone), CELLS_AT_ONCE // self.hits.shape[1], job):
            yield self.judges.of(everyone[part]), self.hits[part].toarray()


def _split(ratings: Ratings, rng: np.random.Generator) -> tuple[Ratings, Ratings] | None:
    # Times that are missing, or that part nothing, leave chance to choose.
    with contextlib.suppress(ValueError):
        return split_by_time(ratings, test=_HELD_SHARE)
    held = rng.random(ratings._log.rated.nnz) < _HELD_SHARE
    return (ratings._of_rows(~held), ratings._of_rows(held)) if 0 < held.sum() < len(held) else None


def hold_out(ratings: Ratings, seed: int) -> HoldOut | None:
    """The latest fifth of each user's rows or else a random one, unless that has no hit."""
    rng = np.random.default_rng(seed)
    if (parts := _split(ratings, rng)) is None:
        return None
    train, test = parts
    users = train.users.get_indexer(test.users)[test._entry_users()]
    items = train.items.get_indexer(test.items)[test._by_user.indices]
    kept = are_hits(test) & (users >= 0) & (items >= 0)
    rows = kept[kept] if test._row_counts is None else test._row_counts[kept]
    hits = csr_array((rows, (users[kept], items[kept])), shape=train._by_user.shape)
    most = np.clip(_MOST_CELLS // len(train.items), _MOST_JUDGES // 10, _MOST_JUDGES)
    judges = np.sort(rng.permutation(np.flatnonzero(np.diff(hits.indptr)))[:most])
    return HoldOut(train, known_histories(train).of(judges), hits[judges]) if len(judges) else None


class _Choices(NamedTuple):
    """Items that the judges could have chosen, in order of judge. The last axis runs over them."""

    owners: Array
    hits: Array
    # The log of a factor of the score that is not learnt.
    offsets: Array
    votes: Array
    traits: Array

    def logs(self, shares: Array, powers: Array) -> tuple[Array, Array]:
        """The logs of the scores, with a soft floor, and their slopes by the sum of the votes."""
        total = np.einsum("v,vc->c", shares.astype(np.float32), self.votes)
        root = np.sqrt(total * total + 2e-4)
        floored = (total + root) / 2 + 1e-3
        logs = np.log(floored) + np.einsum("t,tc->c", powers.astype(np.float32), self.traits)
        return logs + self.offsets, (1 + total / root) / (2 * floored)


def _joined(parts: list[_Choices]) -> _Choices:
    owners, hits, *others = (np.concatenate(field, axis=-1) for field in zip(*parts, strict=True))
    order = np.argsort(owners, kind="stable")
    order = order[np.bincount(owners, hits)[owners[order]] > 0]
    floats = (np.take(field, order, axis=-1).astype(np.float32) for field in (hits, *others))
    return _Choices(owners[order], *floats)


def _likeliest(choices: _Choices, usual: Array, bounds: Array) -> Array:
    """The shares, powers and sharpness under which a softmax best foretells each judge's hits."""
    from scipy.optimize import minimize

    if not len(choices.owners):
        return usual
    firsts, sizes = np.unique(choices.owners, return_index=True, return_counts=True)[1:]
    # A judge counts as the root of their number of hits.
    says = np.sqrt(np.add.reduceat(choices.hits, firsts))
    wanted, voters, total = choices.hits / says.repeat(sizes), len(choices.votes), float(says.sum())

    def loss(x: Array) -> tuple[float, Array]:
        logs, slopes = choices.logs(x[:voters], x[voters:-1])
        logs -= np.maximum.reduceat(logs, firsts).repeat(sizes)
        sharpness = float(x[-1])
        odds = np.exp(sharpness * logs)
        sums = np.add.reduceat(odds, firsts)
        errors = odds * (says / sums).repeat(sizes) - wanted
        value = (says * np.log(sums)).sum(dtype=float) - sharpness * (wanted * logs).sum(
            dtype=float
        )
        gradient = np.r_[
            sharpness * np.einsum("vc,c->v", choices.votes, errors * slopes),
            sharpness * np.einsum("tc,c->t", choices.traits, errors),
            (errors * logs).sum(dtype=float),
        ]
        value += _BELIEF / 2 * np.square(x - usual).sum()
        gradient += _BELIEF * (x - usual)
        return value / total, gradient / total

    options = {"ftol": 1e-6, "maxiter": 200}
    return np.asarray(minimize(loss, usual, jac=True, bounds=bounds, options=options).x)


def usual_weights(names: list[str]) -> dict[str, float]:
    """The shares of these voters, and the powers of all traits."""
    total = sum(_USUAL_SHARES[name] for name in names)
    shares = {name: _USUAL_SHARES[name] / total for name in names} | {"circle": _USUAL_CIRCLE}
    return shares | _USUAL_POWERS | {name: usual for name, (usual, *_) in _REPEAT_POWERS.items()}


def _new_items(voters: Voters, judges: Histories, hits: Array, job: Job) -> _Choices:
    """Each judge's best new items under the usual shares."""
    rated, shares = judges.rated, usual_weights(voters.names)
    votes = voters.votes(judges, dict.fromkeys(voters.names, 1.0) | {"circle": 0.0}, job)
    scores = [v.scores if isinstance(v.scores, np.ndarray) else v.scores.toarray() for v in votes]
    doubts = 1 - trust_in(rated)
    total = scores[1] * (_USUAL_CIRCLE * doubts[:, None]).astype(np.float32)
    for name, one in zip(voters.names, scores, strict=True):
        total += shares[name] * one
    total[owners_of(rated), rated.indices] = 0
    count = min(_CANDIDATES, rated.shape[1])
    top = np.argpartition(total, -count)[:, -count:]
    users, places = np.nonzero(np.take_along_axis(total, top, axis=1) > 0)
    items = top[users, places]
    traits = [trait[items] for trait in voters.item_traits.values()]
    traits.append(np.log(voters.fame(rated, users, items) * np.ones(len(users))))
    if voters.liking is not None:
        traits.append(voters.liking.logs(rated, job)[users, items])
    return _Choices(
        owners=judges.own[users],
        hits=hits[users, items] > 0,
        offsets=np.zeros(len(users)),
        votes=np.array(
            [*(one[users, items] for one in scores), scores[1][users, items] * doubts[users]]
        ),
        traits=np.array(traits),
    )


def _own_items(voters: Voters, judges: Histories, hits: Array) -> _Choices:
    rated, users, traits = judges.rated, owners_of(judges.rated), voters.repeat_traits(judges)
    return _Choices(
        owners=judges.own[users],
        hits=hits[users, rated.indices],
        offsets=np.log(voters.ratings._scale.grades(rated.data)),
        votes=np.ones((1, rated.nnz)),
        traits=np.array([traits[name] for name in _REPEAT_POWERS]),
    )


def learn(held: HoldOut, voters: Voters, job: Job) -> dict[str, float]:
    """The voters' shares and the traits' powers for new items, and then the powers for repeats."""
    weights, new, own = usual_weights(voters.names), [], []
    for judges, hits in held.parts(job):
        new.append(_new_items(voters, judges, hits, Job(job.threads)))
        own.append(_own_items(voters, judges, hits))
    count, names = len(voters.names) + 1, [*voters.names, "circle", *voters.traits]
    usual = np.array([*map(weights.get, names), _USUAL_SHARPNESS])
    # Only the ratios of the shares tell. The first stays above 0, so that they have a sum.
    bounds = np.array(
        [(1e-3, 10)] + [(0, 10)] * (count - 1) + [(-3, 3)] * len(voters.traits) + [_SHARPNESSES]
    )
    found = _likeliest(_joined(new), usual, bounds)
    found[:count] /= found[: count - 1].sum()
    weights |= zip(names, found.tolist(), strict=False)
    if any(part.hits.any() for part in own):
        # The user's own items compete with the new ones, whose scores are now settled.
        ceiling = voters.appeal(weights)[1]
        for part in new:
            logs = part.logs(found[:count], found[count:-1])[0] - ceiling
            blank = np.zeros((len(_REPEAT_POWERS), len(logs)))
            own.append(part._replace(offsets=logs, votes=np.ones((1, len(logs))), traits=blank))
        table = np.array([(1, 1, 1), *_REPEAT_POWERS.values(), (found[-1], *_SHARPNESSES)])
        found = _likeliest(_joined(own), table[:, 0], table[:, 1:])
        weights |= zip(_REPEAT_POWERS, found[1:].tolist(), strict=False)
    return weights
