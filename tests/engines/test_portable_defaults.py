"""An engine that writes only the abstract methods can train and score. This one borrows DuckDB's driver and dialect."""

from contextlib import contextmanager

import duckdb
import numpy as np
import pytest
from support import SMALL, assert_same_trees, load, mixed_table, nodes, scores, train

import indb_trees
from indb_trees.engines.base.backend import Backend
from indb_trees.engines.base.catalog import Catalog
from indb_trees.engines.base.database import Database
from indb_trees.engines.base.engine import Engine
from indb_trees.engines.base.results import Fetched
from indb_trees.engines.base.scratch import Scratch
from indb_trees.engines.base.transactions import Transactions
from indb_trees.engines.duckdb.dialect import DuckDBDialect
from indb_trees.engines.duckdb.values import column_of, wrapped_errors


class MinimalTransactions(Transactions):
    def is_open(self):
        return self._run("SELECT txid_current()").fetchall() == self._run("SELECT txid_current()").fetchall()


class MinimalEngine(Engine):
    def errors(self):
        return wrapped_errors()

    def send(self, request, bindings):
        rows = self.rows(request.sql, bindings)
        return Fetched(self.connection.description, lambda: rows)

    def rows(self, sql, bindings):
        with self.errors():
            return self.connection.execute(sql).fetchall()

    def columns(self, relation, bindings):
        self.run(f"SELECT * FROM {relation} LIMIT 0", bindings)
        return [column_of(name, type) for name, type, *_ in self.connection.description]


class MinimalCatalog(Catalog):
    def _locate_permanent(self, table):
        return "memory", "main", table.parts[-1]

    def kind_of(self, location):
        return "table" if len(location) > 1 and location[-1] in self.table_columns() else None

    def reads(self, relation, location):
        return location[-1] in self.engine.connection.get_table_names(f"SELECT * FROM {relation}")

    def keywords(self):
        return set()


class MinimalScratch(Scratch):
    @contextmanager
    def uploaded(self, frame, types):
        name = self.engine.fresh_name("upload")
        self.engine.connection.register(name, frame)
        yield f"(SELECT {self.dialect.typed(types)} FROM {name}) AS q"
        self.engine.connection.unregister(name)


class MinimalDatabase(Database):
    catalog_type = MinimalCatalog
    scratch_type = MinimalScratch


class MinimalBackend(Backend):
    database_type = MinimalDatabase


@pytest.mark.parametrize("function", SMALL)
def test_a_minimal_engine_gives_the_same_model(con, function):
    frame = mixed_table(200)
    driver = duckdb.connect(config={"threads": 1})
    driver.from_df(frame).create("t")
    engine = MinimalEngine(driver, DuckDBDialect(), MinimalTransactions(driver.execute))
    load(con, frame)
    with indb_trees.Connection(MinimalBackend(engine), is_owned=True, dialect="default") as minimal:
        train(minimal, "DecisionTree", "MaxDepth(1)")
        for connection in (con, minimal):
            train(connection, function, f"IDColumn('id') {SMALL[function]}")
        assert sorted(driver.execute("SHOW TABLES").fetchall()) == [("m",), ("t",)]
        np.testing.assert_allclose(scores(minimal), scores(con))
        assert_same_trees(minimal.model("m").nodes, con.model("m").nodes)
        assert len(nodes(minimal)) == len(nodes(con))
