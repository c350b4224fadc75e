"""Share the slopes, and let the source have a level of its own."""

from typing import Any

import numpy as np
from scipy import sparse

from oodlearn.fitting import Capabilities, Hypothesis, Rows
from oodlearn.fitting.hypotheses import Transformed, transformed
from oodlearn.transfer.base import Transfer
from oodlearn.typing import Array, Estimator


class OwnIntercept(Transfer):
    """Pool the rows, with one more feature that marks the source's."""

    def __init__(self, learner: Estimator) -> None:
        self.learner = learner

    @property
    def capabilities(self) -> Capabilities:
        accepts = self._inherited().accepts & {"matrix", "sparse"}
        return self._inherited(needs_domain=True, leaves_out=True, accepts=accepts)

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        start = start.inner if isinstance(start, Transformed) else None
        return transformed(self._inner.train(_with_marks(rows), seed, start), _marked)

    def leave_out(self, hypothesis: Hypothesis, rows: Rows) -> Array | None:
        if not isinstance(hypothesis, Transformed):
            return None
        return self._inner.leave_out(hypothesis.inner, _with_marks(rows))


def _with_marks(rows: Rows) -> Rows:
    unlabelled = None if rows.unlabelled is None else _marked(rows.unlabelled)
    return rows.with_features(_marked(rows.X, ~rows.is_target), rows.form, unlabelled)


def _marked(X: Any, is_source: Array | bool = False) -> Any:
    mark = np.zeros((X.shape[0], 1)) + np.reshape(is_source, (-1, 1))
    return sparse.hstack([X, mark], "csr") if sparse.issparse(X) else np.hstack([X, mark])
