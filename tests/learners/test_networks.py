import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.signal import correlate2d
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from oodlearn.fitting.rules import indicators
from oodlearn.learners import ConvNetClassifier, MLPClassifier, MLPRegressor
from oodlearn.learners.networks.backpropagation import backward
from oodlearn.sampling.rows import Rows


@pytest.mark.parametrize(
    ("learner", "classes"),
    [
        *[(MLPClassifier((3,), each), 2) for each in ("logistic", "tanh", "relu", "identity")],
        (MLPClassifier((3,)), 3),
        (MLPRegressor((3,)), 0),
        (ConvNetClassifier(image_shape=(3, 5), n_filters=2), 3),
    ],
)
def test_the_gradient_is_the_numerical_one(learner, classes):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(12, 15)), rng.uniform(0.5, 2, 12)
    rows = Rows(X, np.arange(12) % classes, np.arange(classes)) if classes else Rows(X, X[:, 0])
    network = learner._untrained(rows, 0)
    problem = network.shape, X, indicators(rows), weight, np.arange(12), 0.3
    gradient = np.empty_like(network.parameters)
    numerical = approx_fprime(network.parameters, lambda at: backward(at, *problem, gradient))
    backward(network.parameters, *problem, gradient)
    assert gradient == pytest.approx(numerical, abs=1e-4)


def test_the_convolution_is_scipys():
    X = np.random.default_rng(0).normal(size=(10, 24))
    X = (X - X.mean()) / X.std()
    model = ConvNetClassifier(image_shape=(4, 6), n_filters=1, max_iter=1).fit(X, np.arange(10) % 2)
    (kernel, weights), (bias, intercept) = model.coefs_, model.intercepts_
    mapped = np.maximum(correlate2d(X[0].reshape(4, 6), kernel.reshape(3, 3), "same") + bias, 0)
    logit = mapped.reshape(2, 2, 3, 2).max(axis=(1, 3)).ravel() @ weights + intercept
    assert model.predict_proba(X[:1])[0, 1] == pytest.approx(1 / (1 + np.exp(-logit[0])))


def test_the_convolutional_network_reads_held_out_digits():
    X, held_X, y, held_y = train_test_split(*load_digits(return_X_y=True), random_state=0)
    assert ConvNetClassifier(random_state=0).fit(X, y).score(held_X, held_y) >= 0.97


def test_rows_that_are_no_square_need_a_shape():
    with pytest.raises(ValueError, match="image_shape"):
        ConvNetClassifier().fit(np.eye(6), np.arange(6) % 2)
