"""Composing the SQL of a statement: the user's text, with plain SQL in the place of each call and parameter."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import cast

from indb_trees.engines.base.database import Database
from indb_trees.engines.base.statements import Request
from indb_trees.errors import pointing_at
from indb_trees.functions.framework.relation import Relation
from indb_trees.functions.framework.running import Job, Query
from indb_trees.functions.lookup import bind, function_named
from indb_trees.functions.predict.scorer import Scorer
from indb_trees.functions.reference import help_rows
from indb_trees.session.commands import request_for
from indb_trees.session.locating import in_users_terms
from indb_trees.session.parameters import Values
from indb_trees.syntax.nodes import Call, CommonTable, Fragment, Help, OnClause, Parameter, Part, Statement

# The alias of an input that is a subquery. The functions' own are q, q1, q2 and so on.
_INPUT = "q0"


class Rewriter:
    """The calls of one statement, each with the runner that gives its SQL.

    SQL is `inline` if it goes where it stood in the statement, and so can read the common table expressions there.
    """

    def __init__(self, db: Database, statement: Statement, values: Values, is_deferred: bool) -> None:
        self._db = db
        self._statement = statement
        self._values = values
        self.calls = {
            call: bind(call, db.dialect, lambda parameter: values[parameter.key]) for call in statement.body.calls()
        }
        self.jobs = [call for call, bound in self.calls.items() if bound.is_job]
        # The SQL is kept and run again, when the model's table may have changed.
        self._runs_later = statement.is_stored or (is_deferred and statement.is_query and not self.jobs)
        self._parameters: dict[int | str, str] = {}
        self._runners: dict[Call, Job | Query] = {}
        self._snapshots: dict[CommonTable, str] = {}

    def request(self) -> Request:
        """Compose the statement. A job that has not run stands for no rows."""
        first, *rest = parts = self._statement.body.parts
        if isinstance(first, str):
            request = request_for(first, self._sql(rest, inline=True))
        else:
            # HELP.
            request = Request(self._sql(parts, inline=True), command="SELECT")
        scores = any(isinstance(bound.function, Scorer) and not bound.is_job for bound in self.calls.values())
        return replace(request, is_rewritten=True, scores=scores)

    def job(self, call: Call) -> Job:
        return cast(Job, self._runner(call))

    def inputs(self) -> list[OnClause]:
        """Return the ON clauses of all the calls."""
        return [source for bound in self.calls.values() for source in bound.inputs.values()]

    def snapshot_shared_tables(self, call: Call) -> None:
        """Store each common table that both a job and other parts read, which must agree even if it draws at random."""
        self._runner(call)  # checks the call against the tables behind the snapshots
        for source in self.calls[call].inputs.values():
            needed = _common_tables(source)
            for depth, table in reversed(list(enumerate(needed))):
                # Its definition and this input are two mentions.
                if self._statement.mentions[table.name] > 2 and table not in self._snapshots:
                    self._snapshot(table, needed[depth:])
        if self._snapshots:
            del self._runners[call]

    def _snapshot(self, table: CommonTable, needed: Sequence[CommonTable]) -> None:
        rows = self._standing_alone(self._db.dialect.name(table.written), needed)
        self._snapshots[table] = self._db.scratch.create("common", f"SELECT * FROM {rows}")
        # Queries are made anew, to read the snapshot. A job may already hold its result.
        self._runners = {call: runner for call, runner in self._runners.items() if call in self.jobs}

    # Calls and their inputs

    def _runner(self, call: Call) -> Job | Query:
        if call not in self._runners:
            bound = self.calls[call]
            relations = {role: self._relation(source) for role, source in bound.inputs.items()}
            self._runners[call] = bound.function.runner(self._db, bound, relations)
        return self._runners[call]

    def _relation(self, source: OnClause) -> Relation:
        fragment = source.relation
        if source.file is not None:
            with pointing_at(source.span):
                fragment = Fragment([self._db.file(source.file)])
        alias = f" AS {_INPUT}" if _is_subquery(source.relation) else ""
        sql = self._standing_alone(self._sql(fragment.parts, inline=False) + alias, _common_tables(source))
        with in_users_terms(source.span):
            columns = self._db.columns(f"(SELECT * FROM {sql}) AS q")
            inline = self._sql(fragment.parts, inline=True) + alias
        return Relation(sql, inline, columns, source.span, source.file)

    def _standing_alone(self, relation: str, tables: Iterable[CommonTable]) -> str:
        """Write a FROM item that holds the definitions of the common `tables` that `relation` needs."""
        for table in tables:
            keyword = "WITH RECURSIVE" if table.recursive else "WITH"
            relation = f"({keyword} {self._common_table(table, inline=False)} SELECT * FROM {relation}) AS {_INPUT}"
        return relation

    # The parts of a fragment

    def _sql(self, parts: Iterable[Part], inline: bool) -> str:
        return "".join(self._part(part, inline) for part in parts)

    def _part(self, part: Part, inline: bool) -> str:
        if isinstance(part, str):
            return part
        if isinstance(part, Parameter):
            return self._parameter(part.key)
        if isinstance(part, CommonTable):
            return self._common_table(part, inline)
        if isinstance(part, Help):
            return self._help(part)
        runner = self._runner(part)
        query = runner.result if isinstance(runner, Job) else runner.query(inline, self._runs_later)
        return f"({query}\n)"

    def _parameter(self, key: int | str) -> str:
        if key not in self._parameters:
            self._parameters[key] = self._db.engine.bind(self._values[key], self._db.bindings)
        return self._parameters[key]

    def _common_table(self, table: CommonTable, inline: bool) -> str:
        if table in self._snapshots:
            return f"{self._db.dialect.name(table.written)} AS (SELECT * FROM {self._snapshots[table]})"
        return self._sql(table.definition.parts, inline)

    def _help(self, help: Help) -> str:
        dialect = self._db.dialect
        function = function_named(help.name.text, help.name.span) if help.name else None
        names, rows = help_rows(function)
        values = ", ".join(f"({dialect.texts(row)})" for row in rows)
        return f"SELECT * FROM (VALUES {values}) AS help ({', '.join(map(dialect.name, names))})"


def calls_behind(source: OnClause) -> list[Call]:
    """Return the calls whose results an input reads, also through common table expressions."""
    fragments = [source.relation, *(table.definition for table in _common_tables(source))]
    return [call for fragment in fragments for call in fragment.calls()]


def _common_tables(source: OnClause) -> list[CommonTable]:
    """Return the common table expressions that an input needs, innermost first."""
    names = set(source.relation.names)
    needed = []
    for table in reversed(source.scope):
        if table.name in names:
            names |= table.definition.names
            needed.append(table)
    return needed


def _is_subquery(relation: Fragment) -> bool:
    """Return whether the user's input is a query in brackets, or a call, which becomes one."""
    first = next(part for part in relation.parts if part != "")
    return isinstance(first, Call) or (isinstance(first, str) and first.startswith("("))
