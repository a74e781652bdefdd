"""Cutting a script into statements, and telling Teradata's from the engine's own."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, pairwise

from indb_trees.engines.dialect import Dialect
from indb_trees.engines.engine import Engine
from indb_trees.syntax.groups import flattened, grouped, without_calls
from indb_trees.syntax.nodes import Statement
from indb_trees.syntax.parser import parse_statement
from indb_trees.syntax.teradata import bteq
from indb_trees.syntax.teradata.idioms import IDIOMS
from indb_trees.syntax.teradata.statements import OWN_NAMES, OWN_TYPES, SIGNS, Translation
from indb_trees.syntax.tokens import Token, spelt, tokenize

_CALL_OR_NAME = re.compile(rf"\((?:\s|--[^\r\n]*+)*+(?:on\b|/\*)|\b(?:{'|'.join(OWN_NAMES)})\b", re.IGNORECASE)
_SIGN = re.compile(
    rf"\^=|(?:^|[;/])[ \t\ufeff]*\.[a-z]|\b(?:{'|'.join((SIGNS | bteq.UNDOTTED) - {'^='})})\b",
    re.IGNORECASE | re.MULTILINE,
)


def may_need_parsing(sql: str, engine: Engine) -> bool:
    """A quick test that spares most plain SQL the parser."""
    return bool(_CALL_OR_NAME.search(sql) or (_SIGN.search(sql) and not engine.parses(sql)))


def parse_script(
    sql: str, engine: Engine, is_teradata: bool, has_parameters: bool = True
) -> tuple[list[Statement], list[str]]:
    """The statements, and a notice for each skipped line. `is_teradata` gives every statement Teradata's meaning."""
    notices: list[str] = []
    idioms = IDIOMS[engine.dialect.title]
    pieces = list(_split(sql, notices, idioms.has_own_quotes and not is_teradata))
    if idioms.has_question_operators and not has_parameters:
        pieces = [
            [replace(t, kind="symbol", text=t.span.text) if t.kind == "parameter" else t for t in own] for own in pieces
        ]
    defined = {b.key for tokens in pieces for a, b in pairwise(tokens) if a.key in ("TYPE", "MACRO", "FUNCTION")}
    used = OWN_NAMES & {token.key for tokens in pieces for token in tokens}
    names = {name for name in used - defined if not engine.knows(name, name in OWN_TYPES)}
    return [_statement(tokens, engine, is_teradata, names) for tokens in pieces], notices


def _split(sql: str, notices: list[str], is_spark: bool) -> Iterator[list[Token]]:
    tokens: list[Token] = []
    stream, numbers = tokenize(sql, 0, is_spark), count(1)
    while token := next(stream, None):
        command = bteq.command_at(token, starts_statement=not tokens)
        if command:
            notices.append(command.notice)
            stream = tokenize(sql, command.end, is_spark)
        elif token.text == "?":
            # Numbered now, because a translation may repeat it.
            tokens.append(replace(token, text=f"?{next(numbers)}"))
        elif token.key != ";":
            tokens.append(token)
        if tokens and (command or token.key == ";"):
            yield tokens
            tokens, numbers = [], count(1)
    if tokens:
        yield tokens


def _statement(tokens: list[Token], engine: Engine, is_teradata: bool, names: set[str]) -> Statement:
    keys = {token.key for token in tokens}
    is_own = not keys & SIGNS or engine.parses(spelt(tokens))
    if is_own and not is_teradata and not keys & names:
        return parse_statement(tokens)
    nodes = grouped(tokens)
    is_own = is_own or engine.parses(spelt(flattened(without_calls(nodes))))
    translation = Translation(idioms := IDIOMS[engine.dialect.title], names, spellings=not is_own)
    translated = list(flattened(translation.statement(nodes)))
    if idioms.has_own_quotes and is_teradata:
        translated = [_requoted(token, engine.dialect) for token in translated]
    if not (is_teradata or translation.saw_teradata) or (translated == tokens and not translation.rules):
        return parse_statement(tokens)
    first, last = tokens[0].span, tokens[-1].span
    return replace(
        parse_statement(translated), span=replace(first, end=last.end), is_rewritten=True, rules=translation.rules
    )


def _requoted(token: Token, dialect: Dialect) -> Token:
    if token.kind == "string":
        return replace(token, kind="backslashed", text=dialect.text(token.value))
    return replace(token, text=dialect.name(token.value)) if token.kind == "quoted" else token
