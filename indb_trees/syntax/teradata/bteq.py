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
class BteqCommand:
    """A line for BTEQ, such as `.LOGON host/user,password`."""

    # Its source ends with the name, so that the rest of the line stays unseen.
    name: Span
    # Where the script goes on.
    end: int

    @property
    def word(self) -> str:
        return self.name.text.lstrip(".").upper()

    @property
    def is_known(self) -> bool:
        """Whether BTEQ has this command. Other shells have commands that start with a dot too."""
        return self.word in _SKIPPED | _CONTROL

    def notice(self) -> str:
        """Say what becomes of the command. One that cannot be skipped is refused."""
        word = self.word
        if word not in _SKIPPED:
            raise Error(f"BTEQ's .{word} is not supported. Control the script from a shell or from Python.", self.name)
        if word in ("QUIT", "EXIT"):
            return f"Line {self.name.line}: BTEQ's .{word} ends the script."
        return f"Line {self.name.line}: skipped BTEQ's .{word}."


def command_at(token: Token, starts_statement: bool) -> BteqCommand | None:
    """Return the command that starts with this token, if one does."""
    if token.key != "." and token.key not in UNDOTTED:
        return None
    sql, start = token.span.source, token.span.start
    # A LOGON line counts even after a statement that lacks its semicolon, so that its password reaches no engine.
    is_logon_line = "\n" in token.gap and _LOGON.match(sql, start)
    line = _COMMAND.match(sql, start) if starts_statement or is_logon_line else None
    if not line:
        return None
    name = Span(sql[: line.end(1)], start, line.end(1))
    word = line[1].upper()
    if word in ("QUIT", "EXIT"):
        return BteqCommand(name, len(sql))
    lacks_password = word == "LOGON" and "," not in line[0]
    answers = _ANSWERS.match(sql, line.end()) if lacks_password else None
    return BteqCommand(name, (answers or line).end())
