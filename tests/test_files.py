"""A file as people save it gives the clean file's result, or an error that names the cause."""

import pytest
from support import assert_same_trees, nodes, predict, train

from indb_trees import Error

ENDS = {"unix": ["\n"], "windows": ["\r\n"], "mixed": ["\r\n", "\n", "\n"]}
# The reader guesses the format from the first 20,480 lines.
places = pytest.mark.parametrize("place", [9, 25_000])


def write(path, rows, ends="unix", inserted=None):
    lines = ["x,k,y", *(f'{i % 50},"{"ab"[i % 2]},",{i % 50 * 1.5 + i % 2}' for i in range(rows))]
    for place, line in (inserted or {}).items():
        lines.insert(place, line)
    path.write_bytes("".join(line + ENDS[ends][i % len(ENDS[ends])] for i, line in enumerate(lines)).encode())
    return f"'{path}'"


@places
@pytest.mark.parametrize("blanks", [None, "", "   ", "\t"])
@pytest.mark.parametrize("ends", ENDS)
def test_line_ends_and_lines_of_blanks_change_nothing(con, tmp_path, ends, blanks, place):
    clean = write(tmp_path / "clean.csv", place + 9)
    saved = write(tmp_path / "saved.csv", place + 9, ends, blanks is not None and {place: blanks, 10**6: blanks})
    train(con, "DecisionTree", "MaxDepth(2)", clean, "expected")
    train(con, "DecisionTree", "MaxDepth(2)", saved)
    assert_same_trees(nodes(con), nodes(con, "expected"))
    assert predict(con, saved).equals(predict(con, clean))


@places
@pytest.mark.parametrize("line", ["1,2.5", "1,a,2,5", "Total"])
@pytest.mark.parametrize("ends", ["unix", "mixed"])
def test_a_faulty_line_is_never_skipped(con, tmp_path, ends, line, place):
    saved = write(tmp_path / "saved.csv", place + 9, ends, {3: "  ", place: line})
    con.execute("BEGIN; CREATE TABLE mine AS SELECT 1")
    with pytest.raises(Error, match=r"Line \d+ of .* cannot be read|more fields than its header"):
        train(con, "DecisionTree", on=saved)
    assert con.execute("SHOW TABLES").fetchall() == [("mine",)]


def test_a_file_is_found_on_the_search_path(con, tmp_path):
    write(tmp_path / "saved.csv", 30, "mixed")
    con.execute(f"SET file_search_path = '{tmp_path}'")
    assert "Rows used: 30" in train(con, "DecisionTree", on="'saved.csv'")
