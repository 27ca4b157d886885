"""The prior and likelihood of the EoS parameters Υ, by either method.

Both are functions of an EoS's radii, tabulated beforehand, so a sampler step never looks at an event.
"""

from dataclasses import dataclass, replace

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.inference.constraints import Constraint
from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.inference.radius_curves import RadiusCurve, kernel_density
from pmeos_mpi.physics.polytrope import BOX
from pmeos_mpi.physics.relation import MASSES
from pmeos_mpi.physics.stars import Stars, solve_stars

# Columns of an EoS's features.
RADII, MAX_MASS, SOUND_SPEED, CONSTRAINTS = slice(0, 4), 4, 5, 6
# Where the flat prior gives a radius this little of its peak density, no supplied prior is raised further.
_MIN_INDUCED = 1e-3

# A function of a weighted mean of the four radii.
Term = tuple[Floats, RadiusCurve]
RadiusSamples = dict[float, tuple[Floats, Floats]]  # by mass: radii in km, and weights


@dataclass(frozen=True)
class Model:
    """The costly part: from parameters to all that the prior and likelihood need to know of their stars."""

    min_max_mass: float
    max_sound_speed: float = np.inf
    constraints: tuple[Constraint, ...] = ()

    def features(self, parameters: Floats) -> Floats:
        curve = any(constraint.needs_curve for constraint in self.constraints)
        limits = {"min_max_mass": self.min_max_mass, "max_sound_speed": self.max_sound_speed}
        return self.features_of(solve_stars(parameters, tidal=False, curve=curve, **limits))

    def features_of(self, stars: Stars) -> Floats:
        features = np.zeros((len(stars.max_mass), CONSTRAINTS + 1))
        features[:, RADII] = stars.radius_km
        features[:, MAX_MASS], features[:, SOUND_SPEED] = stars.max_mass, stars.max_sound_speed
        for constraint in self.constraints:
            features[:, CONSTRAINTS] += constraint.log_likelihood(stars)
        return features


@dataclass(frozen=True)
class Target:
    model: Model
    radii: Grid
    prior: tuple[Term, ...] = ()
    likelihood: tuple[Term, ...] = ()

    def log_prior(self, features: Floats) -> Floats:
        return self.log_densities(features)[0]

    def log_likelihood(self, features: Floats) -> Floats:
        return self.log_densities(features)[1]

    def log_densities(self, features: Floats) -> Floats:
        """ln prior, up to a constant and for parameters inside the box, and ln likelihood."""
        # With rows of four numbers, NumPy would spend most of its time starting on each.
        radius_km = np.ascontiguousarray(features[:, RADII].T)
        inside = (radius_km.min(axis=0) >= self.radii.low) & (radius_km.max(axis=0) <= self.radii.high)
        totals, radius_km = np.full((2, len(features)), -np.inf), radius_km.compress(inside, axis=1)
        for total, terms in zip(totals, (self.prior, self.likelihood), strict=True):
            # Not a matrix product, whose rounding would depend on the other rows.
            total[inside] = sum(curve((weights[:, None] * radius_km).sum(axis=0)) for weights, curve in terms)
        totals[0, ~(features[:, SOUND_SPEED] <= self.model.max_sound_speed)] = -np.inf
        totals[1] += features[:, CONSTRAINTS]
        return totals


def in_box(parameters: Floats) -> np.ndarray:
    columns = np.ascontiguousarray(parameters.T)
    return np.all((columns >= BOX[:, :1]) & (columns <= BOX[:, 1:]), axis=0)


def only(mass: float) -> Floats:
    """The weights that pick one radius."""
    return np.eye(len(MASSES))[MASSES.index(mass)]


def paper_priors(samples: RadiusSamples, radii: Grid) -> list[RadiusCurve]:
    """p(R) of Eq. 7, for each of MASSES."""
    return [
        kernel_density(*samples[mass], radii) if mass in samples else RadiusCurve.flat(radii)
        for mass in MASSES
    ]


def paper_target(model: Model, radii: Grid, samples: RadiusSamples, stacks: Floats) -> Target:
    """Eq. 9: the product of the four stacked posteriors of Eq. 7, each with its prior."""
    weights = [only(mass) for mass in MASSES]
    priors = zip(weights, paper_priors(samples, radii), strict=True)
    likelihoods = zip(weights, (RadiusCurve.refined(radii, stack) for stack in stacks), strict=True)
    return Target(model, radii, tuple(priors) if samples else (), tuple(likelihoods))


def calibrated_prior(model: Model, radii: Grid, samples: RadiusSamples, mass: float, bank: Floats) -> Target:
    """A supplied prior enters once, over the density that the flat prior induces in that radius.

    `bank` holds the features of draws that are flat in the box.
    """
    target = Target(model, radii)
    if not samples:
        return target
    radius_km = bank[np.isfinite(target.log_prior(bank)), MASSES.index(mass)]
    induced = kernel_density(radius_km, np.ones(len(radius_km)), radii, reflect=True)
    floored = np.maximum(induced.log_value, induced.log_value.max() + np.log(_MIN_INDUCED))
    supplied = kernel_density(*samples[mass], radii, keep_width=True)
    return replace(target, prior=((only(mass), supplied.times(replace(induced, log_value=floored), -1)),))


def with_likelihood(prior: Target, weights: Floats, log_likelihood: Floats) -> Target:
    return replace(prior, likelihood=((weights, RadiusCurve.refined(prior.radii, log_likelihood)),))
