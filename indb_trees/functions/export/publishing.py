"""PublishModel: a scorer as a table macro, which works without this package."""

from __future__ import annotations

from indb_trees.engines.base.catalog import TableName
from indb_trees.errors import Error, pointing_at
from indb_trees.functions.common.applying import load_model
from indb_trees.functions.common.arguments import MODEL
from indb_trees.functions.export.plan import Publisher, PublishingPlan
from indb_trees.functions.framework.outputs import Location
from indb_trees.functions.framework.progress import ProgressDisplay
from indb_trees.functions.framework.running import RESULT, ColumnTypes, Function, Job
from indb_trees.functions.framework.spec import required
from indb_trees.functions.framework.values import NAME
from indb_trees.model.model import Model
from indb_trees.syntax.parser import parse_table_name

MACRO_NAME = required("Name", NAME, "The macro. One that was published before is replaced.")


class Publishing(Job):
    publisher: Publisher
    model: Model
    location: Location

    def check(self) -> ColumnTypes:
        with pointing_at(self.call.span):
            self.publisher = PublishingPlan.of(self.dialect).publisher(self.db)
        self.model = load_model(self)
        (name,) = self.call.items(MACRO_NAME)
        with pointing_at(name.span):
            self.location = self.db.catalog.locate(TableName(parse_table_name(name.text)))
            if not self.publisher.may_write(self.location):
                raise Error(f"There is already a function {name.text}, and it is not a published model.")
        return {"message": "VARCHAR"}

    def run(self, progress: ProgressDisplay) -> None:
        self.publisher.prepare(self.location, self.model, self.tables[MODEL])
        name = self.call[MACRO_NAME]
        self.publish(RESULT, self.columns, [(f"Published {name}: SELECT * FROM {name}('table')",)])

    def write(self) -> None:
        self.publisher.write()


PUBLISH_MODEL = Function(
    "PublishModel",
    "Stores a table macro that returns a table's columns, `prediction` and `prob_<label>` for each class.",
    inputs=(MODEL,),
    arguments=(MACRO_NAME,),
    runner=Publishing,
)
