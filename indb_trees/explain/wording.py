"""Branch rules in words that are also SQL, over the table that the model was trained on."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import groupby

import pandas as pd

from indb_trees.engines.base.dialect import Clock, Column, Dialect, Family, Spelling
from indb_trees.explain.allowed import Allowed
from indb_trees.model.inputs import Kind, read
from indb_trees.model.model import Model
from indb_trees.model.nodes import Node, TreeNodes

# Up to so many digits, a plain number compares with a FLOAT, a DOUBLE or a DECIMAL as its DOUBLE does.
_PLAIN_DIGITS = 7
_EXACT_NUMBER = re.compile(r"-?[\d.]{1,15}")
_EXACT_FLOAT = re.compile(r"-?\d{1,6}(\.5)?")
# The years 1 to 9999.
_FIRST_SECOND, _LAST_SECOND = -62_135_596_799, 253_402_300_799


class Wording:
    """A writer of a model's rules as SQL conditions that people can read. `keywords` are names that need quotes."""

    def __init__(self, dialect: Dialect, model: Model, keywords: Collection[str]) -> None:
        self.dialect = dialect
        self.model = model
        self.header = model.header
        self.keywords = keywords
        self.kinds = model.header.input_kinds

    def leaf_rules(self, tree: TreeNodes) -> Iterator[tuple[Node, str]]:
        """Yield each leaf, with a condition that names an input once, however often its path tests it."""
        # A path has the allowed values by input. A branch with surrogates has its whole condition, by its number.
        paths: list[dict[str | int, Allowed | str]] = []
        for node in tree:
            path = dict(paths[node.parent]) if node.node else {}
            if self.model.surrogate_rules(node.tree, node.parent):
                path[node.node] = self._with_surrogates(node)
            elif node.node:
                earlier = path.get(node.input)
                path[node.input] = earlier & Allowed.of(node) if isinstance(earlier, Allowed) else Allowed.of(node)
            paths.append(path)
            if node.is_leaf:
                parts = [
                    part if isinstance(part, str) else self.condition(str(key), part) for key, part in path.items()
                ]
                yield node, " AND ".join(parts) or "TRUE"

    def _with_surrogates(self, node: Node) -> str:
        """Write a branch's condition, in which each surrogate decides only if the inputs before it cannot."""
        by_rank = groupby(self.model.surrogate_rules(node.tree, node.parent), lambda rule: rule.output)
        turns = [[node], *(list(rules) for _, rules in by_rank)]
        # Whether a row that no turn so far has decided takes the branch: a constant, or a condition.
        rest: bool | str = bool(node.missing)
        for rules in reversed(turns):
            options = [self.present(rule) for rule in rules if rule.node == node.node]
            if rest:
                levels = frozenset(level for rule in rules if rule is not node for level in Allowed.of(rule).only or ())
                passed_on = Allowed(missing=True, excluded=levels) if levels else Allowed(missing=True, only=levels)
                undecided = self.condition(rules[0].input, passed_on)
                options.append(undecided if rest is True else f"{undecided} AND {rest}")
            rest = f"({' OR '.join(options)})" if options else False
        return rest if isinstance(rest, str) else "FALSE"

    def present(self, node: Node) -> str:
        """Write a branch's rule for a value that is not missing."""
        return self.condition(node.input, replace(Allowed.of(node), missing=False))

    def condition(self, name: str, allowed: Allowed) -> str:
        """Write the condition that an input has one of the allowed values."""
        value = self.value(name)
        tests = []
        if allowed.only:
            tests.append(f"{value} {self._level_test(name, allowed.only, '=', 'IN')}")
        elif allowed.only is not None:
            return f"{value} IS NULL" if allowed.missing else "FALSE"
        elif allowed.excluded:
            tests.append(f"{value} {self._level_test(name, allowed.excluded, '<>', 'NOT IN')}")
        else:
            if allowed.low > -math.inf:
                tests.append(f"{value} >= {self.bound(name, allowed.low)}")
            if allowed.high is not None:
                # Adding zero turns -0 into 0.
                tests.append(f"{value} < {self.bound(name, allowed.high + 0.0)}")
        if not tests:
            return "TRUE" if allowed.missing else f"{value} IS NOT NULL"
        return f"({' AND '.join(tests)} OR {value} IS NULL)" if allowed.missing else " AND ".join(tests)

    def _level_test(self, name: str, levels: Collection[str], for_one: str, for_many: str) -> str:
        """Write the operator that suits the number of levels, and those levels."""
        constants = sorted(spelling for level in levels for spelling in self.dialect.spellings(level))
        if self.kinds[name] is not Kind.CODE or not self._is_bare(name):
            constants = list(map(self.dialect.text, constants))
        return f"{for_one} {constants[0]}" if len(constants) == 1 else f"{for_many} ({', '.join(constants)})"

    def name(self, name: str) -> str:
        """Write a column's name, in quotes only if it needs them."""
        is_word = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.lower() not in self.keywords
        return name if is_word and self.dialect.own_name(name) == name else self.dialect.name(name)

    def value(self, name: str) -> str:
        """Write the column, or what the model reads from it."""
        column = self.name(name)
        kind = self.kinds[name]
        if self._is_bare(name):
            return column
        if kind in (Kind.TEXT, Kind.NUMBER):
            type = self.header.input_type(name)
            spelt = self.dialect.spelt(column, type) if type.startswith("interval") else column
            return self.dialect.plain_value(spelt, type, kind is Kind.TEXT)
        family = Family.NUMBER if kind is Kind.CODE else Family(kind)
        return read(self.dialect, column, Column(name, self.header.input_type(name), family), kind)

    def _is_bare(self, name: str) -> bool:
        """Whether the column itself compares with the rules' constants as the value that the model reads does."""
        kind = self.kinds[name]
        type = self.header.input_type(name)
        if kind in (Kind.TIME, Kind.INTERVAL):
            return type in ("DATE", "TIMESTAMP") and name not in self._extreme_inputs
        if type.startswith("interval"):
            # Some engines compare none of their own intervals with a text.
            return False
        if type == "BOOLEAN" or Clock.of(type) or type == "INTERVAL":
            return kind is Kind.TEXT
        if type.endswith(("INT", "INTEGER")):
            return name not in self._extreme_inputs
        if kind is Kind.CODE:
            return self.header.had_clean_inputs and name not in self._inexact_codes
        return self.header.had_clean_inputs and (kind is Kind.TEXT or type != "VARCHAR")

    @cached_property
    def _inexact_codes(self) -> set[str]:
        """The categories of numbers that have a level which, as a constant, may not equal the column's value."""

        def is_exact(name: str) -> bool:
            pattern = _EXACT_FLOAT if self.header.input_type(name) == "FLOAT" else _EXACT_NUMBER
            return all(map(pattern.fullmatch, self.model.named_levels(name)))

        return {item.name for item in self.model.used_inputs if item.kind is Kind.CODE and not is_exact(item.name)}

    @cached_property
    def _extreme_inputs(self) -> set[str]:
        """The times that are cut outside the years 1 to 9999, and the numbers cut where a DOUBLE skips integers."""
        rules = pd.concat([self.model.nodes, self.model.surrogates])
        cuts = rules.melt("input", ["low", "high"], value_name="cut").dropna()
        is_time = cuts["input"].map(self.kinds) == Kind.TIME
        is_far = ~cuts["cut"].between(_FIRST_SECOND, _LAST_SECOND) & (cuts["cut"].abs() < math.inf)
        return set(cuts["input"][(is_time & is_far) | (cuts["cut"].abs().between(2**53, 1e300))])

    def bound(self, name: str, bound: float) -> str:
        """Write the shortest constant that compares with the input as the bound does."""
        if self.kinds[name] is Kind.TIME and self._is_bare(name):
            infinity = "infinity" if bound > 0 else "-infinity"
            moment = _first_moment(bound) if math.isfinite(bound) else infinity
            return f"{self.dialect.type('TIMESTAMP')} '{moment}'"
        if not math.isfinite(bound):
            return self.dialect.number(bound)
        short = f"{bound:.{_PLAIN_DIGITS}g}" if abs(bound) < 1e7 else f"{bound:.1f}".removesuffix(".0")
        return short if abs(bound) < 1e15 and float(short) == bound else Spelling().number(bound).strip("()")


def _first_moment(seconds: float) -> datetime:
    """Return the earliest timestamp that reads as at least so many seconds."""
    nearest = round(seconds * 1e6)
    microseconds = next(count for count in range(nearest - 99, nearest + 99) if float(count) / 1e6 >= seconds)
    return datetime(1970, 1, 1) + timedelta(microseconds=microseconds)
