"""What AutoTune tunes, and between which values."""

from __future__ import annotations

from indb_trees.errors import Error
from indb_trees.functions.framework.call import BoundCall, parsed
from indb_trees.functions.framework.other_names import advice_on_argument
from indb_trees.functions.framework.spec import Choice, Trainer, Whole, find
from indb_trees.functions.tune.search import Range
from indb_trees.learn.data.source import Source
from indb_trees.learn.tree.worth import TESTS
from indb_trees.syntax.nodes import Value

_MEASURES = {True: ("gini", "entropy", "gainratio", "chisquare", "chaid"), False: ("variance", "ftest", "chaid")}
# SAS's ranges. The data gives those of SplitMeasure and Mtry.
RANGES: dict[str, dict[str, Range | None]] = {
    "DecisionTree": {"MaxDepth": Range(1, 19, True), "NumBins": Range(20, 200, True), "SplitMeasure": None},
    "DecisionForest": {
        "MaxDepth": Range(1, 29, True),
        "NumTrees": Range(20, 150, True),
        "SampleFraction": Range(0.1, 0.9),
        "Mtry": None,
    },
    "AdaBoost": {"MaxDepth": Range(1, 6, True), "IterNum": Range(20, 150, True)},
    "XGBoost": {
        "MaxDepth": Range(1, 6, True),
        "NumBins": Range(20, 100, True),
        "IterNum": Range(20, 150, True),
        "SampleFraction": Range(0.1, 1),
        "Mtry": None,
        "ShrinkageFactor": Range(0.01, 1),
        "RegularizationAlpha": Range(0, 10),
        "RegularizationLambda": Range(0, 10),
    },
}
_TUNABLE = {name for ranges in RANGES.values() for name in ranges}
_TUNABLE |= {"MinNodeSize", "MinLeafSize", "MaxBranches", "MinGain", "Variance", "ColumnSubSampling"}
_TUNABLE |= {"MissingValues", "Alpha", "Confidence"}
_EXCLUDED_BY = {"NumBins": "NumSplits", "SampleFraction": "TreeSize", "Mtry": "ColumnSubSampling"}


class Ranges:
    def __init__(self, call: BoundCall[Trainer], has_fixed_bins: bool) -> None:
        self.call, self.has_fixed_bins = call, has_fixed_bins
        own = dict(map(self._range, call.given["TuneRanges"].items if "TuneRanges" in call else []))
        usual = {name: found for name, found in RANGES[call.function.family].items() if self._is_free(name, own)}
        self.ranges = {**usual, **own}
        if not self.ranges:
            raise Error(
                "Every argument that AutoTune would tune is fixed. Leave one out, or give TuneRanges.", call.span
            )

    def on(self, source: Source) -> dict[str, Range]:
        """With those that depend on the data."""
        suited = _MEASURES[bool(source.labels)]
        is_weighted = source.labels and (source.is_weighted or "ClassWeights" in self.call)
        measures = tuple(measure for measure in suited if not (is_weighted and measure in TESTS))
        usual = {"Mtry": Range(1, len(source.inputs), True), "SplitMeasure": Range(options=measures)}
        ranges = {name: own or usual[name] for name, own in self.ranges.items()}
        for measure in ranges.get("SplitMeasure", Range()).options:
            if measure not in suited:
                raise self.call.error("TuneRanges", f"SplitMeasure('{measure}') does not suit this response.")
        return ranges

    def _is_free(self, name: str, own: dict[str, Range]) -> bool:
        rival = _EXCLUDED_BY.get(name, "")
        is_fixed = (
            name in self.call or rival in self.call or rival in own or (name == "NumBins" and self.has_fixed_bins)
        )
        return not is_fixed

    def _range(self, item: Value) -> tuple[str, Range]:
        name, *texts = (part.strip() for part in item.text.split(":"))
        tunable = [argument for argument in self.call.function.arguments if argument.name in _TUNABLE]
        if not (argument := find(name, tunable)):
            raise Error(f"AutoTune cannot tune {name}. {advice_on_argument(name, tunable)}", item.span)
        if not self._is_free(argument.name, {}):
            raise Error(f"{argument.name} cannot be tuned, because the call fixes it.", item.span)
        values = [parsed(argument, [Value(text, item.span)], item.span).value for text in texts]
        if isinstance(argument.values, Choice) and values:
            return argument.name, Range(options=tuple(values))
        if len(values) != 2 or not 0 <= values[0] <= values[1]:
            raise Error(
                f"A range is the name, the least and the greatest value, as in 'MaxDepth:2:8', not '{item.text}'.",
                item.span,
            )
        return argument.name, Range(values[0], values[1], isinstance(argument.values, Whole))
