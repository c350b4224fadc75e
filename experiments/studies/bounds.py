"""Bounds beside what is measured

First, ERM over 41 thresholds on two Gaussians: the largest difference between training and true
error, at its 95th percentile over 200 trials, beside two bounds at δ = 0.05. Second, unions of
intervals on labels that three intervals explain: structural risk minimisation picks the least
bound.
"""

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import norm

import oodlearn as ood
from oodlearn.learners import FiniteERM, Intervals, StructuralRiskMinimizer

DELTA = 0.05


def axes(**labels):
    figure = Figure((5.6, 3.4), dpi=150, layout="constrained")
    return figure, figure.subplots(subplot_kw=labels)


def gaps():
    task, cuts, sizes = ood.tasks.gaussian_shift(), np.linspace(-2, 2, 41), 10 * 3 ** np.arange(8)
    true = (norm.cdf(cuts - 1) + norm.sf(cuts + 1)) / 2

    def largest_gap(sample):
        return np.abs(true - ((cuts < sample.X) != sample.y[:, None]).mean(axis=0)).max()

    measured = [[largest_gap(task.amalgamate(0, n, trial=t)) for t in range(200)] for n in sizes]
    figure, ax = axes(xscale="log", yscale="log", xlabel="target rows n", ylabel="sup |R − R̂|")
    ax.plot(sizes, ood.theory.vc_bound(sizes, 1, DELTA), ":", label="VC bound")
    ax.plot(
        sizes,
        ood.theory.finite_class_bound(sizes, 41, DELTA, True),
        "--",
        label="finite-class bound",
    )
    ax.plot(sizes, np.quantile(measured, 1 - DELTA, axis=1), "ko-", label="measured")
    ax.legend()
    return figure


def stripes(rng, size):
    X = rng.random((size, 1))
    return X, (np.floor(7 * X[:, 0]) % 2 == 1) ^ (rng.random(size) < 0.1)


def complexity():
    rng, counts = np.random.default_rng(0), np.arange(1, 11)
    train, test, classes = (
        stripes(rng, 5000),
        stripes(rng, 100_000),
        list(map(Intervals, counts.tolist())),
    )
    model = StructuralRiskMinimizer(classes, DELTA).fit(*train)
    figure, ax = axes(
        xlabel="intervals in the class", ylabel="error", xticks=counts, title="n = 5,000"
    )
    ax.plot(counts, model.training_risks_ + model.bounds_, "^:", label="training error + bound")
    ax.plot(
        counts,
        [1 - FiniteERM(each).fit(*train).score(*test) for each in classes],
        "s-",
        label="test error",
    )
    ax.plot(counts, model.training_risks_, "k.--", label="training error")
    ax.axvline(counts[model.best_index_], color=".6", zorder=0, label="the class picked")
    ax.legend()
    return figure


def run(data):
    yield gaps()
    yield complexity()
