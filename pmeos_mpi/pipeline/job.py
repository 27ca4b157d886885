"""A job's settings, with their defaults and limits. docs/jobs.md explains each."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    field_validator,
    model_validator,
)

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.files import resolve_path
from pmeos_mpi.physics.relation import MASSES
from pmeos_mpi.pipeline.constraint_settings import ConstraintSettings
from pmeos_mpi.pipeline.settings_file import read_settings, validated
from pmeos_mpi.runtime.slurm_settings import SlurmSettings

MAX_EVENTS = 10_000_000
SECOND_GENERATION = ("O4", "A+")


def any_case(choices: Any) -> BeforeValidator:
    """Accepts a Literal's choices in any letter case."""
    by_key = {choice.lower(): choice for choice in get_args(choices)}
    return BeforeValidator(
        lambda value: by_key.get(value.strip().lower(), value) if isinstance(value, str) else value
    )


one_or_more = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Method = Literal["calibrated", "paper"]
Network = Literal["O4", "A+", "ET", "CE", "ET+CE"]
Redshift = Literal["catalogue", "none"]
DistancePrior = Literal["uniform", "euclidean", "comoving_volume", "source_frame"]
TrueFrequency = Literal["relation", "exact", "nearest", "smooth"]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
# 1e5 is a float in TOML, and a whole number to those who type it.
Whole = Annotated[
    int,
    BeforeValidator(lambda v: int(v) if isinstance(v, float) and v.is_integer() else v),
    Field(strict=True),
]
Text = Annotated[str, Field(min_length=1)]
EosSpec = Text | tuple[Number, Number, Number, Number]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


def _rising(pair: tuple[float, float] | None, low: float, high: float, span: float) -> Any:
    if pair and not (low <= pair[0] and pair[0] + span <= pair[1] <= high):
        raise ValueError(f"must be two rising values from {low:g} to {high:g}, at least {span:g} apart")
    return pair


class Banded(Settings):
    band_hz: tuple[Number, Number] | None = None
    select: dict[str, Any] = {}

    _check_band = field_validator("band_hz")(lambda pair: _rising(pair, 100, 10_000, 500))


class EventSettings(Banded):
    catalogue: Text
    fpeak_prior: Text | None = None
    redshift: Annotated[Redshift, any_case(Redshift)] = "catalogue"
    simulated: Annotated[bool, Field(strict=True)] = False
    inspiral_label: Text | None = None
    distance_prior: Annotated[DistancePrior, any_case(DistancePrior)] | None = None


class SimulateSettings(Banded):
    events: Annotated[Whole, Field(ge=1, le=MAX_EVENTS)] | None = None
    years: Positive | None = None
    event_list: Annotated[tuple[Text, ...], one_or_more] = ()
    network: Annotated[Network, any_case(Network)] = "A+"
    eos: EosSpec = "SFHx"
    merger_rate: Positive = 320
    max_redshift: Annotated[Number, Field(ge=0.001, le=10)] | None = None
    snr_threshold: Positive = 8
    f_peak: Annotated[TrueFrequency, any_case(TrueFrequency)] = "relation"
    library: Text | None = None
    amplitude: Annotated[Number, Field(ge=0, le=1e4)] = 1
    median_snr: Annotated[Number, Field(gt=0, le=1e3)] | None = None
    silent_share: Annotated[Number, Field(ge=0, le=1)] = 0
    distance_error: Annotated[Number, Field(ge=0, le=1)] = 0
    samples: Annotated[Whole, Field(ge=100, le=20_000)] | None = None
    bayes_factors: Annotated[bool, Field(strict=True)] = True

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.f_peak in ("nearest", "smooth")) != (self.library is not None):
            raise ValueError("library goes with f_peak = 'nearest' or 'smooth', and each needs the other")
        if self.event_list and (self.years or self.distance_error):
            raise ValueError("an event_list fixes the mergers, so it takes neither years nor distance_error")
        if self.select and not self.event_list:
            raise ValueError("select needs an event_list")
        if self.median_snr and self.amplitude != 1:
            raise ValueError("give amplitude or median_snr, not both")
        return self

    @property
    def reach(self) -> float:
        """The redshift out to which mergers are drawn."""
        return self.max_redshift or (0.5 if self.network in SECOND_GENERATION else 2.0)


