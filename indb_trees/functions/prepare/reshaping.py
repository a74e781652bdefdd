"""The functions that prepare a table for training: Unpivoting, TD_Unpivoting and TD_TrainTestSplit."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.engines.base.dialect import Column, Family
from indb_trees.engines.base.templates import template
from indb_trees.functions.framework.running import Query
from indb_trees.learn.data.sample import salt
from indb_trees.model.inputs import identity


class Unpivoting(Query):
    def query(self, inline: bool, is_stored: bool) -> str:
        call, targets, kept = self.call, self.targets(), self.kept("Accumulate")
        kept.sort(key=self.table("InputTable").columns.index)
        values = {call["ValueColumn"]: self.cast(targets, "VARCHAR")}
        if call["InputTypes"]:
            whole = [column for column in targets if column.is_integer]
            fractional = [column for column in targets if column.family is Family.NUMBER and column not in whole]
            others = [column for column in targets if column.family is not Family.NUMBER]
            parts = {"_long": ("BIGINT", whole), "_double": ("DOUBLE", fractional), "_str": ("VARCHAR", others)}
            values = {call["ValueColumn"] + end: self.cast(targets, *part) for end, part in parts.items()}
        names = [self.dialect.text(column.name) for column in targets]
        return self.unpivoted(inline, [*kept, (call["AttributeColumn"], names), *values.items()])

    def targets(self) -> list[Column]:
        return self.table("InputTable").many(self.call.given["TargetColumns"])

    def kept(self, argument: str) -> list[Column]:
        columns = self.table("InputTable").many(self.call.given.get(argument))
        if both := [column.name for column in columns if column in self.targets()]:
            raise self.call.error(argument, f"{both[0]} is in both {argument} and TargetColumns.")
        return columns

    def cast(self, targets: list[Column], type: str, own: list[Column] | None = None) -> list[str]:
        """NULL for a target that is not among `own`."""
        dialect, values = self.dialect, []
        for column in targets:
            value = dialect.name(column.name)
            if own is not None and column not in own:
                value = "NULL"
            elif type == "VARCHAR":
                value = dialect.spelt(value, column.type)
            values.append(dialect.cast(value, type))
        return values

    def unpivoted(self, inline: bool, columns: Sequence[Column | tuple[str, list[str]]]) -> str:
        """Each output column is copied, or has a name and a value for each target."""
        quote = self.dialect.name
        self.check_distinct(column.name if isinstance(column, Column) else column[0] for column in columns)
        lists = {
            f"indb_{i}": self.dialect.array(own[1]) for i, own in enumerate(columns) if not isinstance(own, Column)
        }
        kept = [quote(column.name) for column in columns if isinstance(column, Column)]
        rows = f"SELECT {', '.join([*kept, self.dialect.unnested(lists)])} FROM {self.source('InputTable', inline)}"
        items = (
            quote(own.name) if isinstance(own, Column) else f"indb_{i} AS {self.quoted(own[0])}"
            for i, own in enumerate(columns)
        )
        return f"SELECT {', '.join(items)} FROM ({rows})"


class TDUnpivoting(Unpivoting):
    def query(self, inline: bool, is_stored: bool) -> str:
        call, text, targets, ids = self.call, self.dialect.text, self.targets(), self.kept("IDColumn")
        aliases = call["AttributeAliasList"] or [column.name for column in targets]
        if len(aliases) != len(targets):
            raise call.error(
                "AttributeAliasList", f"There are {len(targets)} TargetColumns, but {len(aliases)} aliases."
            )
        names = list(map(text, aliases))
        if call["IndexedAttribute"]:
            call.refuse("AttributeAliasList", reason="cannot be used with IndexedAttribute")
            names = [str(self.table("InputTable").columns.index(column)) for column in targets]
        numbers, value = [column for column in targets if column.family is Family.NUMBER], call["ValueColName"]
        numeric = numbers[0].type if len({column.type for column in numbers}) == 1 else "DOUBLE"
        numeric = "BIGINT" if numeric == "DOUBLE" and all(column.is_integer for column in numbers) else numeric
        values = {value: self.cast(targets, numeric if numbers == targets and not call["OutputVarchar"] else "VARCHAR")}
        if call["InputTypes"]:
            if call["OutputVarchar"]:
                raise call.error("OutputVarchar", "OutputVarchar cannot be used with InputTypes.")
            others = [column for column in targets if column not in numbers]
            values = {
                f"{value}_Num": self.cast(targets, numeric, numbers),
                f"{value}_Char": self.cast(targets, "VARCHAR", others),
            }
        types = [("DataType", [text(column.type) for column in targets])] * call["IncludeDataTypes"]
        others = [column for column in self.kept("Accumulate") if column not in ids]
        query = self.unpivoted(inline, [*ids, (call["AttributeColName"], names), *values.items(), *types, *others])
        present = " OR ".join(f"{self.quoted(name)} IS NOT NULL" for name in values)
        return query if call["IncludeNulls"] else f"SELECT * FROM ({query}) WHERE {present}"


class TrainTestSplit(Query):
    def query(self, inline: bool, is_stored: bool) -> str:
        call, dialect, table = self.call, self.dialect, self.table("InputTable")
        share = call["TrainSize"] if "TrainSize" in call or "TestSize" not in call else 1 - call["TestSize"]
        if "TestSize" in call and abs(share + call["TestSize"] - 1) > 1e-9:
            raise call.error(
                "TestSize", f"TrainSize and TestSize must add up to 1, not to {share + call['TestSize']:g}."
            )
        self.check_distinct(["TD_IsTrainRow", *(column.name for column in table.columns)])
        ids, strata = (table.many(call.given.get(argument)) for argument in ("IDColumn", "StratifyColumn"))
        content = self._hash(table.columns)
        names = [f"s{index}" for index in range(len(strata))]
        order = ", ".join(f"{name} ASC NULLS LAST" for name in names)
        return template(
            __file__,
            "train_test_split",
            rows=self.source("InputTable", inline),
            has_id=" OR ".join(f"{dialect.name(column.name)} IS NOT NULL" for column in ids) or "FALSE",
            id_key=self._hash(ids or table.columns),
            content_key=content,
            copy_key=dialect.hash(content, "row_number() OVER indb_copies"),
            is_stratified=bool(strata),
            strata="".join(f", {name}" for name in names),
            strata_items="".join(f", {self._identity(c)} AS {name}" for c, name in zip(strata, names, strict=True)),
            stratum=f"dense_rank() OVER (ORDER BY {order})" if strata else 0,
            stratum_size=f"sum(count(*)) OVER (PARTITION BY {', '.join(names)})" if strata else 0,
            draw=dialect.uniform("unit", salt(dialect, call["Seed"], "split")),
            share=dialect.number(share),
            flag=f"{dialect.cast('indb_trains::INTEGER', 'TINYINT')} AS {self.quoted('TD_IsTrainRow')}",
            columns=", ".join(f"indb_rows.{dialect.name(column.name)}" for column in table.columns),
        )

    def _identity(self, column: Column) -> str:
        return identity(self.dialect, self.dialect.name(column.name), column)

    def _hash(self, columns: Sequence[Column]) -> str:
        return self.dialect.hash(*map(self._identity, columns))
