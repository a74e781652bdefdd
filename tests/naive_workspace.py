"""A workspace of rows in memory, which counts and routes them one by one."""

from collections import defaultdict

import numpy as np

from indb_trees.learn.tree.histogram import Histogram
from indb_trees.learn.tree.workspace import Moving, Workspace


def branch_of(rule, bin, is_categorical):
    """The branch that a rule gives a bin, or -1."""
    if bin == 0:
        return rule.missing
    if is_categorical:
        return dict(zip(rule.bins, rule.branches, strict=True)).get(bin, rule.other)
    return next(branch for end, branch in zip(rule.bins, rule.branches, strict=True) if bin <= end)


class NaiveWorkspace(Workspace):
    """Each row has a row of `bins`, a class `y`, a row of packed `words` and a `node`."""

    def __init__(self, batch, packing, bins, y, words, node):
        super().__init__(batch, packing, threads=1)
        self.bins, self.y, self.words, self.node = bins, y, words, node.copy()

    def histogram(self, nodes, candidates, chosen=None):
        numbering = self.batch.numbering(candidates)
        implied = self.batch.binning.implied_bins
        slots = np.arange(candidates.slots)
        sums = defaultdict(int)
        for row, node in enumerate(self.node - nodes.start):
            if not 0 <= node < len(nodes) or (chosen is not None and not chosen[node]):
                continue
            for slot, input in enumerate(candidates.input_of(np.full(candidates.slots, node), slots)):
                if implied is None or self.bins[row, input] != implied[input]:
                    cell = (node * numbering.slots + slot) * numbering.bins + self.bins[row, input]
                    if numbering.classes > 1:
                        cell = cell * numbering.classes + self.y[row]
                    sums[int(cell)] += self.words[row]
        cells = sorted(sums)
        return Histogram(np.array(cells), np.array([sums[cell] for cell in cells]).T, numbering)

    def row_stats(self):
        """Each row's integer statistics, in a column."""
        criterion, fields = self.batch.criterion, self.packing.unpack(self.words.T)
        if not criterion.classes:
            return fields
        weight = fields[0] if criterion.counts_second_class else fields[-1]
        return np.array([fields[0], *(weight * (self.y == k) for k in range(criterion.classes))])

    def totals(self, nodes):
        stats = self.row_stats()
        return np.array([stats[:, self.node == node].sum(axis=1) for node in nodes]).T

    def dispersion(self, nodes, stats):
        """For rows of weight 1, the noise is the variance or the gini impurity."""
        criterion = self.batch.criterion
        values = criterion.means(self.row_stats() / self.scales)
        variance = np.array([values[:, self.node == node].var(axis=1).sum() for node in nodes])
        return variance, variance

    def advance(self, frontier, start, moving):
        binning = self.batch.binning
        for row, node in enumerate(self.node - start):
            if not (0 <= node < len(frontier) and frontier.is_split[node]):
                continue
            rules = [frontier.rule(node, binning.bin_counts)]
            if self.bins[row, rules[0].input] == 0:
                if moving is Moving.PRESENT:
                    continue
                rules = [*(frontier.surrogates[node] or ()), *rules]
            branches = (
                branch_of(rule, self.bins[row, rule.input], binning.is_categorical[rule.input]) for rule in rules
            )
            self.node[row] = frontier.children[next(branch for branch in branches if branch >= 0), node]
