"""Tokens nested by their brackets: enough structure to rewrite parts of a statement and leave the rest as it is."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from indb_trees.errors import Error, Span
from indb_trees.syntax.tokens import Token, tokenize

MAX_BRACKETS = 100
_CLOSERS = {"(": ")", "[": "]", "{": "}", "CASE": "END"}


@dataclass(frozen=True)
class Group:
    """A pair of brackets, or CASE and END, with what lies between them. It has the key and the span of its opener."""

    opener: Token
    inner: list[Node]
    # None if the statement ends first.
    closer: Token | None
    kind = "group"
    is_name = False

    @property
    def key(self) -> str:
        return self.opener.key

    @property
    def span(self) -> Span:
        return self.opener.span

    @property
    def is_call(self) -> bool:
        return self.key == "(" and key_at(self.inner, 0) == "ON"


Node = Token | Group


def grouped(tokens: Iterable[Token]) -> list[Node]:
    """Nest tokens by their brackets."""
    openers: list[Token] = []
    levels: list[list[Node]] = [[]]

    def close(closer: Token | None) -> None:
        group = Group(openers.pop(), levels.pop(), closer)
        levels[-1].append(group)

    for token in tokens:
        if token.key in _CLOSERS:
            openers.append(token)
            levels.append([])
            if len(openers) > MAX_BRACKETS:
                raise Error(f"Brackets and CASEs nest more than {MAX_BRACKETS} deep.", token.span)
        elif openers and token.key == _CLOSERS[openers[-1].key]:
            close(token)
        else:
            levels[-1].append(token)
    while openers:
        close(None)
    return levels[0]


def flattened(nodes: Iterable[Node]) -> Iterator[Token]:
    """Yield the tokens of some nodes in order."""
    pending = list(nodes)[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, Token):
            yield node
            continue
        if node.closer:
            pending.append(node.closer)
        pending += [*reversed(node.inner), node.opener]


def key_at(nodes: Sequence[Node], index: int) -> str | None:
    """Return a node's key, or None beyond either end."""
    return nodes[index].key if 0 <= index < len(nodes) else None


def keys_at(nodes: Sequence[Node], index: int, words: str) -> bool:
    """Whether these `words` start at `index`."""
    keys = words.split()
    return [node.key for node in nodes[index : index + len(keys)]] == keys


def position(nodes: Sequence[Node], *keys: str, start: int = 0) -> int:
    """Return the index of the first node with one of `keys`, or else the number of nodes."""
    return next((i for i in range(start, len(nodes)) if nodes[i].key in keys), len(nodes))


def split(nodes: Sequence[Node]) -> list[list[Node]]:
    """Split nodes at their commas."""
    items: list[list[Node]] = [[]]
    for node in nodes:
        if node.key == ",":
            items.append([])
        else:
            items[-1].append(node)
    return items


def joined(items: Sequence[Sequence[Node]], at: Node) -> list[Node]:
    """Put commas between items."""
    return written(", ".join(f"${i}" for i in range(len(items))), at, *items)


def written(template: str, at: Node, *parts: Sequence[Node]) -> list[Node]:
    """Return the nodes of a template, with `parts` in place of `$0`, `$1`, ... Errors in the rest point at `at`."""

    def filled(nodes: list[Node]) -> list[Node]:
        result: list[Node] = []
        for node in nodes:
            if isinstance(node, Group):
                result.append(replace(node, inner=filled(node.inner)))
            elif node.kind == "parameter":
                result += _after_a_blank(parts[int(node.text[1:])])
            else:
                result.append(node)
        return result

    tokens = [replace(token, span=at.span) for token in tokenize(f" {template}")]
    return filled(grouped(tokens))


def _after_a_blank(nodes: Sequence[Node]) -> list[Node]:
    if not nodes:
        return []
    first, *rest = nodes
    if isinstance(first, Token):
        return [replace(first, gap=first.gap or " "), *rest]
    opener = replace(first.opener, gap=first.opener.gap or " ")
    return [replace(first, opener=opener), *rest]
