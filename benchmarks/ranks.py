"""One job on several numbers of ranks, and a projection of its costs to 1,024.

    python benchmarks/ranks.py --ranks 1 2
    sbatch --ntasks=64 slurm/ranks.sbatch SCRATCH_DIR

Times are wall times, so the cores must be otherwise idle.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from pmeos_mpi.runtime.threads import limit_threads

limit_threads()

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402

import pmeos_mpi as pm  # noqa: E402
from pmeos_mpi.runtime.pool import Pool, open_pool  # noqa: E402
from pmeos_mpi.runtime.progress import Progress  # noqa: E402
from pmeos_mpi.runtime.store import Store  # noqa: E402

JOB = """
methods = ["calibrated", "paper"]
[simulate]
events = {events}
network = "ET"
[sampler]
ess = {ess}
"""
PROJECTED_RANKS = 2 ** np.arange(11)
TIMES = ("events", "sampling", "total")
Record = dict[str, Any]


def measure(job: Path, out: Path) -> None:
    """On every rank: run the job with a stopwatch on its shared evaluations and its saves."""
    pool, stage = open_pool(), [""]
    calls, saves = [], defaultdict(list)
    map_rows, save, begin = pool.map_rows, Store.save, Progress.stage

    @contextmanager
    def noted_stage(progress: Progress, name: str, *arguments: Any) -> Iterator[Any]:
        stage.append(name)
        with begin(progress, name, *arguments) as bar:
            yield bar
        stage.pop()

    def timed_rows(fn: Callable[..., Any], rows: np.ndarray) -> np.ndarray:
        start = time.perf_counter()
        values = map_rows(fn, rows)
        if stage[-1].startswith("sampling"):
            calls.append((len(rows), time.perf_counter() - start))
        return values

    def timed_save(store: Store, key: str, arrays: dict[str, np.ndarray]) -> None:
        start = time.perf_counter()
        save(store, key, arrays)
        saves[key.partition("/")[0]].append(time.perf_counter() - start)

    start = time.perf_counter()
    with (
        patch.object(Progress, "stage", noted_stage),
        patch.object(pool, "map_rows", timed_rows),
        patch.object(Store, "save", timed_save),
    ):
        result = pm.run(job, out, pool=pool, quiet=True)
    record = {
        "total": time.perf_counter() - start,
        "count": result.summary["events"],
        "calls": calls,
        "saves": saves,
    }
    record["stored_mb"] = sum(path.stat().st_size for path in out.glob("stages/*/*.h5")) / 1e6
    record |= probe(pool, Store(out / "probe"), int(np.median([rows for rows, _ in calls])))
    if pool.is_master():
        seconds = {
            each["name"]: each["seconds"] for each in json.loads((out / "status.json").read_text())["stages"]
        }
        record["sampling"] = sum(value for name, value in seconds.items() if name.startswith("sampling"))
        record["events"] = seconds.get("reading", 0) + seconds["events"]
        (out / "record.json").write_text(json.dumps(record))
    pool.exit(0)


def probe(pool: Pool, store: Store, rows: int) -> Record:
    """One exchange of the sampler's size, and all ranks saving a small and a large entry at once."""

    def median_seconds(work: Callable[[], object], repeats: int) -> float:
        times = []
        for _ in range(repeats):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
        return float(np.median(times))

    def save(size: int) -> None:
        pool.map(lambda rank: store.save(str(rank), {"bytes": np.ones(size, np.uint8)}), range(pool.size))

    values = np.ones((rows, 8))
    return {
        "message": median_seconds(lambda: pool.map_rows(lambda share: share, values), 1000),
        "small_save": median_seconds(lambda: save(1000), 20),
        "write_mb_per_s": 4 * pool.size / median_seconds(lambda: save(4_000_000), 10),
    }


def launch(launcher: str, ranks: int, job: Path, out: Path) -> Record:
    os.sync()  # or the last launch's writes would take a core from this one
    subprocess.run(
        [*shlex.split(launcher), "-n", str(ranks), sys.executable, __file__, "--measure", job, out],
        check=True,
    )
    record = json.loads((out / "record.json").read_text())
    shutil.rmtree(out)
    return record


def busiest_share(events: int, ranks: int) -> int:
    """The events that fall to the rank with the most."""
    from pmeos_mpi.pipeline.blocks import block_bounds

    sizes = [min(stop, events) - start for start, stop in block_bounds(events)]
    return max(sum(sizes[rank::ranks]) for rank in range(ranks))


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.to_string(index=False, float_format='{:.2f}'.format)}")


