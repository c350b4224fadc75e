"""A stream of split digits

Five stages of 100 rows, each to tell an even digit from the next (Alpaydin and Kaynak). A plain
network with one pair of outputs learns each stage and then forgets: its backward efficiency is
clearly below 1 on three of the first four. The lifelong forest, which is told the stage at test
time, keeps every stage, and shows no clear gain from the earlier ones. On "6 or 7" the network
alone makes next to no error, so its forward efficiency is all but unknown.
"""

import numpy as np
import torch
from sklearn.datasets import load_digits
from skorch import NeuralNetClassifier
from torch import nn

import oodlearn as ood
from oodlearn.transfer import LifelongForest


class Network(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 2))


def run(data):
    X, digit = load_digits(return_X_y=True)
    X = (X / 16).astype(np.float32)
    stages = {
        f"{2 * k} or {2 * k + 1}": (X[digit // 2 == k], digit[digit // 2 == k] % 2)
        for k in range(5)
    }
    network = NeuralNetClassifier(
        Network,
        criterion=nn.CrossEntropyLoss,
        optimizer=torch.optim.Adam,
        lr=0.01,
        max_epochs=20,
        train_split=None,
    )
    learners = {"network": network, "lifelong forest": LifelongForest(20)}
    results = ood.sweep(ood.tasks.sequence(stages, 100, stream=True), learners, trials=20)
    yield ood.plots.forgetting(results)
    table = results.sequence_efficiency().query("direction != 'overall'")
    text = [f"{c.estimate:.2f} ({c.low:.2f}, {c.high:.2f})" for c in table.itertuples()]
    table = table.assign(text=text, column=table.learner + ", " + table.direction)
    yield table.pivot(index="task", columns="column", values="text").reset_index()
