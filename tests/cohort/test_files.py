import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrsurv_tf.cohort import rows
from corrsurv_tf.cohort.cells import number
from corrsurv_tf.cohort.files import read_table
from corrsurv_tf.cohort.notation import Notation
from corrsurv_tf.config.tables import TableSettings
from corrsurv_tf.errors import InputError

CLEAN = "patient_id,town,size\n007,Köln,1234.5\nP2,Bonn,-0.25\nP3,Köln,1234\n"
TEXTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces, as R writes": CLEAN.replace(",", " "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": "patient_id;town;size\n007;Köln;1.234,5\nP2;Bonn;-0,25\nP3;Köln;1.234\n",
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("1234\n", '"1,234"\n'),
    "a typeset minus": CLEAN.replace("-", "\u2212"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "titles": "Cohort, second export\nExported,2024-01-31\n\n" + CLEAN,
    "a row of groups": "Who,,Tumour\n" + CLEAN,
    "comments": "#Patient,Town,Size\n#STRING,STRING,NUMBER\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\nP2", "\n\n ,,\nP2") + ",,\n\n",
    "padding": CLEAN.replace(",", " , "),
    "quotes": "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.splitlines()),
    "a byte-order mark before a quote": CLEAN.replace("patient_id", '\ufeff"patient, id"'),
    "separate accents": CLEAN.replace("ö", "o\u0308"),
}


def read_frame(path):
    table = read_table(path)
    return table.frame(range(len(table.names))).set_axis(table.names, axis=1)


def assert_clean(path):
    table = read_table(path)
    assert table.names[1:3] == ["town", "size"]
    assert table.column(0) == ["007", "P2", "P3"]
    assert table.column(1) == ["Köln", "Bonn", "Köln"]
    assert table.numbers([2])[0].ravel().tolist() == [1234.5, -0.25, 1234]


@pytest.mark.parametrize("name", TEXTS)
def test_a_table_reads_the_same_however_it_was_typed(tmp_path, name):
    (tmp_path / "t.csv").write_bytes(TEXTS[name].encode())
    assert_clean(tmp_path / "t.csv")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    (tmp_path / "t.txt").write_bytes(CLEAN.encode(encoding))
    assert_clean(tmp_path / "t.txt")


def test_formats_and_compression(tmp_path):
    for ending, module in {"gz": gzip, "BZ2": bz2, "xz": lzma}.items():
        (tmp_path / f"t.csv.{ending}").write_bytes(module.compress(CLEAN.encode()))
    with zipfile.ZipFile(tmp_path / "t.csv.zip", "w") as archive:
        archive.writestr("t.csv", CLEAN)
        archive.writestr("__MACOSX/._t.csv", "")
    frame = pd.read_csv(tmp_path / "t.csv.gz", dtype={"patient_id": str})
    frame.set_index("patient_id").to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=2)
    assert len(list(tmp_path.iterdir())) == 6
    for path in tmp_path.iterdir():
        assert_clean(path)


def test_a_workbooks_numbers_are_not_regrouped_by_its_text(tmp_path):
    pd.DataFrame({"id": list("abcd"), "x": [1.234, "2,5", "3,5", "1.500"]}).to_excel(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").numbers([2])[0].ravel() == pytest.approx([1.234, 2.5, 3.5, 1500])


def test_r_writes_no_name_above_its_row_names(tmp_path):
    (tmp_path / "t.tsv").write_text('"a"\t"b"\n"P1"\t1\t2\n"P2"\t3\t4\n')
    assert read_frame(tmp_path / "t.tsv").to_dict("list") == {
        "": ["P1", "P2"],
        "a": ["1", "3"],
        "b": ["2", "4"],
    }


def test_one_column_with_spaces_is_one_column(tmp_path):
    (tmp_path / "t.csv").write_text("patient_id\ncase 1\ncase 2\n")
    assert read_frame(tmp_path / "t.csv").to_dict("list") == {"patient_id": ["case 1", "case 2"]}


def test_a_number_that_could_be_read_two_ways_is_a_question(tmp_path):
    (tmp_path / "t.csv").write_text("id;days\na;1.234\nb;56\n")
    with pytest.raises(InputError, match=r'"1\.234".*\n.*decimal'):
        read_table(tmp_path / "t.csv").numbers([1])
    assert read_table(tmp_path / "t.csv", TableSettings(decimal=",")).numbers([1])[0][0] == 1234


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "no rows of data"),
        ("t.csv", b"id,a\n", "no rows of data"),
        ("t.csv", b'id,a\nx,"open\ny,2\n', "line 2: a quote is never closed"),
        ("t.csv", b"id,a\nx,1\ny,2,5\nz,3\n", "line 3: has 3 cells"),
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-12], "damaged"),
        ("t.parquet", b"id,a", "damaged"),
        ("t.xlsx", b"id,a", "not a readable workbook"),
        ("t.tar.gz", gzip.compress(b"x"), "Unpack it"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name)


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "MOST_CHARACTERS", 1000)
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"a,1\n" * 1000))
    with pytest.raises(InputError, match="over the limit"):
        read_table(tmp_path / "t.gz")


def test_a_mistyped_file_name_gets_the_nearest(tmp_path):
    (tmp_path / "clinical.tsv").touch()
    with pytest.raises(InputError, match=r'Did you mean "clinical\.tsv"'):
        read_table(tmp_path / "clinical.csv")


@given(st.lists(st.text('ab ,;"\n\t', max_size=6), min_size=3, max_size=8), st.sampled_from(",;\t"))
def test_any_quoted_text_survives(tmp_path_factory, notes, separator):
    path = tmp_path_factory.mktemp("text") / "t.csv"
    frame = pd.DataFrame({"id": [f"P{i}" for i in range(len(notes))], "note": notes, "x": "1"})
    frame.to_csv(path, sep=separator, index=False)
    assert read_frame(path).equals(frame.map(str.strip))


@given(st.lists(st.floats(width=32, allow_infinity=False), min_size=2, max_size=30), st.sampled_from(".,"))
def test_any_number_survives(tmp_path_factory, numbers, decimal):
    path = tmp_path_factory.mktemp("numbers") / "t.csv"
    pd.DataFrame({"id": "P", "x": numbers}).to_csv(path, sep=";", decimal=decimal, index=False, na_rep="NA")
    read = read_table(path, TableSettings(decimal=decimal)).numbers([1])[0]
    np.testing.assert_array_equal(read.ravel(), np.float32(numbers))


@given(st.integers(-(10**9), 10**9), st.sampled_from([",.", ".,", "\xa0,", "'."]))
def test_grouped_digits(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert number(text, marks[1]) == cents / 100


@given(st.lists(st.text("0159.,-e NA", max_size=6), max_size=12), st.sampled_from(".,"))
def test_the_quick_parser_agrees_with_the_plain_one(cells, decimal):
    values, words = Notation("t.csv", decimal).numbers(cells)
    expected = [number(cell, decimal) for cell in cells]
    np.testing.assert_array_equal(values, np.array(expected, float))
    assert words.tolist() == [value is None for value in expected]
