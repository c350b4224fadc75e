"""Learners whose rules are linear in the features."""
