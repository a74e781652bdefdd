"""SHAP and TD_SHAP."""

from __future__ import annotations

from collections.abc import Iterator

from indb_trees.explain.additive import additive
from indb_trees.explain.shap import shap_queries
from indb_trees.functions.framework.running import RESULT, Job
from indb_trees.functions.predict.applying import Applying
from indb_trees.learn.settings import Progress
from indb_trees.score.cases import NumberedCases
from indb_trees.score.rows import densified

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
        if len(self.model.used_inputs) > (limit := min(MAX_EXPLAINED_INPUTS, self.dialect.most_columns)):
            raise self.call.error(
                "Model",
                f"The model uses more than {limit:,} inputs, which is the limit of SHAP on {self.dialect.title}.",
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
        labels = self.dialect.pick(list(map(self.dialect.text, self.scores.labels)) or ["NULL"], "score")
        return [("label", self.model.header.response_type, labels)] * bool(self.scores.labels)

    def base(self) -> str:
        means = self.scores.base + self.scores.values[self.model.roots].sum(axis=0)
        return self.dialect.lookup(means.tolist(), "DOUBLE", "score")

    def run(self, progress: Progress) -> None:
        db, dialect, is_detailed = self.db, self.dialect, bool(self.call["Detailed"])
        cases = NumberedCases(dialect, self.model)
        rows = db.scratch.numbered("rows", cases.numbered(densified(dialect, self.model, self.applying.rows()).sql))
        slots = range(len(self.model.used_inputs))
        sums = "".join(f", sum(v{slot}) AS v{slot}" for slot in slots)
        zeros = "".join(f", {dialect.number(0)} AS v{slot}" for slot in slots)
        start = (
            f"SELECT row_id, score::INTEGER AS score, -1 AS tree{zeros} "
            f"FROM {rows} CROSS JOIN {dialect.range(0, len(self.scores.base))} AS scores (score)"
        )
        totals = db.scratch.create("shap", start)
        for done, queries in self._batches(cases, rows):
            parts = [f"SELECT * FROM {totals}"]
            for tree, query, own in queries:
                values = "".join(f", v{slot}" if slot in own else ", NULL" for slot in slots)
                parts.append(f"SELECT row_id, score, {tree if is_detailed else -1}{values} FROM ({query})")
            earlier = totals
            totals = db.scratch.create(
                "shap", f"SELECT row_id, score, tree{sums} FROM ({' UNION ALL '.join(parts)}) GROUP BY 1, 2, 3"
            )
            db.scratch.drop(earlier)
            progress.show("tree", done, self.model.tree_count)
        self.totals = f"(SELECT row_id, score, -1 AS tree{sums} FROM {totals} GROUP BY 1, 2)" if is_detailed else totals
        shown = (
            f"(SELECT * FROM {self.totals} UNION ALL SELECT * FROM {totals} WHERE tree >= 0)" if is_detailed else totals
        )
        items = ", ".join(f"{dialect.cast(sql, type)} AS {self.quoted(name)}" for name, type, sql in self.items)
        self.contents[RESULT] = (
            f"SELECT {items} FROM {shown} JOIN {rows} USING (row_id) ORDER BY row_id ASC, score ASC, tree < 0, tree ASC"
        )

    def _batches(self, cases: NumberedCases, rows: str) -> Iterator[tuple[int, list[tuple[int, str, set[int]]]]]:
        batch, size = list[tuple[int, str, set[int]]](), 0
        for number, tree in enumerate(self.model.trees):
            for query, slots, terms in shap_queries(cases, self.scores, tree, rows):
                batch.append((number, query, slots))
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
        details = [("tree_num", "VARCHAR", f"coalesce(nullif(tree, -1)::{self.dialect.type('VARCHAR')}, 'final')")]
        details += [("iter_num", "INTEGER", f"{self.dialect.quotient('nullif(tree, -1)', per_round)} + 1")] * (
            self.model.header.function == "XGBoost"
        )
        return [*self.values("TD_{}_SHAP"), *self.label(), *details * call["Detailed"]]

    def run(self, progress: Progress) -> None:
        super().run(progress)
        means = [f"avg(abs({sql})) AS {self.quoted(name)}" for name, _, sql in self.values("TD_{}_SHAP")]
        labels = [f"{self.dialect.cast(sql, type)} AS label" for _, type, sql in self.label()]
        self.contents["GlobalExplanation"] = (
            f"SELECT {', '.join(means + labels)} FROM {self.totals} GROUP BY score ORDER BY score ASC"
        )
