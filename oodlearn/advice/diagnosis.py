"""What differs between source and target: the inputs, the label's level, or their relation."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from scipy.special import ndtri
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.utils.extmath import randomized_svd

from oodlearn.advice.score_tests import Regression, flip_test
from oodlearn.fitting import Rows
from oodlearn.fitting.scaling import Scaler
from oodlearn.learners.linear.logistic import fit_logistic
from oodlearn.losses import BY_NAME, Truth
from oodlearn.sampling.features import as_matrix
from oodlearn.tasks import Task
from oodlearn.tasks.tables.table import Table
from oodlearn.typing import Array

FALSE_ALARMS = 0.015  # For each aspect, so that all three together stay under 5%.
MOST_ROWS = 5000  # Of each side.
MOST_COLUMNS = 100  # More are summed up by principal components.
MOST_CLASSES = 5  # The commonest are each set against the rest.


class Finding(NamedTuple):
    differs: bool
    estimate: float
    low: float
    high: float
    columns: list[int]  # Those that differ, the clearest first.


def diagnose(task: Task, seed: int = 0) -> pd.DataFrame:
    """What differs between the sources, taken together, and the target.

    Args:
        task: One from `Task.from_table` or `Task.from_arrays`.
        seed: Decides the tests' random draws.

    Returns:
        A row for each `aspect`, with whether it `differs`, a size with its 95% limits, and the
            `features` through which it differs. The size of "inputs" is the AUC with which a
            classifier tells the sides apart. That of "level" is the target's offset at equal
            inputs, and that of "relation" the typical change in a prediction beyond it; both are
            in the label's unit, or in log-odds.
    """
    if not isinstance(table := getattr(task, "data", None), Table):
        raise ValueError("diagnose needs a task from Task.from_table or Task.from_arrays.")
    rng = np.random.default_rng(seed)
    rows, names = _standardised(table, rng)
    inputs, odds = _inputs(rows, rng)
    if inputs.differs:  # A linear fit of a curve depends on where its rows lie, so align them.
        rows = rows.weighted(np.where(rows.is_target, 1, odds.clip(1e-3, 5)))
    unknown = Finding(False, np.nan, np.nan, np.nan, [])
    level, relation = (unknown, unknown) if table.separate else _labels(rows, rng)
    found = pd.DataFrame([inputs, level, relation])
    features = [
        list(dict.fromkeys(names[i] for i in own)) if names else [] for own in found.pop("columns")
    ]
    found.insert(0, "aspect", ["inputs", "level", "relation"])
    return found.assign(features=features)


def _standardised(table: Table, rng: np.random.Generator) -> tuple[Rows, list[Any]]:
    """Some rows of each side, centred on the target, and the feature behind each column."""
    rows, _ = table.every_row()
    sides = (
        rng.permutation(np.flatnonzero(side))[:MOST_ROWS]
        for side in (rows.is_target, ~rows.is_target)
    )
    rows = rows.take(np.concatenate(list(sides)))
    X = rows.X
    names = table.encoder.columns if table.encoder else table.features
    if isinstance(X, pd.DataFrame):
        blocks = [pd.get_dummies(X[[name]], dtype=float) for name in X]
        names = [name for name, block in zip(X, blocks, strict=True) for _ in block]
        X = (
            pd.concat(blocks, axis=1)
            .astype(float)
            .apply(lambda own: own.fillna(own.mean()))
            .fillna(0)
        )
    elif X.ndim == 1:
        X = HashingVectorizer(n_features=2**16).transform(X)
    if np.prod(X.shape[1:]) > MOST_COLUMNS:
        flat = X if issparse(X) else Scaler.of(rows.with_features(as_matrix(X)))(as_matrix(X))
        X, names = randomized_svd(flat, min(30, len(rows) // 4), random_state=0)[0], []
    rows = rows.with_features(as_matrix(X))
    scaler = Scaler(rows.X[rows.is_target].mean(axis=0), Scaler.of(rows).unit)
    return rows.with_features(scaler(rows.X)), names


def _inputs(rows: Rows, rng: np.random.Generator) -> tuple[Finding, Array]:
    """Also how much likelier each row's inputs are in the target than in the source."""
    target, d = rows.is_target, rows.X.shape[1]
    ranks = pd.DataFrame(rows.X).rank().to_numpy() / len(rows) - 0.5
    shapes = np.ascontiguousarray(
        np.hstack([ranks, ranks**2])
    )  # They show a change of place, and of spread.
    shapes = Scaler.of(rows.with_features(shapes))(shapes)
    p, columns = flip_test(
        (target - target.mean())[:, None] * shapes, rows.units(), rng, FALSE_ALARMS
    )

    sides = Rows(np.hstack([rows.X, shapes[:, d:]]), target.astype(np.intp), np.arange(2))
    scores, fold = np.zeros(len(rows)), rows.folds(5)
    for held in (fold == k for k in range(5)):
        if not (own := sides.where(~held)).lacks_class():
            rule = fit_logistic(own, 5.0)
            scores[held] = rule.raw(sides.X[held])[0] - rule.raw(own.X)[0].mean()
    truth = Truth(sides.y, sides.classes, rows.units())
    outputs, auc = np.stack([-scores, scores], axis=-1)[None], BY_NAME["auc"]
    area = 1 - auc.risks(truth, outputs)[0]
    # Folds share their training rows, which about doubles the variance where nothing differs.
    reach = ndtri(0.975) * np.sqrt(2 * (auc.influence(truth, outputs, len(rows)) ** 2).sum())
    differs = p < FALSE_ALARMS or area - 1.5 * reach > 0.5
    odds = np.exp(np.clip(scores - np.median(scores[target]), -30, 30))
    limits = max(area - reach, 0), min(area + reach, 1)
    return Finding(bool(differs), area, *limits, [column % d for column in columns]), odds


