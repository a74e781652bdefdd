"""A model as one SELECT for SQLite. Predict does not run there, so this has its own reading and scoring."""

from __future__ import annotations

import json
import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from indb_trees.engines.base.dialect import Clock
from indb_trees.engines.base.targets import TABLE
from indb_trees.engines.sqlite.spelling import SQLiteSpelling
from indb_trees.errors import Error
from indb_trees.model.inputs import Input, Kind, levels_by_code
from indb_trees.model.model import Combine, Model
from indb_trees.model.times import parsed_time
from indb_trees.score.cases import Cases
from indb_trees.score.predictions import from_scores
from indb_trees.score.standalone import output_columns

_SQLITE = SQLiteSpelling()
# Patterns for a text that holds an accent of its own, and one that holds an accented letter.
_HAS_ACCENT, _HAS_ACCENTED = "'*[\u0300-\u036f]*'", "'*[\u00c0-\u024f\u1e00-\u1fff]*'"


def for_sqlite(model: Model, table: tuple[str, ...]) -> str:
    """SQLite has no lateral join but for a table function, so each row's outputs come back through json_each.

    It cannot leave a column out, so a table that has an output's name makes that name ambiguous.
    """
    outputs = output_columns(model)
    names = list(map(_SQLITE.name, outputs))
    # JSON's own numbers keep only 15 digits.
    cells = [f"iif(typeof({sql}) = 'text', json_quote({sql}), quote({sql}))" for sql in outputs.values()]
    packed = _SQLITE.joined([cells[0], *(f"',' || {cell}" for cell in cells[1:])])
    scored = _SQLITE.select([f"'[[' || {packed} || ']]'"], from_scores(_SQLITE, model, "SELECT * FROM indb_scores", []))
    steps = ", ".join(f"{name} AS ({_SQLITE.once(query)})" for name, query in _steps(model).items())
    items = ", ".join(f"json_extract(indb_outputs.value, '$[{at}]') AS {name}" for at, name in enumerate(names))
    return (
        f"SELECT {TABLE}.*, {items} FROM {_SQLITE.name(*table)} AS {TABLE} "
        f"CROSS JOIN json_each((WITH {steps} {scored})) AS indb_outputs "
        f"CROSS JOIN (SELECT {', '.join(f'0 AS {name}' for name in ['indb_zero', *names])}) AS indb_names "
        f"WHERE indb_zero IN ({', '.join(f'`{name}`' for name in (own.replace('`', '``') for own in outputs))})"
    )


def _steps(model: Model) -> dict[str, str]:
    """The common tables that lead to `indb_scores`. Nested, they would overflow the parser's stack."""
    header, cases, number = model.header, _FlatCases(_SQLITE, model), _SQLITE.number
    shares = model.distributions() if header.averages_classes else None

    def added(tree: Sequence[Any], output: int) -> str:
        if shares is None:
            return cases.of(tree, lambda node: number(node.value * (node.output == output)))
        return cases.of(tree, lambda node: number(shares[node.Index, output]))

    values = [f"{_read(model, item)} AS x{slot}" for slot, item in enumerate(model.used_inputs)]
    steps = {"indb_inputs": f"SELECT {', '.join(values) or 1}"}
    terms = [
        [added(tree, k) for tree in model.trees if shares is not None or any(n.is_leaf and n.output == k for n in tree)]
        for k in range(header.outputs)
    ]
    if header.combine is Combine.MEDIAN:
        trees = ", ".join(f"{term} AS t{tree}" for tree, term in enumerate(terms[0]))
        steps["indb_trees"] = f"SELECT {trees} FROM indb_inputs"
        scores = [_median([tree[0].weight for tree in model.trees])]
    elif header.combine is Combine.MEAN:
        scores = [f"{_SQLITE.total(own)} / {model.tree_count}" for own in terms]
    else:
        scores = [_SQLITE.total(own) for own in terms]
    items = ", ".join(f"{score} AS s{k}" for k, score in enumerate(scores))
    return {**steps, "indb_scores": f"SELECT 0 AS spread, {items} FROM {list(steps)[-1]}"}


def _median(weights: list[float]) -> str:
    """The least of the trees' values at which their weights reach half of the total."""
    half, number = _SQLITE.number(sum(weights) * 0.4999999999), _SQLITE.number

    def negated(tree: int) -> str:
        upto = _SQLITE.total([f"CASE WHEN t{k} <= t{tree} THEN {number(w)} ELSE 0 END" for k, w in enumerate(weights)])
        return f"CASE WHEN {upto} >= {half} THEN -t{tree} ELSE {number(-1e308)} END"

    return f"-{_SQLITE.greatest([negated(tree) for tree in range(len(weights))])}"


