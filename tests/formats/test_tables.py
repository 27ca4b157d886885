import gzip
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.files import resolve_path
from pmeos_mpi.formats.tables import read_table

CLEAN = "mass,radius\n1.25,11.5\n1.5,12\n2,10.75\n"
SAVED = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",", "    "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title": "Radii of 2024\n\n" + CLEAN,
    "upper case": CLEAN.upper(),
    "empty rows": CLEAN.replace("\n", "\n\n,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "savetxt": "# " + CLEAN.replace(",", " "),
    "comments": CLEAN.replace("1.5,12", "# 1.4,13\n1.5,12") + "# the end",
    "r": '"mass" "radius"\n"1" 1.25 11.5\n"2" 1.5 12\n"3" 2 10.75\n',
    "fortran": "mass radius\n0.125D+01 11.5\n1.5d0 12.\n2. 10.75\n",
    "joined": CLEAN.replace("2,10", "mass,radius\n2,10"),
}


def table_of(folder, text, **options):
    (folder / "t.csv").write_bytes(text.encode())
    return read_table(folder / "t.csv", expect=("mass", "radius"), **options)


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    table = table_of(tmp_path, text)
    assert table.numbers("mass").tolist() == [1.25, 1.5, 2]
    assert table.numbers("radius").tolist() == [11.5, 12, 10.75]


@given(
    arrays(float, st.tuples(st.integers(1, 40), st.integers(2, 4)), elements=st.floats(-1e300, 1e300)),
    st.sampled_from(",;\t |"),
    st.sampled_from(["%.18e", "%s", "%+.17g"]),
)
def test_numbers_come_back_to_the_last_bit(values, separator, style):
    with tempfile.TemporaryDirectory() as folder:
        header = separator.join("abcd"[: values.shape[1]])
        np.savetxt(Path(folder, "t.txt"), values, style, separator, header=header, comments="")
        table = read_table(Path(folder, "t.txt"))
    assert np.array_equal([table.numbers(name) for name in "abcd"[: table.width]], values.T)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "\n#DIV/0!,12\n", "line 6, column mass: '#DIV/0!' is not a finite number"),
        (CLEAN + "nan,12\n", "line 5, column mass"),
        (CLEAN + "1,2,3\n4\n", "line 5: 3 cells, where the table has 2"),
        ('mass,radius\n"1,250",11\n"1,500",12\n', "no thousands separator"),
        (CLEAN + '"1.4,12\n', "line 5: a quoted cell is not closed"),
        (CLEAN.replace("mass", "mas"), "no column 'mass'; is 'mas' meant"),
        ("mass,Mass,radius\n1,2,3\n", "more than one column is named 'mass'"),
        ("mass,radius\n", "has no rows"),
        ("\0".join(CLEAN), "not UTF-8"),
    ],
)
def test_a_bad_table_names_the_place_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        table_of(tmp_path, text).numbers("mass")


@given(st.text('0123456789.,;e-# \t\n\r\f\xa0"ab', max_size=60))
def test_any_text_gives_a_table_or_an_input_error(text):
    with tempfile.TemporaryDirectory() as folder:
        try:
            table = table_of(Path(folder), text)
            assert len(table.parse(0)[0]) == len(table.text(0)) == len(table) > 0
        except InputError as error:
            assert "t.csv" in str(error)


def test_gzip_is_read_and_pickles_are_not(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert read_table(tmp_path / "t.csv.gz").numbers("radius").tolist() == [11.5, 12, 10.75]
    with pytest.raises(InputError, match="never loaded"):
        read_table(tmp_path / "result.pickle")


def test_paths_expand_variables_that_are_set(monkeypatch):
    monkeypatch.setenv("RUNS", "/runs")
    monkeypatch.delenv("UNSET", raising=False)
    assert resolve_path("${RUNS}/a.txt", Path("job")) == Path("/runs/a.txt")
    assert resolve_path("fpeak\\a.txt", Path("job")) == Path("job/fpeak/a.txt")
    with pytest.raises(InputError, match="UNSET is not set"):
        resolve_path("${UNSET}/a.txt", Path("job"))
