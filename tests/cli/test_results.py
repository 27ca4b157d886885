import subprocess
import sys

import pytest
from typer.testing import CliRunner

import pmeos_mpi as pm
from pmeos_mpi.cli.main import app
from pmeos_mpi.errors import InputError


def pmeos(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "study.toml").write_text('[sampler]\ness = 100\n[[study.cases]]\nname = "prior"\n')
    pm.study(folder / "study.toml", folder / "out", quiet=True)
    return folder / "out"


def test_report_gives_a_studys_page_again(study):
    before = (page := study / "report.html").read_bytes()
    page.unlink()
    assert str(page) in pmeos("report", study)
    assert page.read_bytes() == before


def test_a_cell_is_a_run_and_needs_neither_pyplot_nor_the_other_tools(study, tmp_path):
    cell = str(study / "cells/prior")
    commands = [["report", cell]] + [
        ["export", cell, "--format", name, "--out", str(tmp_path / out)]
        for name, out in (("ArviZ", "a.nc"), ("getdist", "g"), ("csv", "c"))
    ]
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['arviz', 'getdist', 'xarray', 'matplotlib.pyplot']))\n"
        "from pmeos_mpi.cli.main import app\n"
        f"for command in {commands}: app(command, standalone_mode=False)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "this is the prior" in (study / "cells/prior/report.html").read_text(encoding="utf-8")
    assert (tmp_path / "a.nc").is_file() and (tmp_path / "g/calibrated.txt").is_file()
    assert (tmp_path / "c/events.csv").read_text() == "name\n"


def test_the_wrong_folder_is_explained(study, tmp_path):
    with pytest.raises(InputError, match="each folder in cells/ is a run"):
        pmeos("export", study, "--format", "csv")
    with pytest.raises(InputError, match="holds no finished run or study"):
        pmeos("report", tmp_path)
    with pytest.raises(InputError, match="missing"):
        pmeos("report", tmp_path / "missing")
    assert not list(tmp_path.iterdir())
