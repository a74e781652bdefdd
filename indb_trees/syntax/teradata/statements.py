"""Whole statements: Teradata's and Aster's CREATE TABLE, and the short commands."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from indb_trees.errors import Error
from indb_trees.syntax.groups import Group, Node, flattened, joined, key_at, keys_at, position, split, written
from indb_trees.syntax.nodes import TableRules
from indb_trees.syntax.teradata.queries import Queries
from indb_trees.syntax.teradata.types import read_type
from indb_trees.syntax.tokens import Token, spelt

_VERBS = {"DEL": "DELETE", "INS": "INSERT", "UPD": "UPDATE", "BT": "BEGIN", "ET": "COMMIT"}
_TEMPORARY = {"VOLATILE", "TEMP", "TEMPORARY"}
_KINDS = {"SET", "MULTISET", "VOLATILE", "GLOBAL", "FACT", "DIMENSION", "ANALYTIC"}
# The first words of the clauses that place or index a table's rows.
_PLACEMENT = ("PRIMARY", "UNIQUE", "NO", "INDEX", "PARTITION", "DISTRIBUTE", "STORAGE", "COMPRESS", "ON")
_CONSTRAINTS = ("PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "CONSTRAINT")


class Translation(Queries):
    rules: TableRules | None = None

    def statement(self, nodes: list[Node]) -> list[Node]:
        if nodes[0].key == "EXPLAIN" and nodes[1:] and nodes[1].key != "EXPLAIN":
            explained, self.rules = self.statement(nodes[1:]), None
            return [nodes[0], *explained]
        nodes = self._command(nodes) or nodes
        table = position(nodes, "TABLE")
        kinds = {node.key for node in nodes[1:table]}
        if nodes[0].key == "CREATE" and table + 1 < len(nodes) and kinds <= _KINDS | _TEMPORARY | {"OR", "REPLACE"}:
            return self._create(nodes, table, kinds)
        if keys_at(nodes, 0, "INSERT INTO"):
            self.rules = TableRules(_parts(nodes[2 : _name_end(nodes, 2)]), is_new=False)
        if keys_at(nodes, 0, "ALTER TABLE") and key_at(nodes, add := _name_end(nodes, 2)) == "ADD":
            start = add + 1 + (key_at(nodes, add + 1) == "COLUMN")
            return nodes[:start] + self._column(nodes[start:])
        return self.query(nodes)

    def _command(self, nodes: list[Node]) -> list[Node] | None:
        """A statement that starts in a way of Teradata's own."""
        first, rest = nodes[0], nodes[1:]
        verb = _VERBS.get(first.key, first.key)
        if verb in ("LOCK", "LOCKING") and (start := position(nodes, "SEL", "SELECT", "INSERT", "WITH")) < len(nodes):
            return nodes[start:]
        if verb == "COLLECT":
            start = position(nodes, "ON") + 1
            start = start if start < len(nodes) else 2 + (key_at(nodes, 1) == "SUMMARY")
            start += key_at(nodes, start) == "TEMPORARY"
            return written(self.idioms.analyze, first, nodes[start : _name_end(nodes, start)])
        if keys_at(nodes, 0, "RENAME TABLE") or keys_at(nodes, 0, "RENAME VIEW"):
            old, new = nodes[2 : (end := _name_end(nodes, 2))], nodes[end + 1 :]
            if len(old) > 1 and len(new) > 1 and _parts(old)[-2].lower() != _parts(new)[0].lower():
                raise Error("RENAME cannot move a table to another database.", new[0].span)
            return written("ALTER $0 $1 RENAME TO $2", first, rest[:1], old, new[-1:])
        if keys_at(nodes, 0, "REPLACE VIEW"):
            return written("CREATE OR $0", first, nodes)
        if keys_at(nodes, 0, "HELP TABLE"):
            return written(self.idioms.describe, first, nodes[2:])
        if verb in ("DELETE", "INSERT"):
            link = "FROM" if verb == "DELETE" else "INTO"
            if verb == "DELETE" and key_at(rest, len(rest) - 1) == "ALL":
                rest = rest[:-1]
            if key_at(rest, 0) in (link, "OR", "OVERWRITE"):
                return [first, *rest] if first.key == verb else written(f"{verb} $0", first, rest)
            return written(f"{verb} {link} $0", first, rest)
        if verb == "COMMENT" and key_at(nodes, len(nodes) - 2) == "AS":
            return written("$0 IS $1", first, nodes[:-2], nodes[-1:])
        if first.key == "DATABASE":
            return written(self.idioms.use, first, rest)
        return written(f"{verb} $0", first, rest) if first.key in _VERBS else None

    def _create(self, nodes: list[Node], table: int, kinds: set[str]) -> list[Node]:
        start = table + 1 + 3 * keys_at(nodes, table + 1, "IF NOT EXISTS")
        at = end = _name_end(nodes, start)
        if key_at(nodes, at) == ",":
            at = position(nodes, "(", "AS", start=at)
        columns = [node for node in nodes[at : at + 1] if isinstance(node, Group)]
        query = position(nodes, "AS", start=at)
        source, data, clauses = self._source(nodes[query + 1 :])
        clauses = nodes[at + len(columns) : query] + clauses
        if clauses and clauses[0].key not in _PLACEMENT:
            return self.query(nodes)

        keys = [
            spelt(flattened(clauses[found : found + 1]))
            for i, node in enumerate(clauses)
            if node.key == "UNIQUE" and (found := position(clauses, "(", start=i)) < len(clauses)
        ]
        empties = any(keys_at(clauses, i, "ON COMMIT DELETE") for i in range(len(clauses)))
        is_temporary, name = bool(kinds & _TEMPORARY), nodes[start:end]
        if empties and not is_temporary:
            raise Error("ON COMMIT DELETE ROWS is for a VOLATILE table.", clauses[0].span)
        if "SET" in kinds or keys or empties:
            self.idioms.needed(
                self.idioms.unique, "SET, UNIQUE or ON COMMIT DELETE ROWS in CREATE TABLE", nodes[0].span
            )
            if start > table + 1:
                raise Error("IF NOT EXISTS cannot go with SET, UNIQUE or ON COMMIT DELETE ROWS.", nodes[table + 1].span)
            self.rules = TableRules(_parts(name), True, is_temporary, "SET" in kinds, empties, tuple(keys))
        head = f"CREATE {'OR REPLACE ' * ('OR' in kinds)}{'TEMPORARY ' * is_temporary}TABLE $0"
        definitions = [replace(c, inner=joined([self._column(item) for item in split(c.inner)], c)) for c in columns]
        body = f"{head} {self.idioms.sources[key_at(data, 1) == 'NO'] if query < len(nodes) else '$1'}"
        return written(body, nodes[0], nodes[table + 1 : end], definitions, source, data)

    def _source(self, nodes: list[Node]) -> tuple[list[Node], list[Node], list[Node]]:
        """What follows AS: the query, WITH [NO] DATA, and the clauses after that."""
        ends = (i for i in range(1, len(nodes)) if keys_at(nodes, i, "WITH DATA") or keys_at(nodes, i, "WITH NO DATA"))
        starts = ("PRIMARY INDEX", "UNIQUE PRIMARY", "NO PRIMARY", "ON COMMIT", "DISTRIBUTE BY")
        others = (i for i in range(1, len(nodes)) if any(keys_at(nodes, i, s) for s in starts))
        end = rest = next(ends, None) or next(others, len(nodes))
        if key_at(nodes, end) == "WITH":
            rest = position(nodes, "DATA", start=end) + 1
        data, source = nodes[end:rest], nodes[:end]
        if key_at(nodes, rest) == "AND":
            rest += 3 if key_at(nodes, rest + 1) == "NO" else 2
        if source and source[0].is_name and _name_end(source, 0) == len(source):
            source = written("SELECT * FROM $0", source[0], source)
        return self.query(source), data, nodes[rest:]

    def _column(self, nodes: list[Node]) -> list[Node]:
        if len(nodes) < 2 or nodes[0].key in _CONSTRAINTS:
            return nodes
        type = read_type(nodes[1:], self.idioms)
        return written(
            f"$0 $1 $2 {self.idioms.ignoring_case * type.ignores_case}", nodes[0], nodes[:1], type.name, type.rest
        )


def _name_end(nodes: Sequence[Node], start: int) -> int:
    while key_at(nodes, start + 1) == ".":
        start += 2
    return start + 1


def _parts(name: Sequence[Node]) -> tuple[str, ...]:
    return tuple(node.value if isinstance(node, Token) else "" for node in name[::2]) or ("",)
