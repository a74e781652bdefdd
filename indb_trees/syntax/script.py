"""Cutting a script into statements, each read in the dialect that holds where it stands."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import groupby, pairwise

from indb_trees.engines.base.dialect import Dialect
from indb_trees.errors import Error
from indb_trees.syntax.groups import flattened, grouped
from indb_trees.syntax.nodes import Statement
from indb_trees.syntax.parser import parse_statement
from indb_trees.syntax.switch import switch_in
from indb_trees.syntax.teradata import bteq, spellings
from indb_trees.syntax.teradata.statements import Translation
from indb_trees.syntax.tokens import Token, tokenize

_CALL = r"\((?:\s|--[^\r\n]*+)*+(?:on\b|/\*)"
# After the start of a line, a semicolon or the end of a comment.
_STATEMENT_START = r"(?:^|[;/\r])(?:[^\S\r\n]|\ufeff)*+"
_FIRST_WORD = rf"\.[a-z]|(?:help|comment|{'|'.join(bteq.UNDOTTED)})\b"
_OURS = re.compile(rf"{_CALL}|\bdialect\b|{_STATEMENT_START}(?:{_FIRST_WORD})", re.IGNORECASE | re.MULTILINE)
_NO_DOT_COMMANDS = "There are no commands that start with a dot. Write SQL, or HELP."


def may_need_parsing(sql: str) -> bool:
    """A quick test that spares most of the engine's own SQL the parser."""
    return bool(_OURS.search(sql))


def parse_script(
    sql: str, dialect: Dialect, is_teradata: bool, has_parameters: bool = True
) -> tuple[list[Statement], list[str]]:
    """The statements, and a notice for each skipped line. `is_teradata` holds until a statement sets the dialect."""
    idioms = dialect.teradata_idioms()
    statements: list[Statement] = []
    notices: list[str] = []
    position = 0
    while position < len(sql):
        tokens, command, position = _next_statement(sql, position, idioms.has_own_quotes and not is_teradata)
        if idioms.has_question_operators and not has_parameters:
            tokens = [replace(t, kind="symbol", text=t.span.text) if t.kind == "parameter" else t for t in tokens]
        if tokens:
            statements.append(statement := _statement(tokens, dialect, is_teradata))
            if statement.switch:
                is_teradata = statement.switch.to_teradata
        if command and not is_teradata:
            # The engine's own error would quote the line, which may hold a password.
            message = spellings.advice(command.name.text.upper()) if command.is_bteqs else _NO_DOT_COMMANDS
            raise Error(message, command.name)
        if command:
            notices.append(command.notice())
    return statements, notices


def advice_on(error: Error, sql: str, dialect: Dialect) -> str | None:
    """What to tell the user if the engine refused SQL because it is Teradata's."""
    tokens = tokenize(sql, 0, dialect.teradata_idioms().has_own_quotes)
    for _, statement in groupby(tokens, lambda token: token.key == ";"):
        if spelling := spellings.spelling_behind(error, list(statement)):
            return spellings.advice(spelling)
    return None


def _next_statement(sql: str, position: int, is_spark: bool) -> tuple[list[Token], bteq.Command | None, int]:
    """The tokens up to the next semicolon or BTEQ command, that command, and where the script goes on."""
    tokens: list[Token] = []
    marks = 0
    for token in tokenize(sql, position, is_spark):
        if command := bteq.command_at(token, starts_statement=not tokens):
            return tokens, command, command.end
        if token.key == ";":
            return tokens, None, token.span.end
        if token.text == "?":
            # Numbered now, because a translation may repeat it.
            marks += 1
            token = replace(token, text=f"?{marks}")
        tokens.append(token)
    return tokens, None, len(sql)


def _statement(tokens: list[Token], dialect: Dialect, is_teradata: bool) -> Statement:
    if switch := switch_in(tokens, dialect):
        return replace(parse_statement(tokens), switch=switch, is_rewritten=True)
    if is_teradata:
        return _translated(tokens, dialect)
    if tokens[0].key == "HELP" or any(a.key == "(" and b.key == "ON" for a, b in pairwise(tokens)):
        # The engine would refuse a call's statement too, but perhaps only after training.
        spellings.refuse_foreign(tokens)
    return parse_statement(tokens)


def _translated(tokens: list[Token], dialect: Dialect) -> Statement:
    translation = Translation(idioms := dialect.teradata_idioms())
    translated = list(flattened(translation.statement(grouped(tokens))))
    if idioms.has_own_quotes:
        translated = [_requoted(token, dialect) for token in translated]
    if translated == tokens and not translation.rules:
        return parse_statement(tokens)
    first, last = tokens[0].span, tokens[-1].span
    return replace(
        parse_statement(translated), span=replace(first, end=last.end), is_rewritten=True, rules=translation.rules
    )


def _requoted(token: Token, dialect: Dialect) -> Token:
    if token.kind == "string":
        return replace(token, kind="backslashed", text=dialect.text(token.value))
    return replace(token, text=dialect.name(token.value)) if token.kind == "quoted" else token