def _read(model: Model, item: Input) -> str:
    """An input's value. A level that the table holds as a number stays a number."""
    column = f"{TABLE}.{_SQLITE.name(item.name)}"

    def failure(needed: str) -> str:
        start, end = f"The input {item.name} holds ", f", but the model needs {needed}."
        return _SQLITE.failure(_SQLITE.text(start), f"quote({column})", _SQLITE.text(end))

    trained = _trained_type(model, item)
    if item.kind is Kind.INTERVAL or trained.upper().startswith("INTERVAL"):
        raise Error(f"SQLite has no type like INTERVAL, which the input {item.name} has.")
    if item.kind is Kind.TIME or (item.kind is Kind.TEXT and Clock.of(trained)):
        return _SQLITE.as_seconds(column, Clock.of(trained) is Clock.TIME_OF_DAY, failure("time values in ISO text"))
    if item.kind is Kind.NUMBER:
        return f"CAST({_SQLITE.as_number(column, failure('number values'))} AS REAL)"
    if item.kind is Kind.CODE:
        return _SQLITE.as_number(column, failure("number values"))
    if trained == "BOOLEAN":
        text = f"lower(trim({column}))"
        return (
            f"CASE WHEN {text} IN ('1', '1.0', 't', 'true', 'y', 'yes') THEN 'true' "
            f"WHEN {text} IN ('0', '0.0', 'f', 'false', 'n', 'no') THEN 'false' "
            f"WHEN {text} <> '' THEN {failure('boolean values')} END"
        )
    levels, text = model.named_levels(item.name), f"trim({column})"
    as_number = column if levels_by_code(levels) or not levels else failure("text values")
    cases = f"WHEN typeof({column}) IN ('integer', 'real') THEN {as_number}"
    if accented := sorted(level for level in levels if unicodedata.normalize("NFD", level) != level):
        # SQLite cannot compose accents, and a rule lists only the two usual spellings of a level.
        is_mixed = f"{text} GLOB {_HAS_ACCENT} AND {text} GLOB {_HAS_ACCENTED}"
        is_listed = f"{text} IN ({_SQLITE.texts(own for level in accented for own in _spellings(level))})"
        cases += f" WHEN {is_mixed} AND NOT {is_listed} THEN {failure('accents that are all composed, or none')}"
    return f"CASE {cases} ELSE {text} END"


def _trained_type(model: Model, item: Input) -> str:
    return str(model.header.statistics.get("types", {}).get(item.name, ""))


def _numbers(model: Model, item: Input) -> dict[str, float]:
    """For a category's levels, the number that a table may hold besides the level itself."""
    levels, trained = model.named_levels(item.name), _trained_type(model, item)
    if item.kind is Kind.CODE:
        # SQLite holds a FLOAT as a DOUBLE, which has other digits.
        return {level: float(np.float32(level)) for level in levels if trained == "FLOAT"}
    if not Clock.of(trained):
        return {level: float(code) for code, level in levels_by_code(levels).items()}
    times = {level: parsed_time(level) for level in levels - {"infinity", "-infinity"}}
    if unread := [level for level, time in times.items() if time is None]:
        raise Error(f"SQLite cannot match the time '{min(unread)}' of the input {item.name}.")
    return {"infinity": math.inf, "-infinity": -math.inf} | {level: time[0] for level, time in times.items() if time}


def _spellings(level: str) -> list[str]:
    return sorted({level, unicodedata.normalize("NFD", level)})


class _FlatCases(Cases):
    """SQLite's parser takes only about ten nested CASEs. So a split's most nested branch continues its CASE."""

    def __init__(self, dialect: SQLiteSpelling, model: Model) -> None:
        super().__init__(dialect, model)
        self.kinds = {item.name: item.kind for item in model.used_inputs}
        self.numbers = {item.name: _numbers(model, item) for item in model.used_inputs if item.kind.is_categorical}

    def of(self, nodes: Sequence[Any], leaf: Callable[[Any], str]) -> str:
        children = defaultdict[int, list[Any]](list)
        # For each node: how deep its CASE nests, and what follows the word CASE.
        nesting, clauses = [0] * len(nodes), [""] * len(nodes)

        def whole(node: Any) -> str:
            return leaf(node) if node.is_leaf else f"CASE {clauses[node.node]} END"

        for node in reversed(nodes):
            children[node.parent].append(node)
            if node.is_leaf:
                clauses[node.node] = f"ELSE {leaf(node)}"
                continue
            # In the end come the branch that takes missing values, and then the one that continues.
            last = max(children[node.node], key=lambda child: (nesting[child.node], child.missing))
            others = sorted((own for own in children[node.node] if own is not last), key=lambda child: child.missing)
            for child in others:
                condition = f"({self.is_taken(last)}) IS NOT 1" if child.missing else self.is_taken(child)
                clauses[node.node] += f"WHEN {condition} THEN {whole(child)} "
            clauses[node.node] += clauses[last.node]
            nesting[node.node] = max(nesting[last.node], *(nesting[child.node] + 1 for child in others))
        return whole(nodes[0])

    def _is_listed(self, node: Any) -> str:
        """SQLite makes an index of a constant list, so its length hardly counts."""
        x, levels = f"x{self.slots[node.input]}", json.loads(node.levels)
        if not levels:
            return "0" if node.comparison == "in" else f"{x} IS NOT NULL"
        if self.kinds[node.input] is Kind.CODE:
            constants = [_SQLITE.label(level, "BIGINT") for level in levels]
        else:
            constants = [_SQLITE.text(own) for level in levels for own in _spellings(level)]
        numbers = self.numbers[node.input]
        constants += [_SQLITE.number(numbers[level]) for level in levels if level in numbers]
        return f"{x} {node.comparison.upper()} ({', '.join(constants)})"
