"""The forms in which a model is stored, each read back."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import database_of, load, mixed_table, train

from indb_trees.model import table
from indb_trees.model.integrity import checksum
from indb_trees.model.teradata.layout import format_list, parse_list


@pytest.fixture
def model(con):
    load(con, mixed_table(100, "value").assign(w=2))
    train(con, "XGBoost", "IDColumn(id) IterNum(2) WeightColumn(w) LossFunction(quantile) Quantile(0.8)")
    return con.model("m")._model


def test_a_header_is_read_back_with_what_training_was_told(con, model):
    header = table.load(database_of(con), table.store(database_of(con), model), "copy").header
    assert header == model.header
    assert (header.weight_column, header.loss_function, header.quantile) == ("w", "quantile", 0.8)
    assert (header.training_rows, header.input_type("amount"), len(header.learning_curve)) == (100, "DOUBLE", 2)
    judged = header.judged_with(None, 0.3)
    assert judged.quantile == 0.3 and header.quantile == 0.8
    assert replace(judged, arguments=header.arguments) == header


def test_a_checksum_follows_values_and_not_their_dtypes(model):
    nodes = model.nodes
    original = checksum({}, nodes, None)
    assert checksum({}, nodes.astype({"depth": float}), None) == original
    assert checksum({}, nodes.assign(value=nodes["value"] + 1e-9), None) != original
    assert checksum({"function": "other"}, nodes, None) != original


@given(st.lists(st.text('ab ,"[]\n', max_size=4).map(lambda text: text.rstrip(" ")), min_size=1, max_size=4))
def test_a_list_in_teradatas_layout_is_read_back(items):
    assert parse_list(format_list(items)) == items
