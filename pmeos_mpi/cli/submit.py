"""`pmeos submit`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def submit(
    file: Annotated[Path, typer.Argument(metavar="JOB_OR_STUDY", help="A job or study file.")],
    out: Annotated[Path, typer.Option(help="The folder for results, scripts and logs.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the scripts and submit nothing.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace another job's result.")] = False,
) -> None:
    """Queue a job or study on SLURM. It saves and requeues itself until it is done."""
    from pmeos_mpi.pipeline.job import load_job
    from pmeos_mpi.pipeline.study_file import is_study, load_study
    from pmeos_mpi.runtime.slurm import batch_script, sbatch

    out = out.resolve()
    arguments = [str(file.absolute()), "--out", str(out), *(["--overwrite"] if overwrite else [])]
    if is_study(file):
        study = load_study(file)
        parts = min(study.slurm.parts, study.cell_count)
        scripts = {
            "parts.sbatch": batch_script(study.slurm, ["study", *arguments], out, parts),
            "collect.sbatch": batch_script(study.slurm, ["study", *arguments], out),
        }
    else:
        scripts = {"job.sbatch": batch_script(load_job(file).slurm, ["run", *arguments], out)}

    if dry_run:
        print("\n".join(scripts.values()), end="")
        return
    number = None
    for name, script in scripts.items():
        number = sbatch(script, out / name, after=number)
        print(f"Submitted {name} as SLURM job {number}")
    print(f"Follow it with: pmeos status {shlex.quote(str(out))}")
