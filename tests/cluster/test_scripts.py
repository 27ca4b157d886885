"""What SLURM makes of the scripts that `pmeos submit` writes."""

from functools import partial

import pytest

from pmeos_mpi.errors import RunError
from pmeos_mpi.runtime.slurm import batch_script, sbatch
from pmeos_mpi.runtime.slurm_settings import SlurmSettings
from tests.cluster.watching import field, has_ended, logs
from tests.runtime.launching import run, wait_for

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("slurm")]


def test_names_and_folders_reach_slurm_as_typed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = [
        "two words",
        "it's",
        'a "b',
        "$(touch x)`y`",
        "a #b",
        "a\\b%j",
        "a\\",
        "a\\'b",
        "%j%%3",
        "é --hold;|",
    ]
    jobs = {}
    for text in texts:
        out = tmp_path / text
        script = batch_script(SlurmSettings(name=text, ranks=1), ["status", str(out)], out)
        jobs[text] = sbatch(script, out / "job.sbatch")
    for text, job in jobs.items():
        wait_for(partial(has_ended, job), interval=0.1)
        assert run("squeue", "--noheader", "--states=all", "--jobs", job, "--format=%j") == f"{text}\n"
        assert f"{tmp_path / text}: no run has started" in logs(tmp_path / text)
        assert (field(job, "ExitCode"), field(job, "Restarts")) == ("2:0", "0")
    assert {path.name for path in tmp_path.iterdir()} == set(texts)


def test_slurms_refusal_is_passed_on(tmp_path):
    with pytest.raises(RunError, match="invalid partition specified: missing"):
        sbatch(
            batch_script(SlurmSettings(partition="missing"), ["doctor"], tmp_path), tmp_path / "job.sbatch"
        )
