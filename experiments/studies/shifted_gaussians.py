"""Shifted Gaussians beside the closed form

The source's two classes are moved by 1.6. A little of it helps the linear discriminant and more of
it hurts, unless its rows get less weight. Black crosses are the closed form.
"""

import numpy as np
from scipy.stats import norm

import oodlearn as ood
from oodlearn.learners import LinearDiscriminantAnalysis
from oodlearn.transfer import Weighted

MU, SIGMA, SHIFT, N = 5, 10, 1.6, 100


def mean_risk(m, weight):
    total = N + weight * m
    bias, spread = weight * m * SHIFT / total, SIGMA * np.sqrt(1 + (N + weight**2 * m) / total**2)
    return (norm.cdf((bias - MU) / spread) + norm.cdf((-bias - MU) / spread)) / 2


def run(data):
    task, m = ood.tasks.gaussian_shift(MU, SIGMA, SHIFT), np.array([0, 10, 28, 64, 150, 400, 2000])
    learners = {f"source weight {w}": Weighted(LinearDiscriminantAnalysis(), w) for w in (1, 0.05)}
    results = ood.sweep(task, learners, m=m, n=N, trials=10_000, balanced=True)
    figure = ood.plots.efficiency(results, excess=True)
    for ax, learner in zip(figure.axes, learners.values(), strict=True):
        excess = mean_risk(m, learner.source_weight) - task.bayes_risk
        ax.plot(m, excess[0] / excess, "kx")
    yield figure
