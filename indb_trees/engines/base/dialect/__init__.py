"""Writing SQL for an engine, without running any."""

from indb_trees.engines.base.dialect.dialect import Dialect, bit_digits
from indb_trees.engines.base.dialect.spelling import Spelling, Unquoted
from indb_trees.engines.base.dialect.types import Clock, Column, Family

__all__ = ["Clock", "Column", "Dialect", "Family", "Spelling", "Unquoted", "bit_digits"]
