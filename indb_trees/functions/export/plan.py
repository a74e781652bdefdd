"""The plan for PublishModel. Only some engines have macros that take a table, so the portable plan refuses."""

from __future__ import annotations

from abc import ABC, abstractmethod

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.plan import Plan
from indb_trees.errors import Error
from indb_trees.functions.framework.outputs import Location
from indb_trees.functions.framework.relation import Relation
from indb_trees.model.model import Model


class Publisher(ABC):
    """An engine's way to store one model as a table macro."""

    @abstractmethod
    def may_write(self, location: Location) -> bool:
        """Whether this name is free, or holds a model that was published before."""

    @abstractmethod
    def prepare(self, location: Location, model: Model, table: Relation) -> None:
        """Work out the macro of a model that was read from `table`, and change nothing."""

    @abstractmethod
    def write(self) -> None:
        """Create the prepared macro."""


class PublishingPlan(Plan):
    def publisher(self, db: Database) -> Publisher:
        raise Error(
            f"PublishModel cannot work on {self.dialect.title}, which has no macro that takes a table. "
            "Create a view over Predict instead."
        )
