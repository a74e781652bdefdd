"""Growing trees from aggregates: read, bin, count, split."""
