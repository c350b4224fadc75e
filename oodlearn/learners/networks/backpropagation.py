"""One network for dense and convolutional learners, and its training by Adam.

The hidden layer applies its filters to each patch of a row, keeps the largest of each `pool`
patches in turn, and feeds the output layer. A dense layer is one patch that holds every feature.
"""

from typing import NamedTuple

import numpy as np

from oodlearn.kernels import kernel
from oodlearn.kernels.exponential import exponentiate, softmax
from oodlearn.kernels.products import FEW_VECTORS, inner_products
from oodlearn.kernels.random import random_key, shuffle
from oodlearn.typing import Array

IDENTITY, LOGISTIC, TANH, RELU = range(4)


class Shape(NamedTuple):
    patches: Array  # Patches × inputs: the features that each reads, or -1 beyond an image's edge.
    pool: int
    filters: int
    outputs: int
    activation: int
    classifies: bool


class Schedule(NamedTuple):
    alpha: float
    rate: float
    batch: int
    epochs: int
    tol: float
    patience: int


@kernel
def layers(parameters: Array, shape: Shape) -> tuple[Array, Array, Array]:
    """Views of the filters (each with its bias last), the output weights and the output biases."""
    split = shape.filters * (shape.patches.shape[1] + 1)
    return (
        parameters[:split].reshape(shape.filters, -1),
        parameters[split : -shape.outputs].reshape(shape.outputs, -1),
        parameters[-shape.outputs :],
    )


@kernel
def _read_patches(X: Array, rows: Array, patches: Array) -> Array:
    """A line for each input and for the bias, and a column for each row under each patch."""
    count, inputs = patches.shape
    Z = np.empty((inputs + 1, count * len(rows)))
    Z[inputs] = 1.0
    for p in range(count):
        for a in range(inputs):
            first, feature = np.uint64(p * len(rows)), patches[p, a]
            for i in range(np.uint64(len(rows))):
                Z[a, first + i] = X[np.uint64(rows[i]), np.uint64(feature)] if feature >= 0 else 0.0
    return Z


@kernel
def _activate(values: Array, activation: int) -> None:
    if activation == RELU:
        for i in range(len(values)):
            values[i] = max(values[i], 0.0)
    elif activation == LOGISTIC:
        softmax(values.reshape(1, -1))
    elif activation == TANH:
        for i in range(len(values)):
            values[i] *= 2
        exponentiate(values)
        for i in range(len(values)):
            values[i] = 1 - 2 / (values[i] + 1)


@kernel
def _through_activation(error: float, value: float, activation: int) -> float:
    if activation == RELU:
        return error if value > 0 else 0.0
    if activation == LOGISTIC:
        return error * (value * (1 - value))
    return error * (1 - value**2) if activation == TANH else error


@kernel
def _through_output(weights: Array, errors: Array, hidden: Array, activation: int) -> Array:
    """The errors of the hidden units, before their activation."""
    several = len(weights) > 1
    back = np.dot(weights.T, errors) if several else np.empty(hidden.shape)
    for unit in range(len(hidden)):
        weight = weights[0, unit]
        for i in range(hidden.shape[1]):
            error = back[unit, i] if several else weight * errors[0, i]
            back[unit, i] = _through_activation(error, hidden[unit, i], activation)
    return back


@kernel
def _pool(windows: Array) -> Array:
    units, pool, rows = windows.shape
    if pool == 1:
        return windows.reshape(units, rows)
    largest = np.full((units, rows), -np.inf)
    for unit in range(units):
        for p in range(pool):
            for i in range(rows):
                largest[unit, i] = max(largest[unit, i], windows[unit, p, i])
    return largest


@kernel
def _through_pool(errors: Array, windows: Array, largest: Array) -> Array:
    """Each error goes to the first patch that held its window's largest value."""
    units, pool, rows = windows.shape
    if pool == 1:
        return errors
    for unit in range(units):
        for p in range(pool):
            for i in range(rows):
                taken = errors[unit, i] if windows[unit, p, i] == largest[unit, i] else 0.0
                windows[unit, p, i] = taken
                errors[unit, i] -= taken
    return windows.reshape(-1, rows)


@kernel
def _forward(parameters: Array, shape: Shape, Z: Array) -> tuple[Array, Array, Array]:
    filters, weights, biases = layers(parameters, shape)
    rows = Z.shape[1] // len(shape.patches)
    windows = np.dot(filters, Z).reshape(-1, shape.pool, rows)
    _activate(windows.reshape(-1), shape.activation)
    hidden = _pool(windows)
    raw = (
        np.dot(weights, hidden) if shape.outputs > 1 else np.dot(weights[0], hidden).reshape(1, -1)
    )
    for k in range(shape.outputs):
        for i in range(rows):
            raw[k, i] += biases[k]
    return windows, hidden, raw


