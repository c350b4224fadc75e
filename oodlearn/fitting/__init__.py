"""The learner protocol, and the adapter that gives it to anyone else's estimator."""

from oodlearn.fitting.hypotheses import Hypothesis, Stacked
from oodlearn.fitting.learner import Learner
from oodlearn.fitting.preparing import capabilities_of, prepare
from oodlearn.fitting.protocol import Capabilities, Trainable
from oodlearn.fitting.rules import LinearRule
from oodlearn.fitting.trainer import Trainer
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import Rows

__all__ = [
    "Capabilities",
    "Hypothesis",
    "Learner",
    "LinearRule",
    "Nest",
    "Rows",
    "Stacked",
    "Trainable",
    "Trainer",
    "capabilities_of",
    "prepare",
]
