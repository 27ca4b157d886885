"""The record of a run's progress, and its wording."""

import json
import time
from dataclasses import dataclass, field
from datetime import timedelta
from numbers import Real
from pathlib import Path
from typing import Any

from pmeos_mpi.errors import InputError
from pmeos_mpi.runtime.lock import is_held

STATUS_FILE = "status.json"
_RESUMES = "the same command resumes it"
_ENDINGS = {
    "done": "done",
    "stopped": f"stopped at a checkpoint; {_RESUMES}",
    "failed": "failed; its log says why",
    "running": f"killed while running; {_RESUMES}",
}


@dataclass
class StageStatus:
    name: str
    total: float
    unit: str
    done: float = 0
    seconds: float = 0
    seconds_left: float | None = None
    details: dict[str, Any] = field(default_factory=dict)

    def describe(self) -> str:
        parts = [f"{self.name}: {self.done:,.0f}/{self.total:,.0f} {self.unit} in {duration(self.seconds)}"]
        parts += [f"{name} {_figure(value)}" for name, value in self.details.items()]
        if self.seconds_left is not None:
            parts.append(f"about {duration(self.seconds_left)} left")
        return ", ".join(parts)


def describe_folder(folder: Path) -> str:
    """The progress of the run in `folder`, and of the parts of a study below it."""
    paths = [path for depth in ("", "*/", "*/*/") for path in sorted(folder.glob(depth + STATUS_FILE))]
    if not paths:
        cause = "no run has started here yet" if folder.is_dir() else "no such folder"
        raise InputError(f"{folder}: {cause}")
    return "\n".join(map(_describe_run, paths))


def _describe_run(path: Path) -> str:
    try:
        record = json.loads(path.read_bytes())
        live = record["state"] == "running" and is_held(path.parent)
        facts = [f"workers {record['workers']}", f"updated {duration(time.time() - record['updated'])} ago"]
        facts += [f"SLURM job {record['slurm_job']}"] if record["slurm_job"] else []
        lines = [f"{path.parent}: {'running' if live else _ENDINGS[record['state']]} ({', '.join(facts)})"]
        for stage in record["stages"]:
            lines.append("  " + StageStatus(**stage | ({} if live else {"seconds_left": None})).describe())
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: not a status file that pmeos wrote ({error})") from error
    return "\n".join(lines)


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(min(seconds, 1e9))))


def _figure(value: Any) -> str:
    if not isinstance(value, Real):
        return str(value)
    return f"{value:,.0f}" if abs(float(value)) >= 100 else f"{value:.3g}"
