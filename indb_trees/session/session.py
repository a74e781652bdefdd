"""The one way to run SQL that may hold calls: `session.prepare(sql).run(parameters, context)`."""

from __future__ import annotations

import logging
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace

from indb_trees.engines.base.backend import Backend
from indb_trees.engines.base.database import Database
from indb_trees.engines.base.results import Fetched, Result
from indb_trees.engines.base.statements import Bindings, Delivery, Parameters, Request
from indb_trees.errors import Error, InterfaceError, guarded, is_unicode, wrong_type
from indb_trees.session.advice import naming_the_switch, reporting_aborts
from indb_trees.session.commands import request_for, starts_with_query
from indb_trees.session.context import Context, callers_variables
from indb_trees.session.locating import in_users_terms
from indb_trees.session.parameters import Values, checked, shared_out
from indb_trees.session.rules import empty_if_committed
from indb_trees.syntax.nodes import Statement
from indb_trees.syntax.script import may_need_parsing, parse_script


@dataclass(frozen=True)
class Step:
    """A statement that has run."""

    result: Result
    # None for a whole script, which the engine ran as it was written.
    statement: Statement | None = None
    is_last: bool = True
    # A trainer or another job ran for it, so it must not be run again just to read its rows.
    ran_job: bool = False


class Session:
    """An open engine, and the state that lasts from one statement to the next. A connection's cursors share one."""

    def __init__(self, backend: Backend, is_teradata: bool) -> None:
        self.backend = backend
        self.engine = backend.engine
        # Every statement has Teradata's meaning.
        self.is_teradata = is_teradata
        # A table was created with ON COMMIT DELETE ROWS.
        self.has_emptying_tables = False
        self.is_closed = False

    def check_open(self) -> None:
        if self.is_closed:
            raise InterfaceError("The connection is closed.")

    def prepare(self, sql: str) -> Script:
        """Return a script of any number of statements, which can be run any number of times."""
        self.check_open()
        if not isinstance(sql, str):
            raise wrong_type("The SQL", "text", sql)
        if not is_unicode(sql):
            raise Error("The SQL is not Unicode text: it holds a lone surrogate. Read it in the encoding that it has.")
        return Script(self, sql)

    @contextmanager
    def database(self, context: Context | None = None) -> Iterator[Database]:
        """Give the block a new `Database`, for a statement or other work. By default it has the caller's variables."""
        self.check_open()
        self.engine.make_ready()
        context = context or Context(callers_variables())
        db = self.backend.database_type(self.engine, Bindings(variables=context.variables))
        try:
            with db.showing(context.frames) if context.frames else nullcontext():
                yield db
        finally:
            # Whatever still refers to `db` must not keep the caller's objects alive.
            db.bindings.variables = {}

    def in_default_dialect(self) -> Session:
        """Return a session on the same engine, whose statements are the engine's own SQL."""
        return Session(self.backend, is_teradata=False)


class Script:
    """SQL that a session is ready to run. It is parsed when it runs, in the dialect that the session has then."""

    def __init__(self, session: Session, sql: str) -> None:
        self._session = session
        self._engine = session.engine
        self.sql = sql

    @property
    def is_plain(self) -> bool:
        """Whether it is certain to be the engine's own SQL, with no call and no other statement of ours."""
        return not (self._session.is_teradata or may_need_parsing(self.sql))

    @property
    def is_query(self) -> bool:
        """Whether it looks like a query to a client that goes by its first word."""
        return starts_with_query(self.sql)

    def run(self, parameters: Parameters, context: Context) -> Step:
        """Run every statement, and return the last one's step."""
        last = Step(Fetched())
        for step in self.steps(parameters, context):
            last = step
        return last

    def steps(self, parameters: Parameters, context: Context) -> Generator[Step]:
        """Run the statements, pausing after each while its rows can be fetched."""
        self._session.check_open()
        with guarded(), reporting_aborts(self._engine.transactions):
            parameters = checked(parameters)
            statements = self._statements(parameters, context)
            if statements is None:
                yield self._run_whole(parameters, context)
                return
            for statement, values in zip(statements, shared_out(statements, parameters), strict=True):
                is_last = statement is statements[-1]
                its_context = context if is_last else replace(context, delivery=Delivery.STREAMED)
                with self._session.database(context) as db, in_users_terms(statement.span), db.errors():
                    with self._advising(statement.span.text):
                        step = self._run_statement(db, statement, values, its_context)
                    yield replace(step, is_last=is_last)
                    if not is_last:
                        step.result.finish()

    def _statements(self, parameters: Parameters, context: Context) -> list[Statement] | None:
        """Return the parsed statements, or None if the engine can have the script as it was written."""
        session = self._session
        must_split = context.one_by_one or session.is_teradata or session.has_emptying_tables
        must_split = must_split or not self._engine.takes_whole(parameters)
        if not must_split and self.is_plain:
            return None
        statements, notices = parse_script(self.sql, self._engine.dialect, session.is_teradata, bool(parameters))
        for notice in notices:
            logging.getLogger("indb_trees").warning("%s", notice)
        return statements if must_split or any(map(_needs_us, statements)) else None

    def _run_whole(self, parameters: Parameters, context: Context) -> Step:
        request = Request(self.sql, delivery=context.delivery, parameters=() if parameters is None else parameters)
        with self._session.database(context) as db, self._advising(self.sql):
            return Step(db.send(request))

    def _run_statement(self, db: Database, statement: Statement, values: Values, context: Context) -> Step:
        session = self._session
        if statement.switch:
            session.is_teradata = statement.switch.to_teradata
            return Step(Fetched(), statement)
        if session.has_emptying_tables:
            empty_if_committed(db)
        if statement.rules and statement.rules.empties_on_commit:
            session.has_emptying_tables = True
        if not (_needs_us(statement) or values):
            request = replace(request_for(statement.span.text), delivery=context.delivery)
            return Step(db.send(request), statement)
        from indb_trees.session.statement import Execution  # imports pandas, which plain SQL can do without

        execution = Execution(db, statement, values, context)
        return Step(execution.run(), statement, ran_job=bool(execution.jobs))

    def _advising(self, sql: str) -> AbstractContextManager[None]:
        return nullcontext() if self._session.is_teradata else naming_the_switch(sql, self._engine.dialect)


def _needs_us(statement: Statement) -> bool:
    # A new comment must keep the marks of a table's rules.
    return statement.is_rewritten or statement.comment is not None
