"""Let the training rows say how much each source is worth."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from oodlearn.hypotheses import Hypothesis, transformed
from oodlearn.samples import Array, Rows
from oodlearn.training import is_linear, train
from oodlearn.transfer.base import Mixture, Transfer, can_be_weighted
from oodlearn.transfer.leave_out import held_out_likelihood

# Held-out rows overlap in what they were trained on, so their likelihood overstates the evidence.
TEMPER = 0.7
NEGLIGIBLE = 1e-3  # A fit with less than this share is dropped.
_OUTPUTS = {"predict_proba": "probabilities", "decision_function": "scores"}


class _Candidate(NamedTuple):
    weight: float
    own_intercept: bool
    prior: float


@dataclass
class _Average(Mixture):
    source_weights: dict[int, float]


class Adaptive(Transfer):
    """Fit a few accounts of the source, and average the fits by how well they predict.

    The source is useless, or worth a few times the target's rows, or as good as the target; for a
    linear learner, also as good but for its intercept. A fit's share grows with its likelihood of
    target rows that it has not seen. Several sources are first judged one by one. After `fit`,
    `source_weights_` holds each source's mean weight.
    """

    _passes_features = True

    def __init__(self, learner: Any) -> None:
        self.learner = learner

    @property
    def source_weights_(self) -> dict[int, float]:
        return getattr(self._fitted(), "source_weights", {})

    def _offers(self, method: str) -> bool:
        return _OUTPUTS[method] == _best_output(self.learner)

    @cached_property
    def _output(self) -> str:
        return _best_output(self.learner)

    @cached_property
    def _weighs(self) -> bool:
        return can_be_weighted(self.learner)

    def _candidates(self, rows: Rows, relative: Array) -> list[_Candidate]:
        # Slight weights are left out: a few rows cannot tell them from none, yet they do harm.
        candidates = [_Candidate(0.0, False, 1.0), _Candidate(1.0, False, 4.0)]
        if self._weighs:
            target = rows.is_target
            modest = min(0.3, 4 * target.sum() / relative[~target].sum())
            candidates.insert(1, _Candidate(modest, False, 1.0))
        if isinstance(rows.X, np.ndarray) and is_linear(self.learner):
            candidates.append(_Candidate(1.0, True, 3.0))
        return candidates

    def _train(self, rows: Rows, seed: int, start: Any) -> Hypothesis:
        target, sources = rows.is_target, rows.sources().tolist()
        if not sources or not target.any():
            only = [train(self._inner, rows, seed)]
            return _Average(
                only, np.ones(1), rows.n_classes, self._output, dict.fromkeys(sources, 1.0)
            )
        trust = np.ones(len(sources))
        if len(sources) > 1:
            alone = (rows.where(target | (rows.domain == source)) for source in sources)
            trust = np.array([self._weigh(each, np.ones(len(each)), seed)[2] for each in alone])
            trust = (trust + 1e-9) / (trust.max() + 1e-9)
            trust = trust if self._weighs else trust.round()
        members, shares, weight = self._weigh(
            rows, trust[np.searchsorted(sources, rows.domain)], seed
        )
        weights = dict(zip(sources, (weight * trust).tolist(), strict=True))
        return _Average(members, shares, rows.n_classes, self._output, weights)

    def _weigh(
        self, rows: Rows, relative: Array, seed: int
    ) -> tuple[list[Hypothesis], Array, float]:
        """The fits that matter, their shares, and their mean source weight."""
        candidates = self._candidates(rows, relative)
        members: list[Hypothesis] = []
        scores = np.log([candidate.prior for candidate in candidates])
        for i, (weight, own_intercept, _) in enumerate(candidates):
            weighted = rows.weighted(np.where(rows.is_target, 1.0, weight * relative))
            if own_intercept:
                weighted = weighted.with_features(_marked(weighted.X, ~weighted.is_target))
            start = members[-1] if members and not own_intercept else None
            fitted = train(self._inner, weighted, seed, start)
            scores[i] += TEMPER * held_out_likelihood(
                self._inner, fitted, weighted, seed, self._output != "probabilities"
            )
            members.append(transformed(fitted, _marked) if own_intercept else fitted)
        shares = np.exp(scores - scores.max())
        kept = np.flatnonzero(shares > NEGLIGIBLE)
        shares = shares[kept] / shares[kept].sum()
        return (
            [members[i] for i in kept],
            shares,
            float(shares @ [candidates[i].weight for i in kept]),
        )


def _best_output(learner: Any) -> str:
    return next((own for theirs, own in _OUTPUTS.items() if hasattr(learner, theirs)), "predict")


def _marked(X: Array, is_source: Array | bool = False) -> Array:
    """X with a last column that is 1 on source rows."""
    marked = np.empty((len(X), X.shape[1] + 1))
    marked[:, :-1], marked[:, -1] = X, is_source
    return marked
