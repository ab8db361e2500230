"""Fuse classifiers of handwritten digits, with reliabilities that are learned from the data.

Every digit is scored once, by classifiers and reliabilities that have never seen it. Within each
training set, cross-validation gives the probabilities from which the reliabilities are learned and
the best member is chosen.
"""

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from resemblance import belief

X, y = load_digits(return_X_y=True)
members = {
    "naive Bayes": GaussianNB(),
    "tree": DecisionTreeClassifier(min_samples_leaf=3, random_state=0),
    "discriminant": LinearDiscriminantAnalysis(),
    "neighbours": KNeighborsClassifier(),
}
folds = StratifiedKFold(4, shuffle=True, random_state=0)
methods = [*members, "best member", "plain average", "Dempster, learned reliabilities"]
chances, learned = np.empty((len(y), len(methods), 10)), []

for train, test in folds.split(X, y):
    known = [
        cross_val_predict(model, X[train], y[train], cv=folds, method="predict_proba")
        for model in members.values()
    ]
    learned.append(belief.fit_reliability(np.stack(known, axis=1), y[train], rule="dempster"))
    best = np.argmax([np.mean(P.argmax(axis=1) == y[train]) for P in known])

    new = [model.fit(X[train], y[train]).predict_proba(X[test]) for model in members.values()]
    fused = belief.fuse(new, rule="dempster", reliability=learned[-1], axis=0).probabilities
    chances[test] = np.stack([*new, new[best], np.mean(new, axis=0), fused], axis=1)

report = pd.DataFrame(index=methods)
report["errors"] = (chances.argmax(axis=2) != y[:, None]).sum(axis=0)
report["accuracy"] = 1 - report["errors"] / len(y)
report["log-loss"] = [log_loss(y, P.clip(0, 1)) for P in chances.swapaxes(0, 1)]
report["reliability"] = pd.Series(np.mean(learned, axis=0), list(members))
print(report.to_string(float_format="{:.3f}".format, na_rep=""))
print(f"\nOf {len(y):,} digits, a gap of a few errors is within chance.")
