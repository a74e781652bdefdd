"""The one grower: a batch of trees, level by level, with one histogram statement for each level."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from indb_trees.engines.base.scratch import UpdatableTable
from indb_trees.learn.settings import Settings
from indb_trees.learn.tree import monotone
from indb_trees.learn.tree.arrays import Flags, Floats, Integers
from indb_trees.learn.tree.credibility import FEW_LEVELS
from indb_trees.learn.tree.criteria import Criterion, SecondOrder
from indb_trees.learn.tree.draws import Candidates, Hashes, NodeCandidates, mixed, uniform
from indb_trees.learn.tree.groups import Level, Splits
from indb_trees.learn.tree.histogram import Histogram, by_class
from indb_trees.learn.tree.splits import best_splits
from indb_trees.learn.tree.surrogates import best_surrogates
from indb_trees.learn.tree.threads import side_by_side
from indb_trees.learn.tree.trees import Trees
from indb_trees.learn.tree.worth import needs_variance
from indb_trees.learn.workspace.arena import Arena, has_many_levels, needs_squares
from indb_trees.learn.workspace.binned import Binned, Part, within
from indb_trees.learn.workspace.lanes import Packing
from indb_trees.learn.workspace.routing import Move, route, route_missing, route_present

# The search works on this many numbers at a time, so that they stay in the processor's cache.
_PIECE_SIZE = 130_000
# Letting a forest's smaller nodes become leaves makes its trees smaller, and better on noisy data.
_LARGE_NODE = 100


@dataclass
class _Frontier:
    """A level's nodes in the order: counted by the database, derived by subtraction, and closed."""

    start: int
    nodes: Trees
    totals: Integers
    seeds: Hashes
    is_open: Flags
    bounds: Floats
    counted: int
    derived: int = 0
    # The derived nodes' places, for each node of the level above and for each counted node; otherwise -1.
    heirs: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    siblings: Integers = field(default_factory=lambda: np.empty(0, np.int64))


