"""Results as people read them: printed, in a notebook, or as one HTML page."""

from oodlearn.report.results import Results

__all__ = ["Results"]
