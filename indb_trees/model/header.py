"""All that a model holds besides its nodes. It is stored as JSON, which docs/model-table.md describes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, TypedDict, cast

from indb_trees.model.inputs import Input, Kind


class Combine(StrEnum):
    """How the leaves that a row reaches become its prediction."""

    MEAN = "mean"  # of values, or of class distributions
    SUM = "sum"  # of values, per output; classes then pass through a softmax
    EXP_SUM = "exp_sum"  # the exponential of the sum of values
    MEDIAN = "median"  # of values, by the trees' weights


class Distribution(StrEnum):
    """How a leaf's class totals become probabilities."""

    LAPLACE = "laplace"
    FREQUENCY = "frequency"
    RAWCOUNT = "rawcount"


class StoredArguments(TypedDict, total=False):
    """The trainer's arguments that matter after training. A header holds all the others too."""

    WeightColumn: str
    ClassWeights: list[str]
    LossFunction: str
    Quantile: float
    SplitMeasure: str


class StoredStatistics(TypedDict, total=False):
    """What was found out while a model was trained or imported. A forest adds its out-of-bag figures."""

    rows: int
    types: dict[str, str]
    is_plain: bool
    validation: dict[str, float]
    learning_curve: list[dict[str, float]]
    training_accuracy: list[float]
    training_mse: list[float]
    pruning_path: list[dict[str, float]]
    levels: dict[str, list[str]]
    whole_codes: list[str]
    # Only a model in Teradata's layout has these.
    has_probabilities: bool
    columns: list[str]
    fingerprint: str


@dataclass(frozen=True)
class Header:
    """What a model predicts, from which inputs, and how it was trained."""

    function: str
    response: str
    response_type: str
    # Empty for regression.
    labels: tuple[str, ...]
    inputs: tuple[Input, ...]
    combine: Combine
    # One for each label, or one for regression.
    base_score: tuple[float, ...]
    trees_per_round: int = 1
    distribution: Distribution = Distribution.FREQUENCY
    absent_value: str | None = None
    # Users see these two as they are stored. Our code reads them through the properties below.
    arguments: Mapping[str, Any] = field(default_factory=dict)
    statistics: Mapping[str, Any] = field(default_factory=dict)

    @property
    def outputs(self) -> int:
        """The number of scores that a row gets: one for each class, or one for regression."""
        return len(self.labels) or 1

    @property
    def averages_classes(self) -> bool:
        """Whether the leaves hold class totals, and so add to every output."""
        return self.combine is Combine.MEAN and bool(self.labels)

    @cached_property
    def input_kinds(self) -> Mapping[str, Kind]:
        return {item.name: item.kind for item in self.inputs}

    @property
    def _arguments(self) -> StoredArguments:
        return cast(StoredArguments, self.arguments)

    @property
    def weight_column(self) -> str | None:
        return self._arguments.get("WeightColumn")

    @property
    def class_weights(self) -> list[str] | None:
        """The items of the argument ClassWeights."""
        return self._arguments.get("ClassWeights")

    @property
    def loss_function(self) -> str | None:
        """The name of a booster's loss. An imported model has no arguments, but its link tells of counts."""
        implied = "poisson" if self.combine is Combine.EXP_SUM else None
        return self._arguments.get("LossFunction", implied)

    @property
    def quantile(self) -> float:
        """The quantile at which the pinball loss judges the model."""
        return self._arguments.get("Quantile", 0.5)

    @property
    def split_measure(self) -> str | None:
        return self._arguments.get("SplitMeasure")

    def judged_with(self, class_weights: list[str] | None, quantile: float | None) -> Header:
        """Return this header with the given arguments in place of those of training."""
        arguments = self._arguments.copy()
        if class_weights is not None:
            arguments["ClassWeights"] = class_weights
        if quantile is not None:
            arguments["Quantile"] = quantile
        return replace(self, arguments=arguments)

    @property
    def _statistics(self) -> StoredStatistics:
        return cast(StoredStatistics, self.statistics)

    @property
    def training_rows(self) -> int | None:
        return self._statistics.get("rows")

    @property
    def input_types(self) -> Mapping[str, str]:
        """Each input's SQL type in training, where the model knows it."""
        return self._statistics.get("types", {})

    def input_type(self, name: str) -> str:
        """Return an input's SQL type in training, or an empty text if the model does not say."""
        return self.input_types.get(name, "")

    @property
    def had_clean_inputs(self) -> bool:
        """Whether training saw no NaN, no padded text and no uncomposed accent."""
        return self._statistics.get("is_plain", False)

    @property
    def validation_figures(self) -> Mapping[str, float]:
        return self._statistics.get("validation", {})

    @property
    def learning_curve(self) -> list[dict[str, float]]:
        """A booster's losses after some of its rounds."""
        return self._statistics.get("learning_curve", [])

    @property
    def pruning_path(self) -> list[dict[str, float]]:
        """The size and the losses of some of the subtrees that pruning chose among."""
        return self._statistics.get("pruning_path", [])

    @property
    def training_levels(self) -> Mapping[str, list[str]]:
        """All the levels of each categorical input of a single tree, unless they are very many."""
        return self._statistics.get("levels", {})

    @property
    def whole_number_inputs(self) -> Sequence[str]:
        """The inputs of an imported model that hold its library's category codes."""
        return self._statistics.get("whole_codes", [])

    @property
    def has_probabilities(self) -> bool:
        return self._statistics.get("has_probabilities", True)

    @property
    def teradata_fingerprint(self) -> tuple[list[str], str]:
        """The columns of the table in Teradata's layout that the model was read from, and the hash of its rows."""
        return self._statistics["columns"], self._statistics["fingerprint"]
