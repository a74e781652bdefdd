"""The kind of function that scores rows, and the arguments that only scorers take."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from indb_trees.functions.framework.running import Function
from indb_trees.functions.framework.spec import flag, optional
from indb_trees.functions.framework.values import LABELS, WholeNumber

RESPONSES = optional("Responses", LABELS, "With OutputProb: a probability for each of these classes instead.")
OUTPUT_PROB = replace(
    flag("OutputProb OutputResponseProbDist", "Add the probability of the predicted class."), spills_into=RESPONSES
)
REASONS = replace(
    optional("Reasons", WholeNumber(1, 20), "Add `reason_1` and on: what pushed the row's prediction most."),
    makes_job=True,
)
DETAILED = flag("Detailed", "Add a row for each tree on its own; `tree_num` is `final` for the whole model.")

# A group of columns in a scorer's output.
LayoutPart = Literal["id", "accumulated", "prediction", "confidence", "tree", "prob"]


class OutputSpellings(NamedTuple):
    """The names of a scorer's own columns."""

    prediction: str
    lower: str
    upper: str
    probability_prefix: str


USUAL_SPELLINGS = OutputSpellings("prediction", "confidence_lower", "confidence_upper", "prob_")


@dataclass(frozen=True, kw_only=True)
class Scorer(Function):
    """A function that scores rows. Scorers differ only in the models that they take and in their output's layout."""

    # The trainer whose models it takes; None for any.
    family: str | None
    layout: tuple[LayoutPart, ...]
    # On key-value input it returns `pred_label` and `prob_for_label_<label>`.
    has_label_columns: bool = False
    spellings: OutputSpellings = USUAL_SPELLINGS
