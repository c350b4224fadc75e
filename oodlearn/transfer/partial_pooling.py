"""Give each domain a rule of its own, drawn towards the rule that they share."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.utils.extmath import randomized_svd

from oodlearn.fitting import Capabilities, Hypothesis, LinearRule, Rows, capabilities_of
from oodlearn.fitting.preparing import default_name
from oodlearn.fitting.scaling import Scaler
from oodlearn.learners import LogisticRegression, Ridge
from oodlearn.learners.linear.leave_out import derivatives, moves, own_outputs
from oodlearn.sampling.features import MATRIX
from oodlearn.transfer.base import Transfer
from oodlearn.transfer.fine_tuning import as_rule
from oodlearn.transfer.mixed_model import fit_mixed_model
from oodlearn.typing import Array, Estimator

MOST_AXES = 48  # Along which the domains' slopes may differ.
NEWTON_STEPS, LEAST_CURVATURE = 3, 0.02  # For classes. The floor damps a step from a wrong start.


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
        names, domain = np.unique(np.maximum(rows.domain, -1), return_inverse=True)
        if len(names) < 2:
            return self._inner.train(rows, seed)
        scaler, target = Scaler.of(rows), rows.is_target
        Z = scaler(rows.X)
        if Z.shape[1] > MOST_AXES:
            rule = as_rule(self._inner.train(rows, seed), scaler, rows.n_classes)
        else:  # It is only where Newton's method starts.
            plain = LogisticRegression() if rows.n_classes else Ridge()
            rule = as_rule(
                scaler.absorbed(plain.train(rows.with_features(Z), seed)), scaler, rows.n_classes
            )
        axes, slopes = _principal_axes(Z), rule.coef / scaler.unit
        beyond = slopes - slopes @ axes.T @ axes
        design, offset = np.column_stack([Z @ axes.T, np.ones(len(Z))]), beyond @ Z.T
        raw = rule.raw(rows.X)
        for _ in range(NEWTON_STEPS if rows.n_classes else 1):
            pulls, curvatures = derivatives(rows, raw, LEAST_CURVATURE)
            aims = (raw - offset - pulls / curvatures).T
            posterior = fit_mixed_model(
                design[:, :-1], aims, curvatures, domain, rows.n_classes == 2
            )
            raw = offset + _by_domain(design, posterior.coef, domain)

        def unscaled(coef: Array) -> tuple[Array, Array]:
            own = (coef[..., :-1, :].swapaxes(-1, -2) @ axes + beyond) * scaler.unit
            return own, coef[..., -1, :] - own @ scaler.mean

        if not target.any():
            return LinearRule(*unscaled(posterior.shared), rule.classifies)
        found = PooledRule(*unscaled(posterior.coef[0]), rule.classifies)
        found.sources = LinearRule(*unscaled(posterior.coef[1:]), rule.classifies)
        pulls = derivatives(rows, raw)[0][:, target]
        groups = None if rows.groups is None else rows.groups[target]
        white = _within_reach(design[target] @ posterior.root, curvatures[target])
        moved = raw[:, target] + moves(white, pulls, curvatures[target], groups)
        found.held_out = own_outputs(moved, rows.y[target], rule.classifies)
        return found

    def leave_out(self, hypothesis: Hypothesis, rows: Rows) -> Array | None:
        groups, target = rows.groups, rows.is_target
        if groups is not None and np.isin(groups[~target], groups[target]).any():
            return None  # A group's rows in the source would stay in.
        return hypothesis.held_out if isinstance(hypothesis, PooledRule) else None


def _principal_axes(Z: Array) -> Array:
    if Z.shape[1] <= MOST_AXES:
        return np.eye(Z.shape[1])
    return randomized_svd(Z, min(MOST_AXES, len(Z)), n_iter=2, random_state=0)[2]


def _by_domain(design: Array, coef: Array, domain: Array) -> Array:
    """Outputs × rows, each row by its own domain's rule."""
    return np.array([np.einsum("ij,ij->i", design, own[domain]) for own in coef.transpose(2, 0, 1)])


def _within_reach(white: Array, curvatures: Array) -> Array:
    """Doubt about the spreads adds variance, but no rows can weigh more than the whole fit."""
    values, axes = np.linalg.eigh((white.T * curvatures) @ white)
    return white @ axes * np.sqrt(0.98 / np.maximum(values, 0.98))
