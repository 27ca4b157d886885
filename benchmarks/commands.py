"""Every command and public function, on a small and a large input: wall time, and the peak memory of any rank.

    python benchmarks/commands.py SCRATCH_DIR [--million]

Needs PMEOS_DATA, two idle cores, and about 3 GB in SCRATCH_DIR (10 GB with --million).
"""

import csv
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

JOBS, DATA = Path(__file__).resolve().parents[1] / "jobs", Path(os.environ["PMEOS_DATA"]).resolve()
MPI = "mpiexec -n 2 pmeos"
RUN = "import pmeos_mpi as pm; pm.run({!r}, out={!r}, quiet=True)"
LOAD = "import pmeos_mpi as pm; r = pm.load({!r}); r.posterior(); r.bands(); r.events()"
STARS = "import numpy as n, pmeos_mpi as pm; pm.solve_stars([34, 2, 2, 2] + n.random.default_rng(7).random(({}, 4)))"


def timed(label: str, command: str) -> None:
    begun = time.perf_counter()
    process = subprocess.Popen(shlex.split(command), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    print(f"| {label} | {time.perf_counter() - begun:.2f} s | {usage.ru_maxrss / 1024:.0f} MB |", flush=True)


def python(code: str) -> str:
    return shlex.join([sys.executable, "-c", code])


def write_bayeswave_runs(event_list: Path) -> None:
    """A folder for each event of the list. Importing them opens no samples."""
    for event in csv.DictReader(event_list.read_text().splitlines()):
        (run := Path("runs", f"sfhx_{event['mstr']}_{float(event['distance']):.2f}Mpc")).mkdir(
            parents=True, exist_ok=True
        )
        (run / "signal_recovered_whitened_waveform_fpeaks_min_1000_max_5000_H1.dat").touch()


def main(scratch: str, *options: str) -> None:
    Path(scratch).mkdir(parents=True)
    shutil.copytree(JOBS, Path(scratch, "jobs"))
    os.chdir(scratch)
    Path("data").symlink_to(DATA)
    Path("catalogue.toml").write_text('[events]\ncatalogue = "simulated/events.h5"\n')
    Path("sweep.toml").write_text(
        '[simulate]\namplitude = 10\n[study.sweep]\n"simulate.events" = [100, 300, 1000, 3000]\n'
    )
    os.environ["NUMBA_CACHE_DIR"] = str(Path("compiled").resolve())
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

    print("| What | Wall time | Memory |\n|---|---|---|")
    timed("First run's compilation", python("import pmeos_mpi.pipeline.analysis"))
    subprocess.run(["pmeos", "run", "jobs/quickstart.toml", "--out", "warm"], check=True, capture_output=True)
    timed("A warm rank's start", python("import pmeos_mpi.pipeline.api, pmeos_mpi.pipeline.analysis"))
    for command in ("--help", "init", "doctor"):
        timed(f"`{command}`", f"pmeos {command}")
    timed("`run` Set B, 1 rank", "pmeos run jobs/set_b.toml --out b1")
    timed("`run` Set B, 2 ranks", f"{MPI} run jobs/set_b.toml --out b")
    timed("`pm.run` Set B, 1 rank", python(RUN.format("jobs/set_b.toml", "b2")))
    timed("`run` quickstart, 2 ranks", f"{MPI} run jobs/quickstart.toml --out q")
    timed("`run` 100,000 ET events, 2 ranks", f"{MPI} run jobs/et_100k.toml --out et")
    timed("`simulate` 357 events", "pmeos simulate jobs/quickstart.toml --out few")
    timed("`simulate` 100,000 events, 2 ranks", f"{MPI} simulate jobs/et_100k.toml --out simulated")
    timed("`check` Set B", "pmeos check jobs/set_b.toml")
    timed("`check` that catalogue of 100,000, 2 ranks", f"{MPI} check catalogue.toml")
    timed("`run` that catalogue, calibrated, 2 ranks", f"{MPI} run catalogue.toml --out read")
    timed("`study` of 4 runs, 2 ranks", f"{MPI} study sweep.toml --out sweep")
    timed("`pm.study` of those, 1 rank", python("import pmeos_mpi as pm; pm.study('sweep.toml', 'sweep1')"))
    timed("`check` the paper's study", "pmeos check jobs/paper/study.toml")
    runs = {"Set B": "b", "100,000 events": "et"}
    if "--million" in options:
        timed("`run` a million ET events, 2 ranks", f"{MPI} run jobs/et_1m.toml --out million")
        runs["a million events"] = "million"
    for label, folder in runs.items():
        timed(f"`report` {label}", f"pmeos report {folder}")
        timed(f"`export --format csv` {label}", f"pmeos export {folder} --format csv")
        timed(f"`pm.load` and its frames, {label}", python(LOAD.format(folder)))
    for name in ("arviz", "getdist", "lal"):
        timed(f"`export --format {name}`", f"pmeos export b --format {name}")
    timed("`status`", "pmeos status et")
    timed("`submit --dry-run`", "pmeos submit jobs/et_100k.toml --out queued --dry-run")
    timed("`eos` by name", "pmeos eos SFHx")
    timed("`eos --fit` of a table", "pmeos eos data/eos/DD2.csv --fit")
    timed("`fit-relation`", "pmeos fit-relation data/relation/vretinaris2020_simulations.csv")
    write_bayeswave_runs(set_c := Path("data/bayestack/Aplus_4yr_events.csv"))
    timed("`import-bayestack` Set C", f"pmeos import-bayestack runs {set_c}")
    for count in (1, 1_000_000):
        timed(f"`pm.solve_stars` {count:,} EoS, with start-up", python(STARS.format(count)))


if __name__ == "__main__":
    main(*sys.argv[1:])
