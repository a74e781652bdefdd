"""All that growing trees asks of the rows. The rows are in the database, and each method is about one statement."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum, auto

from indb_trees.arrays import Flags, Floats, Hashes, Integers
from indb_trees.learn.tree.bins import Binning
from indb_trees.learn.tree.candidates import Candidates, NodeCandidates
from indb_trees.learn.tree.criteria import Criterion
from indb_trees.learn.tree.histogram import CellNumbering, Histogram, per_statistic
from indb_trees.learn.tree.packing import Packing
from indb_trees.learn.tree.settings import TESTS, TreeSettings
from indb_trees.learn.tree.trees import Trees


@dataclass(frozen=True)
class Batch:
    """The description of some trees that grow side by side, so that one statement serves them all."""

    binning: Binning
    settings: TreeSettings
    criterion: Criterion
    candidates: Candidates
    # For each tree, the start of its random draws.
    seeds: Hashes

    @property
    def needs_noise(self) -> bool:
        """Whether a candidate has so many levels that its splits are weighed against the node's noise."""
        if isinstance(self.candidates, NodeCandidates):
            return bool(self.binning.has_many_levels.any())
        return bool(self.binning.has_many_levels[self.candidates.inputs].any())

    @property
    def needs_variance(self) -> bool:
        is_f_test = self.settings.split_measure in TESTS and not self.criterion.classes
        return self.settings.min_variance > 0 or is_f_test

    def numbering(self, candidates: Candidates) -> CellNumbering:
        """Return how the cells of a histogram over `candidates` are numbered."""
        return CellNumbering(candidates.slots, self.binning.most_bins, self.criterion.grouped_classes)


class Moving(Enum):
    """Which rows go down to their children."""

    ALL = auto()
    # Those that have a value of their node's input.
    PRESENT = auto()
    # The others: by each surrogate in turn, and else to the branch for missing values.
    MISSING = auto()


class Workspace(ABC):
    """The rows of a batch of trees, each with its bins, its packed statistics and the node that it has reached.

    A row starts at its tree's root. Results have an entry for each of `nodes`, counted from its start.
    """

    def __init__(self, batch: Batch, packing: Packing, threads: int) -> None:
        self.batch = batch
        self.packing = packing
        # How many threads the split search may use.
        self.threads = threads
        # Dividing integer statistics by these gives their values.
        self.scales = per_statistic(packing.scales, batch.criterion)[:, None]

    @abstractmethod
    def histogram(self, nodes: range, candidates: Candidates, chosen: Flags | None = None) -> Histogram:
        """Sum the packed statistics by node, candidate and bin. `chosen` limits this to some of the nodes."""

    @abstractmethod
    def totals(self, nodes: range) -> Integers:
        """Sum each node's statistics."""

    @abstractmethod
    def dispersion(self, nodes: range, stats: Floats) -> tuple[Floats, Floats]:
        """Measure each node's noise, and its variance if the batch needs it, around the means that `stats` give.

        The noise is the gain that one more degree of freedom would find by chance.
        """

    @abstractmethod
    def advance(self, frontier: Trees, start: int, moving: Moving) -> None:
        """Move rows from the split nodes of one depth, numbered from `start`, to their children."""
