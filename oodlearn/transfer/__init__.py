"""Learners that know which rows are the target's. Each needs `sample_domain` in its `fit`."""

from oodlearn.transfer.adaptive import Adaptive
from oodlearn.transfer.augmentation import FeatureAugmentation
from oodlearn.transfer.boosting import TrAdaBoost
from oodlearn.transfer.fine_tuning import FineTuned
from oodlearn.transfer.lifelong import LifelongForest
from oodlearn.transfer.partial_pooling import PartialPooling
from oodlearn.transfer.weighting import ImportanceWeighted, SourceOnly, TargetOnly, Weighted

__all__ = [
    "Adaptive",
    "FeatureAugmentation",
    "FineTuned",
    "ImportanceWeighted",
    "LifelongForest",
    "PartialPooling",
    "SourceOnly",
    "TargetOnly",
    "TrAdaBoost",
    "Weighted",
]
