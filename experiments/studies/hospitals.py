"""Four hospitals, each against each

Logistic regression on the UCI heart disease tables (Janosi, Steinbrunn, Pfisterer and Detrano),
pooled and adaptive. The loss can change the answer: Cleveland's rows hurt Switzerland's accuracy,
where nearly everyone is ill, and seem to help its AUC, though with too few healthy rows to be sure.
"""

import oodlearn as ood
from oodlearn.learners import LogisticRegression, Standardized
from oodlearn.transfer import Adaptive


def run(data):
    tasks = ood.tasks.pairs(ood.datasets.heart(data), "disease", "site", loss=["zero_one", "auc"])
    pooled = Standardized(LogisticRegression())
    results = ood.sweep(tasks, {"pooled": pooled, "adaptive": Adaptive(pooled)}, m=[30, 120], n=20)
    yield ood.plots.transfer_matrix(results)
