"""A learner that is built around another, which may be ours or anyone's."""

from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from sklearn.base import MetaEstimatorMixin
from sklearn.utils import Tags

from oodlearn.fitting import Capabilities, Learner, Trainer, capabilities_of, prepare
from oodlearn.fitting.preparing import check_estimator
from oodlearn.typing import Estimator


class Wrapper(MetaEstimatorMixin, Learner):
    """A subclass trains `_inner` in its `train`. It is a classifier if its learner is one."""

    learner: Estimator
    __metadata_request__fit: ClassVar = {"sample_domain": True, "groups": True}

    @property
    def capabilities(self) -> Capabilities:
        return self._inherited()

    def check(self) -> None:
        super().check()
        check_estimator(self.learner)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if tags.classifier_tags and isinstance(self.learner, Learner):
            tags.classifier_tags = self.learner.__sklearn_tags__().classifier_tags
        return tags

    @cached_property
    def _inner(self) -> Trainer:
        return prepare(self.learner)

    def _inherited(self, **own: Any) -> Capabilities:
        """Its learner's capabilities, less those that a wrapper does not pass on by itself."""
        lost: dict[str, Any] = {
            "continues": False,
            "leaves_out": False,
            "rotation_invariant": False,
        }
        own.setdefault("missing_classes", True)
        return replace(capabilities_of(self.learner), **lost | own)
