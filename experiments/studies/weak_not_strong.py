"""Weak but not strong

With no target rows, a source that is moved by 1 always beats chance, and never comes within 0.05 of
the Bayes risk.
"""

import oodlearn as ood
from oodlearn.learners import LinearDiscriminantAnalysis


def run(data):
    task, learner = ood.tasks.gaussian_shift(shift=1), {"LDA": LinearDiscriminantAnalysis()}
    results = ood.sweep(task, learner, m=[10, 30, 100, 300, 1000], n=[0, 10, 100], trials=1000)
    yield ood.plots.risk(results)
    yield ood.plots.weak(results, 0.05)
    yield ood.plots.strong(results, 0.05)
    yield results.verdict(0.05, 0.1).query("n == 0")[["n", "criterion", "verdict", "from_m"]]
