"""TD_TrainTestSplit: marking each row as one to train on or to test on."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.engines.base.dialect import Column
from indb_trees.engines.base.templates import template
from indb_trees.functions.common.arguments import INPUT_TABLE
from indb_trees.functions.framework.running import Function, Query
from indb_trees.functions.framework.spec import argument, optional
from indb_trees.functions.framework.values import COLUMNS, PROPER_SHARE, WholeNumber
from indb_trees.learn.data.sample import salt
from indb_trees.model.inputs import identity

ID_COLUMN = optional("IDColumn", COLUMNS, "The rows of one id stay together. A row without one is drawn by its values.")
TRAIN_SIZE = argument("TrainSize", PROPER_SHARE, 0.75, "The share of the ids or rows that get 1, to the nearest one.")
TEST_SIZE = argument("TestSize", PROPER_SHARE, 0.25, "The share that get 0.")
STRATIFY_COLUMN = optional(
    "StratifyColumn",
    COLUMNS,
    "Each value is split in the same shares, and has a row to train on. An id goes by its rarest.",
)
SEED = argument("Seed", WholeNumber(0), 1, "Fixes the draw.")

_FLAG_COLUMN = "TD_IsTrainRow"


class TrainTestSplit(Query):
    def query(self, inline: bool, is_stored: bool) -> str:
        call, dialect = self.call, self.dialect
        table = self.tables[INPUT_TABLE]
        share = self._training_share()
        self.check_distinct([_FLAG_COLUMN, *(column.name for column in table.columns)], call.span)
        ids = table.many(call, ID_COLUMN)
        strata = {f"s{index}": column for index, column in enumerate(table.many(call, STRATIFY_COLUMN))}
        order = ", ".join(f"{name} ASC NULLS LAST" for name in strata)
        content_key = self._hash(table.columns)
        return template(
            __file__,
            "train_test_split",
            rows=table.from_item(inline),
            has_id=" OR ".join(f"{dialect.name(column.name)} IS NOT NULL" for column in ids) or "FALSE",
            id_key=self._hash(ids or table.columns),
            content_key=content_key,
            copy_key=dialect.hash(content_key, "row_number() OVER indb_copies"),
            is_stratified=bool(strata),
            strata="".join(f", {name}" for name in strata),
            strata_items="".join(f", {self._identity(column)} AS {name}" for name, column in strata.items()),
            stratum=f"dense_rank() OVER (ORDER BY {order})" if strata else 0,
            stratum_size=f"sum(count(*)) OVER (PARTITION BY {', '.join(strata)})" if strata else 0,
            draw=dialect.uniform("unit", salt(dialect, call[SEED], "split")),
            share=dialect.number(share),
            flag=f"{dialect.cast('indb_trains::INTEGER', 'TINYINT')} AS {self.quoted(_FLAG_COLUMN)}",
            columns=", ".join(f"indb_rows.{dialect.name(column.name)}" for column in table.columns),
        )

    def _training_share(self) -> float:
        call = self.call
        if TEST_SIZE not in call:
            return call[TRAIN_SIZE]
        if TRAIN_SIZE not in call:
            return 1 - call[TEST_SIZE]
        total = call[TRAIN_SIZE] + call[TEST_SIZE]
        if abs(total - 1) > 1e-9:
            raise call.error(TEST_SIZE, f"TrainSize and TestSize must add up to 1, not to {total:g}.")
        return call[TRAIN_SIZE]

    def _identity(self, column: Column) -> str:
        return identity(self.dialect, self.dialect.name(column.name), column)

    def _hash(self, columns: Sequence[Column]) -> str:
        return self.dialect.hash(*map(self._identity, columns))


TD_TRAIN_TEST_SPLIT = Function(
    "TD_TrainTestSplit",
    "Returns `TD_IsTrainRow`, which is 1 or 0, and then every column. The same rows always split in the same way.",
    inputs=(INPUT_TABLE,),
    arguments=(ID_COLUMN, TRAIN_SIZE, TEST_SIZE, STRATIFY_COLUMN, SEED),
    runner=TrainTestSplit,
)
