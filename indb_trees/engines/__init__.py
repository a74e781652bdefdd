"""Databases: a dialect writes SQL, an engine runs it."""
