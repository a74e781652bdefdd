"""The interactive shell."""

from __future__ import annotations

import sys
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.filters import Condition
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.lexers import PygmentsLexer
from pygments.lexers.sql import SqlLexer

from indb_trees.cli.completion import SqlCompleter
from indb_trees.cli.output import Writer, run_and_write, writing
from indb_trees.client.connection import Connection
from indb_trees.errors import Error, guarded
from indb_trees.syntax.tokens import tokenize

_GREETING = "End a statement with a semicolon. Tab completes, HELP lists the functions, and Ctrl-D leaves."
_LEAVING = {"quit", "exit", "\\q"}


class _History(FileHistory):
    """A history file that leaves out any statement that may hold a password."""

    def store_string(self, string: str) -> None:
        if not any(word in string.lower() for word in ("logon", "password", "secret")):
            super().store_string(string)


def _history() -> History:
    try:
        path = Path.home() / ".indb_trees_history"
        path.touch(mode=0o600)
    except (OSError, RuntimeError):
        print("The home directory cannot be written, so the history lasts only as long as this shell.", file=sys.stderr)
        return InMemoryHistory()
    return _History(path)


def shell(connection: Connection, write: Writer) -> None:
    """Read statements from the terminal and run them, until the user leaves."""
    completer = SqlCompleter(connection)
    session: PromptSession[str] = PromptSession(
        "indb> ",
        prompt_continuation="  ... ",
        multiline=Condition(lambda: not _is_complete(session.default_buffer.text)),
        lexer=PygmentsLexer(SqlLexer),
        completer=completer,
        complete_while_typing=False,
        history=_history(),
    )
    print(_GREETING)
    while True:
        try:
            sql = session.prompt()
            if _is_leaving(sql):
                return
            completer.forget_tables()
            with guarded(), writing():
                run_and_write(connection.cursor(), sql, write, every_query=lambda: True)
        except Error as error:
            print(f"Error: {error}", file=sys.stderr)
        except KeyboardInterrupt as interrupt:
            print("Interrupted.", *getattr(interrupt, "__notes__", ()), file=sys.stderr)
        except EOFError:
            return


def _is_leaving(text: str) -> bool:
    return text.strip(" .;\n").lower() in _LEAVING


def _is_complete(text: str) -> bool:
    keys = [token.key for token in tokenize(text)]
    return keys[-1:] in ([], [";"]) or keys[0] == "HELP" or _is_leaving(text)
