"""One EoS, however the user names it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pmeos_mpi.errors import InputError
from pmeos_mpi.physics.polytrope import PARAMETERS, TABLE_1
from pmeos_mpi.physics.stars import MASSES, Stars, solve_stars

BUILT_IN = {**TABLE_1, "DD2": (34.5827, 2.9558, 3.3322, 2.1640)}


@dataclass(frozen=True)
class Eos:
    name: str
    parameters: tuple[float, ...] | None

    def stars(self, masses: ArrayLike = MASSES, curve: bool = False) -> Stars:
        return solve_stars(np.array(self.parameters), masses, curve=curve)


def resolve_eos(spec: str | Path | Sequence[float]) -> Eos:
    """The EoS of a built-in name in any letter case, or of four parameters."""
    if isinstance(spec, str | Path):
        for name, parameters in BUILT_IN.items():
            if str(spec).lower() == name.lower():
                return Eos(name, parameters)
        raise InputError(f"{spec}: not a built-in EoS ({', '.join(BUILT_IN)})")
    if np.isnan(solve_stars(np.array(spec)).max_mass).all():
        raise InputError(f"no EoS has {', '.join(PARAMETERS)} = {list(spec)}")
    return Eos(", ".join(f"{value:g}" for value in spec), tuple(map(float, spec)))
