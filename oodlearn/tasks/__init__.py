"""Tasks: define your own with `Task`, or take a ready one."""

from oodlearn.tasks.distributions import (
    Classification,
    GaussianBlobs,
    LinearGaussian,
    LogisticGaussian,
    Regression,
)
from oodlearn.tasks.families import grid, leave_one_out, pairs, sequence
from oodlearn.tasks.library import (
    concept_shift,
    covariate_shift,
    gaussian_shift,
    label_shift,
    rotated_digits,
    shifted_regression,
    spirals,
    xor,
)
from oodlearn.tasks.task import Task

__all__ = [
    "Classification",
    "GaussianBlobs",
    "LinearGaussian",
    "LogisticGaussian",
    "Regression",
    "Task",
    "concept_shift",
    "covariate_shift",
    "gaussian_shift",
    "grid",
    "label_shift",
    "leave_one_out",
    "pairs",
    "rotated_digits",
    "sequence",
    "shifted_regression",
    "spirals",
    "xor",
]
