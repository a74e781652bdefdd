"""The evaluators of predictions."""