class PopulationSettings(Settings):
    component_mass: tuple[Annotated[Number, Field(ge=0.9, le=2.2)], Annotated[Positive, Field(le=0.4)]] = (
        1.33,
        0.09,
    )
    max_redshift: Annotated[Positive, Field(le=30)] | None = None


class RadiusSettings(Settings):
    prior: Text = "uniform"
    prior_mass: Number = 1.6
    range_km: tuple[Number, Number] = (9, 15)

    # Eq. 5 turns over near 17 km.
    _check_range = field_validator("range_km")(lambda pair: _rising(pair, 7, 17, 0.5))

    @field_validator("prior_mass")
    @classmethod
    def _is_a_relation_mass(cls, mass: float) -> float:
        if mass not in MASSES:
            raise ValueError("must be 1.2, 1.4, 1.6 or 1.8")
        return mass


class RelationSettings(Settings):
    all: Text | None = None
    r12: Text | None = Field(default=None, alias="1.2")
    r14: Text | None = Field(default=None, alias="1.4")
    r16: Text | None = Field(default=None, alias="1.6")
    r18: Text | None = Field(default=None, alias="1.8")
    error_scale: Annotated[Number, Field(ge=0.01, le=10)] = 1

    @property
    def files(self) -> list[str | None]:
        return [file or self.all for file in (self.r12, self.r14, self.r16, self.r18)]


class EosSettings(Settings):
    min_max_mass: Annotated[Number, Field(ge=1.8, le=3)] = 1.8
    max_sound_speed: Annotated[float, Field(ge=0.6, strict=True)] | None = None
    compare: Annotated[tuple[EosSpec, ...], one_or_more] = ()

    def sound_speed_limit(self, method: Method) -> float:
        return self.max_sound_speed or (1.1 if method == "calibrated" else float("inf"))


class SamplerSettings(Settings):
    ess: Annotated[Whole, Field(ge=10, le=1_000_000)] = 2000
    walkers: Annotated[Whole, Field(ge=16, le=65_536, multiple_of=2)] | None = None
    max_steps: Annotated[Whole, Field(ge=1)] = 100_000


class CheckpointSettings(Settings):
    every_seconds: Annotated[Number, Field(ge=0)] = 300


class Job(Settings):
    seed: Annotated[Whole, Field(ge=0)] = 1
    methods: Annotated[tuple[Annotated[Method, any_case(Method)], ...], one_or_more] = ("calibrated",)
    events: EventSettings | None = None
    simulate: SimulateSettings | None = None
    population: PopulationSettings = PopulationSettings()
    radii: RadiusSettings = RadiusSettings()
    relation: RelationSettings = RelationSettings()
    eos: EosSettings = EosSettings()
    constraints: tuple[ConstraintSettings, ...] = ()
    sampler: SamplerSettings = SamplerSettings()
    checkpoint: CheckpointSettings = CheckpointSettings()
    slurm: SlurmSettings = SlurmSettings()
    _file: Path = PrivateAttr(Path("job"))

    @field_validator("methods")
    @classmethod
    def _are_some(cls, methods: tuple[Method, ...]) -> tuple[Method, ...]:
        if not methods:
            raise ValueError("name 'calibrated', 'paper' or both")
        return tuple(sorted(set(methods)))

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.events and self.simulate:
            raise ValueError("give [events] or [simulate], not both")
        return self

    @property
    def file(self) -> Path:
        return self._file

    def path(self, text: str) -> Path:
        return resolve_path(text, self._file.parent)

    def resolved(self) -> dict[str, Any]:
        """Every setting that bears on the result, defaults included."""
        exclude: Any = {"checkpoint": True, "slurm": True, "sampler": {"max_steps"}}
        settings = self.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=exclude)
        if self.eos.max_sound_speed == float("inf"):
            settings["eos"]["max_sound_speed"] = "inf"  # JSON has no such number
        return settings


def make_job(settings: dict[str, Any], file: Path) -> Job:
    if "study" in settings:
        raise InputError(f"{file}: has a [study] table, so it goes to `pmeos study`")
    job = validated(Job, settings, file)
    job._file = file
    return job


def load_job(file: Path) -> Job:
    return make_job(read_settings(file), file)
