"""A model from a task: one fit on every row, which takes new rows as the task took its own."""

from oodlearn.models.model import Model, fit

__all__ = ["Model", "fit"]
