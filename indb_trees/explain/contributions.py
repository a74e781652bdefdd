"""What each input contributes on the way to each leaf, by Saabas's method.

A step down a tree changes the expected score. That change, its `push`, is credited to the input that the step tests.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from indb_trees.explain.additive import additive
from indb_trees.model.model import Model


def ranked_steps(model: Model) -> pd.DataFrame:
    """Return the `node`, class (`label`), `slot` and `push` of each step that has one. `step` rises with strength."""
    expected = additive(model).values
    changes = expected - expected[model.parents]
    if model.header.outputs == 2:
        changes = np.hstack([-changes, changes])
    node, label = np.nonzero(changes)
    pushes = changes[node, label]
    order = np.argsort(pushes if model.header.labels else np.abs(pushes), kind="stable")
    slots = model.nodes["input"].map(model.slots).to_numpy(float)
    steps = pd.DataFrame(
        {"node": node[order], "label": label[order], "slot": slots[node[order]], "push": pushes[order]}
    )
    return steps.reset_index(names="step")


def leaf_contributions(model: Model, steps: pd.DataFrame) -> pd.DataFrame:
    """Return the summed `push` and the strongest `step` of each input (`slot`) on the path to each leaf.

    `id` is the leaf's position times the number of outputs, plus the class.
    """
    parents = model.parents
    leaves = ancestors = np.flatnonzero(model.nodes["is_leaf"])
    paths = []
    while len(leaves):
        paths.append(pd.DataFrame({"leaf": leaves, "node": ancestors}))
        has_parent = parents[ancestors] != ancestors
        leaves = leaves[has_parent]
        ancestors = parents[ancestors[has_parent]]
    taken = pd.concat(paths).merge(steps)
    taken["id"] = taken["leaf"] * model.header.outputs + taken["label"]
    return taken.groupby(["id", "slot"], as_index=False).agg(push=("push", "sum"), step=("step", "max"))
