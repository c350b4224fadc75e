"""Training rows, nested samples, holdouts and seeds."""
