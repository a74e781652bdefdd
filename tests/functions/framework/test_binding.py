"""Binding a call to its function, and reading it with declarations as keys. No connection is needed."""

import re
from dataclasses import replace

import pytest

from indb_trees import Error
from indb_trees.engines.base.dialect import Column, Family
from indb_trees.engines.duckdb.dialect import DuckDBDialect
from indb_trees.functions.framework.binding import bind_to, fill_arguments
from indb_trees.functions.framework.relation import Relation
from indb_trees.functions.framework.spec import Signature, argument, flag, input_role, optional, output_role, required
from indb_trees.functions.framework.values import COLUMN, COLUMNS, LABELS, WholeNumber
from indb_trees.functions.lookup import bind
from indb_trees.functions.train.arguments import MAX_DEPTH, OUT_OF_BAG
from indb_trees.syntax.parser import parse_statement
from indb_trees.syntax.tokens import tokenize

ROWS = input_role("InputTable input", "")
MODEL = input_role("Model", "")
FIRST = output_role("FirstTable", "")
SECOND = output_role("SecondTable", "")
RESPONSE = required("ResponseColumn Response", COLUMN, "")
HEIGHT = argument("Height", WholeNumber(1, 9), 3, "")
PICKED = optional("Picked", COLUMNS, "")
CLASSES = optional("Classes", LABELS, "")
SHOW = replace(flag("Show", ""), spills_into=CLASSES)
TOY = Signature(
    "Toy", "", inputs=(ROWS, MODEL), outputs=(FIRST, SECOND), arguments=(RESPONSE, HEIGHT, PICKED, SHOW, CLASSES)
)


def parsed(call):
    (only,) = parse_statement(list(tokenize(f"SELECT * FROM {call}"))).body.calls()
    return only


def bound(clauses, function=TOY, **parameters):
    call = parsed(f"Toy ({clauses})")
    arguments = fill_arguments(call, lambda parameter: parameters[parameter.key])
    return bind_to(function, call, arguments, DuckDBDialect())


def test_an_argument_is_found_under_any_spelling_and_has_its_type():
    call = bound("ON t USING response('y') HEI_GHT('7') Picked('a', 'b')")
    assert (call[RESPONSE], call[HEIGHT], call[PICKED], call[SHOW], call[CLASSES]) == ("y", 7, ["a", "b"], False, None)
    assert call.given_arguments == [RESPONSE, HEIGHT, PICKED]


def test_a_function_may_vary_a_declaration():
    taller = replace(TOY, arguments=(replace(HEIGHT, default=20, values=WholeNumber(1, 99)),))
    assert bound("ON t", function=taller)[HEIGHT] == 20
    assert bound("ON t USING Height(50)", function=taller)[HEIGHT] == 50


def test_reading_an_argument_that_the_function_lacks_must_be_explicit():
    call = bound("ON t USING Response('y')")
    with pytest.raises(KeyError, match="Toy does not declare MaxDepth"):
        call[MAX_DEPTH]
    assert (call.get(MAX_DEPTH), call.get(MAX_DEPTH, 4), call.get(HEIGHT, 4)) == (None, 4, 3)


def test_a_placeholder_gives_one_item_or_many():
    call = bound("ON t USING Response($one) Picked('a', $many)", one="y", many=["b", 1])
    assert (call[RESPONSE], call[PICKED]) == ("y", ["a", "b", "1"])
    with pytest.raises(Error, match="cannot be NULL"):
        bound("ON t USING Response($one)", one=None)


def test_further_values_spill_into_another_argument():
    call = bound("ON t USING Response('y') Show('t', 'a', 'b')")
    assert (call[SHOW], call[CLASSES]) == (True, ["a", "b"])


def test_inputs_without_an_alias_take_the_roles_that_are_left():
    call = bound("ON m ON t AS input USING Response('y')")
    assert {role: source.span.text for role, source in call.inputs.items()} == {"InputTable": "t", "Model": "m"}


def test_tables_may_be_named_by_arguments_and_a_lone_output_by_anything():
    call = bound("ON (SELECT 1) OUT TABLE Anything (a) USING Response('y') InputTable('t') SecondTable('s.b')")
    assert ROWS in call and MODEL not in call and call.inputs[ROWS.name].span.text == "t"
    assert {role: str(output.table) for role, output in call.outputs.items()} == {
        "FirstTable": "a",
        "SecondTable": "s.b",
    }


def test_a_changed_call_leaves_the_first_as_it_was():
    call = bound("ON t USING Response('y') Height(7)")
    assert (call.with_values({HEIGHT.name: 2})[HEIGHT], call.without(HEIGHT)[HEIGHT], call[HEIGHT]) == (2, 3, 7)


@pytest.mark.parametrize(
    ("clauses", "message", "place"),
    [
        ("ON t", "Toy needs ResponseColumn after USING.", "Toy"),
        ("ON t USING Hieght(1)", "Toy has no argument Hieght. Did you mean Height?", "Hieght"),
        ("ON t USING Height(10)", "Height takes a whole number from 1 to 9, not '10'.", "10"),
        ("ON t USING Height(1, 2)", "but has 2 values.", "Height"),
        ("ON t USING Response(a) ResponseColumn(b)", "ResponseColumn is given twice.", "ResponseColumn"),
        ("ON t AS Modle", "Toy has no input Modle. Did you mean Model?", "Modle"),
        ("ON a ON b ON c", "Toy takes at most 2 ON clauses.", "c"),
    ],
)
def test_a_mistake_is_named_and_pointed_at(clauses, message, place):
    with pytest.raises(Error, match=re.escape(message)) as caught:
        bound(clauses)
    assert caught.value.span.text.startswith(place)


def test_a_wrapper_takes_its_trainers_arguments_and_defaults():
    call = bind(parsed("CrossValidate (ON t USING Function(DecisionForest) Response(y))"), DuckDBDialect(), print)
    assert (call.function.name, call.function.family, call[MAX_DEPTH]) == ("CrossValidate", "DecisionForest", 12)
    assert not call.function.takes(OUT_OF_BAG)


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ("'C', 'a'", "ca"),
        ("'b:d'", "bcd"),
        ("':b', '[3]'", "abd"),
        ("'[1:]', '-c'", "bd"),
        ("'[:]', '-[0]:b'", "cd"),
    ],
)
def test_names_ranges_and_exclusions_pick_columns(items, expected):
    call = bound(f"ON t USING Response('y') Picked({items})")
    table = Relation("t", "t", [Column(name, "DOUBLE", Family.NUMBER) for name in "abcd"], call.span)
    assert "".join(column.name for column in table.many(call, PICKED)) == expected
