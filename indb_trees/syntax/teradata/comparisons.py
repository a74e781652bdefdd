"""Teradata's operators: comparisons in which trailing blanks do not count, and division."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace

from indb_trees.engines.base.idioms import Idioms
from indb_trees.syntax.groups import Group, Node, flattened, grouped, joined, key_at, position, split, written
from indb_trees.syntax.teradata.types import repeating
from indb_trees.syntax.tokens import Token

_COMPARISONS = {"=", "==", "<>", "!=", "<", ">", "<=", ">="}
_ARITHMETIC = {"+", "-", "*", "/", "//", "%", "**", "^"}
_NEVER_TEXT = {"NULL", "TRUE", "FALSE", "ANY", "SOME", "ALL", "COUNT", "SUM", "AVG", "CURRENT_DATE"}
_TYPED_LITERALS = {"DATE", "TIME", "TIMESTAMP", "INTERVAL"}
# Whether `=` compares after each of these. Elsewhere it assigns, or names an argument.
CLAUSES = dict.fromkeys(["SELECT", "WHERE", "ON", "HAVING", "QUALIFY", "WHEN", "BY", "VALUES"], True)
CLAUSES |= dict.fromkeys(["FROM", "JOIN", "SET", "USING", "INTO", "TO"], False)
KEYWORDS = {*CLAUSES, ",", "AND", "OR", "NOT", "THEN", "ELSE", "AS", "IS", "IN", "BETWEEN", "LIKE", "DISTINCT"}


def compares_after(nodes: Sequence[Node], at: int, so_far: bool) -> bool:
    return so_far if key_at(nodes, at - 1) == "DISTINCT" else CLAUSES.get(nodes[at].key, so_far)


def ignoring_blanks(idioms: Idioms, nodes: Sequence[Node], compares: bool) -> list[Node]:
    """`compares` is how things stand before the first clause."""
    if position(nodes, "PIVOT", "UNPIVOT") == 0:
        return list(nodes)
    result: list[Node] = []
    at = 0
    while at < len(nodes):
        compares, end = compares_after(nodes, at, compares), _operand_end(nodes, at)
        if (
            compares
            and end > at
            and (comparison := (_comparison if idioms.trimmed else _with_constants)(idioms, nodes, at, end))
        ):
            rewritten, at = comparison
            result += rewritten
        else:
            result += nodes[at : max(end, at + 1)]
            at = max(end, at + 1)
    return result


def simple_case(idioms: Idioms, nodes: Sequence[Node]) -> list[Node]:
    """The inside of `CASE value WHEN value THEN ...`."""
    first = position(nodes, "WHEN")
    if (
        not idioms.trimmed
        or not _may_be_text(nodes[:first])
        or not _may_be_text(nodes[first + 1 : position(nodes, "THEN")])
    ):
        return list(nodes)
    result = _trimmed(idioms, nodes[:first])
    while first < len(nodes):
        then = position(nodes, "THEN", start=first)
        following = position(nodes, "WHEN", start=then)
        result += [nodes[first], *_trimmed(idioms, nodes[first + 1 : then]), *nodes[then:following]]
        first = following
    return result


def _comparison(idioms: Idioms, nodes: Sequence[Node], start: int, end: int) -> tuple[list[Node], int] | None:
    """If one starts with the operand from `start` to `end`: its new form, and where it ends."""
    verb = end + (key_at(nodes, end) == "NOT")
    key, stop = key_at(nodes, verb), _operand_end(nodes, verb + 1)
    left, sign, right = nodes[start:end], nodes[end : verb + 1], nodes[verb + 1 : stop]
    if not right or not _may_be_text(left):
        return None
    if key == "IN" and isinstance(listed := right[0], Group) and listed.key == "(" and listed.inner:
        if listed.inner[0].key in ("SELECT", "WITH", "FROM"):
            template = f"(SELECT {idioms.trimmed.replace('$0', 'indb_item')} FROM $0 AS indb_items (indb_item))"
            return [*_trimmed(idioms, left), *sign, *written(template, listed, [listed])], verb + 2
        if any(map(_may_be_text, items := split(listed.inner))):
            trimmed = replace(listed, inner=joined([_trimmed(idioms, item) for item in items], listed))
            return [*_trimmed(idioms, left), *sign, trimmed], verb + 2
    elif key in _COMPARISONS and _may_be_text(right):
        return [*_trimmed(idioms, left), *sign, *_trimmed(idioms, right)], stop
    elif key == "BETWEEN" and _may_be_text(right) and key_at(nodes, stop) == "AND":
        last = _operand_end(nodes, stop + 1)
        return [
            *_trimmed(idioms, left),
            *sign,
            *_trimmed(idioms, right),
            nodes[stop],
            *_trimmed(idioms, nodes[stop + 1 : last]),
        ], last
    return None


def _with_constants(idioms: Idioms, nodes: Sequence[Node], start: int, end: int) -> tuple[list[Node], int] | None:
    """Where no expression trims a value and keeps its type, a comparison with constants is written twice."""
    verb = end + (key_at(nodes, end) == "NOT")
    key, stop = key_at(nodes, verb), _operand_end(nodes, verb + 1)
    if key == "BETWEEN" and key_at(nodes, stop) == "AND":
        stop = _operand_end(nodes, stop + 1)
    left, sign, right = nodes[start:end], nodes[end : verb + 1], nodes[verb + 1 : stop]
    if key in _COMPARISONS and _are_texts(left) and _may_be_text(right):
        value, constants, test = right, left, "$1 $2 {}"
    elif key in {*_COMPARISONS, "IN", "BETWEEN"} and _are_texts(right) and _may_be_text(left):
        value, constants, test = left, right, "{} $2 $1"
    else:
        return None
    trimmed = grouped(_without_blanks(token) if token.kind == "string" else token for token in flattened(constants))
    template = f"CASE WHEN {idioms.is_text} THEN {test.format('rtrim(($0)::text)')} ELSE $3 END"
    return written(template, left[0], value, trimmed, sign, nodes[start:stop]), stop


def _are_texts(nodes: Sequence[Node]) -> bool:
    return {token.kind for token in flattened(nodes) if token.key not in ("(", ",", ")", "AND")} == {"string"}


def dividing(idioms: Idioms, nodes: Sequence[Node]) -> list[Node]:
    """Between integers, a division drops the fraction."""
    result: list[Node] = []
    start = at = 0
    while at < len(nodes):
        key = nodes[at].key
        if key in ("*", "/", "%") and result[start:] and (end := _operand_end(nodes, at + 1, ())) > at + 1:
            template = idioms.division if key == "/" else f"$0 {key} $1"
            result[start:] = written(template, nodes[at], result[start:], nodes[at + 1 : end])
        else:
            is_operand = nodes[at].kind != "symbol" and key not in KEYWORDS
            end = _operand_end(nodes, at, ()) if is_operand else at + 1
            start = len(result) + (not is_operand)
            result += nodes[at:end]
        at = end
    return result


def _operand_end(nodes: Sequence[Node], at: int, operators: Container[str] = frozenset({*_ARITHMETIC, "||"})) -> int:
    """The end of the arithmetic that starts at `at`; `at` itself if there is none."""
    end = at
    while True:
        while key_at(nodes, at) in ("+", "-"):
            at += 1
        if at >= len(nodes) or nodes[at].key in KEYWORDS or nodes[at].kind == "symbol":
            return end
        at += 1
        if nodes[at - 1].key in _TYPED_LITERALS and at < len(nodes) and nodes[at].kind in ("string", "number"):
            at += 1
        while (key := key_at(nodes, at)) in ("[", ".", "::", "OVER", "FILTER", "COLLATE") or (
            key == "(" and nodes[at - 1].is_name
        ):
            at += 1 if key in ("(", "[") else 2
        end = min(at, len(nodes))
        if key not in operators:
            return end
        at += 1


def _may_be_text(operand: Sequence[Node]) -> bool:
    if not operand or operand[0].kind == "number" or operand[0].key in _NEVER_TEXT:
        return False
    inner = operand[0].inner if isinstance(operand[0], Group) and operand[0].key == "(" else []
    is_row = len(split(inner)) > 1 and key_at(inner, 0) != "SELECT"
    is_literal = operand[0].key in _TYPED_LITERALS and len(operand) > 1
    return not (is_row or is_literal or any(node.key in _ARITHMETIC for node in operand))


def _trimmed(idioms: Idioms, operand: Sequence[Node]) -> list[Node]:
    if not _may_be_text(operand) or (len(operand) == 1 and operand[0].kind == "parameter"):
        return list(operand)
    if len(operand) == 1 and isinstance(literal := operand[0], Token) and literal.kind == "string":
        return [_without_blanks(literal)]
    return repeating(idioms, idioms.trimmed, operand[0], operand)


def _without_blanks(literal: Token) -> Token:
    return replace(literal, text=literal.text[:-1].rstrip(" ") + "'")
