"""A few numbers that identify an observation, however its file is named, saved or thinned."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

# Wide enough for a new release of one analysis, and narrow enough to tell the known pulsars apart.
_MEAN_TOLERANCE = 0.35  # in widths
_WIDTH_TOLERANCE = 0.3  # in ln width


class Signature(NamedTuple):
    """Of (mass), (mass, radius) or (chirp mass, Λ̃), before the sampling prior is divided out."""

    kind: str
    means: tuple[float, ...]
    widths: tuple[float, ...]
    effective_samples: float | None  # None if the numbers do not come from samples


def same_observation(a: Sequence[Any], b: Sequence[Any]) -> bool:
    """Whether two signatures, or the lists that JSON makes of them, describe the same data.

    A pulsar's mass matches mass-radius samples with that mass and error, since they have it built in.
    """
    one, other = Signature(*a), Signature(*b)
    if (one.kind == "mass_tidal") != (other.kind == "mass_tidal"):
        return False
    noise = 3 * math.sqrt(sum(1 / s.effective_samples for s in (one, other) if s.effective_samples))
    return all(
        abs(mean_a - mean_b) <= (_MEAN_TOLERANCE + noise) * max(width_a, width_b)
        and abs(math.log(width_a / width_b)) <= _WIDTH_TOLERANCE + noise
        for mean_a, mean_b, width_a, width_b in zip(
            one.means, other.means, one.widths, other.widths, strict=False
        )
    )