@kernel
def forward(parameters: Array, shape: Shape, X: Array) -> Array:
    """Outputs × rows."""
    raw = np.empty((shape.outputs, len(X)))
    for first in range(0, len(X), 256):
        rows = np.arange(first, min(first + 256, len(X)))
        part = _forward(parameters, shape, _read_patches(X, rows, shape.patches))[2]
        for k in range(shape.outputs):
            for i in range(len(rows)):
                raw[k, first + i] = part[k, i]
    return raw


@kernel
def _output_errors(raw: Array, Y: Array, w: Array, rows: Array, classifies: bool) -> float:
    """Replace outputs by the gradient of the summed loss, which is returned."""
    loss, likelihood = 0.0, 1.0
    if classifies:
        softmax(raw)
    for k in range(len(raw)):
        for i in range(len(rows)):
            truth, weight = Y[k, rows[i]], w[rows[i]]
            miss = raw[k, i] - truth
            if not classifies:
                loss += weight * miss**2 / 2
            elif truth or len(raw) == 1:
                chance = max(1 - abs(miss), 1e-16)
                if weight == 1 and likelihood > 1e-250:  # One logarithm then serves many rows.
                    likelihood *= chance
                else:
                    loss, likelihood = loss - weight * np.log(chance) - np.log(likelihood), 1.0
            raw[k, i] = weight * miss
    return loss - np.log(likelihood)


@kernel
def backward(
    parameters: Array,
    shape: Shape,
    X: Array,
    Y: Array,
    w: Array,
    rows: Array,
    alpha: float,
    gradient: Array,
) -> float:
    """The batch's summed loss plus ½·alpha·‖weights‖². Its gradient goes into `gradient`."""
    filters, weights, _ = layers(parameters, shape)
    to_filters, to_weights, to_biases = layers(gradient, shape)
    Z = _read_patches(X, rows, shape.patches)
    windows, hidden, errors = _forward(parameters, shape, Z)
    loss = _output_errors(errors, Y, w, rows, shape.classifies)
    if shape.outputs > 1:
        np.dot(errors, hidden.T, to_weights)
    else:
        np.dot(hidden, errors[0], to_weights[0])
    back = _through_output(weights, errors, hidden, shape.activation)
    back = _through_pool(back, windows, hidden).reshape(shape.filters, -1)
    if len(Z) <= FEW_VECTORS:
        inner_products(to_filters, back, Z)
    else:
        np.dot(back, Z.T, to_filters)
    for k in range(shape.outputs):
        to_biases[k] = errors[k].sum()
    for layer, to_layer, bias in ((filters, to_filters, 1), (weights, to_weights, 0)):
        for k in range(len(layer)):
            for a in range(layer.shape[1] - bias):
                to_layer[k, a] += alpha * layer[k, a]
                loss += alpha * layer[k, a] ** 2 / 2
    return loss


@kernel
def adam(
    parameters: Array, shape: Shape, X: Array, Y: Array, w: Array, schedule: Schedule, key: int
) -> Array:
    """Train in place until the loss stalls. Returns each epoch's mean loss."""
    gradient, mean, square = [np.zeros(len(parameters)) for _ in range(3)]
    order, losses, total = np.arange(len(X)), np.zeros(schedule.epochs), w.sum()
    best, stalled, decay, slow_decay = np.inf, 0, 1.0, 1.0
    for epoch in range(schedule.epochs):
        if len(X) > schedule.batch:
            shuffle(order, random_key(key, epoch))
        for first in range(0, len(X), schedule.batch):
            rows, weight = order[first : first + schedule.batch], 0.0
            for row in rows:
                weight += w[row]
            losses[epoch] += (
                backward(parameters, shape, X, Y, w, rows, schedule.alpha, gradient) / total
            )
            decay, slow_decay = 0.9 * decay, 0.999 * slow_decay
            rate, share = schedule.rate * np.sqrt(1 - slow_decay) / (1 - decay), 1 / weight
            for j in range(len(parameters)):
                slope = gradient[j] * share + 1e-100  # Keeps clear of slow subnormal numbers.
                mean[j] = 0.9 * mean[j] + 0.1 * slope
                square[j] = 0.999 * square[j] + 0.001 * slope**2
                parameters[j] -= rate * mean[j] / (np.sqrt(square[j]) + 1e-8)
        stalled = stalled + 1 if losses[epoch] > best - schedule.tol else 0
        best = min(best, losses[epoch])
        if stalled > schedule.patience:
            return losses[: epoch + 1]
    return losses
