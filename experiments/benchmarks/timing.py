"""What the benchmarks share: the data, the hand-written peer, and a fair stopwatch."""

import time
import warnings

import numpy as np
import sklearn
from joblib import Parallel, delayed
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

import oodlearn as ood

M, N, TEST_SIZE = [0, 30, 100, 300, 1000], [10, 30, 100], 1000
SECONDS = 2.0


def halves(features=10, classes=2):
    """A target and a source of 3,000 rows each. The source's features are moved by 0.3."""
    X, y = make_classification(
        6000,
        features,
        n_informative=min(5, features),
        n_redundant=2 * (features > 6),
        n_classes=classes,
        flip_y=0.05,
        random_state=0,
    )
    return (X[:3000], y[:3000]), (X[3000:] + 0.3, y[3000:])


def embeddings(classes=2, features=384):
    """The same as correlated features of unit length, with a falling spectrum and a common mean."""
    rng = np.random.default_rng(0)
    latent, y = make_classification(
        6000, 64, n_informative=20, n_redundant=0, n_classes=classes, flip_y=0.05, random_state=0
    )
    latent = latent / latent.std(axis=0) + 0.3 * (np.arange(6000) >= 3000)[:, None]
    mixing = rng.normal(size=(64, features)) / np.sqrt(np.arange(1, 65))[:, None]
    X = latent @ mixing + rng.normal(size=(6000, features)) + rng.normal(size=features)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return (X[:3000], y[:3000]), (X[3000:], y[3000:])


def timed(run, *arguments):
    start = time.perf_counter()
    result = run(*arguments)
    return time.perf_counter() - start, result


def side_by_side(*runs, seconds=SECONDS, rounds=5, step=1):
    """For each `run(trials)`: its seconds a trial, and its result.

    After a warm-up, each gets enough trials for `seconds`. They then take turns, and the best
    round counts, since a busy machine only ever adds time.
    """
    counts, best = [], []
    for run in runs:
        run(trials := step)
        while (found := timed(run, trials))[0] < seconds:
            trials = step * int(trials * min(1.2 * seconds / found[0], 20) / step + 1)
        counts.append(trials)
        best.append(found)
    for _ in range(rounds - 1):
        for i, run in enumerate(runs):
            best[i] = min(best[i], timed(run, counts[i]), key=lambda each: each[0])
    return [
        (elapsed / trials, result) for trials, (elapsed, result) in zip(counts, best, strict=True)
    ]


def swept(task, learner, trials, n_jobs=1, **options):
    """Each trial's mean risk over the grid, by the first loss."""
    options = {"m": M, "n": N, "test_size": TEST_SIZE, "resamples": 0} | options
    with warnings.catch_warnings(action="ignore"):
        results = ood.sweep(task, learner, trials=trials, n_jobs=n_jobs, progress=False, **options)
    return (
        results.records["task"].risk[0, 0, ..., results.records["task"].runs.own].mean(axis=(0, 1))
    )


def _peer_trials(model, target, source, trials):
    (X, y), (source_X, source_y), risks = target, source, []
    classifies = is_classifier(model)
    with (
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore"),
    ):
        for trial in trials:
            rng = np.random.default_rng(trial)
            own, borrowed = rng.permutation(len(y)), rng.permutation(len(source_y))
            cells = []
            for n in N:
                test_X, test_y = X[own[n : n + TEST_SIZE]], y[own[n : n + TEST_SIZE]]
                for m in M:
                    train_X = np.concatenate([X[own[:n]], source_X[borrowed[:m]]])
                    train_y = np.concatenate([y[own[:n]], source_y[borrowed[:m]]])
                    if classifies and np.ptp(train_y) == 0:
                        predicted = train_y[0]
                    else:
                        predicted = clone(model).fit(train_X, train_y).predict(test_X)
                    errors = predicted != test_y if classifies else (predicted - test_y) ** 2
                    cells.append(errors.mean())
            risks.append(np.mean(cells))
    return risks


def peer(model, target, source, trials, n_jobs=1):
    """The same, from the joblib loop that a careful user writes."""
    shares = np.array_split(np.arange(trials), n_jobs)
    parts = Parallel(n_jobs)(delayed(_peer_trials)(model, target, source, each) for each in shares)
    return np.concatenate(parts)


def gap_in_errors(ours, theirs):
    """The difference of two mean risks, in standard errors."""
    spread = np.concatenate([ours - ours.mean(), theirs - theirs.mean()]).std(ddof=2)
    return (ours.mean() - theirs.mean()) / (spread * np.sqrt(1 / len(ours) + 1 / len(theirs)))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names):
    row(*names)
    row(*["---"] * len(names))