def _labels(rows: Rows, rng: np.random.Generator) -> tuple[Finding, Finding]:
    """The level and the relation; of several classes, those of the class that differs most."""
    outcomes = [rows]
    if rows.n_classes > 2:
        common = np.bincount(rows.y).argsort()[::-1][:MOST_CLASSES]
        outcomes = [
            replace(rows, y=(rows.y == k).astype(np.intp), classes=np.arange(2)) for k in common
        ]
    found = [_compare(own, rng, FALSE_ALARMS / len(outcomes)) for own in outcomes]
    level, relation = (
        max(own, key=lambda f: (f.differs, abs(f.estimate))) for own in zip(*found, strict=True)
    )
    return level, relation


def _compare(rows: Rows, rng: np.random.Generator, alarms: float) -> tuple[Finding, Finding]:
    """A linear or logistic model in which the target has its own intercept, and its own slopes."""
    X, own, d = rows.X, rows.is_target[:, None], rows.X.shape[1]
    shared, slopes = np.hstack([X, own]), own * X
    full = Regression.of(rows.with_features(np.hstack([shared, slopes])))
    p, columns = flip_test(
        Regression.of(rows.with_features(shared)).scores(slopes), rows.units(), rng, alarms
    )
    spread = X[rows.is_target] / np.sqrt(own.sum())
    size = float(np.linalg.norm(spread @ full.coef[d + 1 :]))
    errors, spread = (np.linalg.qr(each, mode="r") for each in (full.pulls[:, d + 1 : -1], spread))
    noise = np.linalg.norm(
        rng.normal(size=(500, len(errors))) @ errors @ np.transpose(spread), axis=1
    )
    estimate, reach = np.sqrt(max(size**2 - (noise**2).mean(), 0)), np.quantile(noise, 0.95)
    relation = Finding(p < alarms, estimate, max(size - reach, 0), size + reach, columns)

    # The level is that at the target's mean inputs. Where slopes differ, their doubt is its own.
    tilt, null = (
        slopes @ full.coef[d + 1 :],
        Regression.of(rows.with_features(np.hstack([X, slopes]))),
    )
    shares = null.curvatures * rows.is_target
    drift = shares * (tilt - shares @ tilt / shares.sum())
    p, _ = flip_test(
        replace(null, residuals=null.residuals + drift).scores(own), rows.units(), rng, alarms
    )
    error = np.hypot(np.linalg.norm(full.pulls[:, d]), np.linalg.norm(drift) / shares.sum())
    offset, reach = full.coef[d], ndtri(0.975) * error
    return Finding(p < alarms, offset, offset - reach, offset + reach, []), relation
