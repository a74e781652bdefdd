"""One of the user's statements on its way to an engine, and the values that its SQL can name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

Parameters = Sequence[object] | Mapping[str, object] | None


@dataclass
class Bindings:
    """The Python values that the SQL of one statement can name. That includes all SQL of ours that reads its inputs."""

    # The user's parameters that were given a placeholder, under names that we made up.
    parameters: dict[str, object] = field(default_factory=dict)
    # The user's parameters that were written into the SQL instead, as that SQL.
    constants: list[str] = field(default_factory=list)
    # The variables of the code that runs the statement, among which some engines look for DataFrames.
    variables: dict[str, Any] = field(default_factory=dict)


class Delivery(Enum):
    """When a statement's rows are worked out."""

    # The engine may wait until they are fetched.
    STREAMED = auto()
    # At once, because they must outlive the scratch tables that they come from.
    MATERIALIZED = auto()
    # Each time that the user reads them, through an object of the driver's. Only `Backend.attribute` asks for this.
    DEFERRED = auto()


@dataclass(frozen=True)
class Creation:
    """The parts of `CREATE [OR REPLACE] [TEMPORARY] {TABLE | VIEW} name ...`, for an engine that must emulate it."""

    name: str
    replaces: bool
    is_temporary: bool
    # The SQL after the name.
    definition: str


@dataclass(frozen=True)
class Request:
    """SQL of the user's to send, with all that an engine needs to know about it, so that none has to parse it."""

    sql: str
    # Its first word, such as SELECT or INSERT, or else CREATE TABLE or CREATE VIEW. Empty for a whole script.
    command: str = ""
    delivery: Delivery = Delivery.STREAMED
    # We composed it, so its parameters are those of the `Bindings`. Otherwise it must arrive byte for byte.
    is_rewritten: bool = False
    # The parameters of SQL that is not rewritten, as the user gave them.
    parameters: Parameters = ()
    # It holds the long expressions of a model.
    scores: bool = False
    creation: Creation | None = None
