"""An imbalanced table, with and without SMOTE

One wine in seven among the reds (Cortez et al.) is rated 7 or more. Each learner gets 400 distinct
red wines and no source. Scores are means over 40 splits of this table. The vote is a hard one,
so its ROC curve has a single corner.
"""

import numpy as np
from matplotlib.figure import Figure
from sklearn.ensemble import VotingClassifier

import oodlearn as ood
from oodlearn import learners as own

N = 400


def scores(task, learners):
    risk = ood.sweep(task, learners, m=0, n=N, trials=40, resamples=0).risk()
    return 1 - risk.pivot(index="learner", columns="loss", values="estimate").loc[list(learners)]


def run(data):
    wine = ood.datasets.wine(data).drop_duplicates()
    wine["quality"] = np.where(wine.quality >= 7, "good", "other")
    task = ood.Task.from_table(
        wine, "quality", "colour", "red", loss=[ood.losses.f1("good"), "auc"]
    )
    models = {
        "logistic": own.LogisticRegression(),
        "Gaussian SVM": own.SVC(),
        "polynomial SVM": own.SVC(kernel="poly", coef0=1),
        "tree": own.DecisionTreeClassifier(max_depth=5),
        "forest": own.RandomForestClassifier(),
    }
    models["vote"] = VotingClassifier(list(models.items()))
    plain = {name: own.Standardized(model) for name, model in models.items()}
    smote = {name: own.Standardized(own.Oversampled(model)) for name, model in models.items()}
    yield scores(task, plain).join(scores(task, smote), rsuffix=" with SMOTE").reset_index()
    for title, learners in (("without SMOTE", plain), ("with SMOTE", smote)):
        figure = ood.plots.roc(task, learners, 0, N, positive="good")
        figure.axes[0].set_title(f"One split, {title}")
        yield figure

    penalties, figure = np.logspace(-2, 4, 13), Figure((7.5, 3), dpi=150, layout="constrained")
    axes = figure.subplots(1, 2, subplot_kw={"xscale": "log", "xlabel": "logistic penalty λ = 1/C"})
    for name, wrap in (("plain", lambda model: model), ("SMOTE", own.Oversampled)):
        path = scores(
            task,
            {str(p): own.Standardized(wrap(own.LogisticRegression(C=1 / p))) for p in penalties},
        )
        for ax, loss in zip(axes, path, strict=True):
            ax.plot(penalties, path[loss], "o-" if name == "plain" else "s--", label=name)
            ax.set_ylabel(loss)
    axes[0].legend()
    yield figure
