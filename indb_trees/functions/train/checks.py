"""The checks of a trainer's call that involve more than one argument, or the data."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.engines.base.database import Database
from indb_trees.functions.common.arguments import CLASS_WEIGHTS, OBJECTIVE, TARGET_EVENT
from indb_trees.functions.common.objectives import check_objective
from indb_trees.functions.train import arguments as arg
from indb_trees.functions.train.losses import check_base_score, check_class_count, check_response_range, named_loss
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.learn.data.reading.key_value import MAX_PIVOTED
from indb_trees.learn.data.source import Source
from indb_trees.learn.trainers.node_rows import MAX_NODES
from indb_trees.learn.tree.bins import Levels, Scale
from indb_trees.learn.tree.settings import TESTS

# A root and two leaves.
_NODES_OF_LEAST_TREE = 3


def check_arguments(call: TrainerCall) -> None:
    """Refuse clauses that contradict each other, or that the others would leave without effect."""
    _check_cuts(call)
    if arg.FINAL_RESPONSE_TABLE in call:
        call.require(arg.ID_COLUMN, reason="for a FinalResponseTable")
    if arg.VALIDATION_TABLE in call:
        call.refuse(arg.VALIDATION_FRACTION, reason="cannot be used with a ValidationTable")
    if arg.TREE_SIZE in call:
        call.refuse(arg.SAMPLE_FRACTION, reason="cannot be used with TreeSize")
    if arg.MTRY in call:
        call.refuse(arg.COLUMN_SUB_SAMPLING, reason="cannot be used with Mtry")
    if not named_loss(call).takes_quantile:
        call.refuse(arg.QUANTILE, reason="needs LossFunction('quantile')")
    if call.get(arg.SPLIT_MEASURE) not in TESTS:
        call.refuse(arg.ALPHA, reason="is for the tests: SplitMeasure chaid, chisquare or ftest")
    if call.get(arg.NUM_SURROGATES) and call[arg.MISSING_VALUES] == "branch":
        raise call.error(arg.NUM_SURROGATES, "Surrogates would have nothing to do under MissingValues('branch').")
    _check_pruning(call)


def _check_cuts(call: TrainerCall) -> None:
    if arg.SPLITS_TABLE in call:
        call.refuse(arg.NUM_SPLITS, arg.NUM_BINS, reason="cannot be used with a SplitsTable, which gives the cuts")
        if arg.INTERMEDIATE_SPLITS_TABLE in call:
            raise call.error(arg.INTERMEDIATE_SPLITS_TABLE, "A SplitsTable excludes IntermediateSplitsTable.")
    elif arg.INTERMEDIATE_SPLITS_TABLE not in call:
        call.refuse(arg.SPLITS_VALUE_COLUMN, reason="needs a SplitsTable or an IntermediateSplitsTable")
    if arg.NUM_SPLITS in call:
        call.refuse(arg.NUM_BINS, reason="cannot be used with NumSplits")
        if call[arg.NUM_SPLITS] == 1 and call[arg.APPROX_SPLITS] is not False:
            raise call.error(arg.NUM_SPLITS, "NumSplits must be at least 2, unless ApproxSplits is false.")


def _check_pruning(call: TrainerCall) -> None:
    method = call.get(arg.PRUNE, "none")
    if method != "c45":
        call.refuse(arg.CONFIDENCE, reason="needs Prune('c45')")
    if method == "none":
        call.refuse(arg.NUM_LEAVES, reason="needs Prune")
        if arg.PRUNING_TABLE in call:
            raise call.error(arg.PRUNING_TABLE, "A PruningTable needs Prune.")
    judges_subtrees = method in ("costcomplexity", "reducederror") and arg.NUM_LEAVES not in call
    if not judges_subtrees and call.function.name != "AutoTune":
        call.refuse(OBJECTIVE, reason="is for Prune('costcomplexity') or Prune('reducederror'), without NumLeaves")
    has_validation = arg.VALIDATION_TABLE in call or arg.VALIDATION_FRACTION in call
    uses_folds = judges_subtrees and method == "costcomplexity" and not has_validation
    if not uses_folds and not call.function.wraps_trainer:
        call.refuse(arg.PRUNING_FOLDS, reason="is for Prune('costcomplexity') without validation rows or NumLeaves")


def check_against_rows(db: Database, call: TrainerCall, source: Source) -> None:
    """Refuse arguments that do not suit the training rows' inputs, response or weights."""
    mtry = call.get(arg.MTRY, 0)
    if mtry > len(source.inputs):
        raise call.error(arg.MTRY, f"Mtry is {mtry}, but there are only {len(source.inputs)} inputs.")
    check_base_score(call, source)
    if source.labels:
        _check_classification(db, call, source)
    else:
        call.refuse(CLASS_WEIGHTS, TARGET_EVENT, reason="is for classification")
        if call.get(arg.PRUNE) == "c45":
            raise call.error(arg.PRUNE, "Prune('c45') is for classification.")
    if call.get(arg.NUM_SURROGATES) and source.cells:
        raise call.error(arg.NUM_SURROGATES, f"Surrogates take dense input, or up to {MAX_PIVOTED} attributes.")
    check_objective(call, source.labels)
    check_response_range(db, call, source)


def _check_classification(db: Database, call: TrainerCall, source: Source) -> None:
    check_class_count(call, source)
    measure = call.get(arg.SPLIT_MEASURE)
    if measure in TESTS and (source.is_weighted or CLASS_WEIGHTS in call):
        message = f"SplitMeasure('{measure}') tests counts, so it takes no WeightColumn or ClassWeights."
        raise call.error(arg.SPLIT_MEASURE, message)
    if call.function.family != "XGBoost":
        return
    classes = len(source.labels)
    trees = call[arg.ITER_NUM] * classes
    if classes > 2 and trees * _NODES_OF_LEAST_TREE > MAX_NODES:
        message = f"A tree for each class and round makes {trees:,}, and the limit is {MAX_NODES:,} nodes."
        raise call.error(arg.ITER_NUM, message)
    if classes > db.dialect.most_columns:
        message = f"On {db.dialect.title}, {call.function.name} takes at most {db.dialect.most_columns} classes."
        raise call.error(arg.RESPONSE_COLUMN, message)


def check_level_counts(call: TrainerCall, source: Source, scales: Sequence[Scale]) -> None:
    """Refuse an input with more levels than MaxNumCategoricalValues."""
    limit = call.get(arg.MAX_NUM_CATEGORICAL_VALUES)
    for item, scale in zip(source.inputs, scales, strict=True):
        if limit and isinstance(scale, Levels) and scale.distinct > limit:
            message = f"The input {item.name} has {scale.distinct} levels, but MaxNumCategoricalValues is {limit}."
            raise call.error(arg.MAX_NUM_CATEGORICAL_VALUES, message)
