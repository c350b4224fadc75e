"""Rotated digits

A convolutional network on 8 × 8 digits (Alpaydin and Kaynak), with turned digits as the source.
"""

import oodlearn as ood
from oodlearn.learners import ConvNetClassifier


def run(data):
    tasks = {f"turned by {angle}°": ood.tasks.rotated_digits(angle) for angle in (10, 30, 90)}
    network = {"network": ConvNetClassifier(n_filters=8)}
    yield ood.plots.efficiency(ood.sweep(tasks, network, m=[30, 100, 400], n=[20, 100], trials=32))
