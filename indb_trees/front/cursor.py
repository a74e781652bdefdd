"""A PEP 249 cursor whose statements may hold calls."""

from __future__ import annotations

import logging
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from indb_trees.engines.engine import Engine, Parameters
from indb_trees.engines.results import Fetched, Result, Row
from indb_trees.errors import Error
from indb_trees.front.locating import in_users_terms
from indb_trees.front.rules import empty_if_committed
from indb_trees.syntax.nodes import Statement
from indb_trees.syntax.script import advice_on, may_need_parsing, parse_script

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow


@dataclass
class Session:
    """What a connection's cursors share."""

    engine: Engine
    # Every statement has Teradata's meaning.
    is_teradata: bool
    has_emptying_tables: bool = False


class Cursor:
    """All cursors of a connection share its session: its temporary tables and its transaction."""

    arraysize = 1
    rowcount = -1

    def __init__(self, session: Session) -> None:
        self._session, self._engine = session, session.engine
        self._result: Result = Fetched()

    def execute(self, sql: str, parameters: Parameters = None) -> Self:
        """Run a script. The result is its last statement's."""
        if isinstance(self._result, Fetched) and self._result.whole is not None and _is_called_by("sql.run.resultset"):
            # JupySQL runs a query again to make a DataFrame of it, which must not train again.
            self._result = Fetched(self.description, self._result.fetch, self._result.whole)
            return self
        for _ in self.steps(sql, parameters, one_by_one=False):
            pass
        return self

    def steps(
        self, sql: str, parameters: Parameters = None, one_by_one: bool = True
    ) -> Generator[tuple[Statement, bool]]:
        """Run a script, pausing after each statement to give it, and whether it is the last."""
        session, engine = self._session, self._engine
        self.close()
        engine.make_ready()
        engine.variables = _callers_variables()
        try:
            one_by_one |= session.is_teradata or session.has_emptying_tables or not engine.takes_whole(parameters)
            statements, notices = (
                parse_script(sql, engine.dialect, session.is_teradata, bool(parameters))
                if one_by_one or may_need_parsing(sql)
                else ([], [])
            )
            for notice in notices:
                logging.getLogger("indb_trees").warning("%s", notice)
            if not (one_by_one or any(statement.is_rewritten or statement.comment for statement in statements)):
                with self._naming_the_switch(sql):
                    self._result = engine.send(sql, () if parameters is None else parameters)
                return
            for statement, values in zip(statements, _share(statements, parameters), strict=True):
                with in_users_terms(statement.span), engine.errors():
                    self.close()
                    with self._naming_the_switch(statement.span.text):
                        self._result = self._run(statement, values)
                    yield statement, statement is statements[-1]
                    if statement is not statements[-1]:
                        self._result.finish()
        except BaseException as error:
            self.close()
            if isinstance(error, Error | KeyboardInterrupt) and "ROLLBACK" not in str(error) and engine.is_aborted():
                _tell(error, "The open transaction is aborted. ROLLBACK it, and run its statements again.")
            raise
        finally:
            engine.variables, engine.parameters = {}, {}

    def executemany(self, sql: str, parameter_sets: Iterable[Parameters]) -> Self:
        for parameters in parameter_sets:
            self.execute(sql, parameters)
        return self

    @contextmanager
    def _naming_the_switch(self, sql: str) -> Iterator[None]:
        try:
            yield
        except Error as error:
            if not self._session.is_teradata and (advice := advice_on(error, sql, self._engine.dialect)):
                complaint, line, excerpt = error.message.partition("\n\nLINE ")
                error.message = f"{complaint}\n{advice}{line}{excerpt}"
            raise

    def _run(self, statement: Statement, values: dict[int | str, object]) -> Result:
        if statement.switch:
            self._session.is_teradata = statement.switch.to_teradata
            return Fetched()
        if self._session.has_emptying_tables:
            empty_if_committed(self._engine)
        self._session.has_emptying_tables |= bool(statement.rules and statement.rules.empties_on_commit)
        if not (statement.is_rewritten or statement.comment or values):
            return self._engine.send(statement.span.text, ())
        from indb_trees.front.statement import Rewriter  # imports pandas, which plain SQL can do without

        return Rewriter(self._engine, statement, values).run()

    @property
    def description(self) -> Any:
        return self._result.description

    def fetchmany(self, size: int | None = None) -> list[Row]:
        with self._engine.errors():
            return self._result.fetchmany(self.arraysize if size is None else size)

    def fetchone(self) -> Row | None:
        return next(iter(self.fetchmany(1)), None)

    def fetchall(self) -> list[Row]:
        with self._engine.errors():
            return self._result.fetchall()

    def df(self) -> pd.DataFrame:
        with self._engine.errors():
            return self._result.df()

    def to_arrow_table(self) -> pyarrow.Table:
        with self._engine.errors():
            return self._result.to_arrow_table()

    def __iter__(self) -> Iterator[Row]:
        return iter(self.fetchone, None)

    def close(self) -> None:
        self._result = Fetched()

    def setinputsizes(self, sizes: object) -> None:
        """PEP 249 allows this to do nothing."""

    def setoutputsize(self, size: object, column: object = None) -> None:
        """PEP 249 allows this to do nothing."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _tell(error: Error | KeyboardInterrupt, remark: str) -> None:
    if isinstance(error, Error):
        error.message += f"\n{remark}"
    else:
        error.add_note(remark)


def _is_called_by(module: str) -> bool:
    return bool(sys._getframe(2).f_globals.get("__name__") == module)


def _callers_variables() -> dict[str, Any]:
    """The variables of the code that called us, where DuckDB looks for DataFrames."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return {**frame.f_globals, **frame.f_locals}


def _share(statements: list[Statement], parameters: Parameters) -> list[dict[int | str, object]]:
    """Each statement's values. Statements take positional values in turn."""
    named = {key.lower(): value for key, value in parameters.items()} if isinstance(parameters, Mapping) else {}
    positional = [] if parameters is None or isinstance(parameters, Mapping) else list(parameters)
    shares, taken = [], 0
    for statement in statements:
        values: dict[int | str, object] = {}
        # PREPARE keeps its placeholders for EXECUTE.
        for parameter in statement.parameters if statement.is_rewritten or not statement.is_stored else ():
            key = parameter.key
            try:
                values[key] = positional[taken + key] if isinstance(key, int) and key >= 0 else named[str(key).lower()]
            except LookupError:
                raise Error("No value is bound to this parameter.", parameter.span) from None
        taken += max((key + 1 for key in values if isinstance(key, int)), default=0)
        shares.append(values)
    if taken < len(positional):
        raise Error(f"The SQL has {taken} parameters, but {len(positional)} values are bound.")
    return shares
