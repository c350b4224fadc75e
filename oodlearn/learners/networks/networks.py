"""Neural networks with one hidden layer, dense or convolutional."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from oodlearn.arguments import NON_NEGATIVE, NONE, POSITIVE, Rule, one_of, whole
from oodlearn.fitting.hypotheses import Hypothesis
from oodlearn.fitting.learner import (
    CLASSIFIER,
    RANDOM_STATE,
    REGRESSOR,
    Learner,
    fitted_attribute,
    keep_parameters,
)
from oodlearn.fitting.rules import Scoring, indicators
from oodlearn.learners.networks import backpropagation
from oodlearn.learners.networks.backpropagation import LOGISTIC, RELU, Schedule, Shape, adam, layers
from oodlearn.sampling.features import as_matrix
from oodlearn.sampling.rows import Rows, same_classes
from oodlearn.typing import Array, Seed

ACTIVATIONS = ("identity", "logistic", "tanh", "relu")  # In the kernel's numbering.
_TRAINING_RULES = {
    "alpha": NON_NEGATIVE,
    "batch_size": one_of("auto") | whole(1),
    "learning_rate_init": POSITIVE,
    "max_iter": whole(1),
    "tol": NON_NEGATIVE,
    "n_iter_no_change": whole(1),
    "random_state": RANDOM_STATE,
}


def _sizes(wording: str, count: int) -> Rule:
    def allows(value: Any) -> bool:
        sizes = value if isinstance(value, tuple | list) else [value]
        return len(sizes) == count and all(map(whole(1).allows, sizes))

    return Rule(wording, allows)


@dataclass
class Network(Scoring):
    shape: Shape
    parameters: Array
    classifies: bool
    losses: Array
    classes: Array | None
    origin: float = 0.0  # Inputs are (x − origin)·unit.
    unit: float = 1.0

    def inputs(self, X: Array) -> Array:
        X = X if X.ndim == 2 and X.dtype == np.float64 else as_matrix(X)
        return X if (self.origin, self.unit) == (0, 1) else (X - self.origin) * self.unit

    def raw(self, X: Array) -> Array:
        return backpropagation.forward(self.parameters, self.shape, self.inputs(X))


class NetworkLearner(Learner):
    alpha: float
    batch_size: Any
    learning_rate_init: float
    max_iter: int
    tol: float
    n_iter_no_change: int
    loss_curve_ = fitted_attribute("losses")

    @property
    def n_iter_(self) -> int:
        return len(self.loss_curve_)

    @property
    def coefs_(self) -> list[Array]:
        filters, weights, _ = layers(self._fitted().parameters, self._fitted().shape)
        return [filters[:, :-1].T, weights.T]

    @property
    def intercepts_(self) -> list[Array]:
        filters, _, biases = layers(self._fitted().parameters, self._fitted().shape)
        return [filters[:, -1], biases]

    def _untrained(self, rows: Rows, seed: int) -> Network:
        raise NotImplementedError

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Network:
        return self.resume(None, rows, seed, None)

    def resume(
        self, hypothesis: Hypothesis | None, rows: Rows, seed: int, epochs: int | None
    ) -> Network:
        network = hypothesis or self._untrained(rows, self._seed(seed))
        assert isinstance(network, Network)
        if hypothesis and not same_classes(network.classes, rows.classes):
            network = _with_new_outputs(network, self._untrained(rows, self._seed(seed)))
        epochs = epochs or self.max_iter
        batch = 200 if self.batch_size == "auto" else int(self.batch_size)
        rate, patience = float(self.learning_rate_init), int(self.n_iter_no_change)
        schedule = Schedule(float(self.alpha), rate, batch, int(epochs), float(self.tol), patience)
        parameters = network.parameters.copy()
        data = network.inputs(rows.X), indicators(rows), rows.weights
        losses = adam(parameters, network.shape, *data, schedule, self._seed(seed))
        if not np.isfinite(parameters).all():
            raise ValueError("The network's weights overflowed. Wrap it in Standardized.")
        return replace(network, parameters=parameters, losses=losses)


def _with_new_outputs(network: Network, fresh: Network) -> Network:
    layers(fresh.parameters, fresh.shape)[0][:] = layers(network.parameters, network.shape)[0]
    return replace(fresh, origin=network.origin, unit=network.unit)


def _glorot(
    rows: Rows, patches: Array, pool: int, filters: int, activation: int, seed: int
) -> Network:
    """A network with uniform weights, of the widths that scikit-learn starts from."""
    outputs, classifies = rows.n_classes if rows.n_classes > 2 else 1, rows.n_classes > 0
    inputs, units = patches.shape[1], filters * len(patches) // pool
    rng, factor = np.random.default_rng(seed), 2 if activation == LOGISTIC else 6
    parameters = [
        rng.uniform(-1, 1, (fan_in + 1) * fan_out) * math.sqrt(factor / (fan_in + fan_out))
        for fan_in, fan_out in ((inputs, filters), (units, outputs))
    ]
    shape = Shape(patches, int(pool), int(filters), outputs, activation, classifies)
    return Network(shape, np.concatenate(parameters), classifies, np.zeros(0), rows.classes)


class _Perceptron(NetworkLearner):
    _rules: ClassVar = _TRAINING_RULES | {
        "hidden_layer_sizes": _sizes("the size of one hidden layer, such as (100,)", 1),
        "activation": one_of(*ACTIVATIONS),
    }
    hidden_layer_sizes: Any
    activation: str

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        activation: str = "logistic",
        *,
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate_init: float = 1e-3,
        max_iter: int = 200,
        tol: float = 1e-4,
        n_iter_no_change: int = 10,
        random_state: Seed = None,
    ) -> None:
        keep_parameters(locals())

    def _untrained(self, rows: Rows, seed: int) -> Network:
        whole_row, units = np.arange(rows.X.shape[1])[None], np.ravel(self.hidden_layer_sizes)[0]
        return _glorot(rows, whole_row, 1, units, ACTIVATIONS.index(self.activation), seed)


class MLPClassifier(_Perceptron):
    """One hidden layer and a sigmoid or softmax output, trained on cross-entropy by Adam.

    Args:
        hidden_layer_sizes: The number of hidden units, as in `(100,)`.
        activation: "logistic", "tanh", "relu" or "identity".
        alpha: The strength of the L2 penalty.
        batch_size: The rows of each step; "auto" is 200.
        learning_rate_init: Adam's step size.
        max_iter: The most passes over the rows.
        tol: A pass that lowers the loss by less is no improvement.
        n_iter_no_change: Training stops after more passes than this without improvement.
        random_state: A seed. In a sweep, None takes the trial's.
    """

    capabilities = replace(CLASSIFIER, continues=True)


class MLPRegressor(_Perceptron):
    """One hidden layer and a linear output, trained on squared error by Adam.

    Args:
        hidden_layer_sizes: The number of hidden units, as in `(100,)`.
        activation: "logistic", "tanh", "relu" or "identity".
        alpha: The strength of the L2 penalty.
        batch_size: The rows of each step; "auto" is 200.
        learning_rate_init: Adam's step size.
        max_iter: The most passes over the rows.
        tol: A pass that lowers the loss by less is no improvement.
        n_iter_no_change: Training stops after more passes than this without improvement.
        random_state: A seed. In a sweep, None takes the trial's.
    """

    capabilities = replace(REGRESSOR, continues=True)


class ConvNetClassifier(NetworkLearner):
    """Zero-padded 2-D convolution, ReLU, max pooling and softmax, trained by Adam.

    Each row is an image: height × width, with channels first or last if it has any. A flattened
    one is square, unless `image_shape` gives its height and width.
    Pixels are scaled by the mean and spread of all the training pixels.

    Args:
        image_shape: The height and width of flattened images that are not square.
        n_filters: The number of filters.
        kernel_size: The side of each filter.
        pool_size: The side of each pooling window.
        alpha: The strength of the L2 penalty.
        batch_size: The rows of each step; "auto" is 200.
        learning_rate_init: Adam's step size.
        max_iter: The most passes over the rows.
        tol: A pass that lowers the loss by less is no improvement.
        n_iter_no_change: Training stops after more passes than this without improvement.
        random_state: A seed. In a sweep, None takes the trial's.
    """

    capabilities = replace(CLASSIFIER, continues=True, accepts=frozenset({"matrix", "array"}))
    _rules: ClassVar = _TRAINING_RULES | {
        "image_shape": NONE | _sizes("(height, width)", 2),
        "n_filters": whole(1),
        "kernel_size": whole(1),
        "pool_size": whole(1),
    }
    image_shape: Any
    n_filters: int
    kernel_size: int
    pool_size: int

    def __init__(
        self,
        *,
        image_shape: tuple[int, int] | None = None,
        n_filters: int = 16,
        kernel_size: int = 3,
        pool_size: int = 2,
        alpha: float = 1e-4,
        batch_size: int | str = 32,
        learning_rate_init: float = 0.01,
        max_iter: int = 40,
        tol: float = 1e-3,
        n_iter_no_change: int = 5,
        random_state: Seed = None,
    ) -> None:
        keep_parameters(locals())

    def _untrained(self, rows: Rows, seed: int) -> Network:
        X, pixels = (
            as_matrix(rows.X),
            np.arange(math.prod(rows.X.shape[1:])).reshape(rows.X.shape[1:]),
        )
        if pixels.ndim == 1:
            patches = self._patches(pixels.size)
        elif pixels.ndim > 3:
            raise ValueError(f"A row of shape {pixels.shape} is no image.")
        else:  # Of three axes, the shorter of the outer two holds the channels.
            channels = np.atleast_3d(pixels)
            channels = (
                channels if len(channels) < channels.shape[2] else channels.transpose(2, 0, 1)
            )
            patches = np.hstack([self._under_kernel(each) for each in channels])
        network = _glorot(rows, patches, self.pool_size**2, self.n_filters, RELU, seed)
        origin = np.average(X.mean(axis=1), weights=rows.weight)
        variance = np.average(((X - origin) ** 2).mean(axis=1), weights=rows.weight)
        return replace(network, origin=origin, unit=variance**-0.5 if variance else 1.0)

    def _patches(self, pixels: int) -> Array:
        height, width = self.image_shape or (math.isqrt(pixels),) * 2
        if height * width != pixels:
            raise ValueError(
                f"Rows of {pixels} feature(s) are no images of {height} × {width} pixels. "
                "Give image_shape=(height, width)."
            )
        return self._under_kernel(np.arange(pixels).reshape(height, width))

    def _under_kernel(self, pixels: Array) -> Array:
        """The pixels under the kernel at each position, with a pooling window's side by side."""
        size, pool = self.kernel_size, self.pool_size
        margins = [((size - 1) // 2, size // 2 + -side % pool) for side in pixels.shape]
        image = np.pad(pixels, margins, constant_values=-1)
        under = np.lib.stride_tricks.sliding_window_view(image, (size, size))
        windows = under.reshape(len(under) // pool, pool, -1, pool, size**2).swapaxes(1, 2)
        return windows.reshape(-1, size**2).copy()
