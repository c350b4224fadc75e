"""PyTorch networks, through skorch. Nothing here imports either before a network is given."""

import copy
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy import skorch
lazy import torch
lazy from torch import nn

from oodlearn.fitting import estimators
from oodlearn.fitting.conditions import fixed_conditions, seed_globals
from oodlearn.fitting.hypotheses import Averaging, Hypothesis
from oodlearn.fitting.protocol import Capabilities, Trainable
from oodlearn.sampling.features import take
from oodlearn.sampling.rows import Rows, same_classes
from oodlearn.typing import Array


def is_network(estimator: Any) -> bool:
    return hasattr(type(estimator), "initialize_module") and hasattr(estimator, "partial_fit")


def copyable(net: Any) -> Any:
    """The same network, set to load the weights that it pickles. By default PyTorch refuses them.

    That check guards nothing here: they are inside an ordinary pickle of the user's own object.
    """
    same = object.__new__(type(net))
    vars(same).update(vars(net), torch_load_kwargs={"weights_only": False})
    return same


class SkorchAdapter(Trainable):
    """It seeds the network, and fits its first and last linear layers to the rows."""

    def __init__(self, net: Any) -> None:
        self.pretrained = net.warm_start and net.initialized_
        self.net = (copy.deepcopy if self.pretrained else estimators.unfitted)(copyable(net))

    @cached_property
    def capabilities(self) -> Capabilities:
        classifiers = skorch.NeuralNetClassifier, skorch.NeuralNetBinaryClassifier
        classifies = isinstance(self.net, classifiers)
        return Capabilities(
            "classifier" if classifies else "regressor",
            probabilities=classifies,
            weights=True,
            continues=True,
            missing_classes=True,
            accepts=frozenset({"matrix", "array", "sparse"}),
            seeded=True,
        )

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        return self.resume(None, rows, seed, None)

    def resume(
        self, hypothesis: Hypothesis | None, rows: Rows, seed: int, epochs: int | None
    ) -> Hypothesis:
        with fixed_conditions(seeded=False, threads=None):
            seed_globals(seed)
            begun = hypothesis if isinstance(hypothesis, Network) else None
            net = copy.deepcopy(begun.net if begun else self.net)
            net.verbose = 0
            if not (begun or self.pretrained):
                net.initialize()
            # By default skorch validates on the first rows, which are the target's.
            rows = _drawn_by_weight(rows, seed).take(
                np.random.default_rng(seed).permutation(len(rows))
            )
            lone_output = isinstance(net, skorch.NeuralNetBinaryClassifier)
            new_classes = begun is not None and not same_classes(begun.classes, rows.classes)
            if lone_output and rows.n_classes > 2:
                raise ValueError(
                    f"NeuralNetBinaryClassifier takes two classes, and there are {rows.n_classes}. "
                    "Use NeuralNetClassifier."
                )
            network = Network(net, rows.classes)
            probe = network.as_floats(take(rows.X, slice(2)))
            _fit_layers(net, probe, 1 if lone_output else max(rows.n_classes, 1), new_classes)
            y = (
                rows.y
                if rows.n_classes and not lone_output
                else network.as_floats(rows.y.astype(float))
            )
            if rows.classes is None and net.predict(probe).ndim == 2:
                y = y[:, None]
            split, net.train_split = net.train_split, _possible_split(net.train_split, rows)
            net.partial_fit(network.as_floats(rows.X), y.copy(), epochs=epochs)
            net.train_split = split
        return network


@dataclass
class Network(Averaging):
    net: Any
    classes: Array | None

    def as_floats(self, X: Any) -> Any:
        """Doubles take the precision of the network's weights. Every other dtype is kept."""
        doubles = next(self.net.module_.parameters()).dtype == torch.float64
        return X.astype(np.float32 if X.dtype == np.float64 and not doubles else X.dtype)

    def means(self, X: Any) -> Array:
        if self.classes is None:
            return self.net.predict(self.as_floats(X)).astype(float).reshape(X.shape[0], 1)
        shares = self.net.predict_proba(self.as_floats(X)).astype(float)
        if shares.shape[1] != len(self.classes):
            raise ValueError(
                f"The network has {shares.shape[1]} outputs for {len(self.classes)} classes, and "
                "its last layer is no torch.nn.Linear that could be resized."
            )
        if shares.max() <= 0:  # It ends in a log-softmax.
            shares = np.exp(shares)
        if not (shares.min() >= 0 and np.allclose(shares.sum(axis=1), 1, atol=0.02)):
            raise ValueError(
                "The network's outputs are not probabilities. If it ends in logits, give it "
                "criterion=torch.nn.CrossEntropyLoss. If its training diverged, lower its lr."
            )
        return shares


def _drawn_by_weight(rows: Rows, seed: int) -> Rows:
    """skorch takes no weights, so each row appears in proportion to its own, to within one."""
    if rows.weight is None:
        return rows
    rng, totals = np.random.default_rng(seed), rows.weight.cumsum()
    places = (np.arange(len(rows)) + rng.random()) / len(rows) * totals[-1]
    return rows.take(totals.searchsorted(places).clip(max=len(rows) - 1))


def _fit_layers(net: Any, X: Any, outputs: int, renew: bool) -> None:
    first, changed = _layers_as_run(net, X)[0], False
    if isinstance(first, nn.Linear) and X.ndim == 2 and 0 < first.in_features != X.shape[1]:
        changed = _resize(first, X.shape[1], first.out_features)
    last = _layers_as_run(net, X)[-1]
    if isinstance(last, nn.Linear) and (renew or last.out_features != outputs):
        changed = _resize(last, last.in_features, outputs)
    if changed:
        net.initialize_optimizer()


def _layers_as_run(net: Any, X: Any) -> list[Any]:
    """Those with weights, up to the first that fails. They may be declared in any order."""
    layers = [each for each in net.module_.modules() if list(each.parameters(recurse=False))]
    called: list[Any] = []
    with ExitStack() as hooks, torch.random.fork_rng(devices=[]), suppress(RuntimeError):
        for layer in layers:
            hooks.enter_context(layer.register_forward_pre_hook(lambda own, _: called.append(own)))
        net.forward(X)
    return called or layers


def _resize(layer: Any, inputs: int, outputs: int) -> bool:
    """In place, with fresh weights."""
    if inputs:  # A lazy layer has none yet, and makes them to its own sizes.
        fresh = nn.Linear(
            inputs, outputs, layer.bias is not None, layer.weight.device, layer.weight.dtype
        )
        layer.weight, layer.bias = fresh.weight, fresh.bias
    layer.in_features, layer.out_features = inputs, outputs
    return True


def _possible_split(split: Any, rows: Rows) -> Any:
    """skorch's own validation split fails on a few rows, or on a few rows of some class."""
    folds = getattr(split, "cv", None)
    if not isinstance(folds, int | float):
        return split
    least = folds if isinstance(folds, int) else 2 / folds
    if len(rows) < least:  # Callbacks may still need a validation loss.
        return lambda dataset, y=None: (dataset, dataset)
    if rows.n_classes and np.unique(rows.y, return_counts=True)[1].min() < least:
        split = copy.copy(split)
        split.stratified = False
    return split
