"""Translating queries and the expressions in them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from indb_trees.engines.base.idioms import Idioms
from indb_trees.errors import Error
from indb_trees.syntax.teradata.comparisons import KEYWORDS, compares_after, dividing, ignoring_blanks, simple_case
from indb_trees.syntax.teradata.groups import Group, Node, key_at, keys_at, position, split, written
from indb_trees.syntax.teradata.types import cast, read_type
from indb_trees.syntax.tokens import Token

OPERATORS = {"MOD": "%", "EQ": "=", "NE": "<>", "LT": "<", "LE": "<=", "GT": ">", "GE": ">=", "^=": "<>"}
OPERATORS |= {"MINUS": "EXCEPT"}
# By name and number of arguments.
FUNCTIONS = {
    ("ZEROIFNULL", 1): "coalesce($0, 0)",
    ("NULLIFZERO", 1): "nullif($0, 0)",
    ("NVL", 2): "coalesce($0, $1)",
    ("OREPLACE", 3): "replace($0, $1, $2)",
    ("OREPLACE", 2): "replace($0, $1, '')",
    ("OTRANSLATE", 3): "translate($0, $1, $2)",
    ("CHARACTERS", 1): "length($0)",
    ("ADD_MONTHS", 2): "add_months($0, $1)",
    ("RANDOM", 2): "(($0) + floor(random() * (($1) - ($0) + 1))::INTEGER)",
}
_SET_OPERATORS = ("UNION", "INTERSECT", "EXCEPT")
# No operand starts with these, so a word before one is a name.
_AFTER_NAMES = {*KEYWORDS, *_SET_OPERATORS, ".", ":", "::", "=", "<>", "!=", "<", "<=", ">", ">=", "/", "%", "||"}
_AFTER_NAMES |= {"INNER", "FULL", "CROSS", "NATURAL", "GROUP", "ORDER", "LIMIT", "ASC", "DESC", "NULLS"}
_AFTER_NAMES -= {"SELECT", "DISTINCT"}


class QueryTranslator:
    """Reads Teradata's spellings, and gives expressions Teradata's meaning."""

    def __init__(self, idioms: Idioms) -> None:
        self.idioms = idioms

    def query(self, nodes: Sequence[Node], compares: bool = False) -> list[Node]:
        """Translate a run of nodes within one pair of brackets. `compares` says whether `=` does at its start."""
        words = self._respelt(nodes)
        result: list[Node] = []
        compares_here = compares
        for at, node in enumerate(words):
            compares_here = compares_after(words, at, compares_here)
            if not isinstance(node, Group):
                result.append(node)
                continue
            function = self._function(words, at, node, compares_here)
            if function:
                # It also replaces the function's name.
                result[-1:] = function
            else:
                result.append(replace(node, inner=self._inside(node, compares_here)))
        result = ignoring_blanks(self.idioms, result, compares)
        if self.idioms.division:
            result = dividing(self.idioms, result)
        return self._limited(result)

    def _inside(self, group: Group, compares: bool) -> list[Node]:
        if group.key == "CASE":
            return simple_case(self.idioms, self.query(group.inner, compares=True))
        if not group.is_call:
            return self.query(group.inner, compares)
        # Of a call, only the queries after ON are SQL.
        inner = list(group.inner)
        for at, node in enumerate(group.inner):
            if node.key == "(" and key_at(group.inner, at - 1) == "ON":
                inner[at] = self.query([node])[0]
        return inner

    def _respelt(self, nodes: Sequence[Node]) -> list[Node]:
        """Replace the single words and operators that the engine spells otherwise."""
        result: list[Node] = []
        for at, node in enumerate(nodes):
            spelling = _engines_spelling(nodes, at)
            if key_at(nodes, at - 1) == "::" and node.key in ("FLOAT", "REAL", "BYTEINT"):
                result += read_type([node], self.idioms).name
            elif node.key == "/" and self.idioms.division_operator != "/":
                result += written(self.idioms.division_operator, node)
            elif spelling is not None:
                result += written(spelling, node)
            else:
                result.append(node)
        return result

    def _function(self, nodes: Sequence[Node], at: int, group: Group, compares: bool) -> list[Node] | None:
        """Translate a function of Teradata's, if `group` holds the arguments of one."""
        if group.key != "(" or group.is_call:
            return None
        name = key_at(nodes, at - 1) or ""
        as_word = position(group.inner, "AS")
        if name in ("CAST", "TRYCAST") and 0 < as_word < len(group.inner) - 1:
            value = self.query(group.inner[:as_word], compares)
            declared = read_type(group.inner[as_word + 1 :], self.idioms)
            result = cast(self.idioms, nodes[at - 1], value, declared)
            # Teradata names the cast of a column after that column.
            is_column = value[-1].is_name and all(node.key == "." for node in value[1::2])
            if is_column and _is_select_item(nodes, at - 1, at + 1):
                return written("$0 AS $1", group, result, value[-1:])
            return result
        arguments = split(group.inner)
        template = FUNCTIONS.get((name, len(arguments)))
        if template is None:
            return None
        if name == "ADD_MONTHS":
            template = self.idioms.add_months
        return written(template, nodes[at - 1], *(self.query(argument, compares) for argument in arguments))

    def _limited(self, nodes: list[Node]) -> list[Node]:
        """Translate TOP and SAMPLE in each SELECT."""
        result: list[Node] = []
        at = 0
        start = position(nodes, "SELECT")
        while start < len(nodes):
            end = position(nodes, *_SET_OPERATORS, start=start)
            before = nodes[at:start]
            select = self._top(self._sample(nodes[start:end]))
            is_operand = end < len(nodes) or any(node.key in _SET_OPERATORS for node in before)
            if is_operand and select != nodes[start:end]:
                # Otherwise the limit would apply to the whole set operation.
                select = written("($0)", nodes[start], select)
            result += before + select
            at = end
            start = position(nodes, "SELECT", start=at)
        return result + nodes[at:]

    def _top(self, select: list[Node]) -> list[Node]:
        top = 2 if key_at(select, 1) in ("DISTINCT", "ALL") else 1
        has_size = top + 1 < len(select) and select[top + 1].kind in ("number", "parameter")
        if key_at(select, top) != "TOP" or not has_size:
            return select
        is_percent = key_at(select, top + 2) == "PERCENT"
        rest = top + 3 if is_percent else top + 2
        if keys_at(select, rest, "WITH TIES"):
            raise Error("TOP ... WITH TIES is not supported. Use QUALIFY rank() OVER (...) <= n.", select[rest].span)
        template = "$0 LIMIT $1"
        if is_percent:
            template = self.idioms.needed(self.idioms.top_percent, "TOP ... PERCENT", select[top].span)
        return written(template, select[top], select[:top] + select[rest:], [select[top + 1]])

    def _sample(self, select: list[Node]) -> list[Node]:
        for at, (word, size) in enumerate(pairwise(select)):
            if word.key != "SAMPLE" or key_at(select, at - 1) == "USING":
                continue
            if size.key in ("WITH", "RANDOMIZED", "WHEN") or (size.kind == "number" and key_at(select, at + 2) == ","):
                raise Error("SAMPLE takes one count or one fraction here. To split, use TD_TrainTestSplit.", word.span)
            if isinstance(size, Token) and size.kind == "number":
                template = self.idioms.sample_fraction if "." in size.text else self.idioms.sample_count
                return written(template, word, select[:at] + select[at + 2 :], [size])
        return select


