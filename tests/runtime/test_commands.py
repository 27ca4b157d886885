"""`doctor` and `submit`, as far as they go without SLURM."""

import shlex

from tests.runtime.jobs import write_job
from tests.runtime.launching import PMEOS, mpiexec, run


def test_doctor_counts_the_ranks_and_answers_once():
    lines = run(*mpiexec(2), *PMEOS, "doctor").splitlines()
    facts = dict(line.split(maxsplit=1) for line in lines)
    assert len(facts) == len(lines)
    assert facts["ranks"].startswith("2 (2 on ")
    assert "srun --mpi=" in facts["MPI"]
    assert facts["threads"] == "1 a rank"


def test_doctor_works_without_mpi():
    assert "one process only" in run(*PMEOS, "doctor", env={"MPI4PY_LIBMPI": "missing.so"})


def test_a_dry_run_prints_the_script_and_writes_nothing(tmp_path):
    job = write_job(tmp_path / "my job.toml", "[slurm]\nranks = 12\n")
    script = run(*PMEOS, "submit", job.name, "--out", "out", "--dry-run", cwd=tmp_path)
    assert "#SBATCH --ntasks=12\n" in script
    assert shlex.join(["run", str(job), "--out", str(tmp_path / "out")]) in script
    assert list(tmp_path.iterdir()) == [job]
