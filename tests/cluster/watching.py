"""Following a job through the queue."""

import re
from pathlib import Path

from tests.runtime.launching import run, wait_for

SCRIPTS = Path(__file__).parents[2] / "slurm"
# Were any of it run or split, a file would appear or a path would be wrong.
AWKWARD = """a b'c"d $(touch x) `touch y` %j #z"""


def field(job, name):
    return re.search(rf"\b{name}=(\S*)", run("scontrol", "show", "job", job))[1]


def has_ended(job):
    return not run("squeue", "--noheader", "--jobs", job)


def until(job, folder, condition):
    """Wait for something that must happen before the job ends."""
    wait_for(lambda: condition() or has_ended(job), interval=0.1)
    assert not has_ended(job), logs(folder)


def assert_completes(job, folder):
    wait_for(lambda: has_ended(job), interval=0.3)
    assert field(job, "JobState") == "COMPLETED", logs(folder)


def logs(folder):
    return "".join(path.read_text() for path in sorted(folder.glob("slurm-*")))
