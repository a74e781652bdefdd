"""TreeRules, FeatureImportance and PartialDependence."""

from __future__ import annotations

import math
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from indb_trees.engines.dialect import Family
from indb_trees.errors import Error, suggestion
from indb_trees.functions.applying import Applying
from indb_trees.functions.arguments import objective
from indb_trees.functions.running import RESULT, Job
from indb_trees.learn.assessment import HIGHER_IS_BETTER, measured
from indb_trees.learn.sample import salt
from indb_trees.learn.settings import Progress
from indb_trees.model.inputs import Kind, read_label
from indb_trees.model.model import Model
from indb_trees.model.rows import Rows, densified
from indb_trees.model.scoring import compiles, predictions
from indb_trees.model.wording import Wording
from indb_trees.syntax.nodes import Value

_MOST_SHUFFLES = 10


class TreeRules(Job):
    def check(self) -> None:
        self.model = model = self.stored_model()
        self.has_classes = bool(model.header.labels) and model.header.function != "XGBoost"
        self.columns = {"tree": "INTEGER", "node": "INTEGER", "rule": "VARCHAR", "size": "BIGINT"}
        self.columns["prediction"] = model.header.response_type if self.has_classes else "DOUBLE"
        if model.header.labels and not self.has_classes:
            self.columns["label"] = model.header.response_type

    def run(self, progress: Progress) -> None:
        wording, labels = Wording(self.dialect, self.model, self.engine.keywords()), self.model.header.labels
        rows = [
            [leaf.tree, leaf.node, rule, leaf.size, leaf.label if self.has_classes else leaf.value]
            + ([labels[int(leaf.output)]] if "label" in self.columns else [])
            for tree in self.model.trees
            for leaf, rule in wording.leaf_rules(tree)
        ]
        self.publish(RESULT, self.columns, rows)


class _Experiment(Job):
    """It scores a sample of the rows again and again, with one input changed."""

    def sample(self, applying: Applying, rows: Rows, condition: str = "TRUE") -> tuple[str, int]:
        """A scratch table of dense rows in a random order, numbered by `place` from 0, and its size."""
        dialect, rows = self.dialect, densified(self.dialect, applying.model, rows)
        values = [f"x{slot}" for slot in range(len(applying.model.used_inputs))] + rows.carried_columns
        draw = dialect.uniform(dialect.hash(*values or ["0"]), salt(dialect, self.call["Seed"], "sample"))
        # Copies of a row are numbered, or they would all be drawn together.
        numbered = (
            f"SELECT *, {draw} AS draw, row_number() OVER (PARTITION BY {draw} ORDER BY {draw}) AS copy "
            f"FROM ({rows.sql}) WHERE {condition}"
        )
        drawn = (
            f"SELECT *, {dialect.hash('draw', 'copy')} AS turn "
            f"FROM ({numbered}) ORDER BY turn ASC LIMIT {self.call['MaxRows']}"
        )
        table = self.engine.scratch(
            "sample", f"SELECT *, row_number() OVER (ORDER BY turn ASC) - 1 AS place FROM ({drawn})"
        )
        if not (count := self.engine.row(f"SELECT count(*) FROM {table}")[0]):
            raise Error(f"{applying.data.shown} has no usable row.", applying.data.span)
        return table, count


