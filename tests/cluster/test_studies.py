"""A study as a SLURM array, against the same study in one process."""

import re

import pytest

from tests.cluster.watching import AWKWARD, SCRIPTS, assert_completes, field, logs, until
from tests.runtime.jobs import stages
from tests.runtime.launching import PMEOS, run

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("slurm")]
STUDY = """
[study]
kind = "coverage"
universes = 16
[simulate]
events = 30
amplitude = 10
[slurm]
ranks = 2
parts = 2
"""


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    (folder / "study.toml").write_text(STUDY)
    run(*PMEOS, "study", folder / "study.toml", "--out", folder)
    return folder


def test_an_array_finishes_and_is_collected_though_one_part_is_requeued(alone, tmp_path):
    out = tmp_path / AWKWARD
    array, collector = re.findall(
        r"SLURM job (\d+)", run(*PMEOS, "submit", alone / "study.toml", "--out", out)
    )
    # The last part is the one that shares its number with the whole array.
    until(array, out, lambda: stages(out / "parts/1"))
    run("scancel", "--signal=USR1", f"{array}_1")

    assert_completes(collector, out)
    assert [field(f"{array}_{part}", "Restarts") for part in (0, 1)] == ["0", "1"]
    assert logs(out).count("cells: 8/8") == 2
    assert (out / "cells.csv").read_text() == (alone / "cells.csv").read_text()
    assert run(*PMEOS, "status", out).count(": done") == 3


def test_the_hand_script_runs_and_collects_an_array(alone, tmp_path):
    script = ["--parsable", "--ntasks=1", SCRIPTS / "study.sbatch", alone / "study.toml", "out"]
    array = run("sbatch", "--array=0-1", *script, cwd=tmp_path).strip()
    collector = run(
        "sbatch", f"--dependency=afterok:{array}", "--kill-on-invalid-dep=yes", *script, cwd=tmp_path
    )

    assert_completes(collector.strip(), tmp_path)
    assert logs(tmp_path).count("cells: 8/8") == 2
    assert (tmp_path / "out/cells.csv").read_text() == (alone / "cells.csv").read_text()
