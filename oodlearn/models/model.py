"""Train a learner on a whole table, and predict for new rows."""

from dataclasses import dataclass
from typing import Any

from sklearn.utils.metaestimators import available_if

from oodlearn.arguments import whole
from oodlearn.fitting import Hypothesis, prepare
from oodlearn.fitting.conditions import fixed_conditions
from oodlearn.fitting.preparing import name_learners
from oodlearn.reading import Encoder
from oodlearn.reading.files import TableLike
from oodlearn.sampling.features import as_features
from oodlearn.sampling.seeds import trial_keys
from oodlearn.tasks import Task
from oodlearn.tasks.tables.preprocessing import Preprocessor
from oodlearn.tasks.tables.table import Table
from oodlearn.typing import Array, Estimator, Features, Label


@dataclass(repr=False, eq=False)
class Model:
    """What `fit` returns. It can be saved with `joblib.dump`.

    It takes rows as its task took them: a file's path, a DataFrame or an array. A table may have
    its columns in any order, further columns, missing values and new categories.

    Attributes:
        name: That of the learner.
        features: The columns that it needs.
    """

    name: str
    features: list[Label]
    _hypothesis: Hypothesis
    _classes: Array | None
    _gives_probabilities: bool
    _encoder: Encoder | None
    _preprocessor: Preprocessor | None
    _row_shape: tuple[int, ...]

    @property
    def classes_(self) -> Array:
        """The sorted classes, in the order of the columns of `predict_proba`."""
        if self._classes is None:
            raise AttributeError("A regression has no classes_.")
        return self._classes

    def predict(self, rows: TableLike | Features, encoding: str | None = None) -> Array:
        """A label for each row.

        Args:
            rows: New rows. They need no label or domain.
            encoding: That of a text file. By default it is detected.
        """
        predicted = self._hypothesis.predict(self._encode(rows, encoding))
        return predicted if self._classes is None else self._classes[predicted]

    @available_if(lambda self: self._gives_probabilities)
    def predict_proba(self, rows: TableLike | Features, encoding: str | None = None) -> Array:
        """For each row, the probability of each of `classes_`.

        Args:
            rows: New rows. They need no label or domain.
            encoding: That of a text file. By default it is detected.
        """
        return self._hypothesis.probabilities(self._encode(rows, encoding))

    def _encode(self, rows: Any, encoding: str | None) -> Any:
        if isinstance(rows, str) and not self._encoder:
            raise ValueError("The model needs a list of rows. For one text, give [text].")
        X = self._encoder.transform(rows, encoding) if self._encoder else as_features(rows)
        if X.shape[1:] != self._row_shape or not X.shape[0]:
            raise ValueError(
                f"The model needs one or more rows of shape {self._row_shape}, "
                f"not {X.shape[0]} of shape {X.shape[1:]}."
            )
        return self._preprocessor(X) if self._preprocessor else X

    def __repr__(self) -> str:
        return f"Model({self.name}, {len(self.features)} features)"


def fit(task: Task, learner: Estimator, seed: int = 0) -> Model:
    """Train a learner on every row of a task, as a sweep trains it on some.

    Args:
        task: One from `Task.from_table` or `Task.from_arrays`.
        learner: Any object with `fit` and `predict`. It is copied, and stays unfitted.
        seed: Decides whatever the learner leaves to chance.
    """
    whole(0).check(seed=seed)
    if not isinstance(table := getattr(task, "data", None), Table):
        raise ValueError(
            "fit needs a task from Task.from_table or Task.from_arrays. For distributions, draw "
            "rows with task.amalgamate(m, n) and call the learner's own fit."
        )
    task.check_learners(named := name_learners(learner))
    if len(named) > 1:
        raise ValueError("fit takes one learner. To choose among several, use ood.advise.")
    ((name, learner),) = named.items()
    rows, preprocessor = table.every_row()
    trainer, key = prepare(learner), trial_keys(seed, 0).learner
    with fixed_conditions(trainer.capabilities.seeded, threads=None):
        trainer.seed_globals(key)
        hypothesis = trainer.train(rows, key)
    can = trainer.capabilities
    classes = None if can.kind == "regressor" else task.classes
    gives = can.probabilities and classes is not None
    reading = table.encoder, preprocessor, table.X.shape[1:]
    return Model(name, task.features, hypothesis, classes, gives, *reading)
