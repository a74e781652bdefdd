"""The argument LossFunction, and what each loss asks of a call. No other function module tests a loss's name."""

from __future__ import annotations

from dataclasses import dataclass

from indb_trees.engines.base.database import Database
from indb_trees.functions.framework.spec import optional
from indb_trees.functions.framework.values import Choice
from indb_trees.functions.train.arguments import BASE_SCORE
from indb_trees.functions.train.trainer import TrainerCall
from indb_trees.learn.data.source import Source


@dataclass(frozen=True)
class LossRules:
    """What a loss asks of the response and of the other arguments."""

    classifies: bool = False
    needs_two_classes: bool = False
    # Even of two classes, so that Monotone has no one score to hold.
    has_score_per_class: bool = False
    # It reads the argument Quantile, and its metric is `pinball`.
    takes_quantile: bool = False
    # The response must be at least 0, and the prediction is above 0.
    is_for_counts: bool = False


_LOSSES = {
    "softmax": LossRules(classifies=True, has_score_per_class=True),
    "binomial": LossRules(classifies=True, needs_two_classes=True),
    "mse": LossRules(),
    "poisson": LossRules(is_for_counts=True),
    "absolute": LossRules(),
    "quantile": LossRules(takes_quantile=True),
}

LOSS_FUNCTION = optional("LossFunction", Choice(*_LOSSES), "Otherwise the response decides.")


def loss_rules(call: TrainerCall) -> LossRules:
    """Return the rules of the loss that a call names. If it names none, they ask nothing."""
    name = call.get(LOSS_FUNCTION)
    return _LOSSES[name] if name else LossRules()


def check_class_count(call: TrainerCall, source: Source) -> None:
    classes = len(source.labels)
    if loss_rules(call).needs_two_classes and classes > 2:
        message = f"'{call[LOSS_FUNCTION]}' needs two classes, but the response has {classes}. Use 'softmax'."
        raise call.error(LOSS_FUNCTION, message)


def check_base_score(call: TrainerCall, source: Source) -> None:
    """Refuse a starting prediction that the model could never make."""
    base_score = call.get(BASE_SCORE)
    if base_score is None:
        return
    if source.labels and not 0 < base_score < 1:
        raise call.error(BASE_SCORE, f"To classify, BaseScore must lie between 0 and 1, not at {base_score}.")
    if loss_rules(call).is_for_counts and base_score <= 0:
        raise call.error(BASE_SCORE, f"For '{call[LOSS_FUNCTION]}', BaseScore must be above 0.")


def check_response_range(db: Database, call: TrainerCall, source: Source) -> None:
    """Refuse training or validation rows with a response that the loss cannot take."""
    if not loss_rules(call).is_for_counts:
        return
    (least,) = db.row(f"SELECT min(y) FROM {source.rows}")
    if least < 0:
        message = f"'{call[LOSS_FUNCTION]}' needs a response of at least 0, but it holds {least:g}."
        raise call.error(LOSS_FUNCTION, message)
