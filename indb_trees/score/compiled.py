"""The compiled scorer: each tree becomes one CASE expression."""

from __future__ import annotations

from indb_trees.engines.base.dialect import Dialect
from indb_trees.model.model import Combine, Model
from indb_trees.score.cases import NumberedCases
from indb_trees.score.rows import Rows, densified


def compiled_scores(dialect: Dialect, model: Model, rows: Rows, with_leaves: bool = False) -> str:
    """The carried columns, a score `s{k}` for each output and, for a mean of values, their `spread`.

    `leaves` is a list of each tree's leaf.
    """
    header, number, cases = model.header, dialect.number, NumberedCases(dialect, model)
    shares = model.distributions() if header.averages_classes else None
    trees: list[str] = []
    terms: list[list[str]] = [[] for _ in range(header.outputs)]
    for tree, own in enumerate(model.trees):
        outputs = {int(node.output) for node in own if node.is_leaf and shares is None}
        if len(outputs) == 1 and not with_leaves:
            trees.append(cases.of(own, lambda node: number(node.value)))
            terms[outputs.pop()].append(f"t{tree}")
            continue
        # Find the leaf once, and look up what it adds to each output.
        trees.append(cases.of(own, lambda node: str(node.node)))
        for output in range(header.outputs) if shares is not None else outputs:
            added = (shares[n.Index, output] if shares is not None else n.value * (n.output == output) for n in own)
            terms[output].append(dialect.lookup(map(float, added), "DOUBLE", f"t{tree}"))

    if header.combine is Combine.MEDIAN:
        weights = dialect.constants((float(own[0].weight) for own in model.trees), "DOUBLE")
        scores = [dialect.weighted_median(dialect.array(terms[0]), weights)]
    elif header.combine is Combine.MEAN:
        scores = [f"{dialect.total(added)} / {len(trees)}" for added in terms]
    else:
        scores = [dialect.total(added) for added in terms]
    items = [*rows.carried_columns, *(f"{score} AS s{output}" for output, score in enumerate(scores))]
    if header.combine is Combine.MEAN and not header.labels:
        items.append(f"{dialect.spread(dialect.array(terms[0]))} AS spread")
    if with_leaves:
        type = "SMALLINT" if max(map(len, model.trees)) < 2**15 else "INTEGER"
        items.append(f"{dialect.array([f't{tree}::{type}' for tree in range(len(trees))])} AS leaves")
    leaves = [*rows.carried_columns, *(f"{case} AS t{tree}" for tree, case in enumerate(trees))]
    return dialect.select(items, dialect.select(leaves, cases.numbered(densified(dialect, model, rows).sql)))
