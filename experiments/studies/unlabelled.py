"""From how many labels on does supervision win?

The target is 8 × 8 digits (Alpaydin and Kaynak), and the source 500 others, turned by 25°. skada's
methods get 300 unlabelled target rows and use no target label. All use logistic regression.
Optimal transport beats `Adaptive` with up to 10 labels. `Adaptive` clearly beats the source alone
and reweighting from 10 labels on, and all four from 40: four labels a class. One constant of
`PartialPooling`, which `Adaptive` draws on, was set on these digits.
"""

import pandas as pd
import skada
from scipy.ndimage import rotate
from sklearn import linear_model
from sklearn.datasets import load_digits

import oodlearn as ood
from oodlearn.learners import LogisticRegression
from oodlearn.transfer import Adaptive, SourceOnly


def run(data):
    digits = load_digits()
    images, y = digits.images / 16, digits.target
    turned = rotate(images[1::2], 25, axes=(1, 2), reshape=False, order=1, mode="grid-constant")
    task = ood.Task.from_arrays(
        (images[::2].reshape(-1, 64), y[::2]), (turned.reshape(-1, 64), y[1::2]), "zero_one"
    )
    base = linear_model.LogisticRegression(max_iter=500)
    weighted = linear_model.LogisticRegression(max_iter=500).set_fit_request(sample_weight=True)
    learners = {
        "source only": SourceOnly(LogisticRegression()),
        "CORAL": skada.CORAL(base),
        "reweighting": skada.DiscriminatorReweight(weighted),
        "optimal transport": skada.OTMapping(base),
        "Adaptive": Adaptive(LogisticRegression()),
    }
    results = ood.sweep(
        task, learners, m=500, n=[0, 5, 10, 20, 40, 80, 160], unlabelled=300, trials=24
    )
    yield ood.plots.risk(results, x="n")
    table = {}
    for rival in list(learners)[:-1]:
        gain = results.efficiency(baseline={"learner": rival}).query(
            "learner == 'Adaptive' and m > 0"
        )
        table[rival] = {
            c.n: f"{c.estimate:.2f} ({c.low:.2f}, {c.high:.2f})" for c in gain.itertuples()
        }
    yield pd.DataFrame(table).rename_axis("Adaptive's efficiency against each, at n").reset_index()
