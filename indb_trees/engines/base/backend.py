"""What a connection holds of an engine."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Protocol

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.engine import Engine
from indb_trees.engines.base.results import Result
from indb_trees.engines.base.statements import Delivery, Parameters


class Host(Protocol):
    """Our connection, as the driver's methods see it when they are offered as its own."""

    @property
    def connection(self) -> object:
        """The object that the user holds."""

    @property
    def cursor(self) -> Any:
        """The cursor of the connection's last statement."""

    def run(self, sql: str, parameters: Parameters, delivery: Delivery) -> Result:
        """Run a script that may hold calls, and return its last result."""

    def is_plain(self, sql: str) -> bool:
        """Return whether a script is certain to need nothing of ours."""

    def database(self) -> AbstractContextManager[Database]:
        """Make the connection ready for other work."""


class Backend:
    """The entry to an engine's folder: an open engine, the class of its `Database`, and the driver's own methods."""

    database_type: ClassVar[type[Database]]

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def attribute(self, name: str, host: Host) -> Any:
        """Return an attribute of the driver's connection, as our connection offers it."""
        return getattr(self.engine.connection, name)


def group_of(type_name: str, patterns: Mapping[str, str]) -> str | None:
    """Return which of PEP 249's type objects, such as STRING, has a pattern that matches a driver's name for a type."""
    return next((group for group, pattern in patterns.items() if re.fullmatch(pattern, type_name)), None)
