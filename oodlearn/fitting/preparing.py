"""From whatever the user calls a learner to a `Trainer`, refusing what cannot work."""

from collections.abc import Mapping, Sequence
from typing import Any

from oodlearn.arguments import listing, named
from oodlearn.fitting.adapter import Adapter
from oodlearn.fitting.estimators import is_native, parameters, parts, predicts, unfitted
from oodlearn.fitting.protocol import Capabilities, Trainable
from oodlearn.fitting.skada_adapter import SkadaAdapter, is_skada
from oodlearn.fitting.skorch_adapter import SkorchAdapter, is_network
from oodlearn.fitting.trainer import Trainer
from oodlearn.losses import Loss
from oodlearn.sampling.features import form_of
from oodlearn.typing import Array, Estimator


def prepare(learner: Estimator) -> Trainer:
    """A private copy of the learner that is quick to train many times.

    Args:
        learner: A `Learner`, or any object with `fit` and `predict`.
    """
    return Trainer(_trainable(unfitted(learner) if is_native(learner) else learner))


def capabilities_of(learner: Estimator) -> Capabilities:
    """What a learner declares, or what can be told of anyone else's estimator.

    Args:
        learner: A `Learner`, or any object with `fit` and `predict`.
    """
    return _trainable(learner).capabilities


def _trainable(learner: Any) -> Trainable:
    if is_native(learner):
        return learner
    return (
        SkorchAdapter if is_network(learner) else SkadaAdapter if is_skada(learner) else Adapter
    )(learner)


def check_estimator(learner: Any) -> None:
    if isinstance(learner, type):
        raise TypeError(f"Give a learner, such as {learner.__name__}(), and not its class.")
    if not (hasattr(learner, "fit") and predicts(learner)):
        raise TypeError(f"A learner needs fit(X, y) and predict(X), which {learner!r} lacks.")
    _trainable(learner).check()


def name_learners(learners: Any) -> dict[str, Any]:
    """One learner or a dict of them, checked and by name."""
    if isinstance(learners, list | tuple):
        raise TypeError("Give several learners as a dict, such as {'ridge': Ridge(), ...}.")
    if not isinstance(learners, Mapping):
        learners = {default_name(learners): learners}
    for learner in learners.values():
        check_estimator(learner)
    return named(learners, "learner")


def default_name(learner: Any) -> str:
    inner = getattr(learner, "learner", None) if is_native(learner) else None
    return type(learner).__name__ + ("" if inner is None else f"({default_name(inner)})")


def check_suits(
    name: str, learner: Any, losses: Sequence[Loss], classes: Array | None, y: Array
) -> None:
    """Refuse a learner that cannot learn the labels y, or cannot give what the losses need."""
    can, needs = capabilities_of(learner), {loss.needs: loss.name for loss in losses}
    if can.kind == "regressor" and classes is not None:
        if any(loss.kind == "classes" for loss in losses) or classes.dtype.kind == "U":
            raise ValueError(
                f"{name!r} is a regressor, but the task has classes ({listing(classes, 5)}). "
                "Use a classifier, or give numeric labels and loss='squared'."
            )
    elif can.kind == "classifier" and classes is None and (y % 1).any():
        raise ValueError(
            f"{name!r} is a classifier, but the task is a regression. Use a regressor."
        )
    by_pairs = any(parameters(p).get("decision_function_shape") == "ovo" for p in parts(learner))
    if by_pairs and "scores" in needs and classes is not None and len(classes) > 2:
        raise ValueError(
            f"The {needs['scores']} loss needs a score for each class. "
            f"Give {name!r} decision_function_shape='ovr'."
        )
    if "probabilities" in needs and not can.probabilities:
        raise ValueError(
            f"The {needs['probabilities']} loss needs predict_proba, which {name!r} lacks. Choose "
            "another loss, or wrap its classifier in scikit-learn's CalibratedClassifierCV."
        )


def check_features(name: str, learner: Any, X: Any) -> None:
    """Refuse a learner that needs numbers, if the features X hold text."""
    form = form_of(X)
    text = X.select_dtypes(["number", "bool"]).shape != X.shape if form == "frame" else X.ndim == 1
    if text and "frame" not in capabilities_of(learner).accepts:
        raise ValueError(
            f"{name!r} needs numeric features, and the task has text. Use Task.from_table with "
            "encode=True, naming free text in text=; or put it in a Pipeline, after an encoder."
        )
