"""Choosing each input's bins."""
