"""Running a statement that holds calls: run its jobs, then replace each call with plain SQL."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from typing import cast

from indb_trees.engines.base.catalog import TableName
from indb_trees.engines.base.engine import Engine
from indb_trees.engines.base.results import Result, Send
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.framework.relation import Relation
from indb_trees.functions.framework.running import Job, Query
from indb_trees.functions.lookup import bind, function_named
from indb_trees.functions.reference import help_rows
from indb_trees.functions.train.trainer import Trainer
from indb_trees.session.locating import in_users_terms
from indb_trees.session.progress import watched
from indb_trees.session.rules import enforce, marks_under, restore
from indb_trees.syntax.nodes import Call, CommonTable, Fragment, Help, Input, Parameter, Part, Statement


class Rewriter:
    def __init__(
        self, engine: Engine, statement: Statement, values: Mapping[int | str, object], defer: Send | None
    ) -> None:
        """`defer` takes the place of `Engine.send`, for a query that is to run later."""
        self.engine, self.statement, self.defer = engine, statement, defer
        self.names = {key: engine.fresh_name("parameter") for key in values}
        engine.parameters = {self.names[key]: value for key, value in values.items()}
        self.calls = {
            call: bind(call, engine.dialect, lambda parameter: values[parameter.key]) for call in statement.body.calls()
        }
        self.jobs = [call for call, bound in self.calls.items() if bound.is_job]
        self._runners: dict[Call, Job | Query] = {}
        self._snapshots: dict[CommonTable, str] = {}

    def run(self) -> Result:
        statement = self.statement
        if self.jobs and statement.is_stored:
            function = self.calls[self.jobs[0]].function
            held = (
                "a trainer, which would train"
                if isinstance(function, Trainer)
                else f"{function.name}{' with Reasons' * (not function.is_job)}, which would not run"
            )
            raise Error(f"A view cannot hold {held} on every read.", self.jobs[0].span)
        feeders = [call for source in self._inputs(*self.calls) for call in self._calls_behind(source)]
        feeder = next((call for call in self.jobs if call in feeders), None)
        if feeder and statement.is_dry:
            raise Error("This statement must not train, but its columns depend on this call's result.", feeder.span)
        jobs = [] if statement.is_dry else self.jobs
        marks = marks_under(self.engine, statement.comment) if statement.comment else []
        if not (jobs or statement.rules or marks):
            with self.engine.sparing_transaction() if self.calls else nullcontext():
                sql = self._sql(statement.body)
            return (self.defer or self.engine.send)(sql, None)
        with self.engine.sparing_transaction(), self.engine.scratch.space():
            self._check_writable_together(jobs)
            if jobs and not feeder:
                self._rehearse()
            for call in jobs:
                self._snapshot_shared_tables(call)
                with watched(call.name) as progress, pointing_at(call.span), self.engine.tuned():
                    self._job(call).run(progress)
            sql = self._sql(statement.body)
            with self.engine.transaction():
                for call in jobs:
                    self._job(call).write()
                result = self.engine.materialized(sql)
                if statement.rules:
                    enforce(self.engine, statement.rules)
                if statement.comment:
                    restore(self.engine, statement.comment, marks)
            return result

    def _check_writable_together(self, jobs: list[Call]) -> None:
        """Raise unless one transaction can write the jobs' OUT tables, and the statement's own table."""
        created = [table for call in jobs for table, _ in self.calls[call].outputs.values()]
        if not created:
            return
        target, changed = self.statement.target, None
        if target and target.is_new:
            created.append(TableName(target.table, target.is_temporary))
        elif target:
            changed = target.table
        self.engine.check_writable_together(created, changed)

    def _inputs(self, *calls: Call) -> list[Input]:
        return [source for call in calls for source in self.calls[call].inputs.values()]

    def _rehearse(self) -> None:
        """Find the statement's own mistakes before a long job, unless it reads a table that a job makes."""
        made = {place.location[-1].lower() for call in self.jobs for place in self._job(call).destinations.values()}
        if not made & self.statement.body.names.union(*(source.relation.names for source in self._inputs(*self.calls))):
            self.engine.rehearse(self._sql(self.statement.body))

    def _snapshot_shared_tables(self, call: Call) -> None:
        """A common table that other parts also read must give them the same rows, even if it draws at random."""
        self._runner(call)  # checks the call against the tables behind the snapshots
        for source in self._inputs(call):
            needed = list(_needed(source))
            for depth, table in reversed(list(enumerate(needed))):
                if self.statement.mentions[table.name] > 2 and table not in self._snapshots:
                    rows = self._standing_alone(self.engine.dialect.name(table.written), needed[depth:])
                    self._snapshots[table] = self.engine.scratch.create("common", f"SELECT * FROM {rows}")
                    self._runners = {own: runner for own, runner in self._runners.items() if own in self.jobs}
        if self._snapshots:
            del self._runners[call]

    def _standing_alone(self, sql: str, tables: Iterable[CommonTable]) -> str:
        for table in tables:
            sql = f"(WITH {'RECURSIVE ' * table.recursive}{self._part(table, inline=False)} SELECT * FROM {sql})"
        return sql

    def _sql(self, fragment: Fragment, inline: bool = True) -> str:
        return "".join(self._part(part, inline) for part in fragment.parts)

    def _part(self, part: Part, inline: bool) -> str:
        if isinstance(part, str):
            return part
        if isinstance(part, Parameter):
            return self.engine.dialect.parameter(self.names[part.key])
        if isinstance(part, CommonTable):
            if part in self._snapshots:
                return f"{self.engine.dialect.name(part.written)} AS (SELECT * FROM {self._snapshots[part]})"
            return self._sql(part.definition, inline)
        if isinstance(part, Help):
            names, rows = help_rows(function_named(part.name.text, part.name.span) if part.name else None)
            values = ", ".join(f"({self.engine.dialect.texts(row)})" for row in rows)
            return f"SELECT * FROM (VALUES {values}) AS help ({', '.join(map(self.engine.dialect.name, names))})"
        runner = self._runner(part)
        runs_later = self.statement.is_stored or bool(self.defer and self.statement.is_query and not self.jobs)
        return f"({runner.result if isinstance(runner, Job) else runner.query(inline, runs_later)}\n)"

    def _runner(self, call: Call) -> Job | Query:
        if call not in self._runners:
            self._runners[call] = self.calls[call].function.runner(self.engine, self.calls[call], self._tables(call))
        return self._runners[call]

    def _job(self, call: Call) -> Job:
        return cast(Job, self._runner(call))

    def _tables(self, call: Call) -> dict[str, Relation]:
        tables = {}
        for role, source in self.calls[call].inputs.items():
            relation = source.relation
            if source.file is not None:
                with pointing_at(source.span):
                    relation = Fragment([self.engine.file(source.file)])
            sql = self._standing_alone(self._sql(relation, inline=False), _needed(source))
            with in_users_terms(source.span):
                columns = self.engine.columns(f"(SELECT * FROM {sql})")
                tables[role] = Relation(sql, self._sql(relation), columns, source.span, source.file)
        return tables

    def _calls_behind(self, source: Input) -> list[Call]:
        return [
            call
            for part in [source.relation, *(table.definition for table in _needed(source))]
            for call in part.calls()
        ]


def _needed(source: Input) -> Iterator[CommonTable]:
    """The common table expressions that an input mentions, innermost first."""
    names = set(source.relation.names)
    for table in reversed(source.scope):
        if table.name in names:
            names |= table.definition.names
            yield table
