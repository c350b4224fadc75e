"""Losses: those that have names, and your own."""

from oodlearn.losses.built_in import BY_NAME, RowLoss, best_constant, f1
from oodlearn.losses.choosing import as_losses, worst_group
from oodlearn.losses.loss import Loss, Truth

__all__ = ["BY_NAME", "Loss", "RowLoss", "Truth", "as_losses", "best_constant", "f1", "worst_group"]
