"""Turning the leaves that a row reaches into its prediction.

A scorer only finds leaves. The rest is here, in three steps: what a leaf adds to each output, how the trees' terms
become a score for each output, and how scores become a value or probabilities.
"""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from indb_trees.arrays import Floats
from indb_trees.engines.base.dialect import Spelling
from indb_trees.model.header import Combine, Distribution
from indb_trees.model.model import Model
from indb_trees.model.nodes import TreeNodes

# Classes whose probabilities agree this closely tie, so that the order of a sum cannot pick the winner.
_TIE = 1e-12
# Some engines refuse an exponential that underflows.
_LEAST_EXPONENT = -700
_NORMAL_95 = 1.96


class TreeTerms(ABC):
    """A scorer's SQL over the terms of one row. A term is what the row's leaf in one tree adds to one output."""

    @abstractmethod
    def total(self, output: int) -> str:
        """Write the sum of an output's terms."""

    def mean(self, output: int, trees: int) -> str:
        """Write the mean of an output's terms."""
        return f"{self.total(output)} / {trees}"

    @abstractmethod
    def median(self, weights: Sequence[float]) -> str:
        """Write the least term of the only output at which the trees' weights reach half of their total."""

    @abstractmethod
    def spread(self) -> str:
        """Write the sample standard deviation of the only output's terms."""


