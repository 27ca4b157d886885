import json

import pytest
import typer
from typer.testing import CliRunner

from pmeos_mpi.cli.eos import eos
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.eos_tables import write_lal_table
from pmeos_mpi.physics.polytrope import PARAMETERS, TABLE_1


def run(*arguments):
    app = typer.Typer()
    app.command()(eos)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.mark.parametrize(
    "name", ["SLy4", "sly4", "34.3817,2.9823,2.9993,2.8454", "[34.3817, 2.9823, 2.9993, 2.8454]"]
)
def test_json(name):
    summary = json.loads(run(name, "--json"))
    assert summary["max_mass"] == pytest.approx(2.048494, rel=1e-4)
    assert summary["radius_km"]["1.4"] == pytest.approx(11.705139, rel=1e-4)
    assert summary["tidal_deformability"]["1.8"] == pytest.approx(41.04137, rel=1e-3)


def test_a_mass_that_is_not_reached():
    assert json.loads(run("34.39,1.63,2.56,2.3", "--json"))["radius_km"]["1.8"] is None
    assert run("34.39,1.63,2.56,2.3").splitlines()[3].endswith(" -")


def test_a_table_fitted_and_drawn(tmp_path):
    table = tmp_path / r"$\nonsense$.dat"  # which must not be taken for TeX
    write_lal_table(table, TABLE_1["SFHx"])
    summary = json.loads(run(table, "--fit", "--json", "--plot", tmp_path / "eos.pdf"))
    assert summary["fit"] == pytest.approx(dict(zip(PARAMETERS, TABLE_1["SFHx"], strict=True)), abs=1e-4)
    assert (tmp_path / "eos.pdf").read_bytes().startswith(b"%PDF")
    assert "gamma1 = 4.2129" in run(table, "--fit")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["SFHy"], "no such file.*SLy4, SFHx, DD2"),
        (["34.4,3,3"], "needs four numbers"),
        (["33,1.4,3,3"], "no EoS has"),
        (["SFHx", "--plot", "eos.txt"], "must end in .pdf"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(InputError, match=cause):
        run(*arguments)
