"""The training rows, checked and under generated names, so that no user's name can collide with ours."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.dialect import Column
from indb_trees.learn.tree.packing import scale_for
from indb_trees.model.inputs import Input

MAX_CLASSES = 1000
# A numeric response with more distinct values is a quantity, unless the call asks for classification.
MAX_UNREQUESTED_CLASSES = 20
# Of a weight, and of the response in regression.
MAX_MAGNITUDE = 1e100


class Weighting(Enum):
    """What a row's weight means."""

    # So many copies of the row.
    COPIES = auto()
    # The same, in a table that has a row for each cell of its inputs and response.
    COUNTS = auto()
    # How much the one row matters.
    IMPORTANCE = auto()

    @property
    def with_class_weights(self) -> Weighting:
        """What the weights mean once they are multiplied by those of the classes."""
        return self if self is Weighting.COUNTS else Weighting.IMPORTANCE


@dataclass(frozen=True)
class ResponseColumns:
    """The user's columns for the response and the weight, and how to read the response."""

    response: Column
    weight: Column | None
    # None leaves it to the data: a few distinct whole numbers are classes.
    classify: bool | None
    # For validation rows: the classes that training saw.
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Projection:
    """The parts of a query that reads only some inputs. Planning one of them all for each would be quadratic."""

    table: str
    # The select items that every such query needs, and one for each input. Both are empty if `table` holds them.
    shared_items: tuple[str, ...]
    input_items: tuple[str, ...]
    # Select items that are worked out from those.
    derived_items: tuple[str, ...]
    condition: str

    def rows_with(self, inputs: Sequence[int]) -> str:
        rows = self.table
        if self.input_items:
            items = [*self.shared_items, *(self.input_items[j] for j in inputs)]
            rows = f"(SELECT {', '.join(items)} FROM {rows}) AS q"
        return f"(SELECT {', '.join(['*', *self.derived_items])} FROM {rows} WHERE {self.condition}) AS q"


