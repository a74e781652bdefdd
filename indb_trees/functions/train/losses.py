"""The argument LossFunction, and checking a call against what its loss's class states."""

from __future__ import annotations

from indb_trees.engines.base.database import Database
from indb_trees.functions.framework.spec import optional
from indb_trees.functions.framework.values import Choice
from indb_trees.functions.train.arguments import BASE_SCORE
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.learn.data.source import Source
from indb_trees.learn.trainers.boosting.loss import Loss
from indb_trees.learn.trainers.boosting.losses import LOSSES
from indb_trees.metrics.names import RESPONSE_BOUNDS
from indb_trees.model.header import Combine

LOSS_FUNCTION = optional("LossFunction", Choice(*LOSSES), "Otherwise the response decides.")


def named_loss(call: TrainerCall) -> type[Loss]:
    """Return the loss that a call names. If it names none, return the base class, which asks nothing."""
    name = call.get(LOSS_FUNCTION)
    return LOSSES[name] if name else Loss


def check_class_count(call: TrainerCall, source: Source) -> None:
    classes = len(source.labels)
    loss = named_loss(call)
    if loss.classifies and not loss.has_score_per_class and classes > 2:
        message = f"'{call[LOSS_FUNCTION]}' needs two classes, but the response has {classes}. Use 'softmax'."
        raise call.error(LOSS_FUNCTION, message)


def check_base_score(call: TrainerCall, source: Source) -> None:
    """Refuse a starting prediction that the model could never make."""
    base_score = call.get(BASE_SCORE)
    if base_score is None:
        return
    if source.labels and not 0 < base_score < 1:
        raise call.error(BASE_SCORE, f"To classify, BaseScore must lie between 0 and 1, not at {base_score}.")
    if named_loss(call).combine is Combine.EXP_SUM and base_score <= 0:
        raise call.error(BASE_SCORE, f"For '{call[LOSS_FUNCTION]}', BaseScore must be above 0.")


def check_response_range(db: Database, call: TrainerCall, source: Source) -> None:
    """Refuse training or validation rows with a response that the loss cannot take."""
    name = call.get(LOSS_FUNCTION)
    bound = RESPONSE_BOUNDS.get(LOSSES[name].metric) if name else None
    if bound is None:
        return
    (least,) = db.row(f"SELECT min(y) FROM {source.rows}")
    if not bound.admits(least):
        raise call.error(LOSS_FUNCTION, f"'{name}' needs a response that is {bound}, but it holds {least:g}.")
