"""Get weights, domains and groups to the parts of an estimator that take them.

scikit-learn's metadata routing carries them. Its requests are set on a private copy, so the user
needs to set none, and those that the user did set are kept.
"""

from dataclasses import dataclass
from typing import Any

from sklearn import config_context
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

from oodlearn.fitting.estimators import children, fit_names, parameters, parts, predicts
from oodlearn.fitting.learner import Learner

# Each argument of `fit`, with the capability by which one of our learners asks for it.
METADATA = {
    "sample_weight": "weights",
    "sample_domain": "needs_domain",
    "groups": "uses_groups",
    "X_unlabelled": "uses_unlabelled",
}


@dataclass(frozen=True)
class Routes:
    """The keywords of `fit` that carry each kind of metadata, and whether they need routing on."""

    keywords: dict[str, list[str]]
    routed: bool


def wants(part: Any, name: str) -> bool:
    shared = getattr(type(part), "fit", None) is Learner.fit  # It names all, whatever is used.
    declined = shared and not getattr(part.capabilities, METADATA[name])
    return fit_names(part, name) and not declined


def find_routes(estimator: Any) -> Routes:
    """It sets the requests of the estimator's parts."""
    by_name = Routes({name: _by_name(estimator, name) for name in METADATA}, False)
    nests = children(estimator) or parameters(estimator).get("cv") is not None
    if isinstance(estimator, Learner) or not nests:
        return by_name
    try:
        with config_context(enable_metadata_routing=True):
            for part in _reached(estimator):
                _request(part)
            taken = get_routing_for_object(estimator).consumes("fit", METADATA)
    except NotImplementedError:  # A part, such as AdaBoost, that has no routing yet.
        return by_name
    taken |= {name for name in METADATA if wants(estimator, name)}
    if any(keywords and name not in taken for name, keywords in by_name.keywords.items()):
        return by_name  # A plain object among its parts has no way to make a request.
    return Routes({name: [name] * (name in taken) for name in METADATA}, True)


def _reached(estimator: Any) -> list[Any]:
    """The parts that routing deals with. One of our learners sees to those inside it."""
    inner = [] if isinstance(estimator, Learner) else children(estimator)
    return [estimator, *(part for child in inner for part in _reached(child))]


def _request(part: Any) -> None:
    if isinstance(part, Learner):
        part.set_fit_request(**{name: wants(part, name) for name in METADATA})
    for method in ("fit", "score"):
        _request_unset(part, method)
    if (scoring := parameters(part).get("scoring")) is not None and children(part):
        part.set_params(scoring=_weighted(scoring))


def _request_unset(consumer: Any, method: str) -> None:
    if setter := getattr(consumer, f"set_{method}_request", None):
        own = get_routing_for_object(consumer)
        if not isinstance(
            own, MetadataRequest
        ):  # A router lists its own request beside its parts'.
            own = getattr(dict(own).get("$self_request"), "router", MetadataRequest(owner=None))
        unset = [name for name, asked in getattr(own, method).requests.items() if asked is None]
        if unset := [name for name in unset if name in METADATA]:
            setter(**dict.fromkeys(unset, True))


def _weighted(scoring: Any) -> Any:
    """A search's scorers, which ask for the weights if their metric takes them."""
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _weighted(each) for name, each in scoring.items()}
    _request_unset(scorer := get_scorer(scoring), "score")
    return scorer


def _by_name(estimator: Any, name: str) -> list[str]:
    """The keywords that work with routing off: its own, its steps', or what a search passes on."""
    if fit_names(estimator, name):
        return [name] * wants(estimator, name)
    if hasattr(estimator, "steps"):
        return [f"{step}__{to}" for step, part in estimator.steps for to in _by_name(part, name)]
    if {"estimator", "cv", "refit"} <= parameters(estimator).keys():
        splits_by_it = get_routing_for_object(estimator.cv).consumes("split", [name])
        return [name] if splits_by_it else _by_name(estimator.estimator, name)
    return []


def takes_weights(estimator: Any) -> bool:
    """Whether they would reach every part that predicts, and not only a scaler or a calibrator."""
    if isinstance(estimator, Learner):
        return wants(estimator, "sample_weight")
    if _resamples(estimator):
        return False
    predictors = [child for child in children(estimator) if predicts(child)]
    if predictors and all(map(takes_weights, predictors)):
        return True
    draws_by_weight = "n_estimators" in parameters(estimator)  # As bagging does.
    return fit_names(estimator, "sample_weight") and (draws_by_weight or not predictors)


def _resamples(estimator: Any) -> bool:
    """Whether a step changes the rows, after which metadata would no longer line up with them."""
    return any(hasattr(step, "fit_resample") for _, step in getattr(estimator, "steps", []))


def check_domain_arrives(estimator: Any) -> None:
    """Refuse a nesting that keeps `sample_domain` from a part. It sets the parts' requests."""
    for outer in reversed(parts(estimator)):
        needy = [part for part in parts(outer) if wants(part, "sample_domain")]
        if needy and (_resamples(outer) or not find_routes(outer).keywords["sample_domain"]):
            raise ValueError(
                f"{type(needy[0]).__name__} needs sample_domain, which cannot reach it through "
                f"{type(outer).__name__}. Make it the outermost learner."
            )
