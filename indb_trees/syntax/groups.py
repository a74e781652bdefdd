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
    openers: list[Token] = []
    levels: list[list[Node]] = [[]]
    for token in tokens:
        if token.key in _CLOSERS:
            openers.append(token)
            levels.append([])
            if len(openers) > MAX_BRACKETS:
                raise Error(f"Brackets and CASEs nest more than {MAX_BRACKETS} deep.", token.span)
        elif openers and token.key == _CLOSERS[openers[-1].key]:
            levels[-2].append(Group(openers.pop(), levels.pop(), token))
        else:
            levels[-1].append(token)
    while openers:
        levels[-2].append(Group(openers.pop(), levels.pop(), None))
    return levels[0]


def flattened(nodes: Iterable[Node]) -> Iterator[Token]:
    pending = list(nodes)[::-1]
    while pending:
        if isinstance(node := pending.pop(), Token):
            yield node
        else:
            pending += filter(None, [node.closer, *node.inner[::-1], node.opener])


def key_at(nodes: Sequence[Node], index: int) -> str | None:
    return nodes[index].key if 0 <= index < len(nodes) else None


def keys_at(nodes: Sequence[Node], index: int, words: str) -> bool:
    return [node.key for node in nodes[index : index + len(words.split())]] == words.split()


def position(nodes: Sequence[Node], *keys: str, start: int = 0) -> int:
    """Of the first node with one of `keys`, or else the end."""
    return next((i for i in range(start, len(nodes)) if nodes[i].key in keys), len(nodes))


def split(nodes: Sequence[Node]) -> list[list[Node]]:
    """At the commas."""
    items: list[list[Node]] = [[]]
    for node in nodes:
        if node.key == ",":
            items.append([])
        else:
            items[-1].append(node)
    return items


def joined(items: Sequence[Sequence[Node]], at: Node) -> list[Node]:
    return written(", ".join(f"${i}" for i in range(len(items))), at, *items)


def written(template: str, at: Node, *parts: Sequence[Node]) -> list[Node]:
    """SQL of our own that errors blame on `at`. `$0`, `$1`, ... stand for `parts`."""

    def filled(nodes: list[Node]) -> Iterator[Node]:
        for node in nodes:
            if isinstance(node, Group):
                yield replace(node, inner=list(filled(node.inner)))
            elif node.kind != "parameter":
                yield node
            elif part := parts[int(node.text[1:])]:
                yield from [_spaced(part[0]), *part[1:]]

    return list(filled(grouped(replace(token, span=at.span) for token in tokenize(f" {template}"))))


def _spaced(node: Node) -> Node:
    if isinstance(node, Token):
        return replace(node, gap=node.gap or " ")
    return replace(node, opener=replace(node.opener, gap=node.opener.gap or " "))


def queries_of(call: Group) -> list[int]:
    """Where a call's brackets hold SQL."""
    return [i for i, node in enumerate(call.inner) if node.key == "(" and key_at(call.inner, i - 1) == "ON"]
