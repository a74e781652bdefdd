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


@pytest.mark.slow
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
    with pytest.raises(Error, match=r"A line of .* cannot be read|more fields than its header"):
        train(con, "DecisionTree", on=saved)
    assert con.execute("SHOW TABLES").fetchall() == [("mine",)]


def test_a_file_is_found_on_the_search_path(con, tmp_path):
    write(tmp_path / "saved.csv", 30, "mixed")
    con.execute(f"SET file_search_path = '{tmp_path}'")
    assert "Rows used: 30" in train(con, "DecisionTree", on="'saved.csv'")


@pytest.mark.parametrize("title", ["   ", "Loans in May", "sep=,"])
def test_a_line_above_the_header_is_skipped(con, tmp_path, title):
    train(con, "DecisionTree", on=write(tmp_path / "clean.csv", 30))
    assert len(predict(con, write(tmp_path / "saved.csv", 30, inserted={0: title}))) == 30


def test_mixed_line_ends_beside_a_field_of_two_lines(con, tmp_path):
    assert "Rows used: 31" in train(con, "DecisionTree", on=write(tmp_path / "a.csv", 30, "mixed", {5: '1,"a\nb",2'}))


def test_line_ends_that_would_leak_into_a_value_are_refused(con, tmp_path):
    (path := tmp_path / "a.csv").write_bytes(b"k,y\r\r\n" + b"a,1\r\r\nb,2\r\r\n" * 9)
    with pytest.raises(Error, match="end in neither"):
        train(con, "DecisionTree", on=f"'{path}'")


@pytest.mark.parametrize("form", ["%m/%d/%Y", "%d/%m/%Y", "%d-%m-%y", "%m/%d/%Y %I:%M:%S %p"])
def test_dates_are_read_only_if_their_order_is_certain(con, tmp_path, form):
    def saved(days):
        rows = f"SELECT strftime(day, '{form}') AS day, month(day) > 6 AS y FROM ({days}) AS days (day)"
        con.execute(f"COPY ({rows}) TO '{tmp_path}/a.csv'")
        return f"'{tmp_path}/a.csv'"

    year = saved("SELECT DATE '2044-01-01' + i::INTEGER FROM range(360) r(i)")
    assert "Numeric inputs: day" in train(con, "DecisionTree", on=year)
    unclear = saved("SELECT DATE '2024-11-01' + i::INTEGER FROM range(3) r(i)")
    with pytest.raises(Error, match="needs dates"):
        predict(con, unclear)
    with pytest.raises(Error, match="mostly dates"):
        train(con, "DecisionTree", on=unclear)


@pytest.mark.parametrize("batch", [["1.10", "1.1"], ["F"], ["yes", "no"], ["2024-01-01"]])
def test_a_batch_whose_levels_look_like_another_type_is_read_as_text(con, tmp_path, batch):
    levels = ["1.10", "1.1", "F", "yes", "no", "2024-01-01", "x", "z"]
    con.execute("CREATE TABLE t AS SELECT unnest($1) AS k, unnest(range(8)) AS y", [levels])
    train(con, "DecisionTree", "MaxDepth(8)")
    (path := tmp_path / "a.csv").write_text("id,k\n" + "".join(f"{i},{level}\n" for i, level in enumerate(batch)))
    assert predict(con, f"'{path}'")["prediction"].tolist() == list(map(levels.index, batch))
