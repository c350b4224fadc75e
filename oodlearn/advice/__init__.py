"""From measurements to a decision: what to borrow, which model to use, why, and what labels buy."""

from oodlearn.advice.advice import Advice
from oodlearn.advice.advising import advise
from oodlearn.advice.diagnosis import diagnose

__all__ = ["Advice", "advise", "diagnose"]