def show_measured(records: dict[int, Record]) -> None:
    table = pd.DataFrame(records.values())
    columns = {
        "ranks": list(records),
        "events, s": table.events,
        "events, speed-up": table.events[0] / table.events,
        "sampling, s": table.sampling,
        "sampling, speed-up": table.sampling[0] / table.sampling,
        "whole run, s": table.total,
        "message, µs": 1e6 * table.message,
        "1 kB save, ms": 1e3 * table.small_save,
        "writing, MB/s": table.write_mb_per_s,
    }
    one = records[1]
    show(f"Measured, on {one['count']:,} events", pd.DataFrame(columns))
    saved, chain = sum(map(sum, one["saves"].values())), max(one["saves"]["chain"])
    print(
        f"\nOn one rank, all saves took {saved:.2f} s, {saved / one['total']:.1%} of the run, for "
        f"{one['stored_mb']:,.0f} MB. The slowest save of a chain took {1e3 * chain:.0f} ms, "
        f"{chain / 300:.4%} of the default interval."
    )


def show_projected(records: dict[int, Record]) -> None:
    one, most = records[1], max(records)
    rows, seconds = np.array(one["calls"]).T
    a_row = np.polyfit(rows, seconds, 1)[0]
    unshared = one["sampling"] - a_row * rows.sum()
    an_event, a_doubling = one["events"] / one["count"], records[most]["message"] / np.log2(most)
    rest = records[most]["total"] - records[most]["events"] - records[most]["sampling"]
    print(
        f"\nCost model, for n ranks\n"
        f"  events    {1e3 * an_event:.3f} ms × the events of the busiest rank\n"
        f"  sampling  {unshared:.1f} s that every rank repeats + {len(rows):,} exchanges × "
        f"({1e6 * a_row:.1f} µs × ceil({rows.mean():.0f} EoS / n) + {1e6 * a_doubling:.0f} µs × log2 n)\n"
        f"  the rest  {rest:.1f} s, as on {most} ranks"
    )
    table = []
    for ranks in PROJECTED_RANKS:
        events = an_event * busiest_share(one["count"], ranks)
        sampling = unshared + a_row * np.ceil(rows / ranks).sum() + len(rows) * a_doubling * np.log2(ranks)
        table.append(
            (ranks, events, sampling, events + sampling + rest, an_event * busiest_share(10**6, ranks))
        )
    columns = ["ranks", "events, s", "sampling, s", "whole run, s", "a million events, s"]
    show("A PROJECTION from that model, not a measurement", pd.DataFrame(table, columns=columns))
    megabytes = one["stored_mb"] / one["count"] * 1e6
    print(
        f"\nIt assumes that the file system keeps up. A million events store about {megabytes / 1e3:.0f} GB, "
        f"which takes {megabytes / records[most]['write_mb_per_s']:.0f} s at the rate of {most} ranks.\n"
        "Messages between nodes are slower than within one, so measure on two nodes before relying on it for many."
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--ranks", type=int, nargs="+", default=[2], help="the numbers of ranks to time beside 1"
    )
    parser.add_argument("--repeats", type=int, default=3, help="launches of each, of which the median counts")
    parser.add_argument("--job", type=Path, help="a job of your own, in place of the simulated ET one")
    parser.add_argument("--events", type=int, default=100_000, help="of the simulated job")
    parser.add_argument("--ess", type=int, default=2000, help="of the simulated job")
    parser.add_argument("--launcher", default="mpiexec", help="a command that takes -n RANKS")
    parser.add_argument("--scratch", type=Path, help="a folder on the file system to be measured")
    parser.add_argument("--measure", type=Path, nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure(*options.measure)
    if max(options.ranks) < 2:
        parser.error("--ranks needs a number above 1")
    with tempfile.TemporaryDirectory(dir=options.scratch) as name:
        scratch = Path(name)
        (scratch / "warm.toml").write_text(JOB.format(events=1, ess=10))
        (scratch / "job.toml").write_text(JOB.format(events=options.events, ess=options.ess))
        launch(options.launcher, 1, scratch / "warm.toml", scratch / "out")  # compiles, if need be
        job = options.job or scratch / "job.toml"
        launches: dict[int, list[Record]] = {ranks: [] for ranks in sorted({1, *options.ranks})}
        for _ in range(options.repeats):  # in turn, so that a drift in the machine's speed falls on all alike
            for ranks, found in launches.items():
                found.append(launch(options.launcher, ranks, job, scratch / "out"))
                print(f"{ranks} ranks:", *(f"{name} {found[-1][name]:.2f} s" for name in TIMES), flush=True)
    records = {
        ranks: found[0] | {name: np.median([each[name] for each in found]) for name in TIMES}
        for ranks, found in launches.items()
    }
    show_measured(records)
    show_projected(records)


if __name__ == "__main__":
    main()
