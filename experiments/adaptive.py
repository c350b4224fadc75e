"""The efficiency of pooling and of `Adaptive` at n = 20, on many tasks.

python experiments/adaptive.py [FOLDER WITH THE HEART AND WINE FILES]
"""

import sys

from sklearn.datasets import load_breast_cancer, load_diabetes

import oodlearn as ood
from oodlearn.learners import LogisticRegression, Ridge, Standardized
from oodlearn.transfer import Adaptive


def tasks(folder):
    heart, wine = ood.datasets.heart(folder), ood.datasets.wine(folder)
    flipped = heart.assign(disease=heart.disease ^ (heart.site == "cleveland"))
    penguins = ood.datasets.penguins().dropna().drop(columns=["island", "year"])
    cancer, diabetes = (load(as_frame=True).frame for load in (load_breast_cancer, load_diabetes))
    cancer["coarse"], diabetes["sex"] = cancer["mean texture"] > 19, diabetes.sex > 0
    table = ood.Task.from_table
    return {
        **ood.tasks.pairs(heart, "disease", "site", source="cleveland"),
        **ood.tasks.pairs(heart, "disease", "site", target="cleveland"),
        "hungarian ← flipped cleveland": table(
            flipped, "disease", "site", "hungarian", "cleveland"
        ),
        "hungarian ← that and va": table(
            flipped, "disease", "site", "hungarian", ["cleveland", "va"]
        ),
        **ood.tasks.pairs(penguins, "sex", "species", source="Adelie"),
        "breast cancer: coarse ← fine texture": table(cancer, "target", "coarse", True),
        "label shift": ood.tasks.label_shift(dim=5),
        **ood.tasks.pairs(wine, "quality", "colour", loss="squared"),
        "diabetes: one sex ← the other": table(diabetes, "target", "sex", True, loss="squared"),
        "slopes shifted by 2": ood.tasks.shifted_regression(2),
    }


def main(folder=None):
    print("| Task | m | Pooled | Adaptive |\n| --- | --- | --- | --- |")
    for name, task in tasks(folder).items():
        pooled = Standardized(Ridge() if task.classes is None else LogisticRegression())
        m = min(300, task.default_grid()[0][-1])
        learners = {"pooled": pooled, "adaptive": Adaptive(pooled)}
        results = ood.sweep(
            task, learners, m=m, n=20, trials=2000, test_size=1000, resamples=0, progress=False
        )
        print(f"| {name} | {m} |", *(f"{each:.2f} |" for each in results.summary().estimate))


if __name__ == "__main__":
    main(*sys.argv[1:])
