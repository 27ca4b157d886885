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
from pmeos_mpi.pipeline.paper_files import require_data, require_samples
from pmeos_mpi.pipeline.paper_settings import PaperSettings
from pmeos_mpi.pipeline.settings_file import place, read_settings, validated
from pmeos_mpi.runtime.slurm_settings import SlurmSettings

MAX_CELLS = 100_000
Kind = Literal["sweep", "coverage", "scaling", "paper"]
Inference = Literal["sampler", "reweight"]
Keys = tuple[str, ...]


class Plan(Settings):
    """What the study sets for all its cases, and a case can set for itself."""

    universes: Annotated[Whole, Field(ge=1)] = 1
    inference: Annotated[Inference, any_case(Inference)] | None = None
    sweep: dict[str, Any] = Field(default_factory=dict)


class StudySettings(Plan):
    kind: Annotated[Kind, any_case(Kind)] = "sweep"
    cases: list[dict[str, Any]] = Field(default_factory=list)
    paper: PaperSettings | None = None


@dataclass(frozen=True)
class Cell:
    name: str  # of its folder
    labels: dict[str, Any]  # its case and swept values
    universe: int
    job: Job
    sampled: bool  # whether it is a whole run, or only reweights a bank of EoS


@dataclass(frozen=True)
class Study:
    file: Path
    kind: Kind
    cells: list[Cell]
    paper: PaperSettings | None = None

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
    """A value of false takes the key, or the whole table, away, unless that key is itself true or false."""
    if not keys:
        return value
    table = settings if isinstance(settings, dict) else {}
    if value is False and len(keys) == 1 and not isinstance(table.get(keys[0], True), bool):
        return {key: item for key, item in table.items() if key != keys[0]}
    return table | {keys[0]: _with(table.get(keys[0]), keys[1:], value)}


def _label(value: Any) -> Any:
    if isinstance(value, list):
        return " ".join(map(str, value))
    return str(value) if isinstance(value, dict) else value


def _plan(settings: StudySettings, case: dict[str, Any], file: Path, number: int) -> Plan:
    """The case's own keys over the study's. Both sweeps apply, and their keys are spelt out."""
    where: Any = ("study", "cases", number)
    own = validated(Plan, {key: case[key] for key in Plan.model_fields if key in case}, file, where)
    sweep = {}
    for plan, table in ((settings, where[:1]), (own, where)):
        for keys, values in _leaves(plan.sweep):
            if not isinstance(values, list) or not values or len(set(map(str, values))) < len(values):
                raise InputError(f"{place(file, *table, 'sweep', *keys)}: must be a list of different values")
            sweep[keys] = values
    return settings.model_copy(update=own.model_dump(exclude_unset=True) | {"sweep": sweep})


def load_study(file: Path) -> Study:
    base = read_settings(file)
    if "study" not in base:
        raise InputError(f"{file}: has no [study] table; a single job goes to `pmeos run`")
    settings = validated(StudySettings, base.pop("study"), file, ("study",))
    if (settings.kind == "paper") != (settings.paper is not None):
        raise InputError(f"{place(file, 'study')}: kind = 'paper' and [study.paper] each need the other")
    if settings.paper:
        require_data(file, [base, settings.model_dump()])
        require_samples(file, settings.paper)
    cases = settings.cases or [{}]
    plans = [_plan(settings, case, file, number) for number, case in enumerate(cases)]
    names = [str(case.get("name", number)) for number, case in enumerate(settings.cases, 1)]
    if len(set(names)) < len(names):
        raise InputError(f"{place(file, 'study', 'cases')}: two cases have the same name")
    count = sum(math.prod(map(len, plan.sweep.values())) * plan.universes for plan in plans)
    if count > MAX_CELLS:
        raise InputError(f"{place(file, 'study')}: {count:,} cells are over the limit of {MAX_CELLS:,}")
    if settings.kind == "coverage":
        base = _with(base, ("simulate", "eos"), dict(_leaves(base)).get(("simulate", "eos"), "prior"))

    cells: dict[str, Cell] = {}
    problems: list[str] = []
    default = "reweight" if settings.kind in ("coverage", "scaling") else "sampler"
    named = zip(names or [""], cases, plans, strict=True)
    settings_of_cells = [(*each, values) for each in named for values in product(*each[2].sweep.values())]
    for name, case, plan, values in settings_of_cells:
        swept: dict[Any, Any] = dict(zip(plan.sweep, values, strict=True))
        job_settings, own = base, {key: case[key] for key in case if key not in ("name", *Plan.model_fields)}
        for keys, value in (*_leaves(own), *swept.items()):
            job_settings = _with(job_settings, keys, value)
        labels = ({"case": name} if name else {}) | {
            ".".join(keys): _label(value) for keys, value in swept.items()
        }
        with gathering(problems):
            job = make_job(job_settings, file)
            job = settings.paper.job_of(name, job) if settings.paper else job
            if settings.kind in ("coverage", "scaling") and job.simulate is None:
                raise InputError(f"{file}: a {settings.kind} study needs [simulate]")
            for universe in range(1, plan.universes + 1):
                words = [*labels.values(), *([universe] if plan.universes > 1 else [])]
                folder = "_".join(
                    re.sub(r"[^a-z0-9+.]+", "-", str(word).lower())[-40:].strip("-.") for word in words
                )
                while not folder or folder in cells:
                    folder += f"{len(cells) + 1}"
                seeded = job.model_copy(update={"seed": job.seed + universe - 1})
                cells[folder] = Cell(
                    folder, labels, universe, seeded, (plan.inference or default) == "sampler"
                )
    raise_any(problems)
    return Study(file, settings.kind, list(cells.values()), settings.paper)
