"""Whatever happens to a run, and on however many ranks, it ends with the same numbers."""

import platform
import shutil
import signal
import time
from types import SimpleNamespace

import numpy as np
import pytest

import pmeos_mpi as pm
from pmeos_mpi.runtime.store import Store
from tests.runtime.disks import bound_by_permissions, with_room, without_locks
from tests.runtime.jobs import assert_a_failure_ends_the_job, assert_same_result, stages, write_job
from tests.runtime.launching import PMEOS, Launch, mpiexec, program, rounds, run

OFTEN = "[checkpoint]\nevery_seconds = 0.05\n"


def command(job, out, ranks=1):
    return [*mpiexec(ranks), *program("quick_pmeos", "run", job, "--out", out)]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    job, out = write_job(folder / "job.toml"), folder / "out"
    with Launch(*command(job, out)) as launch:
        launch.until(out.exists)
        start = time.monotonic()
        assert launch.wait() == 0, launch.output
    return SimpleNamespace(job=job, out=out, seconds=time.monotonic() - start)


@pytest.fixture(scope="module")
def stopped(unbroken, tmp_path_factory):
    """A folder whose run was signalled in its first chain."""
    out = tmp_path_factory.mktemp("stopped")
    with Launch(*command(unbroken.job, out, 2)) as launch:
        launch.until(lambda: list(out.glob("stages/chain/[!.]*")))
        launch.send(signal.SIGUSR1, [launch.pid])
        assert launch.wait() == 75, launch.output
    return out


@pytest.mark.parametrize("ranks", [2, 3])
def test_any_number_of_ranks_gives_the_same_numbers(unbroken, tmp_path, ranks):
    run(*command(unbroken.job, tmp_path, ranks))
    assert_same_result(tmp_path, unbroken.out)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 processor")
def test_ranks_that_round_differently_give_the_numbers_of_rank_0s_chain(tmp_path):
    job = tmp_path / "job.toml"
    job.write_text("[sampler]\ness = 200\n[radii]\nprior = 'riley'")
    run(*command(job, tmp_path / "alone"))
    rank = ["-n", 1, *program("quick_pmeos", "run", job, "--out", tmp_path / "mixed")]
    output = run("mpiexec", *rank, ":", *rank[:2], "env", "OPENBLAS_CORETYPE=Nehalem", *rank[2:])
    assert "rank 0 samples alone" in output
    alone, mixed = (pm.load(tmp_path / name).posterior()["gamma1"] for name in ("alone", "mixed"))
    assert alone.tolist() == mixed.tolist()


def test_more_ranks_than_events(tmp_path):
    job = write_job(tmp_path / "job.toml", events=2)
    for ranks in (1, 3):
        run(*command(job, tmp_path / str(ranks), ranks))
    assert_same_result(tmp_path / "3", tmp_path / "1")


@pytest.mark.parametrize("seed", rounds(2))
def test_a_kill_at_any_moment_changes_nothing(unbroken, tmp_path, seed):
    rng = np.random.default_rng(seed)
    before, after = rng.integers(1, 4, 2)
    job, out = write_job(tmp_path / "job.toml", OFTEN), tmp_path / "out"
    delay, killed = unbroken.seconds, False
    while not killed:  # Again, and sooner, if the run had finished.
        shutil.rmtree(out, ignore_errors=True)
        with Launch(*command(job, out, before)) as launch:
            launch.until(out.exists)
            time.sleep(delay := rng.uniform(0, delay))
            launch.send(signal.SIGKILL, launch.processes() if seed % 2 else [rng.choice(launch.ranks())])
            killed = launch.wait(10) != 0
    print(f"killed on {before} ranks in {list(stages(out))[-1:]}, resumed on {after}")
    run(*command(job, out, after))
    assert_same_result(out, unbroken.out)
    assert not list(out.rglob(".*"))


def test_a_signal_saves_the_chain_where_it_stands(stopped):
    store = Store(stopped / "stages")
    assert any(store.load(key).get("time", 0) > 0 for key in store.keys("chain/"))
    status = run(*PMEOS, "status", stopped)
    assert "stopped at a checkpoint" in status
    assert "effective samples" in status


def test_a_full_disk_a_closed_folder_and_a_lack_of_locks_lose_nothing(unbroken, stopped, tmp_path):
    out = shutil.copytree(stopped, tmp_path / "out")
    full = run(*with_room(out, 16), *command(unbroken.job, out, 2), status=1)
    (out / "stages/chain").chmod(0o555)
    closed = run(*bound_by_permissions(), *command(unbroken.job, out), status=1)
    (out / "stages/chain").chmod(0o755)
    for output, cause in ((full, "No space left on device"), (closed, "Permission denied")):
        assert output.count(f"cannot write {out}") == output.count(cause) == 1
        assert "Traceback" not in output

    assert "damaged" not in run(*without_locks(), *command(unbroken.job, out))
    assert "events" not in stages(out)
    assert_same_result(out, unbroken.out)


def test_damaged_checkpoints_are_redone(unbroken, stopped, tmp_path):
    out = shutil.copytree(stopped, tmp_path / "out")
    entries = sorted(out.glob("stages/**/*.h5"))
    for index, path in enumerate(entries):
        whole = path.read_bytes()
        half = len(whole) // 2
        path.write_bytes(whole[:half] + (bytes(byte ^ 1 for byte in whole[half:]) if index % 2 else b""))
    output = run(*command(unbroken.job, out))
    # Simulated curves are made again for the integrals, and their other columns rewritten without being read.
    read = [path for path in entries if path.parent.name != "simulated"]
    assert [path for path in read if f"{path} is damaged" not in output] == []
    assert_same_result(out, unbroken.out)


def test_a_changed_job_needs_leave_to_overwrite_and_keeps_the_event_integrals(unbroken, tmp_path):
    out = shutil.copytree(unbroken.out, tmp_path / "out")
    job = write_job(
        tmp_path / "job.toml", "[radii]\nprior = 'radii.csv'\n[eos]\nmin_max_mass = 2.0\n", ess=600
    )
    radii = np.random.default_rng(0).normal(12, 0.7, (2000, 1)) + np.zeros(4)
    np.savetxt(
        tmp_path / "radii.csv", radii, delimiter=",", header="R1.2_km,R1.4_km,R1.6_km,R1.8_km", comments=""
    )

    assert run(*command(job, out, 2), status=2).count("--overwrite") == 1
    assert_same_result(out, unbroken.out)
    run(*command(job, out), "--overwrite")
    assert "events" in stages(unbroken.out)
    assert "events" not in stages(out)
    assert (out / "summary.json").read_text() != (unbroken.out / "summary.json").read_text()


@pytest.mark.parametrize("seed", rounds(1))
@pytest.mark.parametrize("how", ["exception", "kill"])
def test_a_failure_on_any_rank_ends_the_job(tmp_path, how, seed):
    assert_a_failure_ends_the_job(mpiexec, how, seed, tmp_path)
