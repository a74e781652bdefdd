"""The stages of explaining. The functions' own tests compare SHAP and Reasons with brute force."""

import numpy as np
import pandas as pd
import pytest
from support import KINDS, load, mixed_table, predict, train

from indb_trees.explain.additive import additive
from indb_trees.explain.contributions import leaf_contributions, ranked_steps


def expected_value(tree, node):
    """The mean of the leaves below a node, by their cover."""
    children = [child for child in tree if child.parent == node.node]
    if not children:
        return node.value
    return np.average([expected_value(tree, child) for child in children], weights=[child.cover for child in children])


def test_a_leafs_contributions_are_the_changes_along_its_path(con):
    load(con, mixed_table(response="value"))
    train(con, "XGBoost", "IDColumn(id) IterNum(2) MaxDepth(4)")
    model = con.model("m")._model
    values = [expected_value(tree, node) for tree in model.trees for node in tree]
    np.testing.assert_allclose(additive(model).values[:, 0], values, atol=1e-12)

    expected = {}
    for tree in model.trees:
        for leaf in (node for node in tree if node.is_leaf):
            node = leaf
            while node.node:
                key = leaf.Index, model.slots[node.input]
                expected[key] = expected.get(key, 0) + values[node.Index] - values[tree[node.parent].Index]
                node = tree[node.parent]
    found = leaf_contributions(model, ranked_steps(model))
    assert found.set_index(["id", "slot"])["push"].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(("function", "arguments"), KINDS[1:4])
@pytest.mark.parametrize("response", ["value", "classes"])
def test_the_portable_plans_give_the_same_reasons(con, function, arguments, response, monkeypatch):
    load(con, mixed_table(100, response))
    train(con, function, f"IDColumn(id) {arguments}")
    expected = predict(con, arguments="IDColumn(id) Reasons(2)")
    monkeypatch.setattr(type(con._engine.dialect), "plans", lambda self: ())
    pd.testing.assert_frame_equal(predict(con, arguments="IDColumn(id) Reasons(2)"), expected)
