"""A scorer's call: one query, or with Reasons, a job."""

from __future__ import annotations

from collections.abc import Mapping

from indb_trees.engines.base.database import Database
from indb_trees.explain.reasons import with_reasons
from indb_trees.functions.framework.call import BoundCall
from indb_trees.functions.framework.relation import Relation
from indb_trees.functions.framework.running import RESULT, Job, Query
from indb_trees.functions.framework.spec import Scorer
from indb_trees.functions.predict.applying import Applying
from indb_trees.learn.settings import Progress
from indb_trees.model.labels import class_number
from indb_trees.score.predictions import predictions


def scoring(db: Database, call: BoundCall[Scorer], tables: Mapping[str, Relation]) -> Job | Query:
    return (Reasoning if call.is_job else Scoring)(db, call, tables)


class Reasoning(Job):
    def check(self) -> None:
        if self.call["Detailed"]:
            raise self.call.error("Reasons", "Reasons cannot be used with Detailed.")
        self.scoring = Scoring(self.db, self.call, self.tables)
        self.reasons = [f"reason_{rank + 1}" for rank in range(self.call["Reasons"])]
        self.check_distinct([*(name for name, _ in self.scoring.columns), *self.reasons])
        plain = self.db.columns(f"({self.scoring.query(inline=False, is_stored=False)})")
        self.columns = {column.name: column.type for column in plain} | dict.fromkeys(self.reasons, "VARCHAR")

    def run(self, progress: Progress) -> None:
        applying = self.scoring.applying
        scored = with_reasons(self.db, applying.model, self.table("Model").sql, applying.rows(), len(self.reasons))
        self.contents[RESULT] = self.dialect.select([*self.scoring.items, *self.reasons], scored)


class Scoring(Query):
    call: BoundCall[Scorer]

    def __init__(self, db: Database, call: BoundCall[Scorer], tables: Mapping[str, Relation]) -> None:
        super().__init__(db, call, tables)
        self.applying = Applying(self, call.function.trainer)
        self.model, self.shown = self.applying.model, tables["Model"].shown
        self.columns = self._columns()
        self.items = [f"{sql} AS {self.quoted(name)}" for name, sql in self.columns]

    def query(self, inline: bool, is_stored: bool) -> str:
        data = self.applying.data
        read = self.applying.stored_rows if is_stored else self.applying.rows
        rows, per_tree = read(data.inline if inline else data.sql), bool(self.call["Detailed"])
        scored = predictions(self.dialect, self.model, rows, lambda: self.source("Model", inline), per_tree=per_tree)
        query = f"SELECT {', '.join(self.items)} FROM ({scored})"
        return self.while_current(query, self.applying.stored, self.source("Model", inline)) if is_stored else query

    def _columns(self) -> list[tuple[str, str]]:
        """The name and the SQL of each output column."""
        call, labels, text = self.call, self.model.header.labels, self.dialect.type("VARCHAR")
        if not call["OutputProb"]:
            call.refuse("Responses", reason="needs OutputProb('true')")
        elif not labels:
            raise call.error("OutputProb", f"OutputProb is for classes, but {self.shown} is a regression model.")
        elif not self.model.header.has_probabilities:
            raise call.error("OutputProb", f"{self.shown} was trained without OutputProb, so it has no probabilities.")
        as_label = call.function.has_label_columns and self.applying.is_key_value
        prediction, lower, upper, prefix = call.function.spellings
        prefix = "prob_for_label_" if as_label else prefix
        wanted = call.given["Responses"].items if "Responses" in call else []
        probabilities = [
            (prefix + item.text.rstrip(" "), f"p{class_number(labels, item.text, item.span)}") for item in wanted
        ] or [("prob", "prob")]
        carried = [(column.name, f"c{index}") for index, column in enumerate(self.applying.carried)]
        parts = {
            "id": carried[: len(self.applying.ids)],
            "accumulated": carried[len(self.applying.ids) :],
            "prediction": [
                ("pred_label", "label" if labels else self.dialect.spelt("prediction", "DOUBLE"))
                if as_label
                else (prediction, "prediction")
            ],
            "confidence": [] if call["OutputProb"] else [(lower, "lower"), (upper, "upper")],
            "tree": [("tree_num", f"coalesce(tree::{text}, 'final')")] if call["Detailed"] else [],
            "prob": probabilities if call["OutputProb"] else [],
        }
        columns = [column for part in call.function.layout for column in parts[part]]
        self.check_distinct(name for name, _ in columns)
        return columns
