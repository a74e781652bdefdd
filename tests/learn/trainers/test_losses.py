"""What holds for every loss in the table, so also for a new one."""

import numpy as np
import pytest
from support import load, mixed_table, nodes, train

from indb_trees.learn.binned.prepare import BinningSettings, prepare
from indb_trees.learn.data.reading.dense import read_dense
from indb_trees.learn.data.source import ResponseColumns
from indb_trees.learn.trainers.boosting.loss import TreeOutput
from indb_trees.learn.trainers.boosting.losses import LOSSES
from indb_trees.learn.trainers.settings import BoostingSettings
from indb_trees.learn.workspace.routing import NodeSql
from indb_trees.metrics.names import CLASS_METRICS, VALUE_METRICS
from indb_trees.model.inputs import Kind


def load_rows_for(con, loss):
    response = "values" if not loss.classifies else "classes" if loss.has_score_per_class else "binary"
    load(con, mixed_table(60, response))


@pytest.mark.parametrize("name", LOSSES)
def test_the_derivatives_are_those_of_the_loss(con, name):
    """A loss may be a constant multiple of what its gradient belongs to, as the squared error is."""
    load_rows_for(con, LOSSES[name])
    with con._session.database() as db, db.scratch.space():
        columns = {column.name: column for column in db.columns("t")}
        target = ResponseColumns(columns["y"], None, LOSSES[name].classifies)
        source = read_dense(db, "t", target, [(columns["grade"], Kind.NUMBER)], [columns["id"]])
        data = prepare(db, source, BinningSettings(num_bins=8, seed=1))
        loss = LOSSES[name](data, BoostingSettings(quantile=0.3))
        loss.start(loss.base_score(None))
        derivatives, step = loss.derivatives()[0], 1e-5

        def after_adding(values):
            """Each row's loss, gradient and hessian once the first output's raw score has moved."""
            moves = [np.array(values) * (position == 0) for position in range(len(loss.outputs))]
            loss.add_trees([TreeOutput(position, NodeSql("b0"), move) for position, move in enumerate(moves)])
            items = f"{loss.row_loss()}, -({derivatives.negative_gradient}), {derivatives.hessian or 1}"
            return np.array(db.rows(f"SELECT {items} FROM {data.table} ORDER BY key"), dtype=float).T

        before, gradient, hessian = after_adding(np.linspace(-0.9, 1.1, 9))
        after, later_gradient, _ = after_adding([step] * 9)
    slope = (after - before) / step
    factor = np.median(slope / gradient)
    assert factor > 0
    np.testing.assert_allclose(slope, factor * gradient, atol=1e-3)
    # A hessian above the true one only shortens the steps.
    assert (hessian >= (later_gradient - gradient) / step - 1e-3).all()


@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_trains_by_its_name_and_lowers_its_metric(connected, engine, name):
    con, loss = connected(engine), LOSSES[name]
    assert loss.metric in (CLASS_METRICS if loss.classifies else VALUE_METRICS)
    load_rows_for(con, loss)
    figures = []
    for rounds in (1, 3):
        train(
            con,
            "XGBoost",
            f"IDColumn(id) LossFunction('{name}') IterNum({rounds}) MaxDepth(2)",
            "t ON t AS ValidationTable",
        )
        header = con.model("m").header
        figures.append(header.statistics["validation"][loss.metric])
    assert bool(header.labels) == loss.classifies and header.combine is loss.combine
    assert figures[1] < figures[0] and not nodes(con)["is_leaf"].all()
