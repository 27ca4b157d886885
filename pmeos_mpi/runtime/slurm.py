"""Batch scripts that run a command until it is done, and their submission."""

import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import jinja2

from pmeos_mpi.errors import InputError, RunError, Stopped
from pmeos_mpi.runtime.atomic import atomic_path
from pmeos_mpi.runtime.slurm_settings import SlurmSettings
from pmeos_mpi.runtime.world import mpi_library

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("pmeos_mpi.runtime"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def srun_plugin(library: str) -> str:
    """The value of `srun --mpi` that an MPI library needs."""
    if "Open MPI" in library:
        return "pmix"
    return "cray_shasta" if "CRAY" in library else "pmi2"


def batch_script(settings: SlurmSettings, arguments: Sequence[str], out: Path, parts: int = 0) -> str:
    """A script that runs `pmeos ARGUMENTS`, as an array if there are `parts`, with its log in `out`."""
    if not str(out).isprintable():
        raise InputError(f"{str(out)!r}: SLURM cannot use a folder with a control character in its name")
    requested = {
        "job-name": settings.name or f"pmeos-{out.name}",
        "array": f"0-{parts - 1}" if parts else None,
        "ntasks": settings.ranks,
        "nodes": settings.nodes,
        "time": settings.time,
        "mem-per-cpu": settings.memory_per_rank,
        "partition": settings.partition,
        "account": settings.account,
        "qos": settings.qos,
        "signal": f"USR1@{settings.warning_seconds}",
        "output": _log_pattern(str(out), "%A_%a" if parts else "%j"),
        "open-mode": "append",
    }
    options = [f"--{name}={value}" for name, value in requested.items() if value is not None]
    plugin = settings.mpi or (srun_plugin(mpi_library()) if settings.ranks > 1 else "none")
    return _TEMPLATES.get_template("batch.sh.jinja").render(
        options=map(_directive, [*options, "--requeue", *settings.options]),
        setup=settings.setup,
        mpi=shlex.quote(plugin),
        command=shlex.join([sys.executable, "-m", "pmeos_mpi", *arguments]),
        parts=parts,
        stopped=Stopped.exit_status,
        max_requeues=settings.max_requeues,
    )


def _log_pattern(folder: str, number: str) -> str:
    """SLURM expands each % in a log's path, unless the path has a backslash, which then escapes."""
    if "\\" in folder:
        return folder.replace("\\", "\\\\") + "/slurm-all.log"
    return f"{folder.replace('%', '%%')}/slurm-{number}.log"


def _directive(option: str) -> str:
    # sbatch reads quotes as the shell does, except that a backslash escapes even within single quotes.
    name, equals, value = option.partition("=")
    return name + equals + (value and shlex.quote(value.replace("\\", "\\\\")))


def sbatch(script: str, path: Path, after: str | None = None) -> str:
    """Save `script` at `path` and queue it, to start once job `after` has succeeded. Returns its number."""
    with atomic_path(path) as temporary:
        temporary.write_text(script)
    dependency = [f"--dependency=afterok:{after}", "--kill-on-invalid-dep=yes"] if after else []
    try:
        done = subprocess.run(["sbatch", "--parsable", *dependency, path], capture_output=True, text=True)
    except FileNotFoundError:
        raise RunError(f"sbatch was not found. The script is in {path}; submit it on a login node.") from None
    if done.returncode:
        raise RunError(f"SLURM refused {path}:\n{done.stderr.strip()}")
    return done.stdout.split()[-1].partition(";")[0]
