"""Generalisation bounds for 0-1 loss. Each takes scalars or arrays, which broadcast.

Unless it says otherwise, a bound assumes n independent rows of one distribution and holds with
probability at least 1 − δ. It therefore says nothing of S(m, n) with m > 0.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oodlearn.typing import Array

MOST_VC_DIM = 10_000_000
MOST_EXACT_DIGITS = 1_000_000


def _checked(name: str, value: Any, wording: str, allows: Any) -> Array:
    try:
        values = np.asarray(value, dtype=float)
    except TypeError, ValueError, OverflowError:
        values = np.array(np.nan)
    if not (np.isfinite(values).all() and allows(values).all()):
        raise ValueError(f"{name} must be {wording}, not {value!r}.")
    return values


def _whole(name: str, value: Any, least: int) -> Array:
    wording = f"a whole number of at least {least}"
    return _checked(name, value, wording, lambda v: (v >= least) & (v % 1 == 0))


def _between(name: str, value: Any, low: float, high: float) -> Array:
    return _checked(name, value, f"from {low} to {high}", lambda v: (low <= v) & (v <= high))


def _delta(delta: Any) -> Array:
    return _checked("delta", delta, "between 0 and 1", lambda v: (v > 0) & (v < 1))


def _vc_dim(vc_dim: Any) -> Array:
    return _between("vc_dim", _whole("vc_dim", vc_dim, 0)[()], 0, MOST_VC_DIM)


def _log_size(size: Any) -> Array:
    if isinstance(size, int) and size >= 1:  # A count such as 2**2000 is too large for a float.
        return np.array(math.log(size))
    return np.log(_whole("size", size, 1))


def hoeffding_tail(n: ArrayLike, t: ArrayLike) -> Array:
    """exp(−2nt²): the most probability that a mean of n terms in [0, 1] exceeds its own by t.

    Args:
        n: The number of rows.
        t: The excess over the expectation.
    """
    return np.exp(-2 * _whole("n", n, 1) * _between("t", t, 0, np.inf) ** 2)


def finite_class_bound(
    n: ArrayLike, size: ArrayLike, delta: ArrayLike, two_sided: bool = False
) -> Array:
    """√(ln(size/δ) / 2n), which bounds R − R̂ for all of `size` hypotheses at once.

    Two-sided it bounds |R − R̂|, with ln(2·size/δ).

    Args:
        n: The number of rows.
        size: The number of hypotheses in the class.
        delta: The probability δ of failure that is allowed.
        two_sided: Bound the absolute difference.
    """
    logarithm = _log_size(size) + math.log(2 if two_sided else 1) - np.log(_delta(delta))
    return np.sqrt(logarithm / (2 * _whole("n", n, 1)))


def sauer_bound(n: ArrayLike, vc_dim: ArrayLike, log: bool = False) -> Array:
    """Σ C(n, i) over i ≤ vc_dim: the most ways that such a class can label n points.

    It is an exact integer however large, or with `log=True` its natural logarithm.

    Args:
        n: The number of rows.
        vc_dim: The VC dimension of the class.
        log: Give the natural logarithm.
    """
    n, vc_dim = _whole("n", n, 0), _vc_dim(vc_dim)
    logarithm = np.vectorize(_log_sauer, otypes=[float])(n, vc_dim)[()]
    if log:
        return logarithm
    if np.max(logarithm) > MOST_EXACT_DIGITS * math.log(10):
        raise ValueError(f"This sum has over {MOST_EXACT_DIGITS:,} digits. Use log=True.")
    exact = np.vectorize(_sauer, otypes=[object])(n, vc_dim)
    return exact.astype(np.int64) if exact.ndim and np.max(logarithm) < 43 else exact[()]


def _sauer(n: float, vc_dim: float) -> int:
    term = total = 1
    for i in range(int(min(n, vc_dim))):
        term = term * (int(n) - i) // (i + 1)
        total += term
    return total


def _log_sauer(n: float, vc_dim: float) -> float:
    i = np.arange(min(n, vc_dim))
    return np.logaddexp.reduce(np.append(0, np.log((n - i) / (i + 1)).cumsum()))


def vc_bound(n: ArrayLike, vc_dim: ArrayLike, delta: ArrayLike) -> Array:
    """√(8/n · ln(4·Π(2n)/δ)), with Sauer's sum for Π. It bounds |R − R̂| over the whole class.

    Args:
        n: The number of rows.
        vc_dim: The VC dimension of the class.
        delta: The probability δ of failure that is allowed.
    """
    n = _whole("n", n, 1)
    return np.sqrt(8 / n * (sauer_bound(2 * n, vc_dim, log=True) + np.log(4 / _delta(delta))))


def sample_complexity(
    epsilon: ArrayLike,
    delta: ArrayLike,
    size: ArrayLike | None = None,
    vc_dim: ArrayLike | None = None,
) -> Array:
    """The smallest n at which twice the two-sided bound is at most ε.

    ERM is then within ε of the best in its class, as R(ĥ) − R(h*) ≤ 2·sup|R − R̂|. Give either
    the class's `size` or its `vc_dim`.

    Args:
        epsilon: The excess risk that is allowed.
        delta: The probability δ of failure that is allowed.
        size: The number of hypotheses in the class.
        vc_dim: The VC dimension of the class.
    """
    if (size is None) == (vc_dim is None):
        raise ValueError("Give either size or vc_dim, and not both.")
    epsilon = _between("epsilon", epsilon, 1e-6, 1)
    bound = vc_bound if size is None else partial(finite_class_bound, two_sided=True)

    def smallest(epsilon: float, delta: float, capacity: Any) -> int:
        fails, works = 0, 1
        while 2 * bound(float(works), capacity, delta) > epsilon:
            fails, works = works, 2 * works
        while works - fails > 1:
            middle = (fails + works) // 2
            enough = 2 * bound(float(middle), capacity, delta) <= epsilon
            fails, works = (fails, middle) if enough else (middle, works)
        return works

    capacity = np.array(vc_dim if size is None else size, dtype=object)
    return np.vectorize(smallest, otypes=[object])(epsilon, _delta(delta), capacity).astype(int)[()]


def domain_adaptation_bound(
    m: ArrayLike,
    n: ArrayLike,
    vc_dim: ArrayLike,
    delta: ArrayLike,
    divergence: ArrayLike,
    joint_risk: ArrayLike = 0.0,
    alpha: ArrayLike | None = None,
) -> Array:
    """A bound on R(ĥ) − R(h*) for ERM with weight α on the target's mean loss.

        4·√(α²/β + (1−α)²/(1−β))·√((2d·ln(2(N+1)) + 2·ln(8/δ))/N) + 2(1−α)(D/2 + λ)

    N = m + n and β = n/N. D is the HΔH `divergence`, from 0 to 2, and λ the `joint_risk`: the least
    sum of source and target risk in the class. Rows are independent within each side. `alpha`
    defaults to `best_alpha`. Weight on a side with no rows makes the bound infinite. After
    Ben-David et al., "A theory of learning from different domains" (2010).

    Args:
        m: The number of source rows.
        n: The number of target rows.
        vc_dim: The VC dimension of the class.
        delta: The probability δ of failure that is allowed.
        divergence: The HΔH divergence between source and target, from 0 to 2.
        joint_risk: The least sum of source and target risk in the class.
        alpha: The weight of the target's mean loss. By default `best_alpha`.
    """
    if alpha is None:
        alpha = best_alpha(m, n, vc_dim, delta, divergence, joint_risk)
    alpha = _between("alpha", alpha, 0, 1)
    m, n, capacity, bias = _adaptation_terms(m, n, vc_dim, delta, divergence, joint_risk)
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = np.where(alpha > 0, alpha**2 / n, 0) + np.where(
            alpha < 1, (1 - alpha) ** 2 / m, 0
        )
    return capacity * np.sqrt(variance) + (1 - alpha) * bias


def best_alpha(
    m: ArrayLike,
    n: ArrayLike,
    vc_dim: ArrayLike,
    delta: ArrayLike,
    divergence: ArrayLike,
    joint_risk: ArrayLike = 0.0,
) -> Array:
    """The α that minimises `domain_adaptation_bound`. It is 1 once the target has rows enough.

    Args:
        m: The number of source rows.
        n: The number of target rows.
        vc_dim: The VC dimension of the class.
        delta: The probability δ of failure that is allowed.
        divergence: The HΔH divergence between source and target, from 0 to 2.
        joint_risk: The least sum of source and target risk in the class.
    """
    m, n, capacity, bias = _adaptation_terms(m, n, vc_dim, delta, divergence, joint_risk)
    room = np.maximum(capacity**2 * (m + n) - bias**2 * m * n, 1e-300)
    return np.minimum(n / (m + n) * (1 + m * bias / np.sqrt(room)), 1.0)


def _adaptation_terms(
    m: Any, n: Any, vc_dim: Any, delta: Any, divergence: Any, joint_risk: Any
) -> tuple[Array, Array, Array, Array]:
    m, n = _whole("m", m, 0), _whole("n", n, 0)
    total = _whole("m + n", (m + n)[()], 1)
    logarithms = 2 * _vc_dim(vc_dim) * np.log(2 * (total + 1)) + 2 * np.log(8 / _delta(delta))
    bias = _between("divergence", divergence, 0, 2) + 2 * _between("joint_risk", joint_risk, 0, 2)
    return m, n, 4 * np.sqrt(logarithms), bias
