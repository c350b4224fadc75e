"""Support vector machines, with a hard or a soft margin."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from typing import ClassVar, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from oodlearn.arguments import FINITE, POSITIVE, one_of, whole
from oodlearn.fitting import Nest, Stacked
from oodlearn.fitting.hypotheses import Hypothesis, Transformed, two_sided
from oodlearn.fitting.learner import (
    CLASS_WEIGHT,
    CLASSIFIER,
    Learner,
    class_weighted,
    fitted_attribute,
)
from oodlearn.fitting.protocol import Capabilities
from oodlearn.learners.svm import smo
from oodlearn.learners.svm.screening import rough_expand
from oodlearn.sampling.rows import Rows
from oodlearn.theory.hypothesis_classes import separable
from oodlearn.typing import Array, ClassWeight

KERNELS = {"linear": smo.LINEAR, "rbf": smo.GAUSSIAN, "poly": smo.POLYNOMIAL}
MOST_STEPS = 50_000_000
FEWEST_SCREENED = 2**13  # Kernel values for each class. Fewer do not repay a second pass.


class _Products(NamedTuple):
    """Stands for some inputs: their inner products with a nest's rows, and both squared lengths."""

    products: Array
    own: Array
    lengths: Array


@dataclass
class Margins(Hypothesis):
    """A machine for each pair of classes. As in LIBSVM, it is positive for the pair's first."""

    similarity: smo.Kernel
    origin: Array
    support: Array
    vectors: Array
    counts: Array
    dual: Array  # Row k holds a vector's coefficient against the k-th of the other classes.
    intercept: Array
    steps: Array

    def pairwise(self, X: Array | _Products) -> Array:
        def expand(own: slice) -> Array:
            dual = np.ascontiguousarray(self.dual[:, own])
            if isinstance(X, _Products):
                return smo.expand_products(*X, self.support[own], dual, self.similarity)
            return smo.expand(X, self.vectors[own] - self.origin, dual, self.similarity)

        X = X if isinstance(X, _Products) else X - self.origin
        return self._by_pair(expand)[0]

    def _by_pair(self, expand: Callable[[slice], Array]) -> tuple[Array, Array]:
        """Each machine's output, from sums over each class's vectors.

        With it comes the total of the sums' last rows, which bounds the errors of rough ones.
        """
        if len(self.counts) == 2:
            sums = expand(slice(None))
            return sums[:1] + self.intercept, sums[-1:]
        sums = np.array([expand(slice(*each)) for each in pairwise([0, *self.counts.cumsum()])])
        first, second = np.triu_indices(len(self.counts), 1)
        outputs = sums[first, second - 1] + sums[second, first] + self.intercept[:, None]
        return outputs, sums[:, -1].sum(axis=0, keepdims=True)

    def _signs(self, X: Array | _Products) -> Array:
        """Numbers with the signs of `pairwise`, which is needed only for rows near a boundary."""
        if (
            isinstance(X, _Products)
            or self.similarity.kind != smo.GAUSSIAN
            or len(X) * len(self.support) < FEWEST_SCREENED * (len(self.counts) - 1)
        ):
            return self.pairwise(X)

        def expand(own: slice) -> Array:
            dual, gamma = np.ascontiguousarray(self.dual[:, own]), self.similarity.gamma
            return rough_expand(X, self.vectors[own], dual, self.origin, gamma)

        signs, errors = self._by_pair(expand)
        doubtful = np.nonzero(~(np.abs(signs) > errors).all(axis=0))[0]
        if len(doubtful):
            signs[:, doubtful] = self.pairwise(X[doubtful])
        return signs

    def predict(self, X: Array) -> Array:
        if len(self.counts) == 2:
            return (self._signs(X)[0] < 0).astype(np.intp)
        return self._tally(self._signs(X))[0].argmax(axis=1)

    def scores(self, X: Array) -> Array:
        return two_sided(self.decisions(X)) if len(self.counts) == 2 else self.decisions(X)

    def decisions(self, X: Array) -> Array:
        if len(self.counts) == 2:
            return -self.pairwise(X)[0]
        votes, margins = self._tally(self.pairwise(X))
        return votes + margins / (3 * (np.abs(margins) + 1))  # Margins only break ties.

    def _tally(self, outputs: Array) -> tuple[Array, Array]:
        pairwise = outputs.T
        first, second = np.eye(len(self.counts))[np.array(np.triu_indices(len(self.counts), 1))]
        return (pairwise >= 0) @ (first - second) + second.sum(axis=0), pairwise @ (first - second)


