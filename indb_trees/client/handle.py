"""What `Connection.model` returns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from indb_trees.client.cursor import Cursor
from indb_trees.client.frames import checked_count
from indb_trees.engines.base.dialect import Family
from indb_trees.engines.base.engine import Parameters
from indb_trees.engines.duckdb.dialect import DuckDBDialect
from indb_trees.engines.shipping import shipped_sql
from indb_trees.errors import Error, public, wrong_type
from indb_trees.explain.wording import Wording
from indb_trees.model.table import load
from indb_trees.report import outline, plots
from indb_trees.report import page as report
from indb_trees.report.printable import printable
from indb_trees.session.parameters import is_collection
from indb_trees.session.session import Session
from indb_trees.syntax.parser import parse_table_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHAP_ROWS = 1000


class StoredModel:
    """A model table as it was when this was made. Each `table` is the name of a table or a view."""

    def __init__(self, session: Session, name: str) -> None:
        self._session, self.name = session.in_default_dialect(), name
        with self._session.database() as db:
            self.dialect = db.dialect
            self._model = model = load(db, self.quoted(name), name)
            self._wording = Wording(self.dialect, model, db.catalog.keywords())
        self.header, self.nodes, self.tree_count, self.depth = model.header, model.nodes, model.tree_count, model.depth

    @public
    def rules(self) -> pd.DataFrame:
        return self.query(f"SELECT * FROM TreeRules (ON {self.quoted(self.name)})")

    @public
    def importance(self, table: str | None = None) -> pd.DataFrame:
        rows = f"ON {self.quoted(table)} AS InputTable" if table is not None else ""
        return self.query(f"SELECT * FROM FeatureImportance (ON {self.quoted(self.name)} {rows})")

    @public
    def text(self, tree: int = 0, max_depth: int = 4) -> str:
        return outline.text(self._branches(tree, max_depth))

    @public
    def to_sql(self, table: str, dialect: str = "duckdb") -> str:
        """One SELECT of the table's columns, `prediction` and `prob_<label>`, which needs nothing else."""
        if not isinstance(dialect, str):
            raise wrong_type("dialect", "text", dialect)
        return shipped_sql(self._model, parse_table_name(table), dialect)

    @public
    def plot_tree(self, tree: int = 0, max_depth: int = 3) -> Figure:
        return plots.tree(self._branches(tree, max_depth))

    @public
    def plot_importance(self, table: str | None = None) -> Figure:
        return plots.importance(self.importance(table))

    @public
    def plot_learning_curve(self) -> Figure:
        return plots.learning_curve(self._recorded("learning_curve", "XGBoost"))

    @public
    def plot_pruning_path(self) -> Figure:
        return plots.pruning_path(self._recorded("pruning_path", "a DecisionTree with Prune"))

    @public
    def plot_partial_dependence(self, table: str, inputs: Sequence[str] | None = None) -> Figure:
        """Of `inputs`, or else of the six most important."""
        given = [] if inputs is None else [inputs] if isinstance(inputs, str) or not is_collection(inputs) else inputs
        names: list[Any] = list(given) or list(self.importance()["feature"][:6])
        for name in names:
            if not isinstance(name, str):
                raise wrong_type("An input's name", "text", name)
        found = self.query(
            f"SELECT * FROM PartialDependence ({self.on(table)} USING InputColumns(?))",
            [list(map(DuckDBDialect().name, names))],
        )
        return plots.partial_dependence(found, {item.name: item.kind for item in self.header.inputs})

    @public
    def plot_shap(self, table: str) -> Figure:
        """The spread of each input's values over a sample of the rows."""
        dialect, names = self.dialect, [item.name for item in self.header.inputs]
        content = dialect.hash(*map(dialect.name, self.columns_of(table)))
        # Copies of a row are numbered, or they would all be drawn together.
        turn = dialect.hash(content, f"row_number() OVER (PARTITION BY {content} ORDER BY {content} ASC)")
        turns = f"SELECT *, {turn} AS indb_turn FROM {self.quoted(table)}"
        rows = f"(SELECT * FROM ({turns}) AS turns ORDER BY indb_turn ASC LIMIT {_SHAP_ROWS})"
        lists = {
            "feature": dialect.array(list(map(dialect.text, names))),
            "value": dialect.array([dialect.name(dialect.own_name(f"shap_{name}")) for name in names]),
        }
        values = f"SELECT {dialect.unnested(lists)} FROM SHAP (ON {rows} ON {self.quoted(self.name)})"
        spread = f"avg(abs(value)) AS size, {dialect.quantiles('value', [0.05, 0.25, 0.5, 0.75, 0.95])} AS spread"
        return plots.shap(self.query(f"SELECT feature, {spread} FROM ({values}) GROUP BY 1 ORDER BY 2 DESC, 1 ASC"))

    @public
    def report(self, table: str | None = None) -> str:
        """One page of HTML that needs no other file."""
        return report.page(self, table)

    @public
    def summary(self) -> dict[str, str]:
        header = self.header
        facts = {"Trainer": header.function, "Response": header.response, "Classes": ", ".join(header.labels)}
        facts |= {"Inputs": f"{len(header.inputs):,}", "Trees": f"{self.tree_count:,}", "Nodes": f"{len(self.nodes):,}"}
        facts |= {"Depth": str(self.depth), "Training rows": f"{header.statistics.get('rows', 0):,}".removeprefix("0")}
        facts |= {
            f"Validation {name}": f"{value:.6g}" for name, value in header.statistics.get("validation", {}).items()
        }
        return {name: value for name, value in facts.items() if value}

    def __repr__(self) -> str:
        lines = [self.name, *(f"{name}: {value}" for name, value in self.summary().items())]
        return "\n".join([*map(printable, lines), "", *["The first tree:"] * (self.tree_count > 1), self.text()])

    def _repr_html_(self) -> str:
        return report.overview(self)

    def query(self, sql: str, parameters: Parameters = None) -> pd.DataFrame:
        return Cursor(self._session).execute(sql, parameters).df()

    def columns_of(self, table: str) -> list[str]:
        """Those that a model could read."""
        with self._session.database() as db:
            return [own.name for own in db.columns(self.quoted(table)) if own.family is not Family.OTHER]

    def quoted(self, table: str) -> str:
        return self.dialect.name(*parse_table_name(table))

    def on(self, table: str) -> str:
        return f"ON {self.quoted(table)} ON {self.quoted(self.name)} AS Model"

    def _branches(self, tree: int, max_depth: int) -> outline.Branch:
        tree, max_depth = checked_count("tree", tree), checked_count("max_depth", max_depth)
        return outline.branches(self._model, self._wording, tree, max_depth)

    def _recorded(self, key: str, source: str) -> pd.DataFrame:
        records: list[dict[str, Any]] = self.header.statistics.get(key, [])
        if not records:
            raise Error(
                f"The model {self.name} has no {key.replace('_', ' ')}. One that is trained here by {source} has."
            )
        return pd.DataFrame(records)
