"""SQLite, which runs shipped models and trains none."""
