"""Whole sweeps beside a hand-written joblib and scikit-learn loop.

python experiments/benchmarks/sweeps.py [table | others | wide | wide10 | texts | images] [NAME ...]
"""

import sys
from functools import partial

from models import MAIN, pair
from pretrained import images, texts
from scipy.stats import gmean
from sklearn.base import is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from timing import embeddings, gap_in_errors, halves, header, peer, row, side_by_side, swept

import oodlearn as ood

OTHERS = {
    "Ridge": Ridge(),
    "GaussianNB": GaussianNB(),
    "tree": DecisionTreeClassifier(),
    "scaler and logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "boosting": HistGradientBoostingClassifier(max_iter=10),
}
WIDE = ["Ridge", "LinearDiscriminantAnalysis", "LogisticRegression", "KNeighborsClassifier", "SVC"]
DATA = {"table": halves, "others": halves, "wide": embeddings, "wide10": partial(embeddings, 10)}
DATA |= {"texts": texts, "images": images}
ROUNDS = 3


def compare(name, ours, theirs, target, source):
    task = ood.Task.from_arrays(target, source, "zero_one" if is_classifier(theirs) else "squared")
    runs = partial(swept, task, ours), partial(peer, theirs, target, source)
    (own_time, own), (peer_time, other) = side_by_side(*runs, rounds=ROUNDS)
    ratio, risks = peer_time / own_time, f"{own.mean():.3f}, {other.mean():.3f}"
    times = f"{own_time * 1e3:.3g}", f"{peer_time * 1e3:.4g}"
    row(name, *times, f"{ratio:.3g}", f"{risks} ({gap_in_errors(own, other):+.1f})")
    return ratio


def main(suite="table", *names):
    header("Learner", "ms a trial", "Peer's", "Times faster", "Mean risks (gap in SE)")
    names, data = names or {"table": MAIN, "others": OTHERS}.get(suite, WIDE), DATA[suite]()
    pairs = {name: (OTHERS[name],) * 2 if suite == "others" else pair(name) for name in names}
    ratios = [compare(name, *own, *data) for name, own in pairs.items()]
    row("Geometric mean", "", "", f"{gmean(ratios):.3g}", "")


if __name__ == "__main__":
    main(*sys.argv[1:])
