"""Recommenders that stand on similarity measures and belief fusion."""

from ._blend import Blend
from ._dsmt import DSmT
from ._evaluation import calibration, cross_validate, ds_mae, evaluate
from ._evidential import Evidential
from ._item_neighbors import ItemNeighbors
from ._model import Recommender
from ._prediction import Prediction, RatingPredictor
from ._ratings import Ratings
from ._splits import kfold, split_by_time

__all__ = [
    "Blend",
    "DSmT",
    "Evidential",
    "ItemNeighbors",
    "Prediction",
    "RatingPredictor",
    "Ratings",
    "Recommender",
    "calibration",
    "cross_validate",
    "ds_mae",
    "evaluate",
    "kfold",
    "split_by_time",
]
