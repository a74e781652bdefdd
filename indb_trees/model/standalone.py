"""A model as one SELECT that returns a table's columns, `prediction`, and each class's probability.

It reads and scores with the very SQL of Predict. Only finding the columns and their types differs.
"""

from __future__ import annotations

from indb_trees.engines import targets
from indb_trees.engines.dialect import Family, Spelling
from indb_trees.engines.postgresql_aliases import with_aliases
from indb_trees.engines.postgresql_dialect import MAX_NAME_BYTES
from indb_trees.engines.targets import TABLE, Target
from indb_trees.errors import Error
from indb_trees.model.inputs import Kind
from indb_trees.model.model import Model
from indb_trees.model.rows import PASSING, Rows, _value
from indb_trees.model.scoring import predictions

# The families of the columns that can hold each kind of input.
_FAMILIES = {
    **dict.fromkeys([Kind.NUMBER, Kind.CODE], (Family.NUMBER, Family.BOOLEAN, Family.TEXT)),
    Kind.TIME: (Family.TIME, Family.TEXT),
    Kind.INTERVAL: (Family.INTERVAL, Family.TEXT),
    Kind.TEXT: tuple(Family),
}


def for_duckdb(model: Model, relation: str, nodes: str | None = None) -> str:
    """Given a FROM item of the model's `nodes`, it joins that. An output replaces the table's column of its name."""
    target, outputs = targets.DuckDB(_input_names(model)), output_columns(model)
    dialect = target.dialect
    taken = ", ".join(f"lower({dialect.text(name)})" for name in outputs)
    kept = rf"COLUMNS(lambda indb_name: lower(indb_name) NOT IN ({taken})) AS '{PASSING}\0'"
    rows = Rows(f"SELECT {', '.join([kept, *_inputs(target, model)])} FROM {relation} AS {TABLE}", 0, passes_all=True)
    own = rf"COLUMNS('(?s)^{PASSING}(.*)') AS '\1'"
    return dialect.select([own, *_items(dialect, outputs)], predictions(dialect, model, nodes, rows))


def for_postgresql(model: Model, table: tuple[str, ...]) -> str:
    """It cannot leave a column out, so a table that has an output's name makes that name ambiguous."""
    names = _input_names(model)
    # Only a UTF-8 database can compose accents, so that is left out where no level needs it.
    has_accents = not all(level.isascii() for name in names for level in model.named_levels(name))
    target = targets.PostgreSQL(names, composes_accents=has_accents)
    dialect = target.dialect
    # A long name is shortened just as Predict's is.
    outputs = {
        name if len(name.encode()) <= MAX_NAME_BYTES else dialect.own_name(name): sql
        for name, sql in output_columns(model).items()
    }
    rows = Rows(f"SELECT {', '.join(_inputs(target, model))} FROM {target.sources()} OFFSET 0", 0)
    scored = dialect.select(_items(dialect, outputs), predictions(dialect, model, None, rows))
    return with_aliases(
        f"SELECT {TABLE}.*, {', '.join(map(dialect.name, outputs))} "
        f"FROM {dialect.name(*table)} AS {TABLE}, LATERAL ({scored}) AS indb_scores"
    )


def for_spark(model: Model, table: tuple[str, ...]) -> str:
    """It cannot leave a column out, so a table that has an output's name makes that name ambiguous."""
    target, outputs = targets.Spark(_input_names(model)), output_columns(model)
    dialect = target.dialect
    items = [f"struct({TABLE}.*) AS c0", *_inputs(target, model)]
    rows = Rows(f"SELECT {', '.join(items)} FROM {dialect.name(*table)} AS {TABLE}", 1)
    scored = dialect.select(["c0.*", *_items(dialect, outputs)], predictions(dialect, model, None, rows))
    return f"SELECT * FROM ({scored}) WHERE TRUE OR struct({', '.join(map(dialect.name, outputs))}) IS NULL"


def output_columns(model: Model) -> dict[str, str]:
    """The name of each column that is added, and the column of `predictions` that it shows."""
    labels = model.header.labels if model.header.statistics.get("has_probabilities", True) else ()
    if len({label.lower() for label in labels}) < len(labels):
        raise Error("Two classes differ only in case, so their probabilities would share a column's name.")
    return {"prediction": "prediction", **{f"prob_{label}": f"p{k}" for k, label in enumerate(labels)}}


def _items(dialect: Spelling, outputs: dict[str, str]) -> list[str]:
    return [f"{sql} AS {dialect.name(name)}" for name, sql in outputs.items()]


def _input_names(model: Model) -> list[str]:
    return [item.name for item in model.used_inputs]


def _inputs(target: Target, model: Model) -> list[str]:
    """The select items `x0`, `x1`, ... Each has Predict's reading for every type that its column may have."""
    dialect, items = target.dialect, []
    for slot, item in enumerate(model.used_inputs):
        readings = [
            f"WHEN {target.has_type(slot, column.type)} "
            f"THEN {_value(dialect, model, item, target.converted(slot, column.type), column)}"
            for column in target.possible_columns(slot)
            if column.family in _FAMILIES[item.kind]
        ]
        nothing = dialect.cast("NULL", "VARCHAR" if item.kind.is_categorical else "DOUBLE")
        expected = "number" if item.kind is Kind.CODE else item.kind.value
        message = dialect.text(f"The model needs {expected} values in {item.name}, but the table has no such column.")
        refusal = dialect.checked(nothing, f"{target.converted(slot, 'VARCHAR')} IS NOT NULL", message)
        items.append(f"CASE {' '.join(readings)} ELSE {refusal} END AS x{slot}")
    return items
