"""Translating whole statements: Teradata's and Aster's CREATE TABLE, and the short commands."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from indb_trees.engines.base.dialect import Dialect
from indb_trees.errors import Error
from indb_trees.syntax.nodes import TableRules
from indb_trees.syntax.teradata.groups import (
    Group,
    Node,
    flattened,
    grouped,
    joined,
    key_at,
    keys_at,
    position,
    split,
    written,
)
from indb_trees.syntax.teradata.queries import QueryTranslator
from indb_trees.syntax.teradata.types import read_type
from indb_trees.syntax.tokens import Token, text_of

_SHORT_VERBS = {"DEL": "DELETE", "INS": "INSERT", "UPD": "UPDATE", "BT": "BEGIN", "ET": "COMMIT"}
_TEMPORARY = {"VOLATILE", "TEMP", "TEMPORARY"}
# The words that can stand between CREATE and TABLE.
_MODIFIERS = {"OR", "REPLACE", "SET", "MULTISET", "GLOBAL", "FACT", "DIMENSION", "ANALYTIC", *_TEMPORARY}
# The first words of the clauses that place or index a table's rows.
_PLACEMENT = ("PRIMARY", "UNIQUE", "NO", "INDEX", "PARTITION", "DISTRIBUTE", "STORAGE", "COMPRESS", "ON")
# Such clauses where they end a query that has no WITH DATA.
_PLACEMENT_AFTER_QUERY = ("PRIMARY INDEX", "UNIQUE PRIMARY", "NO PRIMARY", "ON COMMIT", "DISTRIBUTE BY")
_CONSTRAINTS = ("PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "CONSTRAINT")


def translate(tokens: Sequence[Token], dialect: Dialect) -> tuple[list[Token], TableRules | None]:
    """Return a statement of Teradata's in the engine's SQL, and any rules for the table that it writes."""
    idioms = dialect.idioms()
    translator = _StatementTranslator(idioms)
    translated = list(flattened(translator.statement(grouped(tokens))))
    if idioms.has_backslashed_texts:
        translated = [_requoted(token, dialect) for token in translated]
    return translated, translator.rules


def _requoted(token: Token, dialect: Dialect) -> Token:
    if token.kind == "string":
        return replace(token, kind="backslashed", text=dialect.text(token.value))
    if token.kind == "quoted":
        return replace(token, text=dialect.name(token.value))
    return token


class _StatementTranslator(QueryTranslator):
    """Translates one statement, and notes its table's `rules`."""

    rules: TableRules | None = None

    def statement(self, nodes: list[Node]) -> list[Node]:
        if nodes[0].key == "EXPLAIN" and key_at(nodes, 1) not in (None, "EXPLAIN"):
            explained = self.statement(nodes[1:])
            self.rules = None
            return [nodes[0], *explained]
        nodes = self._command(nodes) or nodes
        table = position(nodes, "TABLE")
        modifiers = {node.key for node in nodes[1:table]}
        if nodes[0].key == "CREATE" and table + 1 < len(nodes) and modifiers <= _MODIFIERS:
            return self._create(nodes, table, modifiers)
        name_end = _name_end(nodes, 2)
        if keys_at(nodes, 0, "INSERT INTO"):
            self.rules = TableRules(_name_parts(nodes[2:name_end]), is_new=False)
        if keys_at(nodes, 0, "ALTER TABLE") and key_at(nodes, name_end) == "ADD":
            column = _after(nodes, name_end + 1, "COLUMN")
            return nodes[:column] + self._column(nodes[column:])
        return self.query(nodes)

    def _command(self, nodes: list[Node]) -> list[Node] | None:
        """Translate the start of a statement, if it starts in a way of Teradata's own."""
        first, *rest = nodes
        verb = _SHORT_VERBS.get(first.key, first.key)
        if verb in ("LOCK", "LOCKING"):
            return nodes[position(nodes, "SEL", "SELECT", "INSERT", "WITH") :] or None
        if verb == "COLLECT":
            return written(self.idioms.analyze, first, _collected_table(nodes))
        if keys_at(nodes, 0, "RENAME TABLE") or keys_at(nodes, 0, "RENAME VIEW"):
            return _rename(nodes)
        if keys_at(nodes, 0, "REPLACE VIEW"):
            return written("CREATE OR $0", first, nodes)
        if keys_at(nodes, 0, "HELP TABLE"):
            return written(self.idioms.describe, first, nodes[2:])
        if verb in ("DELETE", "INSERT"):
            return _delete_or_insert(verb, first, rest)
        if verb == "COMMENT" and key_at(nodes, len(nodes) - 2) == "AS":
            return written("$0 IS $1", first, nodes[:-2], nodes[-1:])
        if verb == "DATABASE":
            return written(self.idioms.use, first, rest)
        return written(f"{verb} $0", first, rest) if first.key in _SHORT_VERBS else None

    def _create(self, nodes: list[Node], table: int, modifiers: set[str]) -> list[Node]:
        """Translate CREATE TABLE. `table` is the position of the word TABLE."""
        name_end = _name_end(nodes, _after(nodes, table + 1, "IF NOT EXISTS"))
        at = name_end
        if key_at(nodes, at) == ",":
            # Options such as FALLBACK, which only say how Teradata stores the table.
            at = position(nodes, "(", "AS", start=at)
        columns = [node for node in nodes[at : at + 1] if isinstance(node, Group)]
        as_word = position(nodes, "AS", start=at)
        query, with_data, last_clauses = self._source(nodes[as_word + 1 :])
        clauses = nodes[at + len(columns) : as_word] + last_clauses
        if clauses and clauses[0].key not in _PLACEMENT:
            return self.query(nodes)
        self.rules = self._new_tables_rules(nodes, table, modifiers, clauses)

        template = ["CREATE"]
        if "OR" in modifiers:
            template.append("OR REPLACE")
        if modifiers & _TEMPORARY:
            template.append("TEMPORARY")
        template.append("TABLE $0")
        if as_word == len(nodes):
            template.append("$1")
        elif key_at(with_data, 1) == "NO":
            template.append(self.idioms.create_without_data)
        else:
            template.append(self.idioms.create_with_data)
        definitions = [self._columns(group) for group in columns]
        return written(" ".join(template), nodes[0], nodes[table + 1 : name_end], definitions, query, with_data)

    def _new_tables_rules(
        self, nodes: list[Node], table: int, modifiers: set[str], clauses: list[Node]
    ) -> TableRules | None:
        is_set = "SET" in modifiers
        is_temporary = bool(modifiers & _TEMPORARY)
        unique_keys = _unique_keys(clauses)
        empties_on_commit = _find(clauses, ["ON COMMIT DELETE"], start=0) is not None
        if empties_on_commit and not is_temporary:
            raise Error("ON COMMIT DELETE ROWS is for a VOLATILE table.", clauses[0].span)
        if not (is_set or unique_keys or empties_on_commit):
            return None
        if not self.idioms.has_table_rules:
            raise self.idioms.unsupported("SET, UNIQUE or ON COMMIT DELETE ROWS in CREATE TABLE", nodes[0].span)
        if keys_at(nodes, table + 1, "IF NOT EXISTS"):
            raise Error("IF NOT EXISTS cannot go with SET, UNIQUE or ON COMMIT DELETE ROWS.", nodes[table + 1].span)
        name = _name_parts(nodes[table + 1 : _name_end(nodes, table + 1)])
        return TableRules(name, True, is_temporary, is_set, empties_on_commit, unique_keys)

    def _source(self, nodes: list[Node]) -> tuple[list[Node], list[Node], list[Node]]:
        """Split what follows AS into the translated query, WITH [NO] DATA, and the clauses after that."""
        end = _find(nodes, ["WITH DATA", "WITH NO DATA"]) or _find(nodes, _PLACEMENT_AFTER_QUERY) or len(nodes)
        rest = position(nodes, "DATA", start=end) + 1 if key_at(nodes, end) == "WITH" else end
        query, with_data = nodes[:end], nodes[end:rest]
        if key_at(nodes, rest) == "AND":
            # AND [NO] STATISTICS
            rest = _after(nodes, rest + 1, "NO") + 1
        is_table_name = bool(query) and query[0].is_name and _name_end(query, 0) == len(query)
        if is_table_name:
            query = written("SELECT * FROM $0", query[0], query)
        return self.query(query), with_data, nodes[rest:]

    def _columns(self, definitions: Group) -> Group:
        columns = [self._column(item) for item in split(definitions.inner)]
        return replace(definitions, inner=joined(columns, definitions))

    def _column(self, nodes: list[Node]) -> list[Node]:
        """Translate a column's definition. A constraint stays as it is."""
        if len(nodes) < 2 or nodes[0].key in _CONSTRAINTS:
            return nodes
        declared = read_type(nodes[1:], self.idioms)
        collation = self.idioms.ignoring_case if declared.ignores_case else ""
        return written(f"$0 $1 $2 {collation}", nodes[0], nodes[:1], declared.name, declared.rest)


