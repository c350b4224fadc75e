"""The ways to use a source, and the choice among them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oodlearn.fitting import capabilities_of
from oodlearn.fitting.preparing import default_name, name_learners
from oodlearn.learners import (
    LogisticRegressionCV,
    RandomForestClassifier,
    RandomForestRegressor,
    RidgeCV,
    Standardized,
)
from oodlearn.results.curves import Curves
from oodlearn.results.intervals import log_ratio
from oodlearn.results.variances import Series, average, variances
from oodlearn.tasks.tables.table import Table
from oodlearn.transfer import Adaptive, PartialPooling, SourceOnly, TargetOnly

ALONE = "target alone"
OPTIONS = ALONE, "source alone", "pooled", "partial pooling", "adaptive"
CAUTION = 1.0  # An option must beat the safest by so many standard errors to be chosen.
# Held-out rows lean against their training rows, which flatters the option that uses none.
MORE_CAUTION = {"source alone": 3.0}
BOOTSTRAPS = 400


class Option(NamedTuple):
    name: str
    base: str
    learner: Any

    @property
    def swept_as(self) -> str:
        """The target alone needs no fits of its own: it is pooling at m = 0."""
        return f"{'pooled' if self.name == ALONE else self.name}, {self.base}"


def tuned_linear(table: Table) -> Any:
    """Scaling would inflate rare words."""
    learner = RidgeCV() if table.classes is None else LogisticRegressionCV()
    return learner if table.form == "sparse" else Standardized(learner)


def list_options(table: Table, learners: Any) -> list[Option]:
    """The first is the safest: `Adaptive` around the first learner."""
    if given := learners is not None:
        if isinstance(learners, list | tuple):
            learners = {f"{i}. {default_name(each)}": each for i, each in enumerate(learners, 1)}
        bases = name_learners(learners)
    else:
        bases = {"linear model": tuned_linear(table)}
        if table.form != "sparse":
            regression = table.classes is None
            forest = RandomForestRegressor if regression else RandomForestClassifier
            bases["random forest"] = forest(
                50, min_samples_leaf=3, max_features=0.33 if regression else "sqrt"
            )
    options = []
    for name, base in bases.items():
        linear = capabilities_of(base).linear
        ways: dict[str, type] = (
            {"adaptive": Adaptive} if linear or given else {}
        )  # Around a forest it is 20 fits.
        ways |= {"partial pooling": PartialPooling} if linear and table.form != "sparse" else {}
        for option, wrap in [*ways.items(), ("source alone", SourceOnly), (ALONE, TargetOnly)]:
            options.append(Option(option, name, wrap(base)))
        options.append(Option("pooled", name, base))
    return options


@dataclass
class Comparison:
    """Every option's risk in the same trials, at the largest m and n."""

    options: list[Option]
    curves: Mapping[str, Curves]  # Under the first loss, by the name in the sweep.

    def series(self, option: Option) -> Series:
        curves = self.curves[option.swept_as]
        return curves.cell(curves.record.m[0 if option.name == ALONE else -1], curves.record.n[-1])

    def best(self, among: list[Option]) -> Option:
        """A few rows may favour any option by chance, so the first has the benefit of the doubt."""
        return among[int((self._risks(among) * self._handicaps(among)).argmin())]

    def optimism(self, seed: int) -> float:
        """How much better the chosen option looks than it is, by a bootstrap of the test rows."""
        risks, handicaps = self._risks(self.options), self._handicaps(self.options)
        pulls = np.array([self.series(option).pulls()[0, 0] for option in self.options])
        buckets = pulls.shape[1]
        counts = np.random.default_rng(seed).multinomial(
            buckets, [1 / buckets] * buckets, BOOTSTRAPS
        )
        error = (counts - 1) @ pulls.T
        chosen = ((risks + error) * handicaps).argmin(axis=1)
        return max(
            float((error.mean(axis=0)[chosen] - error[np.arange(BOOTSTRAPS), chosen]).mean()), 0
        )

    def _risks(self, among: list[Option]) -> np.ndarray:
        return np.array([average(self.series(option).own).item() for option in among])

    def _handicaps(self, among: list[Option]) -> np.ndarray:
        safest = self.series(among[0])
        errors = [
            variances(log_ratio(self.series(option), safest)).error.item() for option in among
        ]
        return np.exp(
            [MORE_CAUTION.get(option.name, CAUTION) for option in among] * np.minimum(errors, 10)
        )
