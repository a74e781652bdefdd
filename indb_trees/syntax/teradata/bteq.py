"""The lines of a script that speak to BTEQ, Teradata's client. They may hold a password, so no message quotes them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from indb_trees.errors import Error, Span
from indb_trees.syntax.tokens import Token

UNDOTTED = frozenset({"LOGON", "LOGOFF", "QUIT", "EXIT"})
_SKIPPED = UNDOTTED | {"CONNECTSTRING", "LOGDATA", "LOGMECH", "LOGONPROMPT", "SESSION", "SESSIONS", "TDP"}
_SKIPPED |= {"SET", "SHOW", "REMARK", "DEFAULTS", "ERRORLEVEL", "ERROROUT", "MAXERROR", "ECHOREQ", "QUIET", "RETLIMIT"}
_SKIPPED |= {"FOLDLINE", "FORMAT", "HEADING", "NULL", "PAGELENGTH", "SEPARATOR", "SIDETITLES", "TITLEDASHES", "WIDTH"}
_CONTROL = {"IF", "ELSE", "ELSEIF", "ENDIF", "GOTO", "LABEL", "RUN", "IMPORT", "EXPORT", "OS", "REPEAT", "HANG"}
_COMMAND = re.compile(r"\.?([a-z]+)[^\r\n]*", re.IGNORECASE)
_LOGON = re.compile(r"\.logon[ \t]+[^\s/]+/", re.IGNORECASE)
# BTEQ reads whatever LOGON lacks from the lines that follow.
_ANSWERS = re.compile(
    r"(?:\r?\n[ \t]*(?!(?:sel|select|create|with|insert|bt)\b|\.|--|/\*)\S+[ \t]*(?=\r?\n|$)){0,2}", re.I
)


@dataclass(frozen=True)
class Command:
    # Its source ends with the name, so that the rest of the line stays unseen.
    name: Span
    # Where the script goes on.
    end: int

    @property
    def word(self) -> str:
        return self.name.text.lstrip(".").upper()

    @property
    def is_bteqs(self) -> bool:
        """Other shells have commands that start with a dot too."""
        return self.word in _SKIPPED | _CONTROL

    def notice(self) -> str:
        """Say what becomes of the command. One that cannot be skipped is refused."""
        word = self.word
        if word not in _SKIPPED:
            raise Error(f"BTEQ's .{word} is not supported. Control the script from a shell or from Python.", self.name)
        if word in ("QUIT", "EXIT"):
            return f"Line {self.name.line}: BTEQ's .{word} ends the script."
        return f"Line {self.name.line}: skipped BTEQ's .{word}."


def command_at(token: Token, starts_statement: bool) -> Command | None:
    sql, start = token.span.source, token.span.start
    if token.key != "." and token.key not in UNDOTTED:
        return None
    follows_unfinished = "\n" in token.gap and _LOGON.match(sql, start)
    if not (starts_statement or follows_unfinished) or not (match := _COMMAND.match(sql, start)):
        return None
    word, end = match[1].upper(), match.end()
    if word in ("QUIT", "EXIT"):
        end = len(sql)
    elif word == "LOGON" and "," not in match[0] and (answers := _ANSWERS.match(sql, end)):
        end = answers.end()
    return Command(Span(sql[: match.end(1)], start, match.end(1)), end)
