import re
import shlex

import pytest

from tests.runtime.jobs import assert_a_failure_ends_the_job, write_job
from tests.runtime.launching import PMEOS, Launch, rounds, run, srun

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("slurm")]


def test_this_environment_has_one_world_and_parallel_hdf5():
    output = run(*srun(3), *PMEOS, "doctor")
    assert "3 (3 on " in output
    assert "parallel: every rank writes" in output


def test_the_wrong_plugin_is_refused_with_the_fix(tmp_path):
    job = write_job(tmp_path / "job.toml")
    with Launch("srun", "--mpi=none", "--ntasks=3", *PMEOS, "run", job, "--out", tmp_path / "out") as launch:
        assert launch.wait() == 2
    assert launch.output.count("srun --mpi=pmi2") == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("seed", rounds(1))
@pytest.mark.parametrize("how", ["exception", "kill"])
def test_a_failure_on_any_rank_ends_the_job(tmp_path, how, seed):
    assert_a_failure_ends_the_job(srun, how, seed, tmp_path)


def test_a_command_in_an_interactive_shell_is_one_process_unless_it_is_launched():
    doctor = shlex.join([*PMEOS, "doctor"])
    typed = (
        f"if [ -t 0 ]; then {doctor}; srun --overlap --mpi=pmi2 sh -c {shlex.quote(f'{doctor}; true')}; fi"
    )
    shell = shlex.join(["srun", "--ntasks=2", "--pty", "bash", "-c", typed])
    output = run("script", "--quiet", "--return", "--command", shell, "/dev/null")
    assert re.findall(r"ranks +(\d+)", output) == ["1", "2"], output
