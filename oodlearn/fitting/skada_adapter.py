"""skada's estimators, which take unlabelled rows among the others, with their labels masked."""

import sys
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import config_context

from oodlearn.fitting.adapter import Adapter
from oodlearn.fitting.estimators import kind_of, parts
from oodlearn.fitting.fitted import Fitted
from oodlearn.fitting.hypotheses import Hypothesis
from oodlearn.fitting.protocol import Capabilities
from oodlearn.fitting.routing import METADATA, Routes
from oodlearn.sampling.features import stack
from oodlearn.sampling.rows import Rows

TARGET, FIRST_SOURCE = -1, 2  # skada's numbers for domains must differ in more than their sign.


def is_skada(estimator: Any) -> bool:
    base = sys.modules.get("skada.base")
    kinds = (base.BaseSelector, base.DAEstimator) if base else ()
    return bool(kinds) and any(isinstance(part, kinds) for part in parts(estimator))


class SkadaAdapter(Adapter):
    """skada needs rows on both sides, so a side that has none borrows the other's."""

    def find_routes(self) -> Routes:
        return Routes({name: [] for name in METADATA}, True)  # skada makes its own requests.

    @cached_property
    def capabilities(self) -> Capabilities:
        kind = next(filter(None, map(kind_of, reversed(parts(self.estimator)))), None)
        own = super().capabilities
        probabilities = own.probabilities and kind != "regressor"
        return replace(
            own, kind=kind, probabilities=probabilities, needs_domain=True, uses_unlabelled=True
        )

    def check(self) -> None:
        """Its pipelines carry `sample_domain` to every step."""

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Fitted:
        assert rows.domain is not None
        domain = np.where(rows.is_target, TARGET, rows.domain + FIRST_SOURCE)
        unlabelled = [] if rows.unlabelled is None else [rows.unlabelled]
        if rows.is_target.all():
            domain[:] = FIRST_SOURCE
        if not unlabelled and not (domain == TARGET).any():
            unlabelled = [rows.X]
        X = stack([rows.X, *unlabelled])
        more = X.shape[0] - len(rows)
        y = np.append(rows.y, np.full(more, -1 if rows.n_classes else np.nan))
        model = self.fresh(seed)
        with config_context(enable_metadata_routing=True):
            model.fit(X, y, sample_domain=np.append(domain, np.full(more, TARGET)))
        return Fitted(model, np.arange(rows.n_classes) if rows.n_classes else None)
