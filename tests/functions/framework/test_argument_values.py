"""Each type of value reads what its description promises, and refuses the rest."""

import pytest

from indb_trees.functions.catalogue import FUNCTIONS
from indb_trees.functions.framework.values import LABEL, PROPER_SHARE, SHARE, Choice, Flag, RealNumber, WholeNumber

MEASURES = Choice("gini", "gainratio", synonyms={"igr": "gainratio"})


@pytest.mark.parametrize(
    ("values", "description", "accepted", "refused"),
    [
        (Flag(), "true or false", {" T ": True, "yes": True, "1": True, "No": False, "0": False}, ["", "2", "tr"]),
        (WholeNumber(1, 9), "a whole number from 1 to 9", {"1": 1, "9.0": 9, "0.2e1": 2}, ["0", "10", "1.5", "-1"]),
        (WholeNumber(), "a 64-bit whole number", {str(2**63 - 1): 2**63 - 1}, [str(2**63), "nan", "inf", "x", ""]),
        (WholeNumber(1, minus_one="all"), "a whole number of at least 1, or -1 for all", {"-1": -1}, ["0", "-2"]),
        (RealNumber(), "a number", {"-1e3": -1000.0}, ["nan", "inf", "1,5"]),
        (RealNumber(0), "a number of at least 0", {"0": 0.0}, ["-0.1"]),
        (RealNumber(0, 1), "a number from 0 to 1", {"0": 0.0, "1": 1.0}, ["1.01"]),
        (SHARE, "a number above 0 and at most 1", {"1": 1.0}, ["0"]),
        (PROPER_SHARE, "a number between 0 and 1", {".5": 0.5}, ["0", "1"]),
        (MEASURES, "gini or gainratio", {"GINI": "gini", "Gain_ Ratio": "gainratio", "igr": "gainratio"}, ["gain"]),
        (LABEL, "a label", {" A ": " A "}, []),
    ],
)
def test_a_type_reads_what_it_describes(values, description, accepted, refused):
    assert values.describe() == description
    for text, expected in accepted.items():
        assert values.parse(text) == expected and type(values.parse(text)) is type(expected)
    for text in refused:
        with pytest.raises(ValueError):
            values.parse(text)


def test_a_slip_in_a_choice_gets_advice():
    with pytest.raises(ValueError, match=r"Did you mean gini\?"):
        MEASURES.parse("ginni")


def test_every_default_is_a_value_that_a_user_could_give():
    for function in FUNCTIONS:
        for argument in function.arguments:
            if argument.default is not None:
                assert argument.values.parse(str(argument.default)) == argument.default, (function.name, argument.name)