class Grower:
    def __init__(
        self, data: Binned, arena: Arena, criterion: Criterion, candidates: Candidates, settings: Settings
    ) -> None:
        self.data, self.arena, self.criterion = data, arena, criterion
        self.candidates, self.settings, self.db = candidates, settings, data.db
        self.scales = _per_class(arena.packing.scales, criterion)
        self.errors = _per_class(arena.packing.errors, criterion)
        self.levels: list[_Frontier] = []

    def grow(self, to_leaves: bool, on_level: Callable[[int], None] | None = None) -> Trees:
        """If `to_leaves`, each row of the arena ends at its leaf."""
        level, histogram = self._roots()
        self.levels = [level]
        while level.is_open.any():
            candidates = self.candidates.at(level.seeds[: level.counted + level.derived])
            if level.start:
                histogram = self._count(level, candidates, histogram)
            if not (splits := self._find_splits(level, candidates, histogram)):
                break
            parents, level = level, self._branch(level, splits)
            self.levels.append(level)
            if self.settings.num_surrogates:
                self._share_out_missing(parents, level)
            elif to_leaves or level.is_open.any():
                self._move(self.arena.storage, route(self.data, parents.nodes, parents.start, candidates))
            if on_level:
                on_level(len(self.levels) - 1)
        return self.trees

    def _roots(self) -> tuple[_Frontier, Histogram]:
        arena, data, count = self.arena, self.data, len(self.arena.seeds)
        histogram = self._fetch(0, count, self.candidates.at(arena.seeds))
        if data.implied_bins is None:
            # Each row is in one cell of a node's first input.
            cells, stats = by_class(histogram.cells, arena.packing.unpack(histogram.sums), self.criterion)
            nodes, slots = np.divmod(cells // data.stride, self.candidates.slots)
            totals = np.zeros((len(stats), count), dtype=np.int64)
            np.add.at(totals.T, nodes[slots == 0], stats.T[slots == 0])
        else:
            totals = node_totals(data, arena.table, arena.packing, self.criterion, count)
        roots = Trees.leaves(0, np.arange(count), np.full(count, -1), 0, totals / self.scales[:, None])
        level = _Frontier(0, roots, totals, arena.seeds, self._may_split(roots), monotone.unbounded(count), count)
        return level, histogram

    @property
    def trees(self) -> Trees:
        return Trees.joined([level.nodes for level in self.levels])

    def replay(self, data: Binned, table: UpdatableTable) -> None:
        """Send the rows of another table, binned like `data` and each at its root, to their leaves."""
        for level in self.levels[:-1]:
            where = (data, level.nodes, level.start, self.candidates)
            moves = [route_present(*where), *route_missing(*where)] if self.settings.num_surrogates else [route(*where)]
            self._move(table, *moves)

    def _move(self, table: UpdatableTable, *moves: Move) -> None:
        for move in moves:
            table.update(
                {"node": move.node}, {}, within(self.data.dialect, move.low, move.high), move.node.count("WHEN")
            )

    def _may_split(self, nodes: Trees) -> Flags:
        least = max(self.settings.min_node_size, 2 * self.settings.min_leaf_size)
        has_room: Flags = (nodes.depth < self.settings.max_depth) & (nodes.stats[0] >= least)
        return has_room & self.criterion.is_mixed(nodes.stats)

    def _part(self, start: int, nodes: int) -> Part:
        arena = self.arena
        return Part(
            self.data.dialect,
            arena.table,
            arena.rows,
            start,
            nodes,
            self.criterion.grouped_classes,
            arena.packing.widths,
        )

    def _fetch(self, start: int, nodes: int, candidates: Candidates, chosen: Flags | None = None) -> Histogram:
        per_node = candidates.slots * self.data.stride * (self.criterion.grouped_classes or 1)
        part = replace(self._part(start, nodes), chosen=chosen)
        return Histogram.fetch(self.db, self.data.histogram(part, candidates), per_node)

    def _count(self, level: _Frontier, candidates: Candidates, above: Histogram | None) -> Histogram:
        counted = self._fetch(level.start, level.counted, candidates)
        if above is None or not level.derived:
            return counted
        return counted.followed_by(above.moved(level.heirs).minus(counted.moved(level.siblings)))

    def _find_splits(self, frontier: _Frontier, candidates: Candidates, histogram: Histogram) -> Splits | None:
        data, settings = self.data, self.settings
        noise, variance = np.zeros((2, len(frontier.is_open)))
        if needs_squares(data, settings, candidates):
            noise, variance = self._squares(frontier)
        # Where the histograms cover every input, a node's own draw only limits the choice.
        is_limited = not candidates.is_per_node and 0 < (settings.mtry or 0) < candidates.slots
        level = Level(
            data,
            settings,
            self.criterion,
            1 / self.scales[:, None],
            self.errors,
            frontier.totals,
            frontier.is_open & (variance >= settings.variance),
            candidates,
            NodeCandidates(np.arange(settings.mtry or 0), len(data.bins), frontier.seeds) if is_limited else None,
            noise if has_many_levels(data, candidates) else None,
            variance,
            frontier.bounds if settings.directions else None,
            uniform(frontier.seeds) if settings.num_trees > 1 else None,
        )
        found = self._search(level, histogram)
        if isinstance(candidates, NodeCandidates):
            is_stuck = level.is_open & self._deserves_more_inputs(frontier, candidates)
            for part in found:
                is_stuck[part.place] = False
            if is_stuck.any():
                others = candidates.following()
                histogram = self._fetch(frontier.start, frontier.counted, others, is_stuck)
                found += self._search(replace(level, candidates=others), histogram)
        if not any(len(part.place) for part in found):
            return None
        return Splits(*(np.concatenate([vars(part)[name] for part in found], axis=-1) for name in vars(found[0])))

    def _deserves_more_inputs(self, level: _Frontier, candidates: NodeCandidates) -> Flags:
        """The nodes that try further inputs if their own offer no split.

        A large one does, and one that drew only inputs which may offer none anywhere: constants, or many levels.
        """
        data = self.data
        is_doubtful = (data.bins <= 2) | (data.is_categorical & (data.bins > FEW_LEVELS))
        deserves: Flags = level.nodes.stats[0] >= _LARGE_NODE
        if is_doubtful.any():
            deserves[: level.counted] |= is_doubtful[candidates.matrix()].all(axis=1)
        return deserves

    def _search(self, level: Level, histogram: Histogram) -> list[Splits]:
        def search(piece: Histogram) -> Splits:
            return best_splits(level, *by_class(piece.cells, self.arena.packing.unpack(piece.sums), self.criterion))

        return side_by_side(search, list(histogram.pieces(_PIECE_SIZE // len(self.scales))), self.db.threads)

    def _squares(self, level: _Frontier) -> tuple[Floats, Floats]:
        count = level.counted + level.derived
        totals, part = level.nodes.stats[:, :count], self._part(level.start, count)

        def per_node(values: Floats) -> str:
            index = "place" if values.ndim == 1 else f"y::INTEGER * {count} + place"
            return self.data.dialect.lookup(np.nan_to_num(values).ravel().tolist(), "DOUBLE", index)

        noise, variance = np.zeros((2, len(level.is_open)))
        with np.errstate(divide="ignore", invalid="ignore"):
            is_needed = needs_variance(self.settings, self.criterion.classes)
            limited = self.criterion.variance_sql(totals, per_node) if is_needed else "0"
            places, squares, variances = self.db.arrays(
                f"SELECT place, sum({self.criterion.squared_deviation(totals, per_node)} / copies), {limited} "
                f"FROM (SELECT *, {part.place} AS place FROM {part.rows}) GROUP BY place"
            )
            noise[places], variance[places] = squares / self.criterion.mass(totals)[places], variances
        return noise, variance

    def _branch(self, level: _Frontier, splits: Splits) -> _Frontier:
        """Record the splits, and number their children."""
        start, firsts = level.start + len(level.is_open), np.cumsum(splits.arity) - splits.arity
        parents, totals = np.repeat(splits.place, splits.arity), splits.totals
        branches = np.arange(len(parents)) - np.repeat(firsts, splits.arity)
        depth, stats = int(level.nodes.depth[0]) + 1, totals / self.scales[:, None]
        is_open = self._may_split(Trees.leaves(0, parents, parents, depth, stats))

        if self.settings.num_surrogates:
            counted, derived = np.arange(len(parents)), firsts[:0]
        elif self.candidates.is_per_node or splits.arity.max() > 2:
            # A parent's histogram covers other inputs than its children need, or more than two children.
            counted, derived = np.flatnonzero(is_open), firsts[:0]
        else:
            second_is_smaller = totals[0, firsts + 1] < totals[0, firsts]
            smaller, larger = firsts + second_is_smaller, firsts + ~second_is_smaller
            counted, derived = smaller[is_open[smaller] | is_open[larger]], larger[is_open[larger]]
        is_closed = np.ones(len(parents), dtype=bool)
        is_closed[counted] = is_closed[derived] = False
        order = np.concatenate([counted, derived, np.flatnonzero(is_closed)])
        places = np.argsort(order)

        above = level.nodes = level.nodes.widened(splits.arity.max())
        for name in ("input", "gain", "cut", "rules", "missing_first"):
            getattr(above, name)[splits.place] = getattr(splits, name)
        above.first_rows[splits.place] = totals[0, firsts]
        above.children[branches, parents] = start + places
        bounds = level.bounds[:, parents]
        if self.settings.directions and isinstance(self.criterion, SecondOrder):
            directions = np.array(self.settings.directions)[splits.input]
            bounds = monotone.child_bounds(bounds[:, firsts], self.criterion.step(stats).reshape(-1, 2), directions)
        heirs = np.full(len(level.is_open), -1)
        heirs[parents[derived]] = places[derived]
        parents = parents[order]
        return _Frontier(
            start,
            Trees.leaves(start, above.tree[parents], level.start + parents, depth, stats[:, order]),
            totals[:, order],
            mixed(level.seeds[parents], branches[order]),
            is_open[order],
            bounds[:, order],
            len(counted),
            len(derived),
            heirs,
            heirs[parents[: len(counted)]],
        )

    def _share_out_missing(self, above: _Frontier, level: _Frontier) -> None:
        """Move the rows that have their node's input, learn surrogates from them, move the rest, and count again."""
        data, count = self.data, len(level.is_open)
        where = (data, above.nodes, above.start, self.candidates)
        self._move(self.arena.storage, route_present(*where))
        every = replace(self.candidates, inputs=np.arange(len(data.bins))).at(level.seeds)
        histogram = self._count(level, every, None)
        cells, stats = by_class(histogram.cells, self.arena.packing.unpack(histogram.sums), self.criterion)
        mass = self.criterion.mass(stats / self.scales[:, None])
        (child, slot), bins = np.divmod(cells // data.stride, every.slots), cells % data.stride
        inputs, parents = every.input_of(child, slot), level.nodes.parent[child] - above.start
        for own in np.split(np.arange(len(cells)), np.flatnonzero(np.diff(parents)) + 1):
            place = parents[own[0]]
            above.nodes.surrogates[place] = best_surrogates(
                data,
                above.nodes.input[place],
                level.start + child[own] - above.nodes.children[0, place],
                inputs[own],
                bins[own],
                mass[own],
                self.settings.num_surrogates,
            )
        self._move(self.arena.storage, *route_missing(*where))
        rows = f"(SELECT * FROM {self._part(level.start, count).rows})"
        level.totals = node_totals(data, rows, self.arena.packing, self.criterion, level.start + count)[
            :, level.start :
        ]
        level.nodes.stats = level.totals / self.scales[:, None]
        level.is_open = self._may_split(level.nodes)


def node_totals(data: Binned, rows: str, packing: Packing, criterion: Criterion, count: int) -> Integers:
    """The statistics of nodes 0 to `count` - 1, over a FROM item that has `node` and the packed words."""
    cell = f"node::BIGINT * {criterion.classes} + y" if criterion.grouped_classes else "node::BIGINT"
    sums = ", ".join(f"sum({word})::BIGINT AS {word}" for word in packing.columns)
    keys = "node, y" if criterion.grouped_classes else "node"
    found = Histogram.fetch(data.db, f"SELECT {cell} AS cell, {sums} FROM {rows} GROUP BY {keys}", 1)
    totals = np.zeros((len(_per_class(packing.scales, criterion)), count), dtype=np.int64)
    if len(found.cells):
        nodes, stats = by_class(found.cells, packing.unpack(found.sums), criterion)
        totals[:, nodes] = stats
    return totals


def leaf_stats(data: Binned, rows: str, packing: Packing, criterion: Criterion, count: int) -> Floats:
    return node_totals(data, rows, packing, criterion, count) / _per_class(packing.scales, criterion)[:, None]


def _per_class(lanes: Floats, criterion: Criterion) -> Floats:
    return np.append(lanes[0], np.full(criterion.classes, lanes[-1])) if criterion.classes else lanes
