"""From a trainer's ON clauses and column arguments to its training rows."""
