"""Finding the best split of each node in its histograms."""
