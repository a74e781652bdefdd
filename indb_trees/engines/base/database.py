"""The database as one statement sees it."""

from indb_trees.engines.base.engine import Engine

Database = Engine
