"""One `[[constraints]]` table of a job."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self, cast, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pmeos_mpi.formats.files import resolve_path
from pmeos_mpi.inference.observations import MassPrior, RadiusPrior, TidalPrior

if TYPE_CHECKING:
    from pmeos_mpi.inference.constraints import Constraint

# For each kind, the keys that it needs and those that it may have.
_KEYS = {
    "mass_radius": (("file", "sampling_prior"), ("columns",)),
    "mass_tidal": (("file", "sampling_prior", "mass_prior"), ("columns", "inspiral_label", "redshift")),
    "pulsar_mass": (("mass", "mass_error"), ()),
}
_CHOICES = {
    ("mass_radius", "sampling_prior"): get_args(RadiusPrior),
    ("mass_tidal", "sampling_prior"): get_args(TidalPrior),
    ("mass_tidal", "mass_prior"): get_args(MassPrior),
}


class ConstraintSettings(BaseModel):
    """An observation that enters as a likelihood. No prior has a default: a file does not show its own."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    kind: Literal["mass_radius", "mass_tidal", "pulsar_mass"]
    name: str | None = None
    file: Annotated[str, Field(min_length=1)] | None = None
    columns: tuple[str, ...] | None = None
    inspiral_label: str | None = None
    redshift: Annotated[float, Field(ge=0, lt=20, strict=True)] | None = None
    sampling_prior: str | None = None
    mass_prior: str | None = None
    mass: Annotated[float, Field(gt=0.1, lt=5, strict=True)] | None = None
    mass_error: Annotated[float, Field(gt=0, le=1, strict=True)] | None = None

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        needed, optional = _KEYS[self.kind]
        given = self.model_dump(exclude={"kind", "name"}, exclude_none=True)
        problems = [f"takes no {key}" for key in given if key not in needed + optional]
        for key in needed:
            choices = _CHOICES.get((self.kind, key))
            if choices and given.get(key) not in choices:
                instead = f", not {given[key]!r}" if key in given else ""
                problems.append(
                    f"needs {key}, as its samples were drawn: {' or '.join(map(repr, choices))}{instead}"
                )
            elif key not in given:
                problems.append(f"needs {key}")
        if problems:
            raise ValueError(f"a {self.kind} constraint {'; it '.join(problems)}")
        return self

    def path(self, folder: Path) -> Path | None:
        return None if self.file is None else resolve_path(self.file, folder)

    def load(self, folder: Path) -> "Constraint":
        """Read the file, which is relative to `folder`, and tabulate its likelihood."""
        from pmeos_mpi.formats.observations import read_mass_radius, read_mass_tidal
        from pmeos_mpi.inference.constraint_tables import mass_radius_likelihood, mass_tidal_likelihood
        from pmeos_mpi.inference.constraints import PulsarMass

        if (path := self.path(folder)) is None:
            return PulsarMass(cast(float, self.mass), cast(float, self.mass_error))
        if self.kind == "mass_radius":
            star = read_mass_radius(path, self.columns)
            return mass_radius_likelihood(star, cast(RadiusPrior, self.sampling_prior))
        binary = read_mass_tidal(path, self.columns, self.inspiral_label, self.redshift)
        return mass_tidal_likelihood(
            binary, cast(TidalPrior, self.sampling_prior), cast(MassPrior, self.mass_prior)
        )
