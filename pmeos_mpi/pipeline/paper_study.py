"""What the paper's study does before its cells: import BayesWave folders, and read what its report needs."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from pmeos_mpi.errors import InputError, gathering, raise_any
from pmeos_mpi.formats.bayestack import bayestack_catalogue
from pmeos_mpi.formats.eos import resolve_eos
from pmeos_mpi.formats.event_lists import read_fpeak_library
from pmeos_mpi.physics.relation import chirp_mass
from pmeos_mpi.pipeline.inputs import Inputs
from pmeos_mpi.pipeline.job import Job, SimulateSettings
from pmeos_mpi.pipeline.paper_settings import InjectedEos
from pmeos_mpi.pipeline.simulated import mergers_of
from pmeos_mpi.pipeline.study_file import Study
from pmeos_mpi.report.paper_record import BAND_MASSES, EosRecord, PaperRecord
from pmeos_mpi.runtime.atomic import atomic_path
from pmeos_mpi.runtime.store import digest
from pmeos_mpi.simulation.mergers import Survey

CATALOGUES = "catalogues"


def with_imported_samples(study: Study, folder: Path) -> Study:
    """The study, with each set that has BayesWave folders analysed from a catalogue of them."""
    assert study.paper is not None
    cells, catalogues = [], dict[str, Path]()
    for cell in study.cells:
        case = cell.labels.get("case", "")
        if samples := study.paper.samples(case, cell.job):
            if case not in catalogues:
                catalogues[case] = _import(case, cell.job, samples, folder.absolute() / CATALOGUES)
            cell = replace(cell, job=study.paper.from_catalogue(cell.job, str(catalogues[case])))
        cells.append(cell)
    return replace(study, cells=cells)


def _import(case: str, job: Job, samples: tuple[str, ...], home: Path) -> Path:
    assert job.simulate is not None
    lists = job.simulate.event_list
    if len(samples) < len(lists) or not lists:
        raise InputError(
            f"{job.file}: {case} has {len(lists)} event lists, and needs a folder of samples for each, in their order"
        )
    lines: list[str] = []
    # Set A is the first of Set B's lists, and so leaves its other folder alone.
    for text, event_list in zip(samples, lists, strict=False):
        runs, start = job.path(text), "sly" if "SLy4" in case else "sfhx"
        names = [path.name.partition("_")[0] for path in runs.glob("*_*Mpc*")]
        eos = next((name for name in sorted(names) if name.lower().startswith(start)), start)
        catalogue, report = bayestack_catalogue(runs, job.path(event_list), eos=eos)
        logging.getLogger(__name__).warning("%s, from %s: %s", case, runs, "\n".join(report))
        lines += catalogue.splitlines(keepends=True)[bool(lines) :]
    # Named by its content, so that a study which is then refused has replaced nothing.
    with atomic_path(path := home / f"{digest(lines)[:12]}.csv") as temporary:
        temporary.write_text("".join(lines), encoding="utf-8")
    return path


def paper_record(study: Study, settings: Iterable[Inputs]) -> PaperRecord:
    """`settings` are the inputs of the study's first universe."""
    assert study.paper is not None
    cases = {
        cell.labels.get("case", ""): inputs
        for cell, inputs in zip(study.first_universe(), settings, strict=True)
    }
    first, eos, problems = next(iter(cases.values())), {}, list[str]()
    for name, files in study.paper.injected.items():
        with gathering(problems):
            eos[name] = _eos_record(first, files)
    raise_any(problems)
    return PaperRecord(
        eos=eos,
        set_c_chirp_mass=_listed_chirp_masses(cases["Set C"]) if "Set C" in cases else [],
        detections_a_year={case: rate for case, inputs in cases.items() if (rate := _detections(inputs))},
    )


def _eos_record(inputs: Inputs, files: InjectedEos) -> EosRecord:
    from pmeos_mpi.physics.eos_fit import fit_polytrope  # late, since other studies need no optimiser

    eos = resolve_eos(path := inputs.job.path(files.table))
    mass1, mass2, f_peak_hz = read_fpeak_library(inputs.job.path(files.library))
    stars, radius_km = eos.stars(BAND_MASSES), eos.stars().radius_km[0]
    try:
        if np.isnan(stars.radius_km).any():
            raise InputError(f"its stars do not reach {BAND_MASSES[-1]:g} M☉, as the paper's figures need")
        fit = fit_polytrope(eos.rows())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    curves = [relation.curves(radius) for relation, radius in zip(inputs.fits, radius_km, strict=True)]
    curves.append(inputs.prediction.curves(radius_km @ inputs.prediction.weights))
    return EosRecord(
        radius_km=stars.radius_km[0].tolist(),
        tidal_deformability=stars.tidal_deformability[0].tolist(),
        fit=list(fit.parameters),
        fit_residual=fit.residual,
        library=files.library,
        library_chirp_mass=chirp_mass(mass1, mass2).tolist(),
        library_f_peak_hz=f_peak_hz.tolist(),
        curves=[mean.tolist() for mean, _ in curves],
        curve_covariances=[covariance.tolist() for _, covariance in curves],
    )


def _listed_chirp_masses(inputs: Inputs) -> list[float]:
    if inputs.catalogue:
        return np.array(inputs.catalogue.other_columns().get("mchirp", []), float).tolist()
    return [mass for events in inputs.event_lists.values() for mass in events.chirp_mass.tolist()]


def _detections(inputs: Inputs) -> float:
    """In a year, at the usual threshold, however loud the events that the case analyses."""
    if not inputs.job.simulate or not isinstance(survey := mergers_of(inputs)[0], Survey):
        return 0.0
    usual = replace(survey, snr_threshold=SimulateSettings().snr_threshold)
    return usual.detections(inputs.job.simulate.merger_rate, 1)
