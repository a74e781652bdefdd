"""The functions that explain a model."""