@dataclass(frozen=True)
class Source:
    """The rows that a trainer learns from, and what is known about them.

    `rows` is a FROM item with these columns:

    - `y`, the class's number or the value to predict, and `response`, as the user gave it;
    - `w`, the weight;
    - `key`, a hash that differs from row to row and fixes the row's random draws;
    - `k0`, `k1`, ..., the user's id columns;
    - `x0`, `x1`, ..., the inputs; or else `rid`, which joins the row to its `cells`;
    - where rows share an id, that id's `group_key` and its `stratum`, the class that it counts as in a fold.
    """

    rows: str
    inputs: tuple[Input, ...]
    # The number of id columns.
    ids: int
    # The classes, in the order of their numbers. There are none in regression.
    labels: tuple[str, ...]
    count: int
    # The number of rows that had no response or no weight.
    dropped: int
    total_weight: float
    is_weighted: bool
    weighting: Weighting
    # Those of `rows` that training reads.
    columns: tuple[str, ...]
    # For key-value input with many attributes: a FROM item of `rid`, `input`, and its `number` or its `text`.
    cells: str | None = None
    # The value of an attribute that a row has no cell for.
    absent: str | None = None
    is_sample: bool = False
    # The inputs are known to have no NaN and no text that must be trimmed or normalised.
    is_plain: bool = True
    # A cheaper way than `rows` to read a few inputs. It holds only while the rows and their weights stay the same.
    projection: Projection | None = None

    @property
    def has_copies(self) -> bool:
        """Whether a weight stands for so many observations."""
        return self.weighting is not Weighting.IMPORTANCE

    @property
    def is_grouped(self) -> bool:
        """Whether some rows share an id."""
        return "group_key" in self.columns

    @property
    def input_columns(self) -> list[str]:
        return [f"x{j}" for j in range(len(self.inputs))]

    def input_numbers(self, categorical: bool) -> list[int]:
        """Return the numbers of the categorical inputs, or of the numeric ones."""
        return [j for j, item in enumerate(self.inputs) if item.kind.is_categorical == categorical]

    def is_too_wide(self, db: Database) -> bool:
        """Whether no scratch table can hold the rows. They are then read from a copy of the user's columns."""
        return not self.cells and len(self.inputs) > db.dialect.most_columns

    def rows_with(self, inputs: Sequence[int]) -> str:
        """Write a FROM item that has at least `w`, any `group_key` and these inputs."""
        return self.projection.rows_with(inputs) if self.projection else self.rows

    def items(self, **changed: str) -> str:
        """Write the select items of `columns`, with the `changed` SQL in place of some."""
        return ", ".join(f"{changed[name]} AS {name}" if name in changed else name for name in self.columns)

    def with_rows(self, rows: str) -> Source:
        """Return a source that reads another FROM item. Its counts are still those of this one."""
        return replace(self, rows=rows, projection=None)

    def recounted(self, db: Database, rows: str | None = None) -> Source:
        """Return this source with the count and the total weight that its rows, or else `rows`, have now."""
        weight = "w" if self.is_weighted else "1"
        count, total = db.row(f"SELECT count(*), sum({weight}) FROM {rows or self.rows}")
        return replace(self, count=count, total_weight=float(total or 0))

    def where(self, db: Database, condition: str) -> Source:
        """Return the rows that meet a condition."""
        return self.with_rows(f"(SELECT * FROM {self.rows} WHERE {condition}) AS q").recounted(db)

    def stored(self, db: Database) -> Source:
        """Copy the rows to a scratch table, so that they stay the same after the transaction."""
        if self.is_too_wide(db):
            return self
        return self.with_rows(db.scratch.create("rows", f"SELECT {self.items()} FROM {self.rows}"))

    def concatenated(self, db: Database, other: Source) -> Source:
        """Return these rows and those of `other`, which has the same inputs. The ids are left behind."""
        left_behind = {"response", *id_columns(self.ids)}
        both = replace(self, columns=tuple(name for name in self.columns if name not in left_behind))
        # The other rows get new keys and negative `rid`s, so that they share none with these.
        key = db.dialect.hash("key")
        other_items = both.items(key=key, rid="-1 - rid", group_key=key, stratum="y" if self.labels else "0")
        rows = f"(SELECT {both.items()} FROM {self.rows} UNION ALL SELECT {other_items} FROM {other.rows}) AS q"
        if self.cells:
            other_cells = f"SELECT -1 - rid, input, number, text FROM {other.cells}"
            both = replace(both, cells=f"(SELECT * FROM {self.cells} UNION ALL {other_cells}) AS q")
        if not other.has_copies:
            both = replace(both, weighting=Weighting.IMPORTANCE)
        return both.with_rows(rows).recounted(db)

    def with_class_weights(self, db: Database, factors: Sequence[float]) -> Source:
        """Multiply each row's weight by the factor of its class."""
        factor = db.dialect.lookup(factors, "DOUBLE", "y")
        weighting = self.weighting.with_class_weights
        return replace(self._reweighted(f"w * {factor}"), is_weighted=True, weighting=weighting).recounted(db)

    def with_weights_of_ordinary_size(self, db: Database) -> Source:
        """Scale small weights up to a mean of 1. Penalties and smoothing take a weight of 1 for one row."""
        if self.has_copies or self.total_weight > 1.001 * self.count:
            return self
        mean = self._mean_weight(db)
        if mean >= 1:
            return self
        return replace(self._reweighted(f"w / {db.dialect.number(mean)}"), total_weight=float(self.count))

    def _reweighted(self, weight: str) -> Source:
        return self.with_rows(f"(SELECT {self.items(w=weight)} FROM {self.rows}) AS q")

    def _mean_weight(self, db: Database) -> float:
        # A sum of integers does not depend on the order of the rows.
        scale = scale_for(self.total_weight, 62)
        scaled = db.dialect.rounded(f"w * {db.dialect.number(scale)}")
        (total,) = db.row(f"SELECT sum({scaled}) FROM {self.rows}")
        return float(f"{total / scale / self.count:.10g}")


def id_columns(count: int) -> list[str]:
    """Return the generated names of so many id columns."""
    return [f"k{index}" for index in range(count)]
