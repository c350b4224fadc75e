"""Whole sweeps beside a hand-written joblib and scikit-learn loop.

python experiments/benchmarks/sweeps.py [WORKERS] [NAME ...]
"""

import sys
from functools import partial

from models import FLOORS, pair
from scipy.stats import gmean
from sklearn.base import is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from timing import gap_in_errors, halves, header, peer, row, side_by_side, swept

import oodlearn as ood

FOREIGN = {
    "scikit-learn's Ridge": Ridge(),
    "scikit-learn's GaussianNB": GaussianNB(),
    "scikit-learn's tree": DecisionTreeClassifier(),
    "scikit-learn's scaler and logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "scikit-learn's boosting": HistGradientBoostingClassifier(max_iter=10),
}


def compare(name, ours, theirs, floor, workers):
    target, source = halves()
    task = ood.Task.from_arrays(target, source, "zero_one" if is_classifier(theirs) else "squared")
    (own_time, own), (peer_time, other) = side_by_side(
        partial(swept, task, ours, n_jobs=workers),
        partial(peer, theirs, target, source, n_jobs=workers),
        rounds=15 if ours is theirs else 5,  # Five per cent is less than a few runs can show.
        step=workers,
    )
    ratio, risks = peer_time / own_time, f"{own.mean():.3f}, {other.mean():.3f}"
    times = f"{own_time * 1e3:.3g}", f"{peer_time * 1e3:.4g}"
    row(name, *times, f"{ratio:.3g}", floor, f"{risks} ({gap_in_errors(own, other):+.1f})")
    return ratio


def main(workers="1", *names):
    header("Learner", "ms a trial", "Peer's", "Times faster", "Floor", "Mean risks (gap in SE)")
    own = [name for name in names or FLOORS if name not in FOREIGN]
    ratios = [compare(name, *pair(name), FLOORS.get(name), int(workers)) for name in own]
    if len(ratios) > 1:
        row("Geometric mean", "", "", f"{gmean(ratios):.3g}", 20, "")
    for name, model in FOREIGN.items():
        if name in names or not names:
            compare(name, model, model, 0.95, int(workers))


if __name__ == "__main__":
    main(*sys.argv[1:])
