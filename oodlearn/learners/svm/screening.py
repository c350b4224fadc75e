"""A Gaussian machine's sums in single precision, which settles the sign of nearly all of them."""

import math

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.typing import Array

INPUTS, VECTORS = 256, 96  # Of each at a time.
_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in range(5, -1, -1))


@kernel
def _extended(X: Array, origin: Array, scale: float, side: int) -> Array:
    """Rows whose inner product with those of the other side is −½‖scale (x − z)‖²."""
    d = X.shape[1]
    rough = np.empty((len(X), d + 2), np.float32)
    for i in range(len(X)):
        length = 0.0
        for a in range(d):
            rough[i, a] = value = (X[i, a] - origin[a]) * scale
            length += value * value
        rough[i, d + side], rough[i, d + 1 - side] = -length / 2, 1
    return rough


@kernel
def _power_of_two(x: np.float32) -> np.float32:
    """Good to five digits between 2⁻⁸⁰ and 2."""
    x = min(max(x, np.float32(-80)), np.float32(1))
    whole, value = np.rint(x), np.float32(0)
    for factor in _SERIES:
        value = value * (x - whole) + np.float32(factor)
    return value * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@kernel
def _block_sums(exponents: Array, coef: Array, start: int) -> Array:
    """The last row sums the sizes of the terms."""
    sums = np.zeros((len(coef) + 1, exponents.shape[1]), np.float32)
    for j in range(len(exponents)):
        size = np.float32(0)
        for k in range(len(coef)):
            size = max(size, np.float32(abs(coef[k, start + j])))
        for i in range(sums.shape[1]):
            exponents[j, i] = value = _power_of_two(exponents[j, i])
            sums[-1, i] += size * value
        for k in range(len(coef)):
            factor = np.float32(coef[k, start + j])
            for i in range(sums.shape[1] if factor else 0):
                sums[k, i] += factor * exponents[j, i]
    return sums


@kernel
def rough_expand(X: Array, support: Array, coef: Array, origin: Array, gamma: float) -> Array:
    """`smo.expand` for the Gaussian kernel, and in a last row the most that any sum errs by."""
    sums, scale = np.zeros((len(coef) + 1, len(X))), math.sqrt(2 * gamma / math.log(2))
    known, longest = _extended(support, origin, scale, np.int64(0)), 0.0
    for j in range(len(known)):
        longest = max(longest, -known[j, -2])
    for first in range(0, len(X), INPUTS):
        inputs = _extended(X[first : first + INPUTS], origin, scale, np.int64(1))
        for start in range(0, len(known), VECTORS):
            part = _block_sums(np.dot(known[start : start + VECTORS], inputs.T), coef, start)
            for k in range(len(sums)):
                for i in range(np.uint64(len(inputs))):
                    sums[k, np.uint64(first) + i] += part[k, i]
        for i in range(len(inputs)):
            # The rounding of an exponent, then that of its power and of a block's sum.
            share = ((X.shape[1] + 8) * 2 * (longest - inputs[i, -1]) + 100 + VECTORS) * 6e-8
            sums[-1, first + i] = share * sums[-1, first + i] + 1e-12 if share < 0.1 else np.inf
    return sums
