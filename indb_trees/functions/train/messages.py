"""What a trainer reports."""

from __future__ import annotations

from indb_trees.functions.framework.call import BoundCall
from indb_trees.functions.framework.spec import Trainer
from indb_trees.learn.data.levels import MAX_LEVELS
from indb_trees.learn.data.source import Source, Weighting
from indb_trees.learn.settings import Fit
from indb_trees.learn.tree.bins import Levels
from indb_trees.learn.workspace.binned import Binned
from indb_trees.model.model import Model

_MOST_NAMES_LISTED = 200
# By whether rows share ids.
_ID_LIKE = {
    False: "looks like a row id. If it is one, name it in IDColumn.",
    True: "has no value that two ids share. To learn each id's own, list it under CategoricalInputs.",
}
_WEIGHTINGS = {
    Weighting.COPIES: "copies of each row",
    Weighting.COUNTS: "a table of counts",
    Weighting.IMPORTANCE: "each row's importance",
}


def messages_of(call: BoundCall[Trainer], source: Source, data: Binned, fit: Fit, model: Model) -> list[str]:
    stored = f" in {call.outputs['OutputTable'][0].parts[-1]}" if "OutputTable" in call.outputs else ""
    messages = [f"{call.function.name} model created{stored}"]
    messages.append(
        f"Model type: classification, {len(source.labels)} classes" if source.labels else "Model type: regression"
    )
    messages += [f"Rows received: {source.count + source.dropped}"] * bool(call["DisplayNumProcessedRows"])
    messages.append(f"Rows used: {source.count}")
    if source.dropped:
        messages.append(
            f"Rows dropped for having no response{' or zero weight' * source.is_weighted}: {source.dropped}"
        )
    if source.is_weighted:
        messages.append(f"Weights read as: {_WEIGHTINGS[source.weighting]}")
    for title, categorical in (("Numeric", False), ("Categorical", True)):
        if names := [source.inputs[j].name for j in source.numbered(categorical)]:
            more = len(names) - _MOST_NAMES_LISTED
            messages.append(
                f"{title} inputs: {', '.join(names[:_MOST_NAMES_LISTED])}" + f" and {more} more" * (more > 0)
            )
    messages += [
        f"Warning: the input {item.name} {_ID_LIKE[source.is_grouped and item.kind.is_categorical]}"
        for item, scale in zip(source.inputs, data.scales, strict=True)
        if scale.is_id_like
    ]
    messages += [
        f"Warning: the input {item.name} has {scale.distinct} levels; only the {MAX_LEVELS} heaviest are told apart."
        for item, scale in zip(source.inputs, data.scales, strict=True)
        if isinstance(scale, Levels) and len(scale.names) == MAX_LEVELS < scale.distinct
    ]
    sampling = [f"a weighted sample of {data.source.count} rows"] * data.source.is_sample
    sampling += [f"each tree's splits found on about {fit.sample_size} rows"] * bool(fit.sample_size)
    messages.append(f"Row sampling: auto ({'; '.join(sampling)})" if sampling else "Row sampling: none")
    return [*messages, f"Trees: {model.tree_count}", f"Nodes: {len(model.nodes)}", *fit.notes]
