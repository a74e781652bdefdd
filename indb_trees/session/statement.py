"""Running a statement that holds calls: check it, rehearse it, run its jobs, then write their tables and send it."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from indb_trees.engines.base.catalog import TableName
from indb_trees.engines.base.database import Database
from indb_trees.engines.base.results import Result
from indb_trees.engines.base.statements import Delivery
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.train.trainer import Trainer
from indb_trees.session.context import Context
from indb_trees.session.parameters import Values
from indb_trees.session.rewriter import Rewriter, calls_behind
from indb_trees.session.rules import enforce, marks_under, restore
from indb_trees.syntax.nodes import Call, Statement


class Execution:
    """One run of a statement that cannot go to the engine as it was written."""

    def __init__(self, db: Database, statement: Statement, values: Values, context: Context) -> None:
        self._db = db
        self._statement = statement
        self._context = context
        self._rewriter = Rewriter(db, statement, values, is_deferred=context.delivery is Delivery.DEFERRED)
        # The calls that must run before the statement does, inner ones first.
        self.jobs = self._rewriter.jobs

    def run(self) -> Result:
        db, statement = self._db, self._statement
        self._check_jobs()
        jobs = [] if statement.is_dry else self.jobs
        marks = marks_under(db, statement.comment) if statement.comment else []
        if jobs or statement.rules or marks:
            with db.sparing_transaction(), db.scratch.space():
                self._run_jobs(jobs)
                return self._write_and_send(jobs, marks)
        with db.sparing_transaction() if self._rewriter.calls else nullcontext():
            request = self._rewriter.request()
        return db.send(replace(request, delivery=self._context.delivery))

    def _check_jobs(self) -> None:
        """Refuse a job in a statement that could not run it."""
        if self.jobs and self._statement.is_stored:
            function = self._rewriter.calls[self.jobs[0]].function
            if isinstance(function, Trainer):
                held = "a trainer, which would train"
            elif function.is_job:
                held = f"{function.name}, which would not run"
            else:
                held = f"{function.name} with Reasons, which would not run"
            raise Error(f"A view cannot hold {held} on every read.", self.jobs[0].span)
        feeding = self._feeding_jobs()
        if feeding and self._statement.is_dry:
            raise Error("This statement must not train, but its columns depend on this call's result.", feeding[0].span)

    def _feeding_jobs(self) -> list[Call]:
        """Return the jobs whose results other calls read."""
        behind = {call for source in self._rewriter.inputs() for call in calls_behind(source)}
        return [call for call in self.jobs if call in behind]

    def _run_jobs(self, jobs: list[Call]) -> None:
        self._check_writable_together(jobs)
        if jobs and not self._feeding_jobs():
            self._rehearse()
        for call in jobs:
            self._rewriter.snapshot_shared_tables(call)
            with self._watched(call) as progress, pointing_at(call.span), self._db.tuned():
                self._rewriter.job(call).run(progress)

    def _watched(self, call: Call) -> AbstractContextManager[ProgressDisplay]:
        watch = self._context.watch
        return watch(call.name) if watch else nullcontext(ProgressDisplay())

    def _check_writable_together(self, jobs: list[Call]) -> None:
        """Raise unless one transaction can write the jobs' OUT tables, and the statement's own table."""
        created = [table for call in jobs for table, _ in self._rewriter.calls[call].outputs.values()]
        if not created:
            return
        target = self._statement.target
        changed = None
        if target and target.is_new:
            created.append(TableName(target.table, target.is_temporary))
        elif target:
            changed = target.table
        self._db.catalog.check_writable_together(created, changed)

    def _rehearse(self) -> None:
        """Find the statement's own mistakes before a long job, unless it reads a table that a job makes."""
        rewriter = self._rewriter
        made = {place.location[-1].lower() for call in self.jobs for place in rewriter.job(call).destinations.values()}
        mentioned = self._statement.body.names.union(*(source.relation.names for source in rewriter.inputs()))
        if made.isdisjoint(mentioned):
            self._db.engine.rehearse(rewriter.request(), self._db.bindings)

    def _write_and_send(self, jobs: list[Call], marks: list[str]) -> Result:
        """Write the jobs' OUT tables and run the statement, all or nothing."""
        db, statement = self._db, self._statement
        request = replace(self._rewriter.request(), delivery=Delivery.MATERIALIZED)
        with db.transaction():
            for call in jobs:
                self._rewriter.job(call).write()
            result = db.send(request)
            if statement.rules:
                enforce(db, statement.rules)
            if statement.comment:
                restore(db, statement.comment, marks)
        return result
