"""The functions that prepare a table for training."""
