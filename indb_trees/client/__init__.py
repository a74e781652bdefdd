"""The Python client: a PEP 249 connection, and the handle on a stored model."""