class Combiner:
    """A model's rule for combining its trees."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.header = model.header
        self.sums_trees = self.header.combine in (Combine.SUM, Combine.EXP_SUM)
        self.takes_median = self.header.combine is Combine.MEDIAN

    # What a leaf adds to each output

    def added_by(self, positions: NDArray[np.intp] | slice = slice(None)) -> Floats:
        """Return what the nodes at these positions add as leaves: a row for each, and a column for each output."""
        if self.header.averages_classes:
            return self._class_shares[positions].copy()
        values = self._values[positions]
        added = np.zeros((len(values), self.header.outputs))
        added[np.arange(len(values)), self._outputs[positions]] = values
        return added

    def added_by_tree(self, tree: TreeNodes) -> Floats:
        """Return `added_by` of one tree's nodes."""
        return self.added_by(slice(tree[0].Index, tree[0].Index + len(tree)))

    def outputs_of(self, tree: TreeNodes) -> list[int]:
        """Return the outputs to which some leaf of a tree adds."""
        if self.header.averages_classes:
            return list(range(self.header.outputs))
        return sorted({int(node.output) for node in tree if node.is_leaf})

    def added_by_stored_leaf(self, output: int, class_share: str) -> str:
        """Write `added_by` over a row of the node table. `class_share` is its `class_share` of this output's class."""
        if self.header.averages_classes:
            return class_share
        if self.header.labels:
            return f"CASE WHEN output = {output} THEN value ELSE 0 END"
        return "value"

    def class_share(self, class_total: str, leaf_total: str) -> str:
        """Write a class's probability in a leaf, from its total there and that of all classes."""
        if self.header.distribution is Distribution.RAWCOUNT:
            return class_total
        if self.header.distribution is Distribution.LAPLACE:
            return f"({class_total} + 1) / ({leaf_total} + {self.header.outputs})"
        return f"{class_total} / {leaf_total}"

    @property
    def gives_counts(self) -> bool:
        """Whether the classes' "probabilities" are raw counts, which do not add up to 1."""
        return self.header.distribution is Distribution.RAWCOUNT

    @cached_property
    def _class_shares(self) -> Floats:
        totals = np.array(json.loads(f"[{','.join(self.model.nodes['class_totals'])}]"), dtype=np.float64)
        if self.header.distribution is Distribution.RAWCOUNT:
            return totals
        if self.header.distribution is Distribution.LAPLACE:
            totals += 1
        return np.asarray(totals / totals.sum(axis=1, keepdims=True))

    @cached_property
    def _values(self) -> Floats:
        return self.model.nodes["value"].fillna(0).to_numpy(float)

    @cached_property
    def _outputs(self) -> NDArray[np.intp]:
        return self.model.nodes["output"].fillna(0).to_numpy(int)

    # From terms to scores

    def scores(self, terms: TreeTerms) -> dict[str, str]:
        """Write a row's scores, by name: `s{k}` for each output and, for a mean of values, their `spread`."""
        outputs = range(self.header.outputs)
        if self.takes_median:
            weights = self.model.nodes["weight"].to_numpy(float)[self.model.roots]
            return {"s0": terms.median(weights.tolist())}
        if self.sums_trees:
            return {f"s{k}": terms.total(k) for k in outputs}
        scores = {f"s{k}": terms.mean(k, self.model.tree_count) for k in outputs}
        if not self.header.labels:
            scores["spread"] = terms.spread()
        return scores

    # From scores to predictions

    def predictions(self, dialect: Spelling, scores: str, kept: Sequence[str]) -> str:
        """Write a query of the `kept` columns, `prediction`, `lower` and `upper`, over a query of `scores`.

        A classifier adds `label` (the prediction as text), `prob`, and `p{k}` for each class.
        """
        if not self.header.labels:
            return self._predicted_value(dialect, scores, kept)
        if self.sums_trees:
            probabilities = self._softmax(dialect, scores, kept)
        else:
            renamed = [f"s{k} AS p{k}" for k in range(self.header.outputs)]
            probabilities = dialect.select([*kept, *renamed], scores)
        return self._predicted_class(dialect, probabilities, kept)

    def predict_in_memory(self, rows: int, leaves: Iterable[NDArray[np.intp]]) -> Floats:
        """Return each row's value or probabilities, given the positions of the rows' leaves in each tree in turn."""
        if self.takes_median:
            raise NotImplementedError("No imported model takes a median.")
        scores = np.zeros((rows, self.header.outputs))
        for positions in leaves:
            scores += self.added_by(positions)
        if not self.sums_trees:
            return scores / self.model.tree_count
        scores += self.header.base_score
        if self.header.labels:
            odds = np.exp(scores - scores.max(axis=1, keepdims=True))
            return np.asarray(odds / odds.sum(axis=1, keepdims=True))
        return np.exp(scores) if self.header.combine is Combine.EXP_SUM else scores

    def _predicted_value(self, dialect: Spelling, scores: str, kept: Sequence[str]) -> str:
        prediction = "s0"
        margin = "0"
        if self.sums_trees:
            prediction = f"s0 + {dialect.number(self.header.base_score[0])}"
        if self.header.combine is Combine.EXP_SUM:
            prediction = f"exp({prediction})"
        if self.header.combine is Combine.MEAN:
            margin = f"coalesce(spread, 0) * {dialect.number(_NORMAL_95 / self.model.tree_count**0.5)}"
        bounds = [f"{prediction} - {margin} AS lower", f"{prediction} + {margin} AS upper"]
        return dialect.select([*kept, f"{prediction} AS prediction", *bounds], scores)

    def _softmax(self, dialect: Spelling, scores: str, kept: Sequence[str]) -> str:
        classes = range(self.header.outputs)
        items = [f"s{k} + {dialect.number(self.header.base_score[k])} AS m{k}" for k in classes]
        query = dialect.select([*kept, *items], scores)

        # Without the greatest margin, no exponential overflows.
        margins = [f"m{k}" for k in classes]
        query = dialect.select([*kept, *margins, f"{dialect.greatest(margins)} AS top"], query)
        exponents = [dialect.greatest([f"{margin} - top", str(_LEAST_EXPONENT)]) for margin in margins]
        query = dialect.select([*kept, *(f"exp({exponents[k]}) AS e{k}" for k in classes)], query)

        odds = [f"e{k}" for k in classes]
        query = dialect.select([*kept, *odds, f"{dialect.total(odds)} AS total"], query)
        return dialect.select([*kept, *(f"e{k} / total AS p{k}" for k in classes)], query)

    def _predicted_class(self, dialect: Spelling, probabilities: str, kept: Sequence[str]) -> str:
        columns = [f"p{k}" for k in range(self.header.outputs)]
        query = dialect.select([*kept, *columns, f"{dialect.greatest(columns)} AS prob"], probabilities)
        tied = f"prob * {dialect.number(1 - _TIE)}" if self.gives_counts else f"prob - {_TIE}"

        def likeliest(type: str) -> str:
            labels = [dialect.label(label, type) for label in self.header.labels]
            whens = " ".join(f"WHEN p{k} >= {tied} THEN {label}" for k, label in enumerate(labels))
            return f"CASE {whens} END"

        items = [f"{likeliest(self.header.response_type)} AS prediction", f"{likeliest('VARCHAR')} AS label"]
        return dialect.select([*kept, *columns, *items, "prob", "prob AS lower", "prob AS upper"], query)
