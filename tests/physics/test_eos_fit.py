import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.eos import BUILT_IN
from pmeos_mpi.formats.eos_tables import read_eos_table
from pmeos_mpi.physics.eos_fit import fit_polytrope
from pmeos_mpi.physics.eos_rows import polytrope_rows
from pmeos_mpi.physics.polytrope import TABLE_1


@settings(max_examples=15)
@given(st.tuples(st.floats(34.2, 34.6), st.floats(2.2, 4.2), st.floats(2, 3.3), st.floats(2, 4)))
def test_a_polytrope_s_parameters_come_back(parameters):
    assert_allclose(fit_polytrope(polytrope_rows(parameters, 600)).parameters, parameters, atol=1e-4)


def test_a_piece_that_no_star_reaches_continues_the_one_below():
    fit = fit_polytrope(polytrope_rows((35.1, 3.5, 3.0, 2.0)))
    assert_allclose(fit.parameters, (35.1, 3.5, 3.0, 3.0), atol=1e-4)


@pytest.mark.parametrize("name", TABLE_1)
def test_table_1(data, name):
    fit = fit_polytrope(read_eos_table(data / "eos" / f"{name}.csv")).parameters
    assert_allclose(fit[0], TABLE_1[name][0], atol=0.01)
    assert_allclose(fit[1:], TABLE_1[name][1:], atol=0.1)


def test_read_et_al_s_fit_of_sly(data):
    published = pd.read_csv(data / "eos/read2009_table3.csv", index_col=0).loc["SLy"].iloc[:4]
    assert_allclose(fit_polytrope(read_eos_table(data / "eos/SLy4.csv")).parameters, published, atol=0.002)


def test_the_built_in_dd2_is_the_fit_of_its_table(data):
    assert_allclose(
        fit_polytrope(read_eos_table(data / "eos/DD2.csv")).parameters, BUILT_IN["DD2"], atol=1e-4
    )


def test_too_few_rows():
    with pytest.raises(InputError, match="too few to fit"):
        fit_polytrope(polytrope_rows(TABLE_1["SLy4"], 25))
