"""Running a statement that holds calls: train, then replace each call with plain SQL."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import cast

from indb_trees.engines.engine import Engine
from indb_trees.errors import Error, Span, pointing_at
from indb_trees.front.progress import watched
from indb_trees.functions.binding import BoundCall, bind
from indb_trees.functions.relation import Relation
from indb_trees.functions.scoring import Scoring
from indb_trees.functions.spec import Scorer, Trainer
from indb_trees.functions.training import Training
from indb_trees.syntax.nodes import Call, CommonTable, Fragment, Input, Parameter, Part, Statement


class Rewriter:
    def __init__(self, engine: Engine, statement: Statement, values: Mapping[int | str, object]) -> None:
        self.engine, self.statement = engine, statement
        self.names = {key: engine.fresh_name("parameter") for key in values}
        engine.parameters = {self.names[key]: value for key, value in values.items()}
        self.calls = {call: bind(call, lambda parameter: values[parameter.key]) for call in statement.body.calls()}
        self.trainers = [call for call, bound in self.calls.items() if isinstance(bound.function, Trainer)]
        self._trainings: dict[Call, Training] = {}
        self._scorings: dict[Call, Scoring] = {}
        self._snapshots: dict[CommonTable, str] = {}

    def run(self, stream: Callable[[str], None], hold: Callable[[str], None]) -> None:
        """Give the plain SQL to `stream`, or to `hold` if its result must outlive the scratch tables."""
        if self.trainers and self.statement.is_stored:
            raise Error("A view cannot hold a trainer, which would train on every read.", self.trainers[0].span)
        feeders = [call for outer in self.calls for source in outer.inputs for call in self._calls_behind(source)]
        feeder = next((call for call in self.trainers if call in feeders), None)
        if feeder and self.statement.is_dry:
            raise Error("This statement must not train, but its columns depend on this trainer's result.", feeder.span)
        if not self.trainers or self.statement.is_dry:
            with _in_users_terms(self.statement.span):
                stream(self._sql(self.statement.body))
            return
        with self.engine.scratch_space(), _in_users_terms(self.statement.span):
            if not feeder:
                self._rehearse()
            for call in self.trainers:
                self._snapshot_shared_tables(call)
                with watched(call.name) as progress:
                    self._training(call).train(progress)
            sql = self._sql(self.statement.body)
            with self.engine.transaction():
                for call in self.trainers:
                    self._training(call).write()
                hold(sql)

    def _rehearse(self) -> None:
        """Find the statement's own mistakes before a long training, unless it reads a table that training makes."""
        trainings = [self._training(call) for call in self.trainers]
        made = {place.location[-1].lower() for training in trainings for place in training.destinations.values()}
        read = self.statement.body.names.union(*(s.relation.names for call in self.calls for s in call.inputs))
        if not made & read:
            self.engine.rehearse(self._sql(self.statement.body))

    def _snapshot_shared_tables(self, call: Call) -> None:
        """A common table that other parts also read must give them the same rows, even if it draws at random."""
        self._training(call)  # checks the call against the tables behind the snapshots
        for source in call.inputs:
            needed = list(_needed(source))
            for depth, table in reversed(list(enumerate(needed))):
                if self.statement.mentions[table.name] > 2 and table not in self._snapshots:
                    rows = self._standing_alone(self.engine.dialect.name(table.name), needed[depth:])
                    self._snapshots[table] = self.engine.scratch("common", f"SELECT * FROM {rows}")
                    self._scorings.clear()
        if self._snapshots:
            del self._trainings[call]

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
            return f"${self.names[part.key]}"
        if isinstance(part, CommonTable):
            if part in self._snapshots:
                return f"{self.engine.dialect.name(part.name)} AS (SELECT * FROM {self._snapshots[part]})"
            return self._sql(part.definition, inline)
        if part in self.trainers:
            return f"({self._training(part).result})"
        if part not in self._scorings:
            self._scorings[part] = Scoring(self.engine, cast(BoundCall[Scorer], self.calls[part]), self._tables(part))
        return f"({self._scorings[part].query(inline, self.statement.is_stored)})"

    def _training(self, call: Call) -> Training:
        if call not in self._trainings:
            self._trainings[call] = Training(
                self.engine, cast(BoundCall[Trainer], self.calls[call]), self._tables(call)
            )
        return self._trainings[call]

    def _tables(self, call: Call) -> dict[str, Relation]:
        tables = {}
        for role, source in self.calls[call].inputs.items():
            sql = self._standing_alone(self._sql(source.relation, inline=False), _needed(source))
            with _in_users_terms(source.span):
                tables[role] = Relation(
                    sql, self._sql(source.relation), self.engine.columns(f"(SELECT * FROM {sql})"), source.span
                )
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


@contextmanager
def _in_users_terms(span: Span) -> Iterator[None]:
    """The engine's errors quote generated SQL; point at the user's instead."""
    try:
        with pointing_at(span):
            yield
    except Error as error:
        error.message = error.message.partition("\n\nLINE ")[0]
        raise
