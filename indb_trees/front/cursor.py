"""A PEP 249 cursor whose statements may hold calls."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

from indb_trees.engines.duckdb_engine import DuckDBEngine, wrapped_errors
from indb_trees.engines.engine import Row
from indb_trees.errors import Error
from indb_trees.front.locating import in_users_terms
from indb_trees.front.rules import empty_if_committed
from indb_trees.syntax.nodes import Statement
from indb_trees.syntax.script import may_need_parsing, parse_script

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow
    from duckdb import DuckDBPyRelation

Parameters = Sequence[object] | Mapping[str, object] | None


@dataclass
class Session:
    """What a connection's cursors share."""

    engine: DuckDBEngine
    # Every statement has Teradata's meaning.
    is_teradata: bool
    has_emptying_tables: bool = False
    # The DataFrames of the running `Connection.call`, by name.
    frames: dict[str, object] = field(default_factory=dict)


@dataclass
class _Held:
    """A result that no longer depends on the connection."""

    description: Any
    fetch: Callable[[], list[Row]]
    # The same rows in the engine, from which a DataFrame or an Arrow table takes its types.
    relation: DuckDBPyRelation | None = None

    @property
    def unread(self) -> DuckDBPyRelation | None:
        return None if "rows" in vars(self) else self.relation

    @cached_property
    def rows(self) -> Iterator[Row]:
        return iter(self.fetch())


class Cursor:
    """All cursors of a connection share its session: its temporary tables and its transaction."""

    arraysize = 1
    rowcount = -1

    def __init__(self, session: Session) -> None:
        self._session, self._engine = session, session.engine
        self._held: _Held | None = _Held(None, list)

    def execute(self, sql: str, parameters: Parameters = None) -> Self:
        """Run a script. The result is its last statement's."""
        if self._held and self._held.relation is not None and _is_called_by("sql.run.resultset"):
            # JupySQL runs a query again to make a DataFrame of it, which must not train again.
            self._held = _Held(self._held.description, self._held.fetch, self._held.relation)
            return self
        for _ in self.steps(sql, parameters, one_by_one=False):
            pass
        return self

    def steps(
        self, sql: str, parameters: Parameters = None, one_by_one: bool = True
    ) -> Generator[tuple[Statement, bool]]:
        """Run a script, pausing after each statement to give it, and whether it is the last."""
        session, engine = self._session, self._engine
        self._held = None
        engine.hand_over(self._keep_rest)
        engine.restore_settings()
        engine.variables = _callers_variables() | session.frames
        try:
            one_by_one |= session.is_teradata or session.has_emptying_tables
            statements, notices = (
                parse_script(sql, engine, session.is_teradata)
                if one_by_one or may_need_parsing(sql, engine)
                else ([], [])
            )
            for notice in notices:
                logging.getLogger("indb_trees").warning("%s", notice)
            if not (one_by_one or notices or any(statement.is_rewritten for statement in statements)):
                engine.send(sql, () if parameters is None else parameters)
                return
            self._held = _Held(None, list)
            for statement, values in zip(statements, _share(statements, parameters), strict=True):
                with in_users_terms(statement.span):
                    self._run(statement, values)
                    yield statement, statement is statements[-1]
                    if statement is not statements[-1] and not self._held:
                        engine.finish()
        except BaseException as error:
            self._held = _Held(None, list)
            if isinstance(error, Error | KeyboardInterrupt) and "ROLLBACK" not in str(error) and engine.is_aborted():
                _tell(error, "The open transaction is aborted. ROLLBACK it, and run its statements again.")
            raise
        finally:
            engine.variables, engine.parameters = {}, {}

    def executemany(self, sql: str, parameter_sets: Iterable[Parameters]) -> Self:
        for parameters in parameter_sets:
            self.execute(sql, parameters)
        return self

    def _run(self, statement: Statement, values: dict[int | str, object]) -> None:
        def hold(sql: str) -> None:
            result = self._engine.materialized(sql)
            self._held = _Held(result.description, result.fetchall, result) if result is not None else _Held(None, list)

        self._held = None
        if self._session.has_emptying_tables:
            empty_if_committed(self._engine)
        self._session.has_emptying_tables |= bool(statement.rules and statement.rules.empties_on_commit)
        if statement.is_rewritten or values:
            from indb_trees.front.statement import Rewriter  # imports pandas, which plain SQL can do without

            Rewriter(self._engine, statement, values).run(self._engine.send, hold)
        else:
            self._engine.send(statement.span.text, ())

    def _keep_rest(self) -> None:
        if self._held is None:
            description, rows = self.description, self.fetchall() if self.description else []
            self._held = _Held(description, lambda: rows)

    @property
    def description(self) -> Any:
        return self._held.description if self._held else self._engine.connection.description

    def fetchmany(self, size: int | None = None) -> list[Row]:
        size = self.arraysize if size is None else size
        with wrapped_errors():
            return list(islice(self._held.rows, size)) if self._held else self._engine.connection.fetchmany(size)

    def fetchone(self) -> Row | None:
        return next(iter(self.fetchmany(1)), None)

    def fetchall(self) -> list[Row]:
        with wrapped_errors():
            return list(self._held.rows) if self._held else self._engine.connection.fetchall()

    def df(self) -> pd.DataFrame:
        import pandas as pd

        with wrapped_errors():
            if not self._held:
                return self._engine.connection.df()
            if self._held.unread is not None:
                frame: pd.DataFrame = self._held.unread.df()
                return frame
        names: list[str] = [column[0] for column in self.description or ()]
        return pd.DataFrame(self.fetchall(), columns=names)

    def to_arrow_table(self) -> pyarrow.Table:
        import pyarrow

        with wrapped_errors():
            if not self._held:
                return self._engine.connection.to_arrow_table()
            if self._held.unread is not None:
                return self._held.unread.to_arrow_table()
        return pyarrow.Table.from_pandas(self.df())

    def __iter__(self) -> Iterator[Row]:
        return iter(self.fetchone, None)

    def close(self) -> None:
        self._held = _Held(None, list)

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
