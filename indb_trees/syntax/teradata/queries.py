"""Queries and the expressions in them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from indb_trees.engines.base.idioms import Idioms
from indb_trees.errors import Error
from indb_trees.syntax.groups import Group, Node, key_at, keys_at, position, queries_of, split, written
from indb_trees.syntax.teradata.comparisons import KEYWORDS, compares_after, dividing, ignoring_blanks, simple_case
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


class Queries:
    """Reads Teradata's spellings, and gives expressions Teradata's meaning."""

    def __init__(self, idioms: Idioms) -> None:
        self.idioms = idioms

    def query(self, nodes: Sequence[Node], compares: bool = False) -> list[Node]:
        """Any run of nodes within one pair of brackets."""
        words, result, inside = self._words(nodes), list[Node](), compares
        for at, node in enumerate(words):
            inside = compares_after(words, at, inside)
            if not isinstance(node, Group):
                result.append(node)
            elif node.is_call:
                queries = queries_of(node)
                inner = [self.query([item])[0] if i in queries else item for i, item in enumerate(node.inner)]
                result.append(replace(node, inner=inner))
            elif node.key == "CASE":
                result.append(replace(node, inner=simple_case(self.idioms, self.query(node.inner, compares=True))))
            elif node.key == "(" and (special := self._function(words, at, node, inside)):
                result[-1:] = special
            else:
                result.append(replace(node, inner=self.query(node.inner, inside)))
        result = ignoring_blanks(self.idioms, result, compares)
        result = dividing(self.idioms, result) if "$" in self.idioms.division else result
        return self._limited(result)

    def _words(self, nodes: Sequence[Node]) -> list[Node]:
        result: list[Node] = []
        for at, node in enumerate(nodes):
            spelling = self._spelling(nodes, at)
            if key_at(nodes, at - 1) == "::" and node.key in ("FLOAT", "REAL", "BYTEINT"):
                result += read_type([node], self.idioms).name
            elif node.key == "/" and self.idioms.division == "//":
                result += written("//", node)
            else:
                result += [node] if spelling is None else written(spelling, node)
        return result

    def _spelling(self, nodes: Sequence[Node], at: int) -> str | None:
        key, before, after = nodes[at].key, key_at(nodes, at - 1), key_at(nodes, at + 1)
        if keys_at(nodes, at, "IS NOT IN") or keys_at(nodes, at, "IS IN"):
            return ""
        starts_join = after in ("LEFT", "RIGHT") and key_at(nodes, at + 2) != "("
        if after is None or after in _AFTER_NAMES or starts_join:
            return None
        if key == "MOD" and _is_argument_list(nodes[at + 1]):
            return None
        if key == "SEL" and (before not in KEYWORDS or before == "AS"):
            return "SELECT"
        follows_value = at > 0 and before not in {*KEYWORDS, "SEL"} and nodes[at - 1].kind != "symbol"
        return OPERATORS.get(key) if follows_value else None

    def _function(self, nodes: Sequence[Node], at: int, group: Group, compares: bool) -> list[Node] | None:
        """What replaces the name before `group`, and `group`."""
        name, items = key_at(nodes, at - 1) or "", split(group.inner)
        cut = position(group.inner, "AS")
        if name in ("CAST", "TRYCAST") and 0 < cut < len(group.inner) - 1:
            value = self.query(group.inner[:cut], compares)
            result = cast(self.idioms, nodes[at - 1], value, read_type(group.inner[cut + 1 :], self.idioms))
            is_item = key_at(nodes, 0) == "SELECT" and key_at(nodes, at - 2) in ("SELECT", "DISTINCT", ",")
            is_item &= at < position(nodes, "FROM") and key_at(nodes, at + 1) in (",", "FROM")
            is_column = value[-1].is_name and all(node.key == "." for node in value[1::2])
            return written("$0 AS $1", group, result, value[-1:]) if is_item and is_column else result
        template = FUNCTIONS.get((name, len(items)))
        if template and name == "ADD_MONTHS":
            template = self.idioms.add_months
        if template is None:
            return None
        return written(template, nodes[at - 1], *(self.query(item, compares) for item in items))

    def _limited(self, nodes: list[Node]) -> list[Node]:
        """TOP and SAMPLE, in each SELECT."""
        result: list[Node] = []
        at = 0
        while (start := position(nodes, "SELECT", start=at)) < len(nodes):
            end = position(nodes, *_SET_OPERATORS, start=start)
            select = self._top(self._sample(nodes[start:end]))
            is_alone = end == len(nodes) and not any(node.key in _SET_OPERATORS for node in nodes[at:start])
            is_same = select == nodes[start:end]
            result += nodes[at:start] + (select if is_alone or is_same else written("($0)", nodes[start], select))
            at = end
        return result + nodes[at:]

    def _top(self, select: list[Node]) -> list[Node]:
        at = 1 + (key_at(select, 1) in ("DISTINCT", "ALL"))
        if key_at(select, at) != "TOP" or not any(n.kind in ("number", "parameter") for n in select[at + 1 : at + 2]):
            return select
        is_share = key_at(select, at + 2) == "PERCENT"
        rest = at + 2 + is_share
        if keys_at(select, rest, "WITH TIES"):
            raise Error("TOP ... WITH TIES is not supported. Use QUALIFY rank() OVER (...) <= n.", select[rest].span)
        limit = (
            self.idioms.needed(self.idioms.top_percent, "TOP ... PERCENT", select[at].span)
            if is_share
            else "$0 LIMIT $1"
        )
        return written(limit, select[at], select[:at] + select[rest:], [select[at + 1]])

    def _sample(self, select: list[Node]) -> list[Node]:
        for at, (word, size) in enumerate(pairwise(select)):
            if word.key != "SAMPLE" or key_at(select, at - 1) == "USING":
                continue
            if size.key in ("WITH", "RANDOMIZED", "WHEN") or (size.kind == "number" and key_at(select, at + 2) == ","):
                raise Error("SAMPLE takes one count or one fraction here. To split, use TD_TrainTestSplit.", word.span)
            if isinstance(size, Token) and size.kind == "number":
                return written(self.idioms.samples["." in size.text], word, select[:at] + select[at + 2 :], [size])
        return select


def _is_argument_list(node: Node) -> bool:
    if not isinstance(node, Group) or node.key != "(":
        return False
    return len(split(node.inner)) > 1 and key_at(node.inner, 0) not in ("SEL", "SELECT", "WITH")
