"""Give each domain a rule of its own, drawn towards the rule that they share."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.utils.extmath import randomized_svd

from oodlearn.fitting import Capabilities, Hypothesis, LinearRule, Rows, capabilities_of
from oodlearn.fitting.preparing import default_name
from oodlearn.fitting.scaling import Scaler
from oodlearn.kernels.linalg import factorise
from oodlearn.learners.linear.leave_out import Groups, derivatives, own_outputs
from oodlearn.sampling.features import MATRIX
from oodlearn.sampling.rows import run_starts
from oodlearn.transfer.base import Transfer
from oodlearn.transfer.fine_tuning import as_rule
from oodlearn.transfer.mixed_logistic import mixed_logistic
from oodlearn.transfer.mixed_model import MixedModel
from oodlearn.typing import Array, Estimator

MOST_AXES = 48  # Along which the domains' slopes may differ.


@dataclass
class PooledRule(LinearRule):
    """The target's rule, with the sources' own. `held_out` is for the target's rows alone."""

    sources: LinearRule | None = field(default=None, repr=False)  # Stacked.


class PartialPooling(Transfer):
    """A mixed model: each domain has its own intercept and slopes, around shared ones.

    How far the domains differ, and how large the shared slopes are, is learned from the rows. So it
    pools fully where the domains agree, and little where they do not. Features are standardised.
    With more than 48, the domains differ along the 48 principal axes only.

    Args:
        learner: A linear model. It gives the slopes beyond those axes, and the whole fit if
            the rows are of one domain.
    """

    def __init__(self, learner: Estimator) -> None:
        self.learner = learner

    @property
    def capabilities(self) -> Capabilities:
        own = {"needs_domain": True, "uses_groups": True, "leaves_out": True}
        return self._inherited(missing_classes=False, accepts=MATRIX, **own)

    def check(self) -> None:
        super().check()
        if not capabilities_of(self.learner).linear:
            raise ValueError(
                "PartialPooling takes a linear model, such as Ridge or LogisticRegression, and "
                f"{default_name(self.learner)} is none. Try Adaptive."
            )

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Hypothesis:
        assert rows.domain is not None
        domain = np.maximum(rows.domain, -1)
        order = domain.argsort(kind="stable")
        starts = run_starts(domain[order])
        if len(starts) < 3:
            return self._inner.train(rows, seed)
        scaler, target = Scaler.of(rows), slice(np.count_nonzero(domain < 0))
        whole, rows = rows, rows.take(order)
        Z, classifies = scaler(rows.X), rows.n_classes > 0
        axes, beyond, offset, first = np.eye(min(Z.shape[1], MOST_AXES)), 0.0, 0.0, None
        if Z.shape[1] > MOST_AXES:
            plain = as_rule(self._inner.train(whole, seed), scaler, rows.n_classes)
            axes = randomized_svd(
                scaler(whole.X), min(MOST_AXES, len(Z)), n_iter=2, random_state=0
            )[2]
            slopes = plain.coef / scaler.unit
            first = np.vstack([axes @ slopes.T, plain.intercept + plain.coef @ scaler.mean])
            beyond = slopes - first[:-1].T @ axes
            Z, offset = Z @ axes.T, beyond @ Z.T
        design = np.concatenate([Z, np.ones((len(Z), 1))], axis=1)
        if classifies:
            model, curvatures = mixed_logistic(rows.with_features(Z), design, starts, offset, first)
        else:
            aims, curvatures = (rows.y[None] - offset).T, rows.weights
            model = MixedModel(design, aims, curvatures, starts, (1e-300, np.inf))

        def unscaled(coef: Array) -> tuple[Array, Array]:
            own = (coef[..., :-1, :].swapaxes(-1, -2) @ axes + beyond) * scaler.unit
            return own, coef[..., -1, :] - own @ scaler.mean

        if not target.stop:
            return LinearRule(*unscaled(model.shared), classifies)
        coef, intercept = unscaled(model.coef)
        found = PooledRule(coef[0], intercept[0], classifies)
        found.sources = LinearRule(coef[1:], intercept[1:], classifies)
        own = rows.take(np.arange(target.stop))
        white = _within_reach(design[target], model.first_covariance(), curvatures[target])
        found.held_out = _held_out(found, own, white, curvatures[target])
        return found

    def leave_out(self, hypothesis: Hypothesis, rows: Rows) -> Array | None:
        groups, target = rows.groups, rows.is_target
        if groups is not None and set(groups[target].tolist()) & set(groups[~target].tolist()):
            return None  # A group's rows in the source would stay in.
        return hypothesis.held_out if isinstance(hypothesis, PooledRule) else None


def _held_out(rule: LinearRule, target: Rows, white: Array, curvatures: Array) -> Array:
    groups, raw = Groups(target.groups, target.is_target), rule.raw(target.X)
    raw += groups.moves(white.take(groups.rows, axis=1), derivatives(target, raw)[0], curvatures)
    return own_outputs(raw, target.y, rule.classifies)


def _within_reach(design: Array, covariance: Array, curvatures: Array) -> Array:
    """A square root of the covariance, times each row.

    Doubt about the spreads adds variance, but no rows can weigh more than the whole fit.
    """
    white = factorise(covariance, 1e-14)[0].T @ design.T
    values, axes = np.linalg.eigh((white * curvatures) @ white.T)
    return (axes * np.sqrt(0.98 / np.maximum(values, 0.98))).T @ white
