"""What AutoTune tunes, and between which values."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from indb_trees.errors import Error
from indb_trees.functions.common.arguments import CLASS_WEIGHTS
from indb_trees.functions.framework.call import parse_argument
from indb_trees.functions.framework.other_names import advice_on_argument
from indb_trees.functions.framework.spec import Argument, find
from indb_trees.functions.framework.values import Choice, WholeNumber
from indb_trees.functions.train import arguments as arg
from indb_trees.functions.train.trainer import TrainerCall, TrainerFamily
from indb_trees.functions.tune.arguments import TUNE_RANGES
from indb_trees.functions.tune.search import Range
from indb_trees.learn.data.source import Source
from indb_trees.learn.tree.settings import TESTS
from indb_trees.syntax.nodes import Value

_CLASS_MEASURES = ("gini", "entropy", "gainratio", "chisquare", "chaid")
_VALUE_MEASURES = ("variance", "ftest", "chaid")
# SAS's ranges. None stands for one that the data gives.
_USUAL_RANGES: dict[TrainerFamily, dict[Argument[object], Range | None]] = {
    "DecisionTree": {
        arg.MAX_DEPTH: Range(1, 19, is_whole=True),
        arg.NUM_BINS: Range(20, 200, is_whole=True),
        arg.SPLIT_MEASURE: None,
    },
    "DecisionForest": {
        arg.MAX_DEPTH: Range(1, 29, is_whole=True),
        arg.NUM_TREES: Range(20, 150, is_whole=True),
        arg.SAMPLE_FRACTION: Range(0.1, 0.9),
        arg.MTRY: None,
    },
    "AdaBoost": {
        arg.MAX_DEPTH: Range(1, 6, is_whole=True),
        arg.ITER_NUM: Range(20, 150, is_whole=True),
    },
    "XGBoost": {
        arg.MAX_DEPTH: Range(1, 6, is_whole=True),
        arg.NUM_BINS: Range(20, 100, is_whole=True),
        arg.ITER_NUM: Range(20, 150, is_whole=True),
        arg.SAMPLE_FRACTION: Range(0.1, 1),
        arg.MTRY: None,
        arg.SHRINKAGE_FACTOR: Range(0.01, 1),
        arg.REGULARIZATION_ALPHA: Range(0, 10),
        arg.REGULARIZATION_LAMBDA: Range(0, 10),
    },
}
_TUNED_ON_REQUEST = (
    arg.MIN_NODE_SIZE,
    arg.MIN_LEAF_SIZE,
    arg.MAX_BRANCHES,
    arg.MIN_GAIN,
    arg.VARIANCE,
    arg.COLUMN_SUB_SAMPLING,
    arg.MISSING_VALUES,
    arg.ALPHA,
    arg.CONFIDENCE,
)
_TUNABLE = {key.name for keys in (*_USUAL_RANGES.values(), _TUNED_ON_REQUEST) for key in keys}
# The argument that cannot be used with each of these.
_RIVALS: dict[str, Argument[object]] = {
    arg.NUM_BINS.name: arg.NUM_SPLITS,
    arg.SAMPLE_FRACTION.name: arg.TREE_SIZE,
    arg.MTRY.name: arg.COLUMN_SUB_SAMPLING,
}


def usually_tuned(family: TrainerFamily) -> set[str]:
    """Return the names of the arguments that are tuned without TuneRanges."""
    return {key.name for key in _USUAL_RANGES[family]}


class SearchSpace:
    """The arguments that a call tunes: the usual ones that it does not fix, and those of TuneRanges."""

    def __init__(self, call: TrainerCall, has_fixed_bins: bool) -> None:
        self._call = call
        self._has_fixed_bins = has_fixed_bins
        requested = dict(self._requested_range(item) for item in call.items(TUNE_RANGES))
        usual = {
            key.name: bounds
            for key, bounds in _USUAL_RANGES[call.function.family].items()
            if not self._is_fixed(key, requested)
        }
        self._ranges: Mapping[str, Range | None] = {**usual, **requested}
        if not self._ranges:
            message = "Every argument that AutoTune would tune is fixed. Leave one out, or give TuneRanges."
            raise Error(message, call.span)

    @property
    def arguments(self) -> list[Argument[object]]:
        return [self._call.function.arguments_by_name[name] for name in self._ranges]

    def ranges(self, source: Source) -> dict[str, Range]:
        """Return each tuned argument's range on these rows, by the argument's name."""
        has_classes = bool(source.labels)
        suited = _CLASS_MEASURES if has_classes else _VALUE_MEASURES
        excludes_tests = has_classes and (source.is_weighted or CLASS_WEIGHTS in self._call)
        measures = tuple(measure for measure in suited if not (excludes_tests and measure in TESTS))
        from_data = {
            arg.MTRY.name: Range(1, len(source.inputs), is_whole=True),
            arg.SPLIT_MEASURE.name: Range(options=measures),
        }
        ranges = {name: bounds or from_data[name] for name, bounds in self._ranges.items()}
        for measure in ranges.get(arg.SPLIT_MEASURE.name, Range()).options:
            if measure not in suited:
                raise self._call.error(TUNE_RANGES, f"SplitMeasure('{measure}') does not suit this response.")
        return ranges

    def _is_fixed(self, key: Argument[object], requested: Collection[str] = ()) -> bool:
        if key in self._call or (key.name == arg.NUM_BINS.name and self._has_fixed_bins):
            return True
        rival = _RIVALS.get(key.name)
        return rival is not None and (rival in self._call or rival.name in requested)

    def _requested_range(self, item: Value) -> tuple[str, Range]:
        """Read an item of TuneRanges, and return the argument's name and its range."""
        name, *texts = (part.strip() for part in item.text.split(":"))
        tunable = [key for key in self._call.function.arguments if key.name in _TUNABLE]
        key = find(name, tunable)
        if not key:
            raise Error(f"AutoTune cannot tune {name}. {advice_on_argument(name, tunable)}", item.span)
        if self._is_fixed(key):
            raise Error(f"{key.name} cannot be tuned, because the call fixes it.", item.span)
        values = [parse_argument(key, [Value(text, item.span)], item.span).value for text in texts]
        if isinstance(key.values, Choice) and values:
            return key.name, Range(options=tuple(values))
        if len(values) != 2 or not 0 <= values[0] <= values[1]:
            raise Error(
                f"A range is the name, the least and the greatest value, as in 'MaxDepth:2:8', not '{item.text}'.",
                item.span,
            )
        return key.name, Range(values[0], values[1], is_whole=isinstance(key.values, WholeNumber))
