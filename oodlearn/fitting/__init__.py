"""The learner protocol, and the adapter that gives it to anyone else's estimator."""
