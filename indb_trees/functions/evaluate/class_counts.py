"""Counting rows by observed and predicted class, although the two columns may spell a class differently."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from indb_trees.arrays import Floats
from indb_trees.engines.base.dialect import Family
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.common.arguments import INPUT_TABLE
from indb_trees.functions.common.observed import distinct_labels, groupable, label_of
from indb_trees.functions.evaluate.columns import OBSERVATION_COLUMN, PREDICTION_COLUMN
from indb_trees.functions.framework.running import Runner
from indb_trees.learn.data.source import MAX_CLASSES
from indb_trees.model.labels import Classes, label_value

# A column of numbers, or else of booleans, spells each class in one way, so it names the classes.
_NAMING_RANK = {Family.NUMBER: 2, Family.BOOLEAN: 1}


class ClassCounter:
    """A call's ObservationColumn and PredictionColumn, read as classes."""

    def __init__(self, runner: Runner) -> None:
        self._db = runner.db
        self._table = runner.tables[INPUT_TABLE]
        self._columns = [self._table.one(runner.call, key) for key in (OBSERVATION_COLUMN, PREDICTION_COLUMN)]
        self._has_booleans = any(column.family is Family.BOOLEAN for column in self._columns)

    def count(self, listed: Sequence[str] = ()) -> tuple[list[str], Floats]:
        """Return the classes, those `listed` first, and the rows without a NULL by observed and predicted class."""
        db = self._db
        pairs = self._label_pairs()
        with pointing_at(self._table.span):
            labels = [distinct_labels(db, pairs, f"l{i}", column) for i, column in enumerate(self._columns)]
            observed_names, predicted_names = self._class_names(labels)
        found = sorted({*observed_names.values(), *predicted_names.values()})
        with suppress(ValueError):
            found = sorted(found, key=float)
        classes = list(dict.fromkeys([*self.spelt(listed, found), *found]))
        numbers = {label: k for k, label in enumerate(classes)}
        counts = np.zeros((len(classes), len(classes)))
        for observed, predicted, count in db.rows(f"SELECT l0, l1, sum(n) FROM {pairs} GROUP BY l0, l1"):
            counts[numbers[observed_names[observed]], numbers[predicted_names[predicted]]] += int(count)
        return classes, counts

    def spelt(self, labels: Sequence[str], classes: Sequence[str]) -> list[str]:
        """Return the user's labels as the rows spell them. One that no row has stays as it is."""
        known = Classes(classes, self._has_booleans)
        spellings = []
        for label in labels:
            k = known.find(label)
            spellings.append(label.rstrip(" ") if k is None else classes[k])
        return spellings

    def _label_pairs(self) -> str:
        """Return a FROM item of each observed label `l0` and predicted label `l1`, with their rows `n`."""
        dialect = self._db.dialect
        raw = ", ".join(f"{groupable(dialect, column)} AS c{i}" for i, column in enumerate(self._columns))
        labels = ", ".join(label_of(dialect, f"c{i}", column) + f" AS l{i}" for i, column in enumerate(self._columns))
        # Stored first, or the planner would write every row's labels as text, to filter before it groups.
        counted = self._db.scratch.create("pairs", f"SELECT {raw}, count(*) AS n FROM {self._table.sql} GROUP BY 1, 2")
        return f"(SELECT * FROM (SELECT {labels}, n FROM {counted}) AS q WHERE l0 IS NOT NULL AND l1 IS NOT NULL) AS q"

    def _class_names(self, labels: list[list[str]]) -> list[dict[str, str]]:
        """Return, for each of the two columns, the name of the class that each of its labels means."""
        both = " and ".join(column.name for column in self._columns)
        if not labels[0]:
            raise Error(f"{both} have no row with both values.")
        ranks = [_NAMING_RANK.get(column.family, 0) for column in self._columns]
        leader = ranks.index(max(ranks))
        leading, others = labels[leader], labels[1 - leader]
        names = self._matched(leading, others, is_typed=max(ranks) > 0)
        if set(leading).isdisjoint(names.values()) and self._are_spelt_apart(leading, others):
            raise Error(
                f"{both} have no class in common: one holds '{labels[0][0]}' and the other '{labels[1][0]}'. "
                "Spell the classes alike."
            )
        if len({*leading, *names.values()}) > MAX_CLASSES:
            raise Error(f"{both} have more than {MAX_CLASSES} classes, which is the limit.")
        unchanged = {label: label for label in leading}
        return [unchanged, names] if leader == 0 else [names, unchanged]

    def _matched(self, leading: list[str], others: list[str], is_typed: bool) -> dict[str, str]:
        """Return for each of `others` the `leading` label that means the same, or else itself."""
        classes = Classes(leading, self._has_booleans)
        spellings = Counter(label_value(label) for label in others)
        names = {}
        for label in others:
            # Among texts, '1' and '01' are two classes if a column has both.
            k = classes.find(label) if is_typed or spellings[label_value(label)] == 1 else None
            names[label] = label if k is None else classes.labels[k]
            if k is None and is_typed:
                classes.add(label)
        return names

    def _are_spelt_apart(self, leading: list[str], others: list[str]) -> bool:
        """Whether spelling, and not the predictions, is why the columns share no class."""
        first, second = self._columns
        if Family.NUMBER in (first.family, second.family) or self._has_booleans:
            return all(label_value(label, self._has_booleans) is None for label in others)
        if Family.TIME in (first.family, second.family):
            return first.type != second.type
        loosely = Classes([label.strip().lower() for label in leading], has_booleans=True)
        return any(loosely.matches(label.strip().lower()) for label in others)