def _engines_spelling(nodes: Sequence[Node], at: int) -> str | None:
    """Return what replaces a keyword of Teradata's, or None if the word is none or is used as a name."""
    if keys_at(nodes, at, "IS NOT IN") or keys_at(nodes, at, "IS IN"):
        return ""
    before, key, after = key_at(nodes, at - 1), nodes[at].key, key_at(nodes, at + 1)
    starts_join = after in ("LEFT", "RIGHT") and key_at(nodes, at + 2) != "("
    if after is None or after in _AFTER_NAMES or starts_join:
        return None
    if key == "MOD" and _is_argument_list(nodes[at + 1]):
        return None
    if key == "SEL" and (before not in KEYWORDS or before == "AS"):
        return "SELECT"
    follows_value = at > 0 and before not in {*KEYWORDS, "SEL"} and nodes[at - 1].kind != "symbol"
    return OPERATORS.get(key) if follows_value else None


def _is_select_item(nodes: Sequence[Node], start: int, end: int) -> bool:
    """Whether the nodes from `start` to `end` are a whole item of a select list, with no alias."""
    if key_at(nodes, 0) != "SELECT" or key_at(nodes, start - 1) not in ("SELECT", "DISTINCT", ","):
        return False
    return end <= position(nodes, "FROM") and key_at(nodes, end) in (",", "FROM")


def _is_argument_list(node: Node) -> bool:
    if not isinstance(node, Group) or node.key != "(":
        return False
    return len(split(node.inner)) > 1 and key_at(node.inner, 0) not in ("SEL", "SELECT", "WITH")