def _collected_table(nodes: list[Node]) -> list[Node]:
    """Return the table's name in `COLLECT [SUMMARY] STATISTICS [... ON] [TEMPORARY] name`."""
    start = position(nodes, "ON") + 1
    if start >= len(nodes):
        start = _after(nodes, 1, "SUMMARY") + 1
    start = _after(nodes, start, "TEMPORARY")
    return nodes[start : _name_end(nodes, start)]


def _rename(nodes: list[Node]) -> list[Node]:
    """Translate `RENAME {TABLE | VIEW} old {TO | AS} new`."""
    end = _name_end(nodes, 2)
    old, new = nodes[2:end], nodes[end + 1 :]
    if len(old) > 1 and len(new) > 1 and _name_parts(old)[-2].lower() != _name_parts(new)[0].lower():
        raise Error("RENAME cannot move a table to another database.", new[0].span)
    return written("ALTER $0 $1 RENAME TO $2", nodes[0], nodes[1:2], old, new[-1:])


def _delete_or_insert(verb: str, first: Node, rest: list[Node]) -> list[Node]:
    """Spell the verb out, add the FROM or INTO that Teradata does without, and drop DELETE's ALL."""
    preposition = "FROM" if verb == "DELETE" else "INTO"
    if verb == "DELETE" and key_at(rest, len(rest) - 1) == "ALL":
        rest = rest[:-1]
    if key_at(rest, 0) not in (preposition, "OR", "OVERWRITE"):
        return written(f"{verb} {preposition} $0", first, rest)
    return [first, *rest] if first.key == verb else written(f"{verb} $0", first, rest)


def _unique_keys(clauses: list[Node]) -> tuple[str, ...]:
    """Return the bracketed list of columns after each UNIQUE."""
    lists = [position(clauses, "(", start=at) for at, node in enumerate(clauses) if node.key == "UNIQUE"]
    return tuple(text_of(flattened([clauses[at]])) for at in lists if at < len(clauses))


def _find(nodes: Sequence[Node], phrases: Sequence[str], start: int = 1) -> int | None:
    """Return where the first of some phrases starts."""
    for at in range(start, len(nodes)):
        if any(keys_at(nodes, at, phrase) for phrase in phrases):
            return at
    return None


def _after(nodes: Sequence[Node], at: int, optional_words: str) -> int:
    """Return the position after some words if they start at `at`, and else `at`."""
    return at + len(optional_words.split()) if keys_at(nodes, at, optional_words) else at


def _name_end(nodes: Sequence[Node], start: int) -> int:
    """Return where the name that starts at `start` ends. It may have dots."""
    while key_at(nodes, start + 1) == ".":
        start += 2
    return start + 1


def _name_parts(name: Sequence[Node]) -> tuple[str, ...]:
    parts = tuple(node.value if isinstance(node, Token) else "" for node in name[::2])
    return parts or ("",)
