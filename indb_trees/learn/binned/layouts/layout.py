"""What every layout of bins provides, and what it is asked for."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

from indb_trees.arrays import Flags, Integers
from indb_trees.engines.base.dialect import Dialect
from indb_trees.learn.tree.candidates import Candidates
from indb_trees.learn.tree.histogram import CellNumbering


def is_in_nodes(dialect: Dialect, nodes: range) -> str:
    return f"node BETWEEN {dialect.varying(nodes.start)} AND {dialect.varying(nodes.stop - 1)}"


def node_position(dialect: Dialect, nodes: range) -> str:
    """Write SQL for the position of a row's node among `nodes`."""
    return f"(node - {dialect.varying(nodes.start)})"


def cell_sql(numbering: CellNumbering, node: str | None = None, slot: str | None = None, bin: str | None = None) -> str:
    """Write SQL for the part of a cell's number that comes from those given. The class `y` comes with the node."""
    terms = []
    if node:
        terms.append(f"{node}::BIGINT * {numbering.node_step}")
    if slot:
        terms.append(f"{slot}::BIGINT * {numbering.slot_step}")
    if bin:
        terms.append(f"{bin}::INTEGER * {numbering.bin_step}" if numbering.bin_step > 1 else bin)
    if node and numbering.classes > 1:
        terms.append("y")
    return " + ".join(terms)


@dataclass(frozen=True)
class HistogramRequest:
    """Which rows of a workspace to sum, and by what."""

    dialect: Dialect
    # A FROM item, with about so many rows.
    table: str
    table_rows: int
    nodes: range
    numbering: CellNumbering
    # The columns of packed words to sum, and how many bits each uses.
    words: Mapping[str, int]
    # For each of `nodes`, whether its rows count; None if all do.
    chosen: Flags | None = None

    @property
    def node(self) -> str:
        """SQL for a row's node, as the histogram numbers it."""
        return node_position(self.dialect, self.nodes)

    @property
    def from_where(self) -> str:
        """The FROM and WHERE clauses that give the rows."""
        is_in_range = is_in_nodes(self.dialect, self.nodes)
        if self.chosen is None:
            return f"FROM {self.table} WHERE {is_in_range}"
        # Only CASE promises that no other row reaches the look-up.
        is_chosen = f"CASE WHEN {is_in_range} THEN {self.dialect.bit(self.chosen, self.node)} = 1 END"
        return f"FROM {self.table} WHERE {is_in_range} AND {is_chosen}"

    @property
    def sums(self) -> str:
        return ", ".join(f"sum({word})::BIGINT AS {word}" for word in self.words)

    @property
    def node_and_class(self) -> str:
        """The columns to group by, besides those of the slot and the bin."""
        return "node, y" if self.numbering.classes > 1 else "node"

    @property
    def carried(self) -> str:
        """The columns that a subquery must pass on."""
        return ", ".join([self.node_and_class, *self.words])

    def totals(self) -> str:
        """Write the query of a histogram that has one slot and one bin."""
        cell = cell_sql(self.numbering, self.node)
        return f"SELECT {cell} AS cell, {self.sums} {self.from_where} GROUP BY {self.node_and_class}"

    def by_slot_and_bin(self, cells: str) -> str:
        """Write the histogram's query from `cells`, a query of the `carried` columns, `slot` and `bin`."""
        cell = cell_sql(self.numbering, self.node, "slot", "bin")
        return f"SELECT {cell} AS cell, {self.sums} FROM ({cells}) AS q GROUP BY {self.node_and_class}, slot, bin"


class Layout(ABC):
    """The columns in which a row holds its bins, and the SQL that reads them."""

    # The SQL of one round should differ from that of the next only in its constant lists.
    has_uniform_sql = False

    def __init__(self, dialect: Dialect, columns: list[str]) -> None:
        self.dialect = dialect
        self.columns = columns

    def missing_aggregates(self) -> list[str] | None:
        """Write an aggregate for whether each input has a missing value, or return None if that is dear to learn."""
        return None

    def copied(self, candidates: Candidates) -> list[str]:
        """Write the select items that copy the bins which trees over `candidates` need."""
        return self.columns

    @abstractmethod
    def bin(self, input: int) -> str:
        """Write SQL for a row's bin of one input."""

    @abstractmethod
    def looked_up_bin(self, inputs: Integers, index: str, candidates: Candidates) -> str:
        """Write SQL for a row's bin of the input `inputs[index]`, in rows that were `copied` for `candidates`."""

    @abstractmethod
    def histogram(self, request: HistogramRequest, candidates: Candidates) -> str:
        """Write a query of each `cell` that has rows, followed by its sums."""
