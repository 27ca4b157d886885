"""What SLURM makes of the scripts that `pmeos submit` writes."""

import pytest

from pmeos_mpi.errors import RunError
from pmeos_mpi.runtime.slurm import batch_script, sbatch
from pmeos_mpi.runtime.slurm_settings import SlurmSettings
from tests.runtime.launching import run

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("slurm")]


@pytest.mark.parametrize(
    "text",
    ["two words", "it's", 'a "b', "$(touch x)`y`", "a #b", "a\\b", "a\\", "a\\'b", "%j", "é --hold", "x;y|z"],
)
def test_names_and_folders_reach_slurm_as_typed(tmp_path, text):
    out = tmp_path / text
    script = batch_script(SlurmSettings(name=text, options=["--hold"]), ["doctor"], out)
    job = sbatch(script, out / "job.sbatch")
    assert run("squeue", "--noheader", "--jobs", job, "--format=%j\n%Z").splitlines() == [text, str(out)]
    run("scancel", job)


def test_slurms_refusal_is_passed_on(tmp_path):
    with pytest.raises(RunError, match="invalid partition specified: missing"):
        sbatch(
            batch_script(SlurmSettings(partition="missing"), ["doctor"], tmp_path), tmp_path / "job.sbatch"
        )
