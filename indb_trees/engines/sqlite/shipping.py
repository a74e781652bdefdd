"""A model as one SELECT for SQLite. Predict does not run there, so this reads inputs and finds leaves its own way."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.engines.base.targets import TABLE
from indb_trees.engines.sqlite.cases import FlatCases
from indb_trees.engines.sqlite.inputs import sqlite_value
from indb_trees.engines.sqlite.spelling import SQLITE
from indb_trees.model.combiner import Combiner, TreeTerms
from indb_trees.model.model import Model
from indb_trees.score.rows import named_items, value_items
from indb_trees.score.standalone import output_columns


def for_sqlite(model: Model, table: tuple[str, ...]) -> str:
    """Write a SELECT that scores a table.

    SQLite has no lateral join but for a table function, so each row's outputs come back through json_each.
    It cannot leave a column out, so a table that has an output's name makes that name ambiguous.
    """
    combiner = Combiner(model)
    outputs = output_columns(model)
    # JSON's own numbers keep only 15 digits.
    cells = [f"iif(typeof({sql}) = 'text', json_quote({sql}), quote({sql}))" for sql in outputs.values()]
    packed = SQLITE.joined([cells[0], *(f"',' || {cell}" for cell in cells[1:])])
    predicted = combiner.predictions(SQLITE, "SELECT * FROM indb_scores", [])
    scored = SQLITE.select([f"'[[' || {packed} || ']]'"], predicted)
    steps = ", ".join(f"{name} AS ({SQLITE.once(query)})" for name, query in _steps(combiner).items())

    names = list(map(SQLITE.name, outputs))
    items = ", ".join(f"json_extract(indb_outputs.value, '$[{at}]') AS {name}" for at, name in enumerate(names))
    # Naming the outputs makes an ambiguous one an error. In double quotes, a name could be taken for a text.
    zeros = ", ".join(f"0 AS {name}" for name in ["indb_zero", *names])
    strict_names = ", ".join("`" + name.replace("`", "``") + "`" for name in outputs)
    return (
        f"SELECT {TABLE}.*, {items} FROM {SQLITE.name(*table)} AS {TABLE} "
        f"CROSS JOIN json_each((WITH {steps} {scored})) AS indb_outputs "
        f"CROSS JOIN (SELECT {zeros}) AS indb_names WHERE indb_zero IN ({strict_names})"
    )


def _steps(combiner: Combiner) -> dict[str, str]:
    """Write the common tables that lead to `indb_scores`. Nested, they would overflow the parser's stack."""
    model = combiner.model
    cases = FlatCases(model)
    values = value_items([sqlite_value(model, item) for item in model.used_inputs])
    steps = {"indb_inputs": f"SELECT {', '.join(values) or 1}"}
    by_output: list[list[str]] = [[] for _ in range(model.header.outputs)]
    for nodes in model.trees:
        added = combiner.added_by_tree(nodes)
        for output in combiner.outputs_of(nodes):
            by_output[output].append(cases.leaf_value(nodes, added[:, output]))
    source = "indb_inputs"
    if combiner.takes_median:
        # A median reads each term many times.
        columns = {f"t{tree}": term for tree, term in enumerate(by_output[0])}
        steps["indb_trees"] = f"SELECT {', '.join(named_items(columns))} FROM {source}"
        source = "indb_trees"
        by_output = [list(columns)]
    scores = combiner.scores(_ScalarTerms(by_output))
    steps["indb_scores"] = f"SELECT {', '.join(named_items(scores))} FROM {source}"
    return steps


class _ScalarTerms(TreeTerms):
    """Terms that are combined without lists, which SQLite lacks."""

    def __init__(self, by_output: list[list[str]]) -> None:
        self.by_output = by_output

    def total(self, output: int) -> str:
        return SQLITE.total(self.by_output[output])

    def median(self, weights: Sequence[float]) -> str:
        terms = self.by_output[0]
        half = SQLITE.number(sum(weights) * 0.4999999999)
        weighted = list(zip(terms, map(SQLITE.number, weights), strict=True))
        # The least candidate is the greatest of their negatives.
        negated = []
        for term in terms:
            upto = SQLITE.total([f"CASE WHEN {other} <= {term} THEN {weight} ELSE 0 END" for other, weight in weighted])
            negated.append(f"CASE WHEN {upto} >= {half} THEN -{term} ELSE {SQLITE.number(-1e308)} END")
        return f"-{SQLITE.greatest(negated)}"

    def spread(self) -> str:
        # Shipped SQL shows no interval.
        return "0"
