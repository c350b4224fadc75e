"""XOR at each angle

The source is XOR and the target is XOR turned by an angle. Pooling fails as the angle grows. The
lifelong forest gains wherever the source's splits fit the target, whatever their labels.
"""

import oodlearn as ood
from oodlearn.learners import RandomForestClassifier
from oodlearn.transfer import LifelongForest


def run(data):
    tasks = {f"{angle}°": ood.tasks.xor(angle) for angle in range(0, 91, 15)}
    learners = {"pooled forest": RandomForestClassifier(20), "lifelong forest": LifelongForest()}
    results = ood.sweep(tasks, learners, m=[30, 150, 750], n=[25, 75], test_size=1000)
    yield ood.plots.decision_regions(tasks["90°"], learners, m=750, n=25)
    yield ood.plots.efficiency(results, task=["0°", "45°", "90°"])
    table = (
        results.summary().query("n == 25").rename(columns={"task": "efficiency at m = 750, n = 25"})
    )
    yield table.pivot(index=table.columns[0], columns="learner", values="estimate").reset_index()
