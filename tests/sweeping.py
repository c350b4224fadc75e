"""Small, silent sweeps."""

import oodlearn as ood


def sweep(tasks, learners, **options):
    small = {"m": [20], "n": [10], "trials": 5, "resamples": 0, "n_jobs": 1, "progress": False}
    return ood.sweep(tasks, learners, **small | options)


def risks(tasks, learners, **options):
    return sweep(tasks, learners, **options).trials.risk.to_numpy()


def task_of(table, **options):
    """The task of the `patients` fixture, or of a table like it."""
    return ood.Task.from_table(table, **{"label": "ill", "domain": "site", "target": "A"} | options)
