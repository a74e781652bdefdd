"""Decision trees, forests and boosting, trained and scored inside a SQL database."""

from indb_trees.errors import Error, InternalError
from indb_trees.front.connection import Connection, connect
from indb_trees.front.cursor import Cursor

__all__ = ["Connection", "Cursor", "Error", "InternalError", "connect"]

# PEP 249
apilevel = "2.0"
threadsafety = 1
paramstyle = "qmark"
