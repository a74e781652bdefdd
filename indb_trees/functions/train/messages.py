"""The messages that a trainer returns."""

from __future__ import annotations

from indb_trees.functions.common.arguments import CLASS_WEIGHTS
from indb_trees.functions.train.arguments import DISPLAY_NUM_PROCESSED_ROWS, OUTPUT_TABLE
from indb_trees.functions.train.pipeline import TrainedModel
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.learn.data.binning.levels import MAX_LEVELS
from indb_trees.learn.data.source import Source, Weighting
from indb_trees.learn.tree.bins import Levels

_MOST_NAMES_LISTED = 200
_WEIGHTINGS = {
    Weighting.COPIES: "copies of each row",
    Weighting.COUNTS: "a table of counts",
    Weighting.IMPORTANCE: "each row's importance",
}


def messages_of(call: TrainerCall, trained: TrainedModel) -> list[str]:
    source, model = trained.source, trained.model
    created = f"{call.function.name} model created"
    if OUTPUT_TABLE in call:
        created += f" in {call.outputs[OUTPUT_TABLE.name].table.parts[-1]}"
    task = f"classification, {len(source.labels)} classes" if source.labels else "regression"
    return [
        created,
        f"Model type: {task}",
        *_on_rows(call, source),
        *_on_inputs(source),
        *_warnings(trained),
        f"Row sampling: {_sampling(trained)}",
        f"Trees: {model.tree_count}",
        f"Nodes: {len(model.nodes)}",
        *trained.fit.notes,
    ]


def _on_rows(call: TrainerCall, source: Source) -> list[str]:
    messages = []
    if call.get(DISPLAY_NUM_PROCESSED_ROWS):
        messages.append(f"Rows received: {source.count + source.dropped}")
    messages.append(f"Rows used: {source.count}")
    if source.dropped:
        cause = "no response or zero weight" if source.is_weighted else "no response"
        messages.append(f"Rows dropped for having {cause}: {source.dropped}")
    if source.is_weighted:
        weighting = source.weighting.with_class_weights if call[CLASS_WEIGHTS] else source.weighting
        messages.append(f"Weights read as: {_WEIGHTINGS[weighting]}")
    return messages


def _on_inputs(source: Source) -> list[str]:
    messages = []
    for title, categorical in (("Numeric", False), ("Categorical", True)):
        names = [source.inputs[j].name for j in source.input_numbers(categorical)]
        listed = ", ".join(names[:_MOST_NAMES_LISTED])
        if len(names) > _MOST_NAMES_LISTED:
            listed += f" and {len(names) - _MOST_NAMES_LISTED} more"
        if names:
            messages.append(f"{title} inputs: {listed}")
    return messages


def _warnings(trained: TrainedModel) -> list[str]:
    inputs = list(zip(trained.source.inputs, trained.scales, strict=True))
    warnings = []
    for item, scale in inputs:
        if not scale.is_id_like:
            continue
        if trained.source.is_grouped and item.kind.is_categorical:
            finding = "has no value that two ids share. To learn each id's own, list it under CategoricalInputs."
        else:
            finding = "looks like a row id. If it is one, name it in IDColumn."
        warnings.append(f"Warning: the input {item.name} {finding}")
    for item, scale in inputs:
        if isinstance(scale, Levels) and len(scale.names) == MAX_LEVELS < scale.distinct:
            finding = f"has {scale.distinct} levels; only the {MAX_LEVELS} heaviest are told apart."
            warnings.append(f"Warning: the input {item.name} {finding}")
    return warnings


def _sampling(trained: TrainedModel) -> str:
    samples = []
    if trained.binned_source.is_sample:
        samples.append(f"a weighted sample of {trained.binned_source.count} rows")
    if trained.fit.sample_size:
        samples.append(f"each tree's splits found on about {trained.fit.sample_size} rows")
    return f"auto ({'; '.join(samples)})" if samples else "none"
