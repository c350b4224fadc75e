import numpy as np
import pytest
from imblearn.over_sampling import SMOTE, BorderlineSMOTE

from oodlearn.learners import Oversampled


def oversampled(X, y, **options):
    class Recorder:
        def fit(self, X, y):
            seen.extend([X, y])

        def predict(self, X): ...

    seen = []
    Oversampled(Recorder(), **options).fit(X, y)
    return seen


@pytest.mark.parametrize("minority", [1, 2, 10])
def test_oversampling_balances_the_classes_with_rows_between_the_minoritys(minority):
    X, y = oversampled(np.arange(30.0)[:, None], np.arange(30) < minority)
    assert y.sum() == (~y).sum() == 30 - minority
    assert X[y].max() <= minority - 1


@pytest.mark.parametrize("sampler", [SMOTE, BorderlineSMOTE])
def test_the_rows_are_those_of_imbalanced_learn(sampler):
    y = np.repeat([0, 1, 2], [30, 90, 50])
    X = np.random.default_rng(0).normal(size=(len(y), 4)) + y[:, None]
    expected = sampler(random_state=np.random.RandomState(np.random.PCG64(1))).fit_resample(X, y)
    found = oversampled(X, y, borderline=sampler is BorderlineSMOTE, random_state=1)
    assert len(found[1]) == 270 and all(map(np.array_equal, found, expected, strict=True))