class SVC(Learner):
    """Maximises Σαᵢ − ½ ΣΣ αᵢαⱼyᵢyⱼK(xᵢ, xⱼ) with 0 ≤ αᵢ ≤ C·wᵢ and Σαᵢyᵢ = 0.

    `C=inf` is the hard margin. With more than two classes, a machine for each pair votes.

    Args:
        C: The cost of a row inside the margin.
        kernel: "linear", "rbf" or "poly".
        degree: That of the polynomial kernel.
        gamma: The kernel's scale: a number, "scale" or "auto", as in scikit-learn.
        coef0: The constant of the polynomial kernel.
        tol: The tolerance at which the solver stops.
        class_weight: A weight for each class, or "balanced" to make their totals equal.
        max_iter: The most steps for each pair of classes, or -1 for the solver's own limit.
    """

    _rules: ClassVar = {
        "C": POSITIVE | one_of(np.inf),
        "kernel": one_of(*KERNELS),
        "degree": whole(0),
        "gamma": one_of("scale", "auto") | POSITIVE,
        "coef0": FINITE,
        "tol": POSITIVE,
        "class_weight": CLASS_WEIGHT,
        "max_iter": one_of(-1) | whole(1),
    }
    support_ = fitted_attribute("support")
    support_vectors_ = fitted_attribute("vectors")
    n_support_ = fitted_attribute("counts")
    n_iter_ = fitted_attribute("steps")

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        class_weight: ClassWeight = None,
        max_iter: int = -1,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.class_weight = class_weight
        self.max_iter = max_iter

    @property
    def dual_coef_(self) -> Array:
        """αᵢyᵢ for each support vector, laid out as in scikit-learn."""
        return self._fitted().dual * self._sign

    @property
    def intercept_(self) -> Array:
        margins = self._fitted()
        if self.kernel == "linear":
            return margins.pairwise(np.zeros((1, self.n_features_in_)))[:, 0] * self._sign
        return margins.intercept * self._sign

    @property
    def coef_(self) -> Array:
        if self.kernel != "linear":
            raise AttributeError("coef_ exists only with kernel='linear'.")
        margins = self._fitted()
        along = margins.pairwise(margins.origin + np.eye(self.n_features_in_))
        return (along - margins.intercept[:, None]) * self._sign

    @property
    def _sign(self) -> int:
        return -1 if len(self.n_support_) == 2 else 1

    @property
    def capabilities(self) -> Capabilities:
        linear = self.kernel == "linear"
        return replace(CLASSIFIER, probabilities=False, decisions=True, linear=linear)

    def train(self, rows: Rows, seed: int, start: Hypothesis | None = None) -> Margins:
        return self._fit(rows, self._origin(rows))

    def train_nest(self, nest: Nest) -> Stacked | None:
        """Wide rows cost most in their inner products, which all the cells can share."""
        rows = nest.rows
        if rows.X.shape[1] < smo.WIDE or len(rows) > smo.MOST_ACTIVE or self.kernel == "linear":
            return None
        known = rows.X - (origin := self._origin(rows))
        gram = known @ known.T

        def fit(j: int, i: int) -> Margins:
            index = nest.positions(nest.m[j], nest.n[i])
            margins = self._fit(rows.take(index), origin, smo.Gram(gram, index))
            return replace(margins, support=index[margins.support])

        def products(X: Array) -> _Products:
            X = X - origin
            return _Products(known @ X.T, gram.diagonal().copy(), np.einsum("ij,ij->i", X, X))

        stacked = Stacked.of(nest, nest.complete(), fit)
        return stacked and Stacked(Transformed(stacked.hypothesis, products), stacked.holds)

    def _origin(self, rows: Rows) -> Array:
        """Only the polynomial kernel depends on it. For the others, a near one saves digits."""
        return rows.X[0] * (self.kernel != "poly")

    def _fit(self, rows: Rows, origin: Array, gram: smo.Gram | None = None) -> Margins:
        similarity = smo.Kernel(
            KERNELS[self.kernel], self._gamma(rows), float(self.coef0), int(self.degree)
        )
        X, cost = rows.X - origin, self.C * class_weighted(rows, self.class_weight).weights
        members = [(rows.y == k).nonzero()[0] for k in range(rows.n_classes)]
        dual, intercepts, steps = np.zeros((rows.n_classes - 1, len(rows))), [], []
        for first, second in combinations(range(rows.n_classes), 2):
            pair, split = np.concatenate([members[first], members[second]]), len(members[first])
            y, own = np.empty(len(pair)), gram and gram.take(pair)
            y[:split], y[split:] = 1, -1
            beta, intercept, taken = self._solve(X.take(pair, 0), y, cost[pair], similarity, own)
            dual[second - 1][members[first]] = beta[:split]
            dual[first][members[second]] = beta[split:]
            intercepts.append(intercept)
            steps.append(taken)
        by_class = np.concatenate(members)
        support = by_class[np.logical_or.reduce(dual != 0)[by_class]]
        counts = np.bincount(rows.y[support], minlength=rows.n_classes)
        solution = dual.take(support, axis=1), np.array(intercepts), np.array(steps)
        return Margins(similarity, origin, support, rows.X.take(support, axis=0), counts, *solution)

    def _gamma(self, rows: Rows) -> float:
        if not isinstance(self.gamma, str):
            return float(self.gamma)
        if self.gamma == "auto":
            return 1 / rows.X.shape[1]
        weights = rows.weights / rows.weights.sum()
        centred = rows.X - (weights @ rows.X).sum() / rows.X.shape[1]
        spread = weights @ np.einsum("ij,ij->i", centred, centred)
        return 1 / spread if spread > 1e-300 else 1.0

    def _solve(
        self, X: Array, y: Array, cost: Array, similarity: smo.Kernel, gram: smo.Gram | None
    ) -> tuple[Array, float, int]:
        if np.inf == self.C and not _separates(X, y, similarity):
            raise ValueError(
                f"The classes do not separate under the {self.kernel} kernel, so there is no hard "
                "margin. Give C a finite value."
            )
        most = MOST_STEPS if self.max_iter < 0 else self.max_iter
        beta, intercept, steps = smo.solve(X, y, cost, similarity, float(self.tol), most, gram)
        if steps >= most:
            message = f"SVC stopped after {most:,} steps. Wrap it in Standardized, or lower C."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return beta, intercept, steps


def _separates(X: Array, y: Array, similarity: smo.Kernel) -> bool:
    if similarity.kind == smo.GAUSSIAN:  # It separates any rows that differ.
        return len(np.unique(X, axis=0)) == len(np.unique(np.column_stack([X, y]), axis=0))
    if similarity.kind == smo.POLYNOMIAL:
        values, vectors = np.linalg.eigh(smo.expand(X, X, np.eye(len(X)), similarity))
        X = vectors[:, values > 1e-12 * values[-1]]
    return separable(X, y > 0)
