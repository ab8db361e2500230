"""The errors of predicted ratings beside myfm's: python -m benchmarks.rating_quality"""

import numpy as np
import pandas as pd

from resemblance import datasets, recommend
from resemblance.recommend import Ratings

from .harness import THREADS, Unavailable, data_folder
from .myfm_peer import myfm_predictions
from .quality import lectures, movielens, random_fifth, standard_folds


def restaurants():
    table = pd.read_csv(data_folder() / "restaurant_ratings.csv")
    return Ratings(table, user="userID", item="placeID")


SETS = {
    "MovieLens 100K, u2 to u5": standard_folds,
    "ml-latest-small": lambda: random_fifth(
        datasets.read_movielens(data_folder() / "ml-latest-small").ratings
    ),
    "A fifth of MovieLens 100K": lambda: random_fifth(
        Ratings(movielens().sample(frac=0.2, random_state=0))
    ),
    "Lecture ratings (lme4's InstEval)": lambda: random_fifth(lectures()),
    "UCI restaurant ratings, 5 folds": lambda: recommend.kfold(restaurants()),
}


def errors(train, test):
    """myfm's RMSE, and then our RMSE, log-loss and calibration error."""
    model, held_out = recommend.Evidential().fit(train, threads=THREADS), test.to_frame()
    metrics = ["rmse", "log_loss", "calibration_error"]
    misses = myfm_predictions(train.to_frame(), held_out) - held_out["rating"]
    return np.sqrt(np.mean(misses**2)), *recommend.evaluate(
        model, test, metrics=metrics, threads=THREADS
    )


if __name__ == "__main__":
    print("| Ratings | myfm's RMSE | `Evidential`'s | Its log-loss | Its calibration error |")
    print("|---|--:|--:|--:|--:|")
    for name, splits in SETS.items():
        try:
            means = np.mean([errors(*split) for split in splits()], axis=0)
        except Unavailable as reason:
            print(f"| {name} | skipped: {reason} |")
        else:
            cells = (f"{mean:.3f}".lstrip("0") for mean in means)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
