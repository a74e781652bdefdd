"""What `Connection.model` returns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from indb_trees.client.cursor import Cursor
from indb_trees.client.frames import checked_count
from indb_trees.engines.base.dialect import Family, Spelling
from indb_trees.engines.base.statements import Parameters
from indb_trees.engines.shipping import DEFAULT_DIALECT, shipped_sql
from indb_trees.errors import Error, public, wrong_type
from indb_trees.model.table import load
from indb_trees.report import dependence_plot, outline, plots
from indb_trees.report import page as report
from indb_trees.report.printable import printable
from indb_trees.report.shap_spread import shap_spread
from indb_trees.session.parameters import is_collection
from indb_trees.session.session import Session
from indb_trees.syntax.parser import parse_table_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_USUAL_CURVES = 6


class StoredModel:
    """A model table as it was when this was made. Each `table` is the name of a table or a view."""

    def __init__(self, session: Session, name: str) -> None:
        self._session = session.in_default_dialect()
        self.name = name
        with self._session.database() as db:
            self.dialect = db.dialect
            self._model = load(db, self.quoted(name), name)
        self.header = self._model.header
        self.nodes = self._model.nodes
        self.tree_count = self._model.tree_count
        self.depth = self._model.depth

    @public
    def rules(self) -> pd.DataFrame:
        """Return each leaf's rule as a SQL condition."""
        return self._query(f"SELECT * FROM TreeRules (ON {self.quoted(self.name)})")

    @public
    def importance(self, table: str | None = None) -> pd.DataFrame:
        """Return each input's importance: by gain, and with a `table` also by shuffling."""
        rows = f"ON {self.quoted(table)} AS InputTable" if table is not None else ""
        return self._query(f"SELECT * FROM FeatureImportance (ON {self.quoted(self.name)} {rows})")

    @public
    def text(self, tree: int = 0, max_depth: int = 4) -> str:
        """Return the top of one tree as text."""
        return outline.text(self._branches(tree, max_depth))

    @public
    def to_sql(self, table: str, dialect: str = DEFAULT_DIALECT) -> str:
        """Return one SELECT of the table's columns, `prediction` and `prob_<label>`, which needs nothing else."""
        if not isinstance(dialect, str):
            raise wrong_type("dialect", "text", dialect)
        return shipped_sql(self._model, parse_table_name(table), dialect)

    @public
    def plot_tree(self, tree: int = 0, max_depth: int = 3) -> Figure:
        """Draw the top of one tree."""
        return plots.tree(self._branches(tree, max_depth))

    @public
    def plot_importance(self, table: str | None = None) -> Figure:
        """Draw `importance` as bars."""
        return plots.importance(self.importance(table))

    @public
    def plot_learning_curve(self) -> Figure:
        """Draw a booster's loss against its rounds."""
        return plots.learning_curve(self._recorded(self.header.learning_curve, "learning curve", "XGBoost"))

    @public
    def plot_pruning_path(self) -> Figure:
        """Draw a pruned tree's loss against its number of leaves."""
        return plots.pruning_path(self._recorded(self.header.pruning_path, "pruning path", "a DecisionTree with Prune"))

    @public
    def plot_partial_dependence(self, table: str, inputs: Sequence[str] | None = None) -> Figure:
        """Draw the mean prediction against each of `inputs`, or else of the six most important."""
        names = _input_names(inputs) or list(self.importance()["feature"][:_USUAL_CURVES])
        # An argument takes names in double quotes on every engine. An empty name is a blank.
        quoted = [Spelling().name(name or " ") for name in names]
        tables = f"ON {self.quoted(table)} ON {self.quoted(self.name)} AS Model"
        found = self._query(f"SELECT * FROM PartialDependence ({tables} USING InputColumns(?))", [quoted])
        return dependence_plot.partial_dependence(found, self.header.input_kinds)

    @public
    def plot_shap(self, table: str) -> Figure:
        """Draw the spread of each input's SHAP values over a sample of the rows."""
        inputs = [item.name for item in self.header.inputs]
        columns = self.columns_of(table)
        return plots.shap(
            self._query(shap_spread(self.dialect, self.quoted(self.name), inputs, self.quoted(table), columns))
        )

    @public
    def report(self, table: str | None = None) -> str:
        """Return one page of HTML that needs no other file."""
        return report.page(self, table)

    @public
    def summary(self) -> dict[str, str]:
        """Return the main facts about the model, by their titles."""
        return outline.summary(self._model)

    def __repr__(self) -> str:
        lines = [printable(self.name), *(printable(f"{title}: {fact}") for title, fact in self.summary().items()), ""]
        if self.tree_count > 1:
            lines.append("The first tree:")
        return "\n".join([*lines, self.text()])

    def _repr_html_(self) -> str:
        return report.overview(self)

    def _query(self, sql: str, parameters: Parameters = None) -> pd.DataFrame:
        return Cursor(self._session).execute(sql, parameters).df()

    def columns_of(self, table: str) -> list[str]:
        """Return the names of those columns of a table that a model could read."""
        with self._session.database() as db:
            return [column.name for column in db.columns(self.quoted(table)) if column.family is not Family.OTHER]

    def quoted(self, table: str) -> str:
        """Return a table's name as the engine's SQL spells it."""
        return self.dialect.name(*parse_table_name(table))

    def _branches(self, tree: int, max_depth: int) -> outline.Branch:
        return outline.branches(self._model, checked_count("tree", tree), checked_count("max_depth", max_depth))

    def _recorded(self, records: list[dict[str, float]], what: str, source: str) -> pd.DataFrame:
        if not records:
            raise Error(f"The model {self.name} has no {what}. One that is trained here by {source} has.")
        return pd.DataFrame(records)


def _input_names(inputs: Any) -> list[str]:
    """Return the names in an argument that is None, one name or a collection of them."""
    if inputs is None:
        return []
    names: list[Any] = list(inputs) if is_collection(inputs) and not isinstance(inputs, str) else [inputs]
    for name in names:
        if not isinstance(name, str):
            raise wrong_type("An input's name", "text", name)
    return names
