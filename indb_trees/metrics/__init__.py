"""Every measure of how good predictions are."""
