"""Learning theory that can be computed: bounds, capacity, and their terms on a task."""

from oodlearn.theory.bounds import (
    best_alpha,
    domain_adaptation_bound,
    finite_class_bound,
    hoeffding_tail,
    sample_complexity,
    sauer_bound,
    vc_bound,
)
from oodlearn.theory.capacity import (
    break_point,
    dichotomies,
    growth_function,
    shatters,
    vc_dimension,
)
from oodlearn.theory.hypothesis_classes import HalfSpaces, Intervals, Stumps, Thresholds
from oodlearn.theory.on_tasks import decompose, estimate_divergence

__all__ = [
    "HalfSpaces",
    "Intervals",
    "Stumps",
    "Thresholds",
    "best_alpha",
    "break_point",
    "decompose",
    "dichotomies",
    "domain_adaptation_bound",
    "estimate_divergence",
    "finite_class_bound",
    "growth_function",
    "hoeffding_tail",
    "sample_complexity",
    "sauer_bound",
    "shatters",
    "vc_bound",
    "vc_dimension",
]
