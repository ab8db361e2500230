"""myfm's Bayesian factorisation machine, with implicit feedback on both sides."""

import contextlib
import io

import numpy as np
import pandas as pd
from scipy import sparse


def myfm_predictions(train, test, *, rank=10, sweeps=150):
    """The mean ratings of the test table's pairs. Both tables have user, item and rating."""
    import myfm

    both, known = pd.concat([train, test]), len(train)
    users, items = (pd.factorize(both[name])[0] for name in ("user", "item"))
    shape = users.max() + 1, items.max() + 1
    rated = sparse.csr_array((np.ones(known), (users[:known], items[:known])), shape=shape)

    def described(rows):
        scales = sparse.diags_array(np.maximum(rows.sum(axis=1), 1) ** -0.5)
        return sparse.csr_matrix(sparse.hstack([sparse.eye_array(rows.shape[0]), scales @ rows]))

    sides = [(users, described(rated)), (items, described(rated.T))]

    def blocks(part):
        return [myfm.RelationBlock(codes[part], features) for codes, features in sides]

    ratings, model = train["rating"].to_numpy(float), myfm.MyFMRegressor(rank=rank)
    # It has no option to hide its progress bar.
    with contextlib.redirect_stderr(io.StringIO()):
        model.fit(
            None,
            ratings,
            X_rel=blocks(slice(known)),
            group_shapes=[*shape, *shape[::-1]],
            n_iter=sweeps,
            n_kept_samples=sweeps - 10,
        )
    return model.predict(None, X_rel=blocks(slice(known, None))).clip(ratings.min(), ratings.max())
