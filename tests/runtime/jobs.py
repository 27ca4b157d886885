"""A small simulated job, and ways to interrupt it that the tests under mpiexec and SLURM share."""

import json
import signal
import time

import numpy as np

from tests.runtime.launching import Launch, assert_same_data, program, wait_for


def write_job(path, tables="", events=70, ess=500, methods=("calibrated", "paper")):
    path.write_text(
        f"methods = {json.dumps(methods)}\n[simulate]\nevents = {events}\namplitude = 10\n"
        f"[sampler]\ness = {ess}\nwalkers = 32\n{tables}"
    )
    return path


def stages(out):
    """The stages that the latest run in `out` has begun, by name."""
    path = out / "status.json"
    return {stage["name"]: stage for stage in json.loads(path.read_text())["stages"]} if path.exists() else {}


def assert_same_result(out, expected):
    assert_same_data(out / "results.h5", expected / "results.h5")
    assert (out / "summary.json").read_text() == (expected / "summary.json").read_text()


def assert_a_failure_ends_the_job(launcher, how, seed, folder):
    """One rank raises or is killed, at a random moment of a job that would go on for long."""
    rng = np.random.default_rng([seed, how == "kill"])
    ranks, out = int(rng.integers(2, 4)), folder / "out"
    job = write_job(folder / "job.toml", ess=1_000_000)
    with Launch(*launcher(ranks), *program("faulty_pmeos", "run", job, "--out", out)) as launch:
        in_the_chain = (seed + (how == "kill")) % 2
        launch.until(lambda: "sampling, calibrated" in stages(out) if in_the_chain else out.exists())
        time.sleep(rng.exponential(1))
        assert launch.status is None, launch.output
        launch.send(
            signal.SIGKILL if how == "kill" else signal.SIGUSR2, [launch.ranks()[rng.integers(ranks)]]
        )
        wait_for(lambda: how == "kill" or "failing now" in launch.output)
        start = time.monotonic()
        assert launch.wait(10) not in (0, 75), launch.output
        wait_for(lambda: not launch.processes(), start + 10 - time.monotonic())
        print(
            f"ended with {launch.status} after {time.monotonic() - start:.1f} s, in {list(stages(out))[-1:]}"
        )
    assert how == "kill" or "InjectedFault" in launch.output
