"""Branch rules in words that are also SQL, over the table that the model was trained on."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import groupby
from typing import Any

import pandas as pd

from indb_trees.engines.base.dialect import Clock, Column, Dialect, Family, Spelling
from indb_trees.model.inputs import Kind, read
from indb_trees.model.model import Model

# Up to so many digits, a plain number compares with a FLOAT, a DOUBLE or a DECIMAL as its DOUBLE does.
_PLAIN_DIGITS = 7
_EXACT_NUMBER, _EXACT_FLOAT = re.compile(r"-?[\d.]{1,15}"), re.compile(r"-?\d{1,6}(\.5)?")
_FIRST_SECOND, _LAST_SECOND = -62_135_596_799, 253_402_300_799


@dataclass(frozen=True)
class Allowed:
    """The values of one input that pass some branches: a range, or some levels, or all but some levels."""

    missing: bool
    low: float = -math.inf
    # None if there is no bound, which lets an infinity pass too.
    high: float | None = None
    only: frozenset[str] | None = None
    excluded: frozenset[str] = frozenset()

    @classmethod
    def of(cls, node: Any) -> Allowed:
        missing = bool(node.missing)
        if node.comparison == "<":
            return cls(
                missing, -math.inf if math.isnan(node.low) else node.low, None if math.isnan(node.high) else node.high
            )
        levels = frozenset(json.loads(node.levels) if node.comparison != "missing" else ())
        return cls(missing, excluded=levels) if node.comparison == "not in" else cls(missing, only=levels)

    def __and__(self, other: Allowed) -> Allowed:
        high = min((own for own in (self.high, other.high) if own is not None), default=None)
        lists, excluded = [own for own in (self.only, other.only) if own is not None], self.excluded | other.excluded
        only = frozenset.intersection(*lists) - excluded if lists else None
        return Allowed(self.missing and other.missing, max(self.low, other.low), high, only, excluded)


class Wording:
    def __init__(self, dialect: Dialect, model: Model, keywords: Collection[str]) -> None:
        self.dialect, self.model, self.keywords = dialect, model, keywords
        self.kinds = {item.name: item.kind for item in model.header.inputs}
        self.types: dict[str, str] = model.header.statistics.get("types", {})
        # Training saw no NaN and no text to tidy, so the rules can read each column as it is.
        self.is_plain: bool = model.header.statistics.get("is_plain", False)

    def leaf_rules(self, tree: Sequence[Any]) -> Iterator[tuple[Any, str]]:
        """Each leaf, with a condition that names an input once, however often its path tests it."""
        paths: list[dict[str | int, Allowed | str]] = []
        for node in tree:
            path = dict(paths[node.parent]) if node.node else {}
            if (node.tree, node.parent) in self.model.stand_ins:
                path[node.node] = self.branch(node)
            elif node.node:
                earlier = path.get(node.input)
                path[node.input] = earlier & Allowed.of(node) if isinstance(earlier, Allowed) else Allowed.of(node)
            paths.append(path)
            if node.is_leaf:
                parts = (own if isinstance(own, str) else self.condition(str(name), own) for name, own in path.items())
                yield node, " AND ".join(parts) or "TRUE"

    def branch(self, node: Any) -> str:
        """With surrogates, each stands in only if the inputs before it cannot decide."""
        if not (rules := self.model.stand_ins.get((node.tree, node.parent))):
            return self.condition(node.input, Allowed.of(node))
        turns = [[node], *(list(own) for _, own in groupby(rules, lambda rule: rule.output))]
        rest = "TRUE" if node.missing else "FALSE"
        for own in reversed(turns):
            name, levels = (
                own[0].input,
                [level for rule in own if rule is not node for level in Allowed.of(rule).only or ()],
            )
            undecided = self.condition(
                name, Allowed(True, excluded=frozenset(levels)) if levels else Allowed(True, only=frozenset())
            )
            options = [self.present(rule) for rule in own if rule.node == node.node]
            options += [] if rest == "FALSE" else [undecided if rest == "TRUE" else f"{undecided} AND {rest}"]
            rest = f"({' OR '.join(options)})" if options else "FALSE"
        return rest

    def present(self, node: Any) -> str:
        """A branch's rule for a value that is there."""
        return self.condition(node.input, replace(Allowed.of(node), missing=False))

    def condition(self, name: str, allowed: Allowed) -> str:
        value, kind = self.value(name), self.kinds[name]
        bounds = [(">=", allowed.low)] * (allowed.low > -math.inf) + [("<", allowed.high or 0.0)] * (
            allowed.high is not None
        )
        tests = [f"{value} {sign} {self.bound(name, bound)}" for sign, bound in bounds]
        named = allowed.excluded if allowed.only is None else allowed.only
        levels = sorted(own for level in named for own in self.dialect.spellings(level))
        listed = [level if kind is Kind.CODE and self._is_bare(name) else self.dialect.text(level) for level in levels]
        if levels:
            one, many = ("<>", "NOT IN") if allowed.only is None else ("=", "IN")
            tests = [f"{value} {many} ({', '.join(listed)})" if levels[1:] else f"{value} {one} {listed[0]}"]
        elif allowed.only is not None:
            return f"{value} IS NULL" if allowed.missing else "FALSE"
        if not tests:
            return "TRUE" if allowed.missing else f"{value} IS NOT NULL"
        return f"({' AND '.join(tests)} OR {value} IS NULL)" if allowed.missing else " AND ".join(tests)

    def name(self, name: str) -> str:
        is_simple = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.lower() not in self.keywords
        is_simple = is_simple and self.dialect.own_name(name) == name
        return name if is_simple else self.dialect.name(name)

    def value(self, name: str) -> str:
        """The column, or what the model reads from it."""
        column, kind = self.name(name), self.kinds[name]
        if self._is_bare(name):
            return column
        if kind in (Kind.TEXT, Kind.NUMBER):
            type = self.types.get(name, "")
            spelt = self.dialect.spelt(column, type) if type.startswith("interval") else column
            return self.dialect.plain_value(spelt, type, kind is Kind.TEXT)
        family = Family.NUMBER if kind is Kind.CODE else Family(kind)
        return read(self.dialect, column, Column(name, self.types.get(name, ""), family), kind)

    def _is_bare(self, name: str) -> bool:
        """Whether the column itself compares with the rules' constants as the value that the model reads does."""
        kind, type = self.kinds[name], self.types.get(name, "")
        if kind in (Kind.TIME, Kind.INTERVAL):
            return type in ("DATE", "TIMESTAMP") and name not in self._extreme_inputs
        if type.startswith("interval"):
            # Spark compares none of its intervals with a text.
            return False
        if type == "BOOLEAN" or Clock.of(type) or type == "INTERVAL":
            return kind is Kind.TEXT
        if type.endswith(("INT", "INTEGER")):
            return name not in self._extreme_inputs
        if kind is Kind.CODE:
            return self.is_plain and name not in self._inexact_codes
        return self.is_plain and (kind is Kind.TEXT or type != "VARCHAR")

    @cached_property
    def _inexact_codes(self) -> set[str]:
        """The categories of numbers that have a level which, as a constant, may not equal the column's value."""

        def is_exact(name: str) -> bool:
            pattern = _EXACT_FLOAT if self.types.get(name) == "FLOAT" else _EXACT_NUMBER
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
        """The shortest constant that compares with the input as the bound does."""
        if self.kinds[name] is Kind.TIME and self._is_bare(name):
            moment = _first_moment(bound) if math.isfinite(bound) else "infinity" if bound > 0 else "-infinity"
            return f"{self.dialect.type('TIMESTAMP')} '{moment}'"
        if not math.isfinite(bound):
            return self.dialect.number(bound)
        short = f"{bound:.{_PLAIN_DIGITS}g}" if abs(bound) < 1e7 else f"{bound:.1f}".removesuffix(".0")
        return short if abs(bound) < 1e15 and float(short) == bound else Spelling().number(bound).strip("()")


def _first_moment(seconds: float) -> datetime:
    """The earliest timestamp that reads as at least so many seconds."""
    nearest = round(seconds * 1e6)
    microseconds = next(count for count in range(nearest - 99, nearest + 99) if float(count) / 1e6 >= seconds)
    return datetime(1970, 1, 1) + timedelta(microseconds=microseconds)
