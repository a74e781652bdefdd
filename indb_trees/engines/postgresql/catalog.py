"""PostgreSQL's tables."""

from __future__ import annotations

from indb_trees.engines.base.catalog import Catalog, Location, TableName
from indb_trees.engines.postgresql.dialect import MAX_NAME_BYTES, folded
from indb_trees.errors import Error


class PostgreSQLCatalog(Catalog):
    def _locate_temporary(self, name: str) -> Location:
        return "pg_temp", _checked_name(name)

    def _locate_permanent(self, table: TableName) -> Location:
        name = _checked_name(table.parts[-1])
        place = [folded(part) for part in table.parts[:-1]]
        wanted = self.dialect.text(place[-1]) if place else "current_schema()"
        found = self.rows(
            "SELECT nspname::text, current_database()::text, has_schema_privilege(oid, 'CREATE') "
            f"FROM pg_catalog.pg_namespace WHERE nspname = {wanted}"
        )
        if not found or place[:-1] not in ([], [found[0][1]]):
            cause = f"there is no schema named {'.'.join(place)}" if place else "no schema is on the search_path"
            raise Error(f"Cannot create {table}: {cause}.")
        schema, _, may_create = found[0]
        if not (may_create or self.kind_of((schema, name))):
            raise Error(f"Cannot create {table}: this role may not create tables in {schema}. Use OUT VOLATILE TABLE.")
        return schema, name

    def kind_of(self, location: Location) -> str | None:
        found = self.rows(
            "SELECT CASE WHEN relkind IN ('v', 'm') THEN 'view' WHEN relkind = 'r' AND oid NOT IN "
            "(SELECT inhrelid FROM pg_catalog.pg_inherits) THEN 'table' ELSE 'relation other than a plain table' END "
            f"FROM pg_catalog.pg_class WHERE oid = {self._oid(location)}"
        )
        return found[0][0] if found else None

    def reads(self, relation: str, location: Location) -> bool:
        # A view's dependencies include the tables that a plan would leave out.
        view = ("pg_temp", self.engine.fresh_name("view"))
        with self.engine.transactions.atomic(is_reading=False):
            self.run(f"CREATE VIEW {self.dialect.name(*view)} AS SELECT 1 FROM {relation}")
            found = self.rows(
                f"WITH RECURSIVE used (id) AS (SELECT {self._oid(view)}::oid UNION SELECT refobjid FROM used "
                "JOIN pg_catalog.pg_rewrite AS rule ON ev_class = id JOIN pg_catalog.pg_depend ON objid = rule.oid) "
                f"SELECT 1 FROM used WHERE id = {self._oid(location)}"
            )
            self.run(f"DROP VIEW {self.dialect.name(*view)}")
        return bool(found)

    def keywords(self) -> set[str]:
        return {word for (word,) in self.rows("SELECT word FROM pg_get_keywords() WHERE catcode <> 'U'")}

    def table_columns(self) -> dict[str, list[str]]:
        found = self.rows(
            "SELECT table_name::text, array_agg(column_name::text) FROM information_schema.columns "
            "WHERE table_schema = ANY (current_schemas(TRUE)) AND table_schema <> 'pg_catalog' GROUP BY 1"
        )
        return dict(found)

    def commented(self, comment: str) -> list[Location]:
        return self.rows(
            "SELECT CASE relpersistence WHEN 't' THEN 'pg_temp' ELSE nspname::text END, relname::text "
            "FROM pg_catalog.pg_description JOIN pg_catalog.pg_class AS class ON class.oid = objoid "
            "JOIN pg_catalog.pg_namespace AS place ON place.oid = relnamespace "
            f"WHERE strpos(description, {self.dialect.text(comment)}) > 0 AND NOT pg_is_other_temp_schema(place.oid)"
        )

    def create(self, location: Location, query: str, is_temporary: bool, replaces: bool) -> None:
        # The schema pg_temp is what makes a table temporary.
        name = self.dialect.name(*location)
        if not replaces:
            self.run(f"CREATE TABLE {name} AS {query}")
        elif self.columns(name) != self.columns(f"({query}) AS q"):
            self.run(f"DROP TABLE {name}; CREATE TABLE {name} AS {query}")
        else:
            # The table keeps its grants, and views over it do not stand in the way.
            self.refill(location, query)

    def refill(self, location: Location, query: str) -> None:
        self.run(f"{self._emptying(location)}; INSERT INTO {self.dialect.name(*location)} {query}")

    def _emptying(self, location: Location) -> str:
        """Write SQL that removes a table's rows, and keeps other writers out until the transaction ends."""
        name = self.dialect.name(*location)
        is_published = self.rows(
            "SELECT 1 FROM pg_catalog.pg_publication_tables JOIN pg_catalog.pg_publication USING (pubname) "
            f"WHERE pubdelete AND to_regclass(format('%I.%I', schemaname, tablename)) = {self._oid(location)}"
        )
        if is_published:
            # A published table without a key refuses DELETE. TRUNCATE is second best, because it waits for readers.
            return f"TRUNCATE {name}"
        return f"LOCK TABLE {name} IN EXCLUSIVE MODE; DELETE FROM {name}"

    def _oid(self, location: Location) -> str:
        return f"to_regclass({self.dialect.text(self.dialect.name(*location))})"


def _checked_name(written: str) -> str:
    name = folded(written)
    if len(name.encode()) > MAX_NAME_BYTES:
        raise Error(f"The name {name} is longer than {MAX_NAME_BYTES} bytes, which is PostgreSQL's limit.")
    return name
