"""How shared code gets the SQL that suits an engine, without naming one."""

from __future__ import annotations

from typing import Self

from indb_trees.engines.base.dialect import Dialect


class Plan:
    """The portable SQL for one job. An engine with a better way lists a subclass in `Dialect.plans`."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect

    @classmethod
    def of(cls, dialect: Dialect) -> Self:
        """Return the dialect's own subclass of this plan, or else the portable one."""
        chosen = next((plan for plan in dialect.plans() if issubclass(plan, cls)), cls)
        return chosen(dialect)
