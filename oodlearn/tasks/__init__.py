"""Tasks: define your own with `Task`, or take a ready one."""

from oodlearn.tasks.distributions import Classification, GaussianBlobs, LinearGaussian, Regression
from oodlearn.tasks.library import gaussian_shift
from oodlearn.tasks.task import Task

__all__ = ["Classification", "GaussianBlobs", "LinearGaussian", "Regression", "Task", "gaussian_shift"]
