"""Running a script, statement by statement where it needs that, and the state that a connection's cursors share."""

from __future__ import annotations

import logging
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from indb_trees.engines.base.engine import Engine, Parameters
from indb_trees.engines.base.results import Fetched, Result, Send
from indb_trees.errors import Error, InterfaceError, guarded, is_unicode, wrong_type
from indb_trees.session import parameters as binding
from indb_trees.session.locating import in_users_terms
from indb_trees.session.rules import empty_if_committed
from indb_trees.syntax.nodes import Statement
from indb_trees.syntax.script import advice_on, may_need_parsing, parse_script


@dataclass
class Step:
    """A statement that has run."""

    result: Result
    # None for a whole script, which the engine ran as it was written.
    statement: Statement | None = None
    is_last: bool = True
    # A trainer or another job ran for it, so it must not be run again just to read its rows.
    ran_job: bool = False


@dataclass
class Session:
    """What a connection's cursors share."""

    engine: Engine
    # Every statement has Teradata's meaning.
    is_teradata: bool
    has_emptying_tables: bool = False
    is_closed: bool = False

    def check_open(self) -> None:
        if self.is_closed:
            raise InterfaceError("The connection is closed.")

    @contextmanager
    def in_use(self) -> Iterator[Engine]:
        """The engine, ready for a statement that may name the variables of the code that called us."""
        self.check_open()
        self.engine.make_ready()
        self.engine.variables = _callers_variables()
        try:
            yield self.engine
        finally:
            self.engine.variables, self.engine.parameters = {}, {}

    @contextmanager
    def database(self) -> Iterator[Engine]:
        """The database, for work that is no statement of the user's."""
        self.engine.make_ready()
        yield self.engine

    def in_default_dialect(self) -> Session:
        """A session on the same engine, whose statements are the engine's own SQL."""
        return Session(self.engine, is_teradata=False)

    def run(self, sql: str, parameters: Parameters, defer: Send | None = None) -> Step:
        """Run a script, and give its last step. `defer` takes the place of `Engine.send` for the last statement."""
        last = Step(Fetched())
        for step in self.steps(sql, parameters, one_by_one=False, defer=defer):
            last = step
        return last

    def steps(self, sql: str, parameters: Parameters, one_by_one: bool, defer: Send | None = None) -> Generator[Step]:
        """Run a script, pausing after each statement. Unless it is `one_by_one`, plain SQL is a single step."""
        with guarded(), self.in_use() as engine, self._reporting_aborts():
            _check_text(sql)
            parameters = binding.checked(parameters)
            one_by_one |= self.is_teradata or self.has_emptying_tables or not engine.takes_whole(parameters)
            statements = self._parsed(sql, bool(parameters)) if one_by_one or may_need_parsing(sql) else []
            if not (one_by_one or any(statement.is_rewritten or statement.comment for statement in statements)):
                with self._naming_the_switch(sql):
                    result = (defer or engine.send)(sql, () if parameters is None else parameters)
                yield Step(result)
                return
            for statement, values in zip(statements, binding.shared_out(statements, parameters), strict=True):
                is_last = statement is statements[-1]
                with in_users_terms(statement.span), engine.errors():
                    with self._naming_the_switch(statement.span.text):
                        step = self._run(statement, values, defer if is_last else None)
                    step.is_last = is_last
                    yield step
                    if not is_last:
                        step.result.finish()

    def _parsed(self, sql: str, has_parameters: bool) -> list[Statement]:
        statements, notices = parse_script(sql, self.engine.dialect, self.is_teradata, has_parameters)
        for notice in notices:
            logging.getLogger("indb_trees").warning("%s", notice)
        return statements

    def _run(self, statement: Statement, values: binding.Values, defer: Send | None) -> Step:
        if statement.switch:
            self.is_teradata = statement.switch.to_teradata
            return Step(Fetched(), statement)
        if self.has_emptying_tables:
            empty_if_committed(self.engine)
        self.has_emptying_tables |= bool(statement.rules and statement.rules.empties_on_commit)
        if not (statement.is_rewritten or statement.comment or values):
            return Step((defer or self.engine.send)(statement.span.text, ()), statement)
        from indb_trees.session.statement import Rewriter  # imports pandas, which plain SQL can do without

        rewriter = Rewriter(self.engine, statement, values, defer)
        return Step(rewriter.run(), statement, ran_job=bool(rewriter.jobs))

    @contextmanager
    def _naming_the_switch(self, sql: str) -> Iterator[None]:
        try:
            yield
        except Error as error:
            if not self.is_teradata and (advice := advice_on(error, sql, self.engine.dialect)):
                complaint, line, excerpt = error.message.partition("\n\nLINE ")
                error.message = f"{complaint}\n{advice}{line}{excerpt}"
            raise

    @contextmanager
    def _reporting_aborts(self) -> Iterator[None]:
        remark = "The open transaction is aborted. ROLLBACK it, and run its statements again."
        try:
            yield
        except Error as error:
            if "ROLLBACK" not in str(error) and self.engine.is_aborted():
                error.message += f"\n{remark}"
            raise
        except KeyboardInterrupt as interrupt:
            if self.engine.is_aborted():
                interrupt.add_note(remark)
            raise


def _check_text(sql: object) -> None:
    if not isinstance(sql, str):
        raise wrong_type("The SQL", "text", sql)
    if not is_unicode(sql):
        raise Error("The SQL is not Unicode text: it holds a lone surrogate. Read it in the encoding that it has.")


def _callers_variables() -> dict[str, Any]:
    """The variables of the code that called us, where DuckDB looks for DataFrames."""
    frame = sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in ("indb_trees", "contextlib"):
        frame = frame.f_back
    return {**frame.f_globals, **frame.f_locals}
