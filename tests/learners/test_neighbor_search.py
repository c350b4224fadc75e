import numpy as np
import pytest
from scipy.spatial.distance import cdist

from oodlearn.learners.neighbor_search import screen_for, search

ROWS = {
    "distinct": lambda X: X,
    "tied": np.round,
    "too close for single precision": lambda X: X[np.arange(len(X)) % 70] + 1e-7 * X,
    "with a far row": lambda X: X * np.where(np.arange(len(X)) == 5, 1e9, 1)[:, None],
    "all alike": lambda X: X[:1].repeat(len(X), axis=0),
}


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("features", [3, 120])
@pytest.mark.parametrize("kind", ROWS)
def test_each_cell_has_the_neighbours_of_a_stable_sort(kind, features, exact):
    rows = ROWS[kind](np.random.default_rng(0).normal(size=(330, features)))
    known, X, m, n = rows[:260], rows[260:], np.array([0, 7, 200]), np.array([4, 60])
    distances, positions = search(X, screen_for(known), m, n, 4, exact)
    for cell, (i, j) in enumerate(np.ndindex(len(n), len(m))):
        own = np.r_[: n[i], 60 : 60 + m[j]]
        squares = cdist(X, known[own], "sqeuclidean")
        assert (positions[:, cell] == own[squares.argsort(kind="stable")[:, :4]]).all()
        if exact:
            assert distances[:, cell] == pytest.approx(np.sort(squares)[:, :4])
