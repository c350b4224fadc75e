"""A learner that is built around another, which may be ours or anyone's."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import validate_data

from oodlearn.fitting.adapter import check_learner_protocol, estimator_type, needs_domain, unfitted
from oodlearn.fitting.learner import Learner, fresh_seed
from oodlearn.fitting.training import is_built_in, is_linear, prepare, train_itself
from oodlearn.typing import Array


class DomainLearner(Learner):
    """A learner whose `fit` can be told which rows are the target's."""

    _wraps = True

    @property
    def _needs_domain(self) -> bool:
        return True

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sample_domain: Any = None) -> Self:
        """Learn from the rows. `sample_domain` is negative on the target's and counts sources."""
        rows = self._read_rows(X, y, sample_weight, self._read_domain(sample_domain))
        rows.numeric = isinstance(rows.X, np.ndarray) and not self._keeps_untouched(X)
        self.hypothesis_ = train_itself(unfitted(self), rows, fresh_seed())
        return self

    def _keeps_untouched(self, X: Any) -> bool:
        return False

    def _read_domain(self, sample_domain: Any) -> Array | None:
        if sample_domain is None:
            if self._needs_domain:
                raise ValueError(
                    f"{type(self).__name__} needs fit(X, y, sample_domain=...): an integer a row, "
                    "negative for the target and 0, 1, … for the sources."
                )
            return None
        domain = np.asarray(sample_domain)
        if domain.ndim != 1 or domain.dtype.kind not in "iuf" or (domain % 1).any():
            raise ValueError(
                "sample_domain must hold an integer a row: negative for the target and 0, 1, … "
                f"for the sources, not {domain.dtype} values of shape {domain.shape}."
            )
        return domain.astype(np.int64)


class Wrapper(MetaEstimatorMixin, DomainLearner):
    """A subclass trains `_inner` in its `_train`. It is a classifier if its learner is one."""

    learner: Any

    @cached_property
    def _inner(self) -> Any:
        # Only private copies are trained, so a later `set_params` never meets a stale one.
        return prepare(self.learner)

    @property
    def _kind(self) -> str | None:
        return estimator_type(self.learner)

    @property
    def _needs_domain(self) -> bool:
        return needs_domain(self.learner)

    @property
    def _is_linear(self) -> bool:
        return is_linear(self.learner)

    def _offers(self, method: str) -> bool:
        return hasattr(self.learner, method)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_learner_protocol(self.learner)
        if is_built_in(self.learner):
            self.learner._check_parameters()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self._kind == "classifier":
            tags.classifier_tags.multi_class = get_tags(self.learner).classifier_tags.multi_class
        return tags

    def _keeps_untouched(self, X: Any) -> bool:
        """Whether the wrapped learner is the one to judge these features."""
        has_text = (
            isinstance(X, pd.DataFrame) and X.select_dtypes(["number", bool]).shape != X.shape
        )
        if has_text and not self._passes_features:
            raise ValueError(
                f"{type(self).__name__} needs numeric features. Use encode=True, or make it a step "
                "of a Pipeline, after the encoder."
            )
        if not self._passes_features:
            return False
        return has_text or not is_built_in(self.learner) or self.learner._passes_features

    def _read_features(self, X: Any, reset: bool) -> Any:
        if not self._keeps_untouched(X):
            return super()._read_features(X, reset)
        if isinstance(X, pd.DataFrame):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(
            self, X, reset=reset, dtype=None, ensure_all_finite=False, allow_nd=True
        )
