"""Teradata's SQL around the calls, rewritten token by token so that all other text stays as it is."""
