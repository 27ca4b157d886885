"""Everything that a job refers to, read and checked, except the events' own files."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path

from pmeos_mpi.errors import InputError, raise_any
from pmeos_mpi.formats.catalogue import Catalogue, read_catalogue
from pmeos_mpi.formats.eos import Eos, names_a_table, resolve_eos
from pmeos_mpi.formats.event_lists import EventList, read_event_list, read_fpeak_library
from pmeos_mpi.formats.files import content_suffix, matching_files
from pmeos_mpi.formats.priors import read_radius_prior
from pmeos_mpi.formats.relation import built_in_relation, read_coefficient_draws, read_relation
from pmeos_mpi.formats.samples import read_fpeak_samples
from pmeos_mpi.inference.constraints import Constraint
from pmeos_mpi.inference.densities import Densities, Grid, estimate_density
from pmeos_mpi.inference.events import frequency_grid
from pmeos_mpi.inference.paper import RADIUS_POINTS
from pmeos_mpi.inference.population import Population
from pmeos_mpi.inference.signatures import same_observation
from pmeos_mpi.inference.target import Model, RadiusSamples
from pmeos_mpi.physics.cosmology import MAX_REDSHIFT
from pmeos_mpi.physics.relation import MASSES, Fit, Prediction
from pmeos_mpi.pipeline.job import SECOND_GENERATION, EosSpec, EventSettings, Job, Method, SimulateSettings
from pmeos_mpi.pipeline.settings_file import place
from pmeos_mpi.runtime.store import file_digest
from pmeos_mpi.simulation.remnants import FromLibrary

DATA = Path(str(files("pmeos_mpi") / "data"))
BUILT_IN_PRIORS = ("riley", "miller")
PAPER_BAND_HZ, THIRD_GENERATION_BAND_HZ = (1500.0, 4000.0), (500.0, 4000.0)


@dataclass
class Inputs:
    job: Job
    fits: tuple[Fit, ...]
    prediction: Prediction
    band: Grid
    radius_samples: RadiusSamples = field(default_factory=dict)
    constraints: tuple[Constraint, ...] = ()
    compare: tuple[Eos, ...] = ()
    catalogue: Catalogue | None = None
    fpeak_prior: Densities | None = None  # if it is given as samples
    pooled: bool = False
    true_eos: Eos | None = None  # of a simulation, unless it is drawn from the prior
    event_lists: dict[str, EventList] = field(default_factory=dict)
    library: FromLibrary | None = None
    hashes: dict[str, str] = field(default_factory=dict)  # SHA-256, by the path as the job gives it

    @property
    def radii(self) -> Grid:
        return Grid(*self.job.radii.range_km, RADIUS_POINTS)

    @property
    def population(self) -> Population:
        settings, simulate = self.job.population, self.job.simulate
        limit = settings.max_redshift or (simulate.reach if simulate else MAX_REDSHIFT)
        return Population(settings.component_mass, limit)

    @property
    def simulated(self) -> bool:
        """By this job, or as its catalogue is declared to be, or by `pmeos simulate`."""
        if self.job.events and self.catalogue:
            return self.job.events.simulated or "true_postmerger_snr" in self.catalogue.other_columns()
        return self.job.simulate is not None

    def model(self, method: Method) -> Model:
        return Model(self.job.eos.min_max_mass, self.job.eos.sound_speed_limit(method), self.constraints)


def read_inputs(job: Job, problems: list[str] | None = None) -> Inputs:
    """One InputError lists every problem. Given `problems`, they go there, and what could be read is returned."""
    reader = _Reader(job)
    reader.relation()
    reader.radius_prior()
    reader.constraints()
    reader.compared()
    if job.events:
        reader.events(job.events)
    if job.simulate:
        reader.simulation(job.simulate)
    if problems is None:
        raise_any(reader.problems)
    else:
        problems += reader.problems
    return reader.inputs


class _Reader:
    def __init__(self, job: Job) -> None:
        built_in = built_in_relation()
        assert built_in.prediction is not None
        self.job = job
        self.inputs = Inputs(job, built_in.fits, built_in.prediction, frequency_grid(PAPER_BAND_HZ))
        self.problems: list[str] = []

    @contextmanager
    def key(self, *keys: str | int) -> Iterator[None]:
        """Gathers the problems of what one key refers to. Where there is only one, it also names the key."""
        try:
            yield
        except InputError as error:
            self.problems += (
                error.args if len(error.args) > 1 else [f"{error} ({place(self.job.file, *keys)})"]
            )

    def refuse(self, cause: str, *keys: str | int) -> None:
        self.problems.append(f"{place(self.job.file, *keys)}: {cause}")

    @contextmanager
    def file(self, text: str) -> Iterator[Path]:
        """Yields the path, and hashes it once its reader has accepted it, and so its size."""
        yield (path := self.job.path(text))
        found = (
            sorted(file for file in path.iterdir() if file.is_file())
            if path.is_dir()
            else matching_files(path)
        )
        self.inputs.hashes[text] = " ".join(map(file_digest, found))

    def eos(self, spec: EosSpec) -> Eos:
        if not isinstance(spec, str) or not names_a_table(spec):
            return resolve_eos(spec)
        with self.file(spec) as path:
            return resolve_eos(path)

    def relation(self) -> None:
        settings = self.job.relation
        fits, predictions = list(self.inputs.fits), {}
        for index, text in enumerate(settings.files):
            if text is None:
                continue
            key = "all" if text == settings.all else str(MASSES[index])
            with self.key("relation", key), self.file(text) as path:
                given = read_relation(path) if content_suffix(path) == ".json" else None
                fits[index] = given.fits[index] if given else read_coefficient_draws(path)
                if given and given.prediction:
                    predictions[path.resolve()] = given.prediction
                elif not given and key == "all":
                    self.refuse("coefficient draws belong to one radius; name it", "relation", key)
                elif "paper" not in self.job.methods:
                    self.refuse(
                        "this file has coefficients alone, which only the paper method can use. The calibrated "
                        "method needs the errors that `pmeos fit-relation` sizes",
                        *("relation", key),
                    )
        if len(predictions) > 1 and "calibrated" in self.job.methods:
            self.refuse("the calibrated method takes its prediction from one fit, not several", "relation")
        prediction = next(iter(predictions.values()), self.inputs.prediction)
        self.inputs.fits = tuple(fits)
        self.inputs.prediction = replace(prediction, error_scale=settings.error_scale)

    def radius_prior(self) -> None:
        radii, inputs = self.job.radii, self.inputs
        name = radii.prior.lower()
        with self.key("radii", "prior"):
            if name in BUILT_IN_PRIORS:
                inputs.radius_samples = read_radius_prior(DATA / f"prior_{name}.csv", radii.prior_mass)
            elif name != "uniform":
                with self.file(radii.prior) as path:
                    inputs.radius_samples = read_radius_prior(path, radii.prior_mass)
        low, high = radii.range_km
        for mass, (radius_km, weight) in inputs.radius_samples.items():
            if weight[(radius_km >= low) & (radius_km <= high)].sum() < 0.01 * weight.sum():
                self.refuse(f"under 1 % of R{mass} lies in range_km, {low:g} to {high:g}", "radii", "prior")
        if "calibrated" in self.job.methods and radii.prior_mass not in (inputs.radius_samples or MASSES):
            given = ", ".join(f"R{mass}" for mass in inputs.radius_samples)
            self.refuse(f"the prior gives {given}, not R{radii.prior_mass}; set prior_mass", "radii", "prior")

    def constraints(self) -> None:
        inputs, name = self.inputs, self.job.radii.prior.lower()
        # Either prior's, since both rest on the same photons.
        made_from = json.loads((DATA / "prior_sources.json").read_bytes()) if name in BUILT_IN_PRIORS else []
        for index, settings in enumerate(self.job.constraints):
            with self.key("constraints", index):
                constraint = settings.load(self.job.file.parent)
                if settings.file:
                    inputs.hashes[settings.file] = file_digest(self.job.path(settings.file))
                for signatures, holder in (
                    (made_from, f"the built-in prior {name!r} was made from"),
                    ([other.signature for other in inputs.constraints], "an earlier constraint is"),
                ):
                    if any(same_observation(constraint.signature, other) for other in signatures):
                        self.refuse(
                            f"{holder} this observation, which would count twice", "constraints", index
                        )
                inputs.constraints += (constraint,)

    def compared(self) -> None:
        found = []
        for spec in self.job.eos.compare:
            with self.key("eos", "compare"):
                found.append((spec, self.eos(spec)))
        # Tables of one name go by their paths.
        names = Counter(eos.name for _, eos in found)
        self.inputs.compare = tuple(
            replace(eos, name=str(spec)) if eos.table and names[eos.name] > 1 else eos for spec, eos in found
        )

    def events(self, settings: EventSettings) -> None:
        inputs, prior = self.inputs, settings.fpeak_prior
        options = settings.model_dump(include={"select", "redshift", "inspiral_label", "distance_prior"})
        with self.key("events", "catalogue"), self.file(settings.catalogue) as path:
            inputs.catalogue = read_catalogue(path, problems=self.problems, **options)
        band_hz = settings.band_hz or (inputs.catalogue and inputs.catalogue.band_hz) or PAPER_BAND_HZ
        inputs.band = frequency_grid(band_hz)
        if prior is None:
            if inputs.catalogue and inputs.catalogue.has_samples:
                cause = "fpeak_prior is required: 'uniform', 'pooled', or a file of samples from the prior"
                self.refuse(f"{cause} that the events' f_peak samples were drawn under", "events")
        elif prior.lower() == "pooled":
            inputs.pooled = True
        elif prior.lower() != "uniform":
            with self.key("events", "fpeak_prior"), self.file(prior) as path:
                samples_hz, copies = read_fpeak_samples(path, band_hz)
                inputs.fpeak_prior = estimate_density(samples_hz, inputs.band, copies)

    def simulation(self, settings: SimulateSettings) -> None:
        inputs = self.inputs
        default_hz = PAPER_BAND_HZ if settings.network in SECOND_GENERATION else THIRD_GENERATION_BAND_HZ
        inputs.band = frequency_grid(settings.band_hz or default_hz)
        if str(settings.eos).lower() != "prior":
            with self.key("simulate", "eos"):
                inputs.true_eos = self.eos(settings.eos)
                if (max_mass := inputs.true_eos.stars().max_mass[0]) < MASSES[-1]:
                    raise InputError(
                        f"its maximum mass is {max_mass:.2f} M☉, and the relation needs {MASSES[-1]}"
                    )
        for number, text in enumerate(settings.event_list, 1):
            with self.key("simulate", "event_list"), self.file(text) as path:
                name = path.stem  # which starts its events' names
                while name in inputs.event_lists:
                    name += f"_{number}"
                inputs.event_lists[name] = read_event_list(path, settings.select)
        if settings.library:
            with self.key("simulate", "library"), self.file(settings.library) as path:
                inputs.library = FromLibrary(*read_fpeak_library(path), smooth=settings.f_peak == "smooth")
