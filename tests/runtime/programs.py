"""What the tests run on real ranks: `python programs.py FUNCTION ARGUMENT...`."""

import itertools
import json
import os
import runpy
import signal
import sys
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from pmeos_mpi.errors import InputError, PmeosError, RunError
from pmeos_mpi.runtime.blocks import map_blocks
from pmeos_mpi.runtime.lock import exclusive
from pmeos_mpi.runtime.pool import Pool, open_pool
from pmeos_mpi.runtime.signals import catching_signals, stop_requested


class InjectedFault(Exception):
    pass


def share_work(pool, folder):
    """Each rank records what it got from each of the pool's calls."""
    called = []
    seen = {
        "map": pool.map(lambda task: [task**2, pool.rank], range(7), callback=called.append),
        "called": len(called),
        "few": pool.map(str, [5]),
        "none": pool.map(str, []),
        "blocks": map_blocks(pool, abs, range(-100, 0)),
        "rows": {
            count: pool.map_rows(
                lambda rows: rows[:, :2] * rows[:, 2:], np.arange(3.0 * count).reshape(-1, 3)
            ).tolist()
            for count in (0, 1, 2, 3, 8)
        },
        "root": pool.on_root(lambda: pool.rank),
        "agree": [pool.agree(pool.rank == pool.size - 1), pool.agree(False)],
    }
    Path(folder, f"{pool.rank}.json").write_text(json.dumps(seen))


def refuse_input(pool):
    def check(row):
        if row in (1, 2, 40):
            raise InputError(f"row {row} is bad", "the file is odd")

    map_blocks(pool, check, range(50))


def fail_alone(pool, folder, kind, place):
    """The last rank fails, while the others wait for it."""

    def fail(value):
        if pool.rank == pool.size - 1:
            Path(folder, "failed").touch()
            raise {"fault": InjectedFault, "ours": RunError, "exit": SystemExit}[kind]("injected")
        return value

    with exclusive(pool, folder):
        match place:
            case "task":
                pool.map(fail, range(pool.size))
            case "rows":
                pool.map_rows(fail, np.ones((pool.size, 1)))
            case "between":
                fail(None)


def end_apart(pool):
    with pool.guarded():
        time.sleep(5 * pool.is_master())
        sys.exit(0)


def work_until_stopped(pool, folder):
    def task(_):
        Path(folder, f"working-{pool.rank}").touch()
        time.sleep(0.05)

    with catching_signals(), exclusive(pool, folder):
        map_blocks(pool, task, range(10_000))


def enter(pool, folder):
    with exclusive(pool, folder):
        pass


def ignore_stop(_pool, folder):
    with catching_signals():
        while True:
            Path(folder, "asked" if stop_requested() else "started").touch()
            time.sleep(0.01)


def write_rows(pool, path, *edges):
    """Write row i as i + (0, 0.5, 1 ...), in blocks between `edges`, and note which rank loaded each."""
    from pmeos_mpi.runtime.collective import write_file

    edges = [int(edge) for edge in edges]

    def load(start, stop):
        print(f"rank {pool.rank} loads {start}:{stop}\n", end="")
        index = np.arange(start, stop)
        return {"a/rows": index[:, None] + np.arange(500) / 2, "names": index.astype("S8"), "unasked": index}

    write_file(
        pool,
        Path(path),
        arrays={"a/grid": np.arange(3.0), "labels": np.array(["α", "long " * 9], dtype=object)},
        attrs={"/": {"job": "text"}, "a/rows": {"unit": "km"}, "empty": {"count": 2}},
        row_datasets={"a/rows": ((edges[-1], 500), "f4"), "names": ((edges[-1],), "S8")},
        blocks=[(a, b, partial(load, a, b)) for a, b in itertools.pairwise(edges)],
    )


def save_for_ever(_pool, folder):
    from pmeos_mpi.runtime.store import Store

    for count in itertools.count():
        Store(folder).save("state", {"count": np.full(100_000, count)})


def quick_pmeos():
    """The real command, with fewer draws wherever a job cannot set their number, and no figures."""
    patch("pmeos_mpi.pipeline.targets.BANK_DRAWS", 2**13).start()
    patch("pmeos_mpi.pipeline.sampling._ANNEALING_DRAWS", 256).start()
    patch.multiple("pmeos_mpi.pipeline.summary", _BAND_SAMPLES=100, _PRIOR_SAMPLES=100).start()
    patch("pmeos_mpi.report.page.write_report", lambda *_: None).start()


def faulty_pmeos():
    """The real command, which SIGUSR2 makes raise at the next line of the package that it is found in."""

    def fail(_number, frame):
        if frame.f_globals.get("__name__", "").startswith("pmeos_mpi."):
            os.write(2, b"failing now\n")
            raise InjectedFault
        signal.setitimer(signal.ITIMER_REAL, 5e-3)

    signal.signal(signal.SIGUSR2, fail)
    signal.signal(signal.SIGALRM, fail)


def main(name, *arguments):
    pool, status = Pool(), 0
    try:
        pool = open_pool()
        globals()[name](pool, *arguments)
    except PmeosError as error:
        status = error.exit_status
        if pool.is_master():
            print(error, file=sys.stderr)
    pool.exit(status)


if sys.argv[1].endswith("_pmeos"):
    globals()[sys.argv.pop(1)]()
    runpy.run_module("pmeos_mpi", run_name="__main__")
else:
    main(*sys.argv[1:])
