"""Teradata's operators: comparisons in which trailing blanks do not count, and division."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace

from indb_trees.engines.base.idioms import Idioms
from indb_trees.syntax.teradata.groups import Group, Node, flattened, grouped, joined, key_at, position, split, written
from indb_trees.syntax.teradata.types import applied
from indb_trees.syntax.tokens import Token

_COMPARISONS = {"=", "==", "<>", "!=", "<", ">", "<=", ">="}
_ARITHMETIC = {"+", "-", "*", "/", "//", "%", "**", "^"}
_BINARY_OPERATORS = frozenset({*_ARITHMETIC, "||"})
_NEVER_TEXT = {"NULL", "TRUE", "FALSE", "ANY", "SOME", "ALL", "COUNT", "SUM", "AVG", "CURRENT_DATE"}
_TYPED_LITERALS = {"DATE", "TIME", "TIMESTAMP", "INTERVAL"}
# Whether `=` compares after each of these. Elsewhere it assigns, or names an argument.
CLAUSES = dict.fromkeys(["SELECT", "WHERE", "ON", "HAVING", "QUALIFY", "WHEN", "BY", "VALUES"], True)
CLAUSES |= dict.fromkeys(["FROM", "JOIN", "SET", "USING", "INTO", "TO"], False)
KEYWORDS = {*CLAUSES, ",", "AND", "OR", "NOT", "THEN", "ELSE", "AS", "IS", "IN", "BETWEEN", "LIKE", "DISTINCT"}


def compares_after(nodes: Sequence[Node], at: int, so_far: bool) -> bool:
    """Whether `=` compares after the node at `at`, given whether it did before."""
    if key_at(nodes, at - 1) == "DISTINCT":
        # The FROM of IS DISTINCT FROM starts no clause.
        return so_far
    return CLAUSES.get(nodes[at].key, so_far)


def ignoring_blanks(idioms: Idioms, nodes: Sequence[Node], compares: bool) -> list[Node]:
    """Make comparisons of texts ignore trailing blanks. `compares` says whether `=` does before the first clause."""
    if position(nodes, "PIVOT", "UNPIVOT") == 0:
        return list(nodes)
    rewrite = _trimmed_comparison if idioms.trimmed else _comparison_by_type
    result: list[Node] = []
    at = 0
    while at < len(nodes):
        compares = compares_after(nodes, at, compares)
        end = _operand_end(nodes, at)
        comparison = rewrite(idioms, nodes, at, end) if compares and end > at else None
        if comparison:
            rewritten, end = comparison
        else:
            end = max(end, at + 1)
            rewritten = list(nodes[at:end])
        result += rewritten
        at = end
    return result


def simple_case(idioms: Idioms, nodes: Sequence[Node]) -> list[Node]:
    """Make the inside of `CASE value WHEN value THEN ...` ignore trailing blanks."""
    when = position(nodes, "WHEN")
    value, first_choice = nodes[:when], nodes[when + 1 : position(nodes, "THEN")]
    if not (idioms.trimmed and _may_be_text(value) and _may_be_text(first_choice)):
        return list(nodes)
    result = _trimmed(idioms, value)
    while when < len(nodes):
        then = position(nodes, "THEN", start=when)
        next_when = position(nodes, "WHEN", start=then)
        result += [nodes[when], *_trimmed(idioms, nodes[when + 1 : then]), *nodes[then:next_when]]
        when = next_when
    return result


def _operator(nodes: Sequence[Node], at: int) -> tuple[str | None, int]:
    """Return the key of the operator that starts at `at`, after any NOT, and where the operator ends."""
    if key_at(nodes, at) == "NOT":
        at += 1
    return key_at(nodes, at), at + 1


def _trimmed_comparison(idioms: Idioms, nodes: Sequence[Node], start: int, end: int) -> tuple[list[Node], int] | None:
    """Trim both sides of a comparison whose left operand is `nodes[start:end]`.

    Return its new form and where it ends, or None if there is no comparison of texts.
    """
    key, right_start = _operator(nodes, end)
    right_end = _operand_end(nodes, right_start)
    left, operator, right = nodes[start:end], nodes[end:right_start], nodes[right_start:right_end]
    if not right or not _may_be_text(left):
        return None
    if key == "IN":
        new_right = _trimmed_list(idioms, right[0])
        right_end = right_start + 1
    elif key in _COMPARISONS and _may_be_text(right):
        new_right = _trimmed(idioms, right)
    elif key == "BETWEEN" and _may_be_text(right) and key_at(nodes, right_end) == "AND":
        and_word = right_end
        right_end = _operand_end(nodes, and_word + 1)
        new_right = [*_trimmed(idioms, right), nodes[and_word], *_trimmed(idioms, nodes[and_word + 1 : right_end])]
    else:
        return None
    return ([*_trimmed(idioms, left), *operator, *new_right], right_end) if new_right else None


def _trimmed_list(idioms: Idioms, listed: Node) -> list[Node]:
    """Trim the values in the brackets after IN. Return no nodes if there are no texts to trim."""
    if not isinstance(listed, Group) or listed.key != "(" or not listed.inner:
        return []
    if listed.inner[0].key in ("SELECT", "WITH", "FROM"):
        item = written(idioms.trimmed, listed, written("indb_item", listed))
        return written("(SELECT $1 FROM $0 AS indb_items (indb_item))", listed, [listed], item)
    items = split(listed.inner)
    if not any(map(_may_be_text, items)):
        return []
    return [replace(listed, inner=joined([_trimmed(idioms, item) for item in items], listed))]


def _comparison_by_type(idioms: Idioms, nodes: Sequence[Node], start: int, end: int) -> tuple[list[Node], int] | None:
    """Write a comparison with constants twice: trimmed for a text, and as it is for any other type.

    This stands in for `_trimmed_comparison` where no expression trims a value and keeps its type.
    """
    key, right_start = _operator(nodes, end)
    right_end = _operand_end(nodes, right_start)
    if key == "BETWEEN" and key_at(nodes, right_end) == "AND":
        right_end = _operand_end(nodes, right_end + 1)
    left, operator, right = nodes[start:end], nodes[end:right_start], nodes[right_start:right_end]
    if key in _COMPARISONS and _are_texts(left) and _may_be_text(right):
        value, constants = right, left
        as_texts = "$1 $2 rtrim(($0)::text)"
    elif key in {*_COMPARISONS, "IN", "BETWEEN"} and _are_texts(right) and _may_be_text(left):
        value, constants = left, right
        as_texts = "rtrim(($0)::text) $2 $1"
    else:
        return None
    trimmed = grouped(_without_blanks(token) if token.kind == "string" else token for token in flattened(constants))
    template = f"CASE WHEN {idioms.is_text} THEN {as_texts} ELSE $3 END"
    return written(template, left[0], value, trimmed, operator, nodes[start:right_end]), right_end


def _are_texts(nodes: Sequence[Node]) -> bool:
    """Whether the nodes are a text constant, a list of them, or the two ends of a BETWEEN."""
    return {token.kind for token in flattened(nodes) if token.key not in ("(", ",", ")", "AND")} == {"string"}


def dividing(idioms: Idioms, nodes: Sequence[Node]) -> list[Node]:
    """Write each division with the engine's template, so that between integers it drops the fraction."""
    result: list[Node] = []
    # Where in `result` the product starts that an operator here would take as its left operand.
    product = 0
    at = 0
    while at < len(nodes):
        node = nodes[at]
        has_left_operand = node.key in ("*", "/", "%") and product < len(result)
        end = _operand_end(nodes, at + 1, operators=()) if has_left_operand else at + 1
        if end > at + 1:
            template = idioms.division if node.key == "/" else f"$0 {node.key} $1"
            result[product:] = written(template, node, result[product:], nodes[at + 1 : end])
        elif node.kind == "symbol" or node.key in KEYWORDS:
            result.append(node)
            product = len(result)
        else:
            product = len(result)
            end = _operand_end(nodes, at, operators=())
            result += nodes[at:end]
        at = end
    return result


