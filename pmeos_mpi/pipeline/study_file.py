"""A study: a job file with a `[study]` table, which turns it into many jobs, its cells."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from pmeos_mpi.errors import InputError, gathering, raise_any
from pmeos_mpi.pipeline.job import Job, Settings, Whole, any_case, make_job
from pmeos_mpi.pipeline.settings_file import place, read_settings, validated
from pmeos_mpi.runtime.slurm_settings import SlurmSettings

MAX_CELLS = 100_000
Kind = Literal["sweep", "coverage", "scaling", "paper"]
Inference = Literal["sampler", "reweight"]
Keys = tuple[str, ...]


class StudySettings(Settings):
    kind: Annotated[Kind, any_case(Kind)] = "sweep"
    universes: Annotated[Whole, Field(ge=1)] = 1
    inference: Annotated[Inference, any_case(Inference)] | None = None
    sweep: dict[str, Any] = {}
    cases: list[dict[str, Any]] = []


@dataclass(frozen=True)
class Cell:
    name: str  # of its folder
    labels: dict[str, Any]  # its case and swept values
    universe: int
    job: Job


@dataclass(frozen=True)
class Study:
    file: Path
    kind: Kind
    sampled: bool  # whether each cell is a whole run, or only reweights a bank of EoS
    cells: list[Cell]

    @property
    def slurm(self) -> SlurmSettings:
        return self.cells[0].job.slurm

    @property
    def cell_count(self) -> int:
        return len(self.cells)

    def first_universe(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.universe == 1]


def is_study(file: Path) -> bool:
    return "study" in read_settings(file)


def _leaves(table: dict[str, Any], above: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Each value with its keys, whether they were written as tables, as a.b or as "a.b"."""
    for key, value in table.items():
        keys = (*above, *re.split(r"\.(?!\d$)", key))
        if isinstance(value, dict) and value and keys[-1] != "select":
            yield from _leaves(value, keys)
        else:
            yield keys, value


def _with(settings: Any, keys: Keys, value: Any) -> Any:
    if not keys:
        return value
    table = settings if isinstance(settings, dict) else {}
    return table | {keys[0]: _with(table.get(keys[0]), keys[1:], value)}


def _label(value: Any) -> Any:
    return (
        " ".join(map(str, value))
        if isinstance(value, list)
        else str(value)
        if isinstance(value, dict)
        else value
    )


def load_study(file: Path) -> Study:
    base = read_settings(file)
    if "study" not in base:
        raise InputError(f"{file}: has no [study] table; a single job goes to `pmeos run`")
    settings = validated(StudySettings, base.pop("study"), file, ("study",))
    sweep = dict(_leaves(settings.sweep))
    for keys, values in sweep.items():
        if not isinstance(values, list) or not values or len(set(map(str, values))) < len(values):
            raise InputError(f"{place(file, 'study', 'sweep', *keys)}: must be a list of different values")
    names = [str(case.get("name", number)) for number, case in enumerate(settings.cases, 1)]
    if len(set(names)) < len(names):
        raise InputError(f"{place(file, 'study', 'cases')}: two cases have the same name")
    count = max(len(names), 1) * math.prod(map(len, sweep.values())) * settings.universes
    if count > MAX_CELLS:
        raise InputError(f"{place(file, 'study')}: {count:,} cells are over the limit of {MAX_CELLS:,}")
    if settings.kind == "coverage":
        base = _with(base, ("simulate", "eos"), dict(_leaves(base)).get(("simulate", "eos"), "prior"))

    cells: dict[str, Cell] = {}
    problems: list[str] = []
    for (name, case), values in product(
        zip(names or [""], settings.cases or [{}], strict=True), product(*sweep.values())
    ):
        swept, job_settings = dict(zip(sweep, values, strict=True)), base
        for keys, value in (*_leaves({key: case[key] for key in case if key != "name"}), *swept.items()):
            job_settings = _with(job_settings, keys, value)
        labels = ({"case": name} if name else {}) | {
            ".".join(keys): _label(value) for keys, value in swept.items()
        }
        with gathering(problems):
            job = make_job(job_settings, file)
            if settings.kind in ("coverage", "scaling") and job.simulate is None:
                raise InputError(f"{file}: a {settings.kind} study needs [simulate]")
            for universe in range(1, settings.universes + 1):
                words = [*labels.values(), *([universe] if settings.universes > 1 else [])]
                folder = "_".join(
                    re.sub(r"[^a-z0-9+.]+", "-", str(word).lower())[-40:].strip("-.") for word in words
                )
                while not folder or folder in cells:
                    folder += f"{len(cells) + 1}"
                cells[folder] = Cell(
                    folder, labels, universe, job.model_copy(update={"seed": job.seed + universe - 1})
                )
    raise_any(problems)
    inference = settings.inference or ("reweight" if settings.kind in ("coverage", "scaling") else "sampler")
    if settings.kind == "paper" and inference != "sampler":
        raise InputError(f"{place(file, 'study', 'inference')}: the paper's figures need the sampler")
    return Study(file, settings.kind, inference == "sampler", list(cells.values()))
