"""Spark's tables, and the VOLATILE tables that stand in for the temporary ones that it lacks."""

from __future__ import annotations

import re

from indb_trees.engines.base.catalog import Catalog, Location, TableName
from indb_trees.engines.spark.engine import SparkEngine
from indb_trees.engines.spark.settings import unless_refused, with_settings
from indb_trees.errors import Error


class SparkCatalog(Catalog):
    engine: SparkEngine

    def _locate_permanent(self, table: TableName) -> Location:
        *place, name = table.parts
        with self.engine.errors():
            catalog = self.engine.connection.catalog
            current = [catalog.currentCatalog(), catalog.currentDatabase()]
            place = current[: 2 - len(place)] + place
            if not catalog.databaseExists(self.dialect.name(*place)):
                raise Error(f"Cannot create {table}: there is no schema named {place[-1]}.")
        if place[0] == "spark_catalog" and not re.fullmatch(r"\w+", name, re.ASCII):
            raise Error(f"Cannot create {table}: on Spark, a table's name has only letters, digits and underscores.")
        return *place, name

    def kind_of(self, location: Location) -> str | None:
        name = self.dialect.name(*location)
        catalog = self.engine.connection.catalog
        with self.engine.errors():
            if not catalog.tableExists(name):
                return None
            found = catalog.getTable(name)
        # A location of one part is a temporary one.
        if found.isTemporary != (len(location) == 1):
            return None
        is_volatile = found.isTemporary and location[0].lower() in self.engine.volatile_tables
        return "table" if is_volatile or found.tableType in ("MANAGED", "EXTERNAL") else "view"

    def reads(self, relation: str, location: Location) -> bool:
        with with_settings(self.engine.connection, {"spark.sql.maxPlanStringLength": str(2**30)}):
            plan = self.row(f"EXPLAIN EXTENDED SELECT * FROM {relation}")[0]
        if re.search(rf"(?im)SubqueryAlias {re.escape('.'.join(location))}$", plan):
            return True
        # An input may name the table's files instead. A platform that hides them lets no input do so.
        with unless_refused():
            return not self._files(self.dialect.name(*location)).isdisjoint(self._files(relation))
        return False

    def _files(self, relation: str) -> set[str]:
        return set(self.engine.query(f"SELECT * FROM {relation}", self.bindings).inputFiles())

    def keywords(self) -> set[str]:
        if not self.engine.keywords:
            self.engine.keywords = {word.lower() for (word,) in self.rows("SELECT keyword FROM sql_keywords()")}
        return self.engine.keywords

    def table_columns(self) -> dict[str, list[str]]:
        names = [name for _, name, _ in self.rows("SHOW TABLES")]
        return {name: [column.name for column in self.columns(self.dialect.name(name))] for name in names}

    def create(self, location: Location, query: str, is_temporary: bool, replaces: bool) -> None:
        name = self.dialect.name(*location)
        if is_temporary:
            self.create_volatile(location[-1], f" AS {query}", replaces)
        elif not replaces:
            self.run(f"CREATE TABLE {name} AS {query}")
        else:
            # The old table goes only once the new one is written.
            staged = self.dialect.name(*location[:-1], self.engine.fresh_name("staged"))
            self.run(f"CREATE TABLE {staged} AS {query}")
            self.run(f"DROP TABLE {name}")
            self.run(f"ALTER TABLE {staged} RENAME TO {self.dialect.name(*location[1:])}")

    def create_volatile(self, name: str, definition: str, replaces: bool) -> None:
        """Create a hidden table, and a DataFrame's view of it, which takes inserts as a temporary table would."""
        if not replaces and self.kind_of((name,)):
            raise Error(f"The temporary table {name} already exists.")
        hidden = self.dialect.name(*self.locate(TableName((self.engine.fresh_name("volatile"),))))
        self.run(f"CREATE TABLE {hidden} {definition}")
        self.engine.drop_view(name)
        self.engine.volatile_tables[name.lower()] = hidden
        with self.engine.errors():
            self.engine.connection.table(hidden).createTempView(self.dialect.name(name))
