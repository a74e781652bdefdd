"""The signature of a function that runs a trainer many times, once the call has named the trainer."""

from __future__ import annotations

from dataclasses import replace

from indb_trees.functions.framework.outputs import DROP_OUTPUT_TABLE
from indb_trees.functions.framework.running import Function
from indb_trees.functions.framework.spec import merged
from indb_trees.functions.train.arguments import OUT_OF_BAG, RETURN_MODEL, VALIDATION_TABLE
from indb_trees.functions.train.trainer import Trainer


def wrapping(wrapper: Function, trainer: Trainer) -> Trainer:
    """Return the trainer under the wrapper's name and runner, with the arguments of both."""
    # These would have no effect, so they are refused.
    left_out = {RETURN_MODEL.name, OUT_OF_BAG.name}
    if not wrapper.outputs:
        left_out |= {DROP_OUTPUT_TABLE.name, VALIDATION_TABLE.name}
    kept = [item for item in trainer.arguments if item.name not in left_out]
    return replace(
        trainer,
        name=wrapper.name,
        inputs=tuple(role for role in trainer.inputs if role.name not in left_out),
        outputs=wrapper.outputs,
        arguments=merged(kept, *wrapper.arguments),
        runner=wrapper.runner,
        wraps_trainer=True,
    )
