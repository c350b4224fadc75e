"""Figures. Each function returns a matplotlib figure and leaves the global style alone.

Those that draw `Results` take `task=`, `learner=` and `loss=`, each a name or a list of names, to
draw only some of them.
"""

from oodlearn.plots.curves import aggregate, efficiency, forgetting, risk
from oodlearn.plots.fits import decision_regions, roc
from oodlearn.plots.maps import strong, transfer_matrix, weak

__all__ = [
    "aggregate",
    "decision_regions",
    "efficiency",
    "forgetting",
    "risk",
    "roc",
    "strong",
    "transfer_matrix",
    "weak",
]
