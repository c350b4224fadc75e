"""Read a sweep: estimates with intervals, verdicts, and a summary in words."""

from oodlearn.results.estimates import Estimates

__all__ = ["Estimates"]
