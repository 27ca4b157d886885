"""The scripts as text. tests/cluster gives them to a real SLURM."""

import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from pmeos_mpi.errors import InputError, RunError
from pmeos_mpi.runtime.slurm import batch_script, sbatch, srun_plugin
from pmeos_mpi.runtime.slurm_settings import SlurmSettings


def test_the_script_asks_for_what_the_table_says():
    settings = SlurmSettings(
        ranks=64,
        time="2-12",
        memory_per_rank="2G",
        account="lvk",
        options=["--exclusive"],
        setup=["module load x"],
    )
    lines = batch_script(settings, ["study", "s.toml"], Path("/runs/a"), parts=3).splitlines()
    asked = {line.removeprefix("#SBATCH --") for line in lines}
    assert {"ntasks=64", "time=2-12", "mem-per-cpu=2G", "account=lvk", "exclusive", "array=0-2"} <= asked
    assert {"signal=USR1@120", "requeue", "open-mode=append"} <= asked
    assert not any("partition" in line for line in lines)
    assert lines[lines.index("module load x") :].count("status=0") == 1


@given(st.text(" '\"\\$()`;#%{}*\né", min_size=1))
def test_an_argument_stays_one_word(text):
    script = batch_script(SlurmSettings(mpi="pmix"), ["run", text], Path("/runs/a"))
    words = shlex.split(script[script.index("\nsrun ") : script.index(" || status=$?\n")])
    assert words[:3] == ["srun", "--mpi=pmix", "--kill-on-bad-exit=1"]
    assert words[-2:] == ["run", text]


def test_a_line_break_cannot_reach_a_directive():
    with pytest.raises(InputError, match="control character"):
        batch_script(SlurmSettings(), ["run"], Path("/runs/a\ntouch b"))
    for table in ({"name": "a\ntouch b"}, {"name": "a\n"}, {"options": ["--a=b\nc"]}, {"time": "30\n"}):
        with pytest.raises(ValidationError):
            SlurmSettings(**table)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"time": "4h"}, "not a SLURM time limit"),
        ({"time": "2:59"}, "stopped as soon as it started"),
        ({"ranks": 2, "nodes": 3}, "more than ranks"),
        ({"options": ["-p debug"]}, "--name=value"),
    ],
)
def test_a_table_that_cannot_work_is_refused(table, cause):
    with pytest.raises(ValidationError, match=cause):
        SlurmSettings(**table)


@pytest.mark.parametrize(
    ("library", "plugin"),
    [
        ("MPICH Version: 4.3.2", "pmi2"),
        ("Intel(R) MPI Library 2021.11 for Linux* OS", "pmi2"),
        ("Open MPI v4.1.4, package: Debian OpenMPI", "pmix"),
        ("MPI VERSION : CRAY MPICH version 8.1.28", "cray_shasta"),
    ],
)
def test_each_library_gets_its_plugin(library, plugin):
    assert srun_plugin(library) == plugin


def test_without_sbatch_the_script_is_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RunError, match="sbatch was not found"):
        sbatch("text", tmp_path / "job.sbatch")
    assert (tmp_path / "job.sbatch").read_text() == "text"