def _operand_end(nodes: Sequence[Node], at: int, operators: Container[str] = _BINARY_OPERATORS) -> int:
    """Return the end of the terms, joined by `operators`, that start at `at`; or `at` itself if none does."""
    end = at
    while True:
        while key_at(nodes, at) in ("+", "-"):
            at += 1
        if at >= len(nodes) or nodes[at].key in KEYWORDS or nodes[at].kind == "symbol":
            return end
        end = _term_end(nodes, at)
        if key_at(nodes, end) not in operators:
            return end
        at = end + 1


def _term_end(nodes: Sequence[Node], start: int) -> int:
    """Return the end of a value with all that binds tightly to it: arguments, subscripts, fields, casts and so on."""
    at = start + 1
    if nodes[start].key in _TYPED_LITERALS and at < len(nodes) and nodes[at].kind in ("string", "number"):
        at += 1
    while True:
        key = key_at(nodes, at)
        if key == "[" or (key == "(" and nodes[at - 1].is_name):
            at += 1
        elif key in (".", "::", "OVER", "FILTER", "COLLATE"):
            at += 2
        else:
            return min(at, len(nodes))


def _may_be_text(operand: Sequence[Node]) -> bool:
    """Whether an operand's form leaves open that it is a text."""
    if not operand or operand[0].kind == "number" or operand[0].key in _NEVER_TEXT:
        return False
    inner = operand[0].inner if isinstance(operand[0], Group) and operand[0].key == "(" else []
    is_row = len(split(inner)) > 1 and key_at(inner, 0) != "SELECT"
    is_literal = operand[0].key in _TYPED_LITERALS and len(operand) > 1
    return not (is_row or is_literal or any(node.key in _ARITHMETIC for node in operand))


def _trimmed(idioms: Idioms, operand: Sequence[Node]) -> list[Node]:
    if not _may_be_text(operand) or (len(operand) == 1 and operand[0].kind == "parameter"):
        return list(operand)
    first = operand[0]
    if len(operand) == 1 and isinstance(first, Token) and first.kind == "string":
        return [_without_blanks(first)]
    return applied(idioms, idioms.trimmed, first, operand)


def _without_blanks(literal: Token) -> Token:
    return replace(literal, text=literal.text[:-1].rstrip(" ") + "'")
