"""The learners that the command knows by name."""

from typing import Any

lazy from sklearn import ensemble

import oodlearn as ood

# Each name's classifier and regressor, and whether it needs standardised features.
LEARNERS = {
    "logistic": ("LogisticRegressionCV", None, True),
    "lda": ("LinearDiscriminantAnalysis", None, False),
    "svm": ("SVC", None, True),
    "ridge": (None, "RidgeCV", True),
    "linear": (None, "LinearRegression", False),
    "knn": ("KNeighborsClassifier", "KNeighborsRegressor", True),
    "tree": ("DecisionTreeClassifier", "DecisionTreeRegressor", False),
    "forest": ("RandomForestClassifier", "RandomForestRegressor", False),
    "boosting": ("GradientBoostingClassifier", "GradientBoostingRegressor", False),
    "mlp": ("MLPClassifier", "MLPRegressor", True),
}
ADAPTIVE = "adaptive-"


def make_learner(name: str, task: Any) -> Any:
    classifies, base = task.classes is not None, name.removeprefix(ADAPTIVE)
    classifier, regressor, standardized = LEARNERS[base]
    kind = classifier if classifies else regressor
    if kind is None:
        suitable = ", ".join(each for each, kinds in LEARNERS.items() if kinds[not classifies])
        labels = "classes" if classifies else "numbers"
        raise ValueError(
            f"The labels are {labels}, which {name} cannot learn. Use one of {suitable}."
        )
    # The histogram kind of boosting makes no split in a sample of under 40 rows.
    learner = getattr(ensemble if base == "boosting" else ood.learners, kind)()
    if standardized and task.data.form != "sparse":  # Scaling would inflate rare words.
        learner = ood.learners.Standardized(learner, labels=kind == "MLPRegressor")
    return ood.transfer.Adaptive(learner) if name.startswith(ADAPTIVE) else learner
