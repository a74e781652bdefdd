"""The SQL that scores rows with a model."""
