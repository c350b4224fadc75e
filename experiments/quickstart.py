"""Do Adelie penguins help to tell the sex of Chinstraps, and of Gentoos?"""

import oodlearn as ood
from oodlearn.learners import LogisticRegression, Standardized

tasks = ood.tasks.pairs(
    ood.datasets.penguins(),
    label="sex",
    domain="species",
    target=["Chinstrap", "Gentoo"],
    source="Adelie",
    features=["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"],
)
logistic = Standardized(LogisticRegression())
results = ood.sweep(tasks, {"logistic": logistic}, m=[10, 40, 140], n=[4, 10, 20])
print(results)
ood.plots.efficiency(results).savefig("quickstart.png")
print("The figure is in quickstart.png")
