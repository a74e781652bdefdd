"""Naming the switch to someone who writes Teradata's SQL in the default dialect. Nothing here changes a meaning."""

from __future__ import annotations

import re
from collections.abc import Sequence

from indb_trees.errors import Error, Span
from indb_trees.syntax.teradata.queries import FUNCTIONS, OPERATORS
from indb_trees.syntax.tokens import Token

# The patterns read a statement's keywords with single blanks. A number is `0`, and a text or a quoted name is `_`.
# No engine's own SQL has these.
_FOREIGN = re.compile(
    r"^(?:EXPLAIN )?(SEL|INS|UPD|DEL|BT|ET|DATABASE|COLLECT|LOCKING|RENAME|REPLACE VIEW|HELP TABLE)\b"
    r"|^CREATE (SET|MULTISET|VOLATILE|FACT|DIMENSION|ANALYTIC)\b"
    r"|^CREATE .*?\b(PRIMARY INDEX)\b"
    r"|\bSELECT (?:DISTINCT |ALL )?(TOP) 0"
)
# These can also be names, or one engine's own. They count once the engine has failed to parse the statement.
_SUSPECT = re.compile(
    r"\b(SEL) (?!FROM\b|AS\b|[,).=])"
    rf"|(?<=[\w)] )(?<!SELECT )({'|'.join(map(re.escape, OPERATORS))}) (?!FROM\b|AS\b|[,).=])"
    r"|(?<!USING )\b(SAMPLE) 0"
    r"|\b(FORMAT|TITLE) _"
    r"|\b(TRYCAST|IS IN|IS NOT IN|CASESPECIFIC|NOT CS|CHARACTER SET|LONG VARCHAR)\b"
    r"|^(?:CREATE|ALTER) .*?\b(GLOBAL TEMPORARY|FALLBACK|JOURNAL|NO LOG|COMPRESS|INDEX(?= \()|DISTRIBUTE BY)\b"
    r"|^CREATE .*?\b(ON COMMIT|AND STAT\w+|AND NO STAT\w+)\b"
    r"|^CREATE .*? AS \w+(?: \. \w+)* (WITH DATA|WITH NO DATA)\b"
    r"|^(LOCK)\b.* FOR |^(DELETE) (?!FROM\b)|^(INSERT) (?!INTO\b|OR\b|OVERWRITE\b)|^DELETE .* (ALL)$"
    r"|^COMMENT .* (AS) _$"
)
# The types and functions that an engine's error may call unknown.
_NAMES = {"BYTEINT", "NUMBER", "CLOB", "VARBYTE", "BYTE", "^=", *(name for name, _ in FUNCTIONS)}


def advice(spelling: str) -> str:
    """Return the message that tells how to switch to Teradata's dialect."""
    return (
        f"{spelling} is Teradata's spelling. To run Teradata's SQL, start with SET dialect = 'teradata', "
        "or use --dialect teradata or connect(..., dialect='teradata')."
    )


def refuse_foreign(tokens: Sequence[Token]) -> None:
    """Raise if a statement has a spelling that no engine would parse."""
    found = _search(_FOREIGN, tokens)
    if found:
        raise Error(advice(found.text.upper()), found)


def spelling_behind(error: Error, tokens: Sequence[Token]) -> str | None:
    """Return the spelling of Teradata's in a statement that explains the engine's error, if any does."""
    complaint = error.message.partition("\n")[0].upper()
    # Some engines' messages can be in any language, but the standard's code for a syntax error cannot.
    has_syntax_code = getattr(error, "sqlstate", "") == "42601"
    if has_syntax_code or re.search("SYNTAX ERROR|PARSER ERROR|NOT IMPLEMENTED", complaint):
        found = _search(_FOREIGN, tokens) or _search(_SUSPECT, tokens)
        return found.text.upper() if found else None
    if "COLUMN" in complaint:
        return None
    unknown = _NAMES.intersection(re.findall(r"(?:TYPES?|FUNCTION|ROUTINE|THE)(?: WITH NAME)? \W?(\w+|\^=)", complaint))
    return next((token.key for token in tokens if token.key in unknown), None)


def _search(pattern: re.Pattern[str], tokens: Sequence[Token]) -> Span | None:
    """Return the span of the tokens that one of a pattern's groups matches."""
    words = " ".join(token.key or ("0" if token.kind == "number" else "_") for token in tokens)
    match = pattern.search(words)
    if not match:
        return None
    start, end = match.span(match.lastindex or 0)
    first = tokens[words.count(" ", 0, start)].span
    last = tokens[words.count(" ", 0, end)].span
    return Span(first.source, first.start, last.end)
