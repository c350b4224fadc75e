"""Rows drawn afresh from distributions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from oodlearn.losses import Loss, Truth
from oodlearn.sampling.features import form_of
from oodlearn.sampling.holdouts import Holdout, Trial, on_labels
from oodlearn.sampling.nests import Nest
from oodlearn.sampling.rows import TARGET, Rows
from oodlearn.sampling.seeds import Keys, generator
from oodlearn.tasks.balance import balanced_positions
from oodlearn.tasks.data import Data, Request, Stage
from oodlearn.tasks.distributions import Distribution
from oodlearn.tasks.labels import as_labels, as_targets
from oodlearn.typing import Array

Sampler = Callable[[np.random.Generator, int], tuple[Any, Any]]

FIRST_CHUNK = 128
PILOT_ROWS = 2000
MOST_ROWS = 100_000_000


class Population(Data):
    """A target sampler and source samplers. A pilot draw finds their classes and checks them."""

    def __init__(
        self, target: Sampler, sources: list[Sampler], loss: Any, stage: Stage | None = None
    ) -> None:
        if not sources or not all(map(callable, [target, *sources])):
            raise ValueError(
                "target and source must be distributions or functions (rng, size) -> (X, y). "
                "For finite data use Task.from_arrays or Task.from_table."
            )
        self.target, self.sources = target, sources
        self.stage, self.n_sources, self.notes, self.domains = stage, len(sources), [], []
        self.columns: list[Any] | None = None
        first = target(generator(0), 2)
        if isinstance(first, tuple) and isinstance(first[0], pd.DataFrame):
            self.columns = list(first[0].columns)
        pilots = [self.sample(side, generator(0), PILOT_ROWS) for side in (target, *sources)]
        if len(shapes := {X.shape[1:] for X, _ in pilots}) > 1:
            raise ValueError(f"Target and source rows must have one shape, not {sorted(shapes)}.")
        self.pilots = [y for _, y in pilots]
        if len({y.dtype.kind == "U" for y in self.pilots}) > 1:
            raise ValueError("One side's labels are text and another's are numbers. Use one kind.")
        self.features = self.columns or list(range(pilots[0][0][0].size))
        self.row_bytes = 8 * pilots[0][0][0].size
        self._read_labels(self.labels(), loss)

    def __str__(self) -> str:
        return f"distributions: a target and {len(self.sources)} source(s)"

    def default_grid(self, balanced: bool) -> tuple[list[int], list[int]]:
        return [10, 30, 100, 300, 1000], [10, 30, 100]

    def largest_sizes(self, balanced: bool) -> tuple[int, int]:
        return MOST_ROWS // 2, MOST_ROWS // 2

    def check_sizes(self, m: int, n: int, balanced: bool, unlabelled: int = 0) -> None:
        if m + n > MOST_ROWS:
            raise ValueError(f"m + n can be at most {MOST_ROWS:,}, not {m + n:,}.")

    def bayes_risk(self, loss: Loss) -> float | None:
        return self.target.bayes_risk(loss) if isinstance(self.target, Distribution) else None

    def labels(self) -> Array:
        return np.concatenate(self.pilots)

    def target_labels(self) -> Array:
        return as_targets(self.pilots[0], self.classes)

    def identity(self) -> dict[str, Any]:
        return {"the sampler target": self.target, "the sampler source": self.sources}

    def sample(self, sampler: Sampler, rng: np.random.Generator, size: int) -> tuple[Array, Array]:
        drawn = sampler(rng, size)
        if not isinstance(drawn, tuple | list) or len(drawn) != 2:
            raise ValueError(f"A sampler must return (X, y), not a {type(drawn).__name__}.")
        X, y = drawn[0], as_labels(drawn[1])
        if self.columns is not None and isinstance(X, pd.DataFrame):
            X = X[self.columns]
        try:
            X = np.ascontiguousarray(X, dtype=float if np.ndim(X) < 3 else None)  # Images as given.
        except ValueError as error:
            raise ValueError(f"A sampler's X must be numbers ({error}). Encode its text.") from None
        if len(X) != size or len(y) != size:
            raise ValueError(f"Asked for {size} rows, a sampler gave {len(X)} of X, {len(y)} of y.")
        return X[:, None] if X.ndim == 1 else X, y

    def draw(self, request: Request, keys: Keys) -> list[Trial]:
        m, n, balanced, test_size, unlabelled, linear = request
        domain = np.concatenate([np.full(n[-1], TARGET), self._source_turns(m[-1], keys.source)])
        streams = [
            self._stream(side, keys.source if side >= 0 else keys.target, count, balanced)
            for side, count in enumerate(
                np.bincount(domain + 1, minlength=1).tolist(), start=TARGET
            )
        ]
        place = domain.argsort(kind="stable").argsort()
        X, labels = (np.concatenate(column)[place] for column in zip(*streams, strict=True))

        holdouts, classes = self._holdouts(labels, keys.test, test_size, linear)
        rows = Rows(X, as_targets(labels, classes), classes, None, domain, None, form_of(X))
        if unlabelled:
            rows.unlabelled = self.sample(self.target, generator(keys.target, 0, 1), unlabelled)[0]
        return [Trial(Nest(rows, m, n, keys.learner), holdouts)]

    def _source_turns(self, m: int, key: int) -> Array:
        if self.stage:
            return np.arange(m) // self.stage.rows % len(self.sources)
        return (np.arange(m) + key % len(self.sources)) % len(self.sources)

    def _stream(self, side: int, key: int, count: int, balanced: bool) -> tuple[Array, Array]:
        """The first rows of a side. Chunks of fixed sizes make them independent of `count`."""
        sampler = self.sources[side] if side >= 0 else self.target
        rng = generator(key, side + 1)
        chunks: list[tuple[Array, Array]] = []

        def first_labels(size: int) -> Array:
            while (drawn := sum(len(y) for _, y in chunks)) < max(size, 1):
                X, y = self.sample(sampler, rng, max(drawn, FIRST_CHUNK))
                order = rng.permutation(len(y))  # A sampler may return its rows class by class.
                chunks.append((X[order], y[order]))
            return np.concatenate([y for _, y in chunks])

        index = np.arange(count)
        if balanced:
            # Sources start on different classes, so that their odd rows balance too.
            classes, place = np.unique(self.pilots[side + 1]), (side - key) % len(self.sources)
            index = balanced_positions(first_labels, classes, count, key, place)
        labels = first_labels(count)[index]
        return np.concatenate([X for X, _ in chunks])[index], labels

    def _holdouts(
        self, labels: Array, key: int, test_size: int, linear: bool
    ) -> tuple[list[Holdout], Array | None]:
        """For each loss the best measure there is, and the classes that this trial has met."""
        known = self.target if isinstance(self.target, Distribution) else None
        # A distribution's own formulas count classes as it does, so no source may add one.
        if known and self.classes is not None and len(self.classes) != known.n_classes:
            known = None
        holdouts, left = [], dict(enumerate(self.losses))
        if known and linear:
            exact = [each for i, loss in left.items() if (each := known.closed_form(i, loss))]
            if exact:
                holdouts.append(Holdout(known.probes, Truth(np.zeros(0), self.classes), exact))
            for each in exact:
                del left[each.loss]
        if not left:
            return holdouts, self.classes

        X, y = self.sample(self.target, generator(key), test_size)
        classes = self.classes
        if classes is not None and not np.isin(met := np.concatenate([labels, y]), classes).all():
            classes = np.union1d(classes, met)  # A class too rare for the pilot.
        by_posterior = known.measures(X, left) if known else {}
        y = as_targets(y, classes)
        measures = [by_posterior.get(i) or on_labels(i, loss) for i, loss in left.items()]
        return [*holdouts, Holdout(X, Truth(y, classes), measures)], classes
