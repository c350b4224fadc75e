"""An exponential that the compiler can vectorise, which it cannot do with the C library's."""

import math

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.kernels.bits import as_bits, as_float
from oodlearn.typing import Array

_SERIES = tuple(1 / math.factorial(k) for k in range(11, -1, -1))
_LN2 = math.log(2)


@kernel
def _exponential(x: float) -> float:
    x = min(max(x, -700.0), 700.0)
    doublings = np.rint(x * (1 / _LN2))
    rest = x - doublings * _LN2
    odd, even, square = _SERIES[0], _SERIES[1], rest * rest  # Two short chains run side by side.
    for k in range(2, len(_SERIES), 2):
        odd, even = odd * square + _SERIES[k], even * square + _SERIES[k + 1]
    # Adding 2⁵² puts a whole number in the last bits, from where it is shifted into the exponent.
    return (even + rest * odd) * as_float(as_bits(doublings + (2.0**52 + 1023)) << 52)


@kernel
def exponentiate(values: Array) -> None:
    """Replace each x of a flat array by eˣ, good to 13 digits. It saturates at |x| = 700."""
    for i in range(len(values)):
        values[i] = _exponential(values[i])


@kernel
def softmax(scores: Array) -> None:
    """Turn scores (outputs × rows) into probabilities, in place. A lone output is a log-odds."""
    outputs, rows = scores.shape
    flat = scores.reshape(-1)
    if outputs == 1:
        for i in range(rows):
            flat[i] = 1 / (1 + _exponential(-flat[i]))
        return
    top, total = scores[0].copy(), np.zeros(rows)
    for k in range(1, outputs):
        for i in range(rows):
            top[i] = max(top[i], scores[k, i])
    for k in range(outputs):
        for i in range(rows):
            scores[k, i] -= top[i]
    exponentiate(flat)
    for k in range(outputs):
        for i in range(rows):
            total[i] += scores[k, i]
    for k in range(outputs):
        for i in range(rows):
            scores[k, i] /= total[i]