class FeatureImportance(_Experiment):
    def check(self) -> None:
        call = self.call
        self.columns = {"feature": "VARCHAR", "importance": "DOUBLE", "splits": "BIGINT", "cover": "DOUBLE"}
        self.applying = Applying(self) if "InputTable" in self.tables else None
        self.model = model = self.applying.model if self.applying else self.stored_model()
        if model.is_foreign:
            raise Error("A model in Teradata's layout has no gains.", self.table("Model").span)
        if not self.applying:
            call.refuse(*call.given, reason="needs ON ... AS InputTable")
            return
        if not model.header.response:
            call.require("ResponseColumn", reason="for an imported model")
        data = self.applying.data
        given = call.given.get("ResponseColumn")
        self.response = data.one(given) if given else data.column(Value(model.header.response, data.span))
        self.metric = objective(call, model.header.labels)
        self.columns["permutation_importance"] = "DOUBLE"

    def run(self, progress: Progress) -> None:
        table = importance(self.model)
        if self.applying:
            table["permutation_importance"] = table["feature"].map(self._permuted(self.applying, progress)).fillna(0)
        self.publish(RESULT, self.columns, table)

    def _permuted(self, applying: Applying, progress: Progress) -> dict[str, float]:
        """How much worse the model does if each row takes an input's value from another row."""
        model, dialect, labels, response = self.model, self.dialect, self.model.header.labels, self.response
        is_code = response.family is Family.NUMBER or (
            response.family is Family.BOOLEAN and "true" not in labels and "false" not in labels
        )
        y = read_label(dialect, "c0", response, (Kind.CODE if is_code else Kind.TEXT) if labels else Kind.NUMBER)
        y = dialect.level_number(y, labels) if labels else y
        table, count = self.sample(applying, applying.rows(carried=[response]), f"{y} IS NOT NULL")
        shuffles = max(1, min(_MOST_SHUFFLES, count - 1, self.call["MaxRows"] // count))
        rows = f"(SELECT *, {y} AS y FROM {table}) CROSS JOIN {dialect.range(1, shuffles + 1)} AS shuffles (shift)"

        def loss(changed: int | None) -> float:
            values = "".join(
                f", {'other' if slot == changed else 'own'}.x{slot}" for slot in range(len(model.used_inputs))
            )
            query = (
                f"SELECT y AS c0, 1 AS c1{values} FROM (SELECT * FROM {rows}) AS own "
                f"JOIN {table} AS other ON other.place = (own.place + shift) % {count}"
            )
            return measured(self.engine, model, Rows(query, 2), [self.metric])[self.metric] * (
                -1 if self.metric in HIGHER_IS_BETTER else 1
            )

        usual, found = loss(None), {}
        for slot, item in enumerate(model.used_inputs):
            found[item.name] = loss(slot) - usual
            progress.show("input", slot + 1, len(model.used_inputs))
        return found


def importance(model: Model) -> pd.DataFrame:
    """Each input's splits, and their total gain and cover. A tree of AdaBoost counts by its weight."""
    nodes, is_branch = model.nodes, (model.nodes["node"] > 0).to_numpy()
    splits, firsts = np.unique(model.parents[is_branch], return_index=True)
    own = nodes.iloc[splits].assign(feature=nodes["input"].to_numpy()[is_branch][firsts], splits=1)
    totals = (
        own.assign(importance=own["gain"] * own["weight"]).groupby("feature")[["importance", "splits", "cover"]].sum()
    )
    totals = totals.reindex(pd.Index([item.name for item in model.header.inputs], name="feature"), fill_value=0)
    return totals.sort_values("importance", ascending=False, kind="stable").reset_index()


class PartialDependence(_Experiment):
    def check(self) -> None:
        self.applying = Applying(self)
        model, call = self.applying.model, self.call
        known = [item.name for item in model.header.inputs]
        self.names = (
            self.applying.inputs_in("InputColumns")
            if "InputColumns" in call
            else [item.name for item in model.used_inputs]
        )
        if unknown := [name for name in self.names if name not in known]:
            raise call.error("InputColumns", f"The model has no input {unknown[0]}. {suggestion(unknown[0], known)}")
        self.columns = {"feature": "VARCHAR", "value": "VARCHAR"}
        self.columns |= ({"label": model.header.response_type} if model.header.labels else {}) | {
            "prediction": "DOUBLE"
        }

    def run(self, progress: Progress) -> None:
        # An input that no split uses still gets its flat line.
        applying, engine = self.applying, self.engine
        applying.use(self.names)
        model, labels = applying.model, applying.model.header.labels
        table, _ = self.sample(applying, applying.rows(carried=[]))
        shown = range(len(labels))[len(labels) == 2 :]
        means, rows = ", ".join(f"avg(p{k})" for k in shown) or "avg(prediction)", []
        for done, name in enumerate(self.names, 1):
            slot, item = next((slot, item) for slot, item in enumerate(model.used_inputs) if item.name == name)
            grid = engine.scratch("grid", self._grid(table, f"x{slot}", item.kind))
            values = (f"point AS x{j}" if j == slot else f"x{j}" for j in range(len(model.used_inputs)))
            changed = Rows(f"SELECT point AS c0, {', '.join(values)} FROM {table} CROSS JOIN {grid}", 1)
            scored = predictions(
                self.dialect,
                model,
                None if compiles(self.dialect, model, changed) else self.table("Model").sql,
                changed,
            )
            for value, *figures in engine.rows(f"SELECT c0, {means} FROM ({scored}) GROUP BY c0 ORDER BY c0 ASC"):
                text = str(datetime(1970, 1, 1) + timedelta(seconds=value) if item.kind is Kind.TIME else value)
                rows += (
                    [[name, text, labels[k], mean] for k, mean in zip(shown, figures, strict=True)]
                    if labels
                    else [[name, text, *figures]]
                )
            progress.show("input", done, len(self.names))
        self.publish(RESULT, self.columns, rows)

    def _grid(self, table: str, x: str, kind: Kind) -> str:
        """The commonest levels; or all values if they are few, and else those at even steps through the rows."""
        points = self.call["NumPoints"]
        if kind.is_categorical:
            return (
                f"SELECT {x} AS point FROM {table} WHERE {x} IS NOT NULL "
                f"GROUP BY 1 ORDER BY count(*) DESC, 1 ASC LIMIT {points}"
            )
        infinity = self.dialect.number(math.inf)
        counts = f"SELECT {x} AS point, count(*) AS n FROM {table} WHERE abs({x}) < {infinity} GROUP BY 1"
        sums = "sum(n) OVER (ORDER BY point ASC) AS upto, sum(n) OVER () AS total, count(*) OVER () AS places"
        passed = (
            f"floor(({rows} * {2 * points} + total) / (total * {self.dialect.number(2)}))"
            for rows in ("upto", "(upto - n)")
        )
        return f"SELECT point FROM (SELECT *, {sums} FROM ({counts})) WHERE places <= {points} OR {' > '.join(passed)}"
