"""Meet the domains one by one, and never see an earlier one's rows again."""

from dataclasses import replace

import numpy as np

from oodlearn.fitting.hypotheses import Hypothesis, Stacked
from oodlearn.fitting.protocol import Capabilities, Trainable
from oodlearn.fitting.trainer import Trainer
from oodlearn.sampling.features import EVERY_FORM
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import TARGET, Rows


class Streamed(Trainable):
    """The sources come in their order, and the target after the first `position` of them."""

    def __init__(self, trainer: Trainer, position: int) -> None:
        self.trainer, self.position = trainer, position

    @property
    def capabilities(self) -> Capabilities:
        own = self.trainer.capabilities
        return replace(own, linear=False, missing_classes=True, accepts=EVERY_FORM)

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        return self._meet(rows, seed, {})

    def train_nest(self, nest: Nest) -> Stacked | None:
        """Cells that begin with the same stages share the state after those."""
        if not self.capabilities.seeded or nest.rows.target_classes:
            return None
        states: dict[tuple[tuple[int, int], ...], Hypothesis] = {}

        def fit(j: int, i: int) -> Hypothesis:
            return self._meet(nest.cell(nest.m[j], nest.n[i]), nest.seed, states)

        return Stacked.of(nest, nest.complete(), fit)

    def _meet(self, rows: Rows, seed: int, states: dict) -> Hypothesis:
        assert rows.domain is not None
        domains, sizes = np.unique(rows.domain, return_counts=True)
        order = np.where(domains == TARGET, self.position - 0.5, domains).argsort()
        met: tuple[tuple[int, int], ...] = ()
        for domain, size in zip(domains[order].tolist(), sizes[order].tolist(), strict=True):
            before, met = states.get(met), (*met, (domain, size))
            if met not in states:
                states[met] = self.trainer.resume(before, rows.where(rows.domain == domain), seed)
        return states[met]
