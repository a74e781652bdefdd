"""Cutting a script into statements, each read in the dialect that holds where it stands."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import groupby, pairwise

from indb_trees.engines.base.dialect import Dialect
from indb_trees.errors import Error
from indb_trees.syntax.aliases import with_aliases
from indb_trees.syntax.nodes import Statement
from indb_trees.syntax.parser import parse_statement
from indb_trees.syntax.switch import switch_in
from indb_trees.syntax.teradata import bteq, spellings
from indb_trees.syntax.teradata.statements import translate
from indb_trees.syntax.tokens import Token, tokenize

_CALL = r"\((?:\s|--[^\r\n]*+)*+(?:on\b|/\*)"
# After the start of a line, a semicolon or the end of a comment.
_STATEMENT_START = r"(?:^|[;/\r])(?:[^\S\r\n]|\ufeff)*+"
_FIRST_WORD = rf"\.[a-z]|(?:help|comment|{'|'.join(bteq.UNDOTTED)})\b"
_MAY_NEED_PARSING = re.compile(
    rf"{_CALL}|\bdialect\b|{_STATEMENT_START}(?:{_FIRST_WORD})", re.IGNORECASE | re.MULTILINE
)
_NO_DOT_COMMANDS = "There are no commands that start with a dot. Write SQL, or HELP."


def may_need_parsing(sql: str) -> bool:
    """Whether SQL may hold anything but the engine's own. This quick test spares most of that the parser."""
    return bool(_MAY_NEED_PARSING.search(sql))


def parse_script(
    sql: str, dialect: Dialect, is_teradata: bool, has_parameters: bool = True
) -> tuple[list[Statement], list[str]]:
    """Return the statements, and a notice for each skipped line. `is_teradata` holds until one sets the dialect."""
    idioms = dialect.idioms()
    statements: list[Statement] = []
    notices: list[str] = []
    position = 0
    while position < len(sql):
        tokens, command, position = _next_statement(sql, position, idioms.has_backslashed_texts and not is_teradata)
        if idioms.has_question_operators and not has_parameters:
            tokens = [_as_operator(token) if token.kind == "parameter" else token for token in tokens]
        if tokens:
            statement = _parsed(tokens, dialect, is_teradata)
            statements.append(statement)
            if statement.switch:
                is_teradata = statement.switch.to_teradata
        if command and not is_teradata:
            # The engine's own error would quote the line, which may hold a password.
            message = spellings.advice(command.name.text.upper()) if command.is_known else _NO_DOT_COMMANDS
            raise Error(message, command.name)
        if command:
            notices.append(command.notice())
    return statements, notices


def advice_on(error: Error, sql: str, dialect: Dialect) -> str | None:
    """Return what to tell the user if the engine refused SQL because it is Teradata's."""
    tokens = tokenize(sql, 0, dialect.idioms().has_backslashed_texts)
    for _, statement in groupby(tokens, lambda token: token.key == ";"):
        spelling = spellings.spelling_behind(error, list(statement))
        if spelling:
            return spellings.advice(spelling)
    return None


def _next_statement(
    sql: str, position: int, has_backslashed_texts: bool
) -> tuple[list[Token], bteq.BteqCommand | None, int]:
    """Return the tokens up to the next semicolon or BTEQ command, that command, and where the script goes on."""
    tokens: list[Token] = []
    question_marks = 0
    for token in tokenize(sql, position, has_backslashed_texts):
        command = bteq.command_at(token, starts_statement=not tokens)
        if command:
            return tokens, command, command.end
        if token.key == ";":
            return tokens, None, token.span.end
        if token.text == "?":
            # Numbered now, because a translation may repeat it.
            question_marks += 1
            token = replace(token, text=f"?{question_marks}")
        tokens.append(token)
    return tokens, None, len(sql)


def _as_operator(parameter: Token) -> Token:
    return replace(parameter, kind="symbol", text=parameter.span.text)


def _parsed(tokens: list[Token], dialect: Dialect, is_teradata: bool) -> Statement:
    switch = switch_in(tokens, dialect)
    if switch:
        return replace(parse_statement(tokens), switch=switch, is_rewritten=True)
    if is_teradata:
        return _parsed_as_teradata(tokens, dialect)
    has_call = any(first.key == "(" and second.key == "ON" for first, second in pairwise(tokens))
    if has_call or tokens[0].key == "HELP":
        # The engine would refuse a call's statement too, but perhaps only after training.
        spellings.refuse_foreign(tokens)
    # The aliases reach only the body, which runs in place of the user's text if there are calls or parameters.
    return parse_statement(_aliased(tokens, dialect))


def _parsed_as_teradata(tokens: list[Token], dialect: Dialect) -> Statement:
    translated, rules = translate(tokens, dialect)
    aliased = _aliased(translated, dialect)
    # PREPARE can keep its placeholders only if it is not rewritten, so it is not for the sake of aliases alone.
    is_changed = (translated if tokens[0].key == "PREPARE" else aliased) != tokens
    statement = parse_statement(aliased)
    if not is_changed and not rules:
        return statement
    span = replace(tokens[0].span, end=tokens[-1].span.end)
    return replace(statement, span=span, is_rewritten=True, rules=rules)


def _aliased(tokens: list[Token], dialect: Dialect) -> list[Token]:
    return with_aliases(tokens) if dialect.idioms().needs_subquery_aliases else tokens
