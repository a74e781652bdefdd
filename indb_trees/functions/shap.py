"""SHAP and TD_SHAP."""

from __future__ import annotations

from collections.abc import Iterator

from indb_trees.functions.applying import Applying
from indb_trees.functions.running import RESULT, Job
from indb_trees.learn.settings import Progress
from indb_trees.model.additive import additive
from indb_trees.model.cases import NumberedCases
from indb_trees.model.rows import densified
from indb_trees.model.shap import shap_queries

MAX_EXPLAINED_INPUTS = 2000
# Planning a statement takes memory for each of its terms.
_TERMS_PER_STATEMENT = 8000


class Shap(Job):
    def check(self) -> None:
        self.applying = applying = Applying(self, self.trainer())
        self.model, self.scores = applying.model, additive(applying.model)
        # Of key-value input's many attributes, only those in use get a column.
        self.inputs = [
            item.name for item in (self.model.used_inputs if applying.is_key_value else self.model.header.inputs)
        ]
        if len(self.model.used_inputs) > MAX_EXPLAINED_INPUTS:
            raise self.call.error(
                "Model", f"The model uses more than {MAX_EXPLAINED_INPUTS:,} inputs, which is the limit."
            )
        carried = [(column.name, column.type, f"c{index}") for index, column in enumerate(applying.carried)]
        self.items = carried + self.own_columns()
        self.check_distinct(name for name, *_ in self.items)
        self.columns = {name: type for name, type, _ in self.items}

    def trainer(self) -> str | None:
        return None

    def own_columns(self) -> list[tuple[str, str, str]]:
        """The name, the type and the SQL of each."""
        return [
            *self.label() * (len(self.scores.labels) > 1),
            *self.values("shap_{}"),
            ("base_value", "DOUBLE", self.base()),
        ]

    def values(self, pattern: str) -> list[tuple[str, str, str]]:
        slots = {item.name: f"coalesce(v{slot}, 0)" for slot, item in enumerate(self.model.used_inputs)}
        return [(pattern.format(name), "DOUBLE", slots.get(name, "0")) for name in self.inputs]

    def label(self) -> list[tuple[str, str, str]]:
        labels = f"[{self.dialect.texts(self.scores.labels)}][score + 1]"
        return [("label", self.model.header.response_type, labels)] * bool(self.scores.labels)

    def base(self) -> str:
        means = self.scores.base + self.scores.values[self.model.roots].sum(axis=0)
        return self.dialect.lookup(means.tolist(), "DOUBLE", "score")

    def run(self, progress: Progress) -> None:
        engine, dialect, is_detailed = self.engine, self.dialect, bool(self.call["Detailed"])
        cases = NumberedCases(dialect, self.model)
        table = engine.scratch("rows", cases.numbered(densified(dialect, self.model, self.applying.rows()).sql))
        rows, slots = f"(SELECT rowid AS row_id, * FROM {table})", range(len(self.model.used_inputs))
        sums = "".join(f", sum(v{slot}) AS v{slot}" for slot in slots)
        zeros = "".join(f", 0e0 AS v{slot}" for slot in slots)
        start = (
            f"SELECT row_id, score::INTEGER AS score, -1 AS tree{zeros} "
            f"FROM {rows}, range({len(self.scores.base)}) AS scores (score)"
        )
        totals = engine.scratch("shap", start)
        for done, queries in self._batches(cases, rows):
            parts = [
                f"SELECT * FROM {totals}",
                *(f"SELECT *, {tree if is_detailed else -1} AS tree FROM ({query})" for tree, query in queries),
            ]
            earlier = totals
            totals = engine.scratch(
                "shap", f"SELECT row_id, score, tree{sums} FROM ({' UNION ALL BY NAME '.join(parts)}) GROUP BY ALL"
            )
            engine.drop(earlier)
            progress.show("tree", done, self.model.tree_count)
        self.totals = f"(SELECT row_id, score, -1 AS tree{sums} FROM {totals} GROUP BY ALL)" if is_detailed else totals
        shown = f"(FROM {self.totals} UNION ALL FROM {totals} WHERE tree >= 0)" if is_detailed else totals
        items = ", ".join(f"CAST({sql} AS {type}) AS {dialect.name(name)}" for name, type, sql in self.items)
        self.contents[RESULT] = (
            f"SELECT {items} FROM {shown} JOIN {rows} USING (row_id) ORDER BY row_id ASC, score ASC, tree < 0, tree ASC"
        )

    def _batches(self, cases: NumberedCases, rows: str) -> Iterator[tuple[int, list[tuple[int, str]]]]:
        batch, size = list[tuple[int, str]](), 0
        for number, tree in enumerate(self.model.trees):
            for query, terms in shap_queries(cases, self.scores, tree, rows):
                batch.append((number, query))
                if (size := size + terms) >= _TERMS_PER_STATEMENT:
                    yield number, batch
                    batch, size = [], 0
        if batch:
            yield self.model.tree_count, batch


class TDShap(Shap):
    def trainer(self) -> str | None:
        return {"td_decisionforest": "DecisionForest", "td_xgboost": "XGBoost"}.get(self.call["TrainingFunction"])

    def own_columns(self) -> list[tuple[str, str, str]]:
        call, per_round = self.call, self.model.header.trees_per_round
        if "InputColumns" in call:
            if set(listed := self.applying.inputs_in("InputColumns")) != set(self.inputs):
                raise call.error(
                    "InputColumns", f"InputColumns must be the model's, which are: {', '.join(self.inputs)}."
                )
            self.inputs = listed
        details = [("tree_num", "VARCHAR", "coalesce(nullif(tree, -1)::VARCHAR, 'final')")]
        details += [("iter_num", "INTEGER", f"nullif(tree, -1) // {per_round} + 1")] * (
            self.model.header.function == "XGBoost"
        )
        return [*self.values("TD_{}_SHAP"), *self.label(), *details * call["Detailed"]]

    def run(self, progress: Progress) -> None:
        super().run(progress)
        means = [f"avg(abs({sql})) AS {self.dialect.name(name)}" for name, _, sql in self.values("TD_{}_SHAP")]
        labels = [f"CAST({sql} AS {type}) AS label" for _, type, sql in self.label()]
        self.contents["GlobalExplanation"] = (
            f"SELECT {', '.join(means + labels)} FROM {self.totals} GROUP BY score ORDER BY score ASC"
        )
