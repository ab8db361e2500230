"""A row that cannot be compared is no neighbour."""

import numpy as np
import pytest
from numpy import nan
from sklearn.cluster import DBSCAN

from resemblance import measures as m
from resemblance import sklearn as rsk

SKIPPING = m.euclidean.skip_missing()
ROWS = [[0, nan], [nan, 5], [nan, 6]]


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_it_has_no_vote(weights):
    queries = [[100, nan], [nan, nan]]
    classifier = rsk.NeighborsClassifier(3, measure=SKIPPING, weights=weights).fit(ROWS, [0, 1, 1])
    np.testing.assert_allclose(classifier.predict_proba(queries), [[1, 0], [1 / 3, 2 / 3]])
    regressor = rsk.NeighborsRegressor(3, measure=SKIPPING, weights=weights).fit(ROWS, [1, 4, 7])
    assert regressor.predict(queries).tolist() == [1, 4]


def test_it_is_no_evidence():
    model = rsk.EvidentialNeighbors(3, measure=SKIPPING).fit(ROWS, ["a", "b", "b"])
    assert model.predict_masses([[nan, nan]])[model.frame_.all].tolist() == [1]
    assert model.gamma_ == pytest.approx([0.5, 0.5])


def test_it_joins_no_cluster():
    graph = rsk.NeighborsTransformer(2, measure=SKIPPING).fit_transform(
        [[0, nan], [99, nan], [nan, 5]]
    )
    assert DBSCAN(3, min_samples=2, metric="precomputed").fit_predict(graph).tolist() == [-1] * 3
