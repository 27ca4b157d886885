"""One job under a real SLURM, with parallel HDF5, against the same job in one process."""

import re

import pytest

from tests.cluster.watching import AWKWARD, SCRIPTS, assert_completes, field, logs, until
from tests.runtime.jobs import assert_same_result, stages, write_job
from tests.runtime.launching import PMEOS, run

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("slurm")]
# One block of events, so that the second rank has none to write.
JOB = {"events": 30, "ess": 10_000, "methods": ["paper"]}


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    run(*PMEOS, "run", write_job(folder / "job.toml", **JOB), "--out", folder)
    return folder


def test_a_job_near_its_time_limit_saves_requeues_itself_and_finishes(alone, tmp_path):
    file = write_job(tmp_path / f"{AWKWARD}.toml", f"[slurm]\nranks = 2\nname = '''{AWKWARD}'''\n", **JOB)
    out = tmp_path / AWKWARD
    job = re.search(r"SLURM job (\d+)", run(*PMEOS, "submit", file.name, "--out", out.name, cwd=tmp_path))[1]
    until(job, out, lambda: "sampling, paper" in stages(out))

    # SLURM looks at time limits twice a minute, so the ranks are paused. Its warning wakes them.
    run("scancel", "--signal=STOP", job)
    run("scontrol", "update", f"JobId={job}", "TimeLimit=2")
    until(job, out, lambda: field(job, "Restarts") == "1")
    run("scontrol", "update", f"JobId={job}", "TimeLimit=60")

    assert_completes(job, out)
    assert field(job, "Restarts") == "1"
    assert logs(out).count("The work so far is saved") == 1
    assert "events" not in stages(out)
    assert_same_result(out, alone)
    assert set(tmp_path.iterdir()) == {file, out}
    assert f"SLURM job {job}" in run(*PMEOS, "status", out)


def test_the_hand_script_survives_a_warning_and_a_preemption(alone, tmp_path):
    file, out = write_job(tmp_path / "a job.toml", **JOB), tmp_path / AWKWARD
    job = run("sbatch", "--parsable", "--ntasks=3", SCRIPTS / "job.sbatch", file, out, cwd=tmp_path).strip()
    until(job, tmp_path, out.exists)
    run("scancel", "--signal=USR1", job)
    until(job, tmp_path, lambda: field(job, "Restarts") == "1" and "sampling, paper" in stages(out))
    run("scontrol", "requeue", job)

    assert_completes(job, tmp_path)
    assert field(job, "Restarts") == "2"
    assert logs(tmp_path).count("The work so far is saved") == 2, logs(tmp_path)
    assert_same_result(out, alone)
