"""From a chain to what is reported of it: samples with their stars, bands, intervals and diagnostics."""

from functools import partial
from typing import Any

import numpy as np

from pmeos_mpi.arrays import Arrays, Floats
from pmeos_mpi.formats.eos import Eos
from pmeos_mpi.inference.floor import narrowed_width_km
from pmeos_mpi.inference.radius_curves import RadiusCurve, kernel_density, sample_density
from pmeos_mpi.inference.target import CONSTRAINTS, MAX_MASS, RADII, Target
from pmeos_mpi.inference.tempering import DERIVED, LOG_LIKELIHOOD
from pmeos_mpi.inference.weights import LEVELS, normalised, quantiles, resample
from pmeos_mpi.physics.polytrope import PARAMETERS
from pmeos_mpi.physics.relation import MASSES
from pmeos_mpi.physics.stars import solve_stars
from pmeos_mpi.pipeline.inputs import Inputs
from pmeos_mpi.pipeline.job import Method
from pmeos_mpi.pipeline.targets import Bank
from pmeos_mpi.runtime.pool import Pool

BAND_MASSES = np.linspace(1.0, 2.6, 33)
BAND_LEVELS = (0.05, 0.16, 0.5, 0.84, 0.95)
_BAND_SAMPLES, _PRIOR_SAMPLES, _DENSITY_POINTS = 4000, 2000, 400
Summary = dict[str, Any]


def by_mass(values: Any) -> dict[str, Any]:
    return {str(mass): value for mass, value in zip(MASSES, np.asarray(values).tolist(), strict=True)}


def _star_columns(masses: Floats, parameters: Floats) -> Floats:
    stars = solve_stars(parameters, masses)
    return np.column_stack([stars.radius_km, stars.tidal_deformability, stars.max_sound_speed])


def _stars(pool: Pool, parameters: Floats, masses: Any) -> list[Floats]:
    """Radius, Λ and highest sound speed."""
    return np.hsplit(
        pool.map_rows(partial(_star_columns, masses), parameters), [len(masses), 2 * len(masses)]
    )


def _bands(pool: Pool, parameters: Floats) -> Arrays:
    radius_km, tidal, _ = _stars(pool, parameters, BAND_MASSES)
    return {
        "mass": BAND_MASSES,
        "levels": np.array(BAND_LEVELS),
        "radius_km": quantiles(radius_km, levels=BAND_LEVELS),
        "tidal_deformability": quantiles(tidal, levels=BAND_LEVELS),
        "share_reaching": np.isfinite(radius_km).mean(axis=0),
    }


def _under(group: str, arrays: Arrays) -> Arrays:
    return {f"{group}/{name}": array for name, array in arrays.items()}


def _densities(curves: list[RadiusCurve]) -> Arrays:
    """Each on points of its own, which resolve it however narrow it is."""
    low_km, high_km = np.transpose([curve.quantiles([1e-5, 1 - 1e-5]) for curve in curves])
    radius_km = np.linspace(low_km, high_km, _DENSITY_POINTS, axis=1)
    density = [np.exp(curve.as_density()(points)) for curve, points in zip(curves, radius_km, strict=True)]
    return {"radius_km": radius_km, "density": np.array(density)}


def describe_truth(eos: Eos) -> tuple[Summary, Arrays]:
    stars, curve = eos.stars(), eos.stars(BAND_MASSES)
    summary = {
        "eos": eos.name,
        "parameters": eos.parameters and dict(zip(PARAMETERS, eos.parameters, strict=True)),
        "radius_km": by_mass(stars.radius_km[0]),
        "tidal_deformability": by_mass(stars.tidal_deformability[0]),
        "max_mass": stars.max_mass[0],
    }
    arrays = {"radius_km": curve.radius_km[0], "tidal_deformability": curve.tidal_deformability[0]}
    return summary, _under("truth", arrays | {"mass": BAND_MASSES})


def stacked_posteriors(inputs: Inputs, posterior: Target) -> tuple[list[RadiusCurve], list[RadiusCurve]]:
    """The priors and posteriors of Eq. 7, for the paper method's target."""
    priors = [curve for _, curve in posterior.prior] or [RadiusCurve.flat(inputs.radii)] * len(MASSES)
    return priors, [
        stack.times(prior) for (_, stack), prior in zip(posterior.likelihood, priors, strict=True)
    ]


def prior_quantiles(inputs: Inputs, method: Method, posterior: Target, bank: Bank) -> Floats:
    """Of each radius. The paper method's prior is that of Eq. 7, before Eq. 9 multiplies the four."""
    if method == "paper":
        return np.array([curve.quantiles() for curve in stacked_posteriors(inputs, posterior)[0]])
    return quantiles(bank.features[:, RADII], normalised(posterior.log_prior(bank.features)))


def describe_method(
    pool: Pool, inputs: Inputs, method: Method, posterior: Target, found: Arrays, bank: Bank, chain: Arrays
) -> tuple[Summary, Arrays]:
    parameters, values = (chain[name].reshape(-1, chain[name].shape[2]) for name in ("parameters", "values"))
    radius_km, max_mass, ess = (
        values[:, DERIVED][:, RADII],
        values[:, DERIVED][:, MAX_MASS],
        float(chain["ess"]),
    )
    _, tidal, sound_speed = _stars(pool, parameters, MASSES)
    rng = np.random.default_rng(0)
    prior_weight = normalised(log_prior := posterior.log_prior(bank.features))
    bank_radius_km = bank.features[:, RADII]

    densities = [sample_density(column, inputs.radii) for column in radius_km.T]
    priors = [kernel_density(column, prior_weight, inputs.radii, reflect=True) for column in bank_radius_km.T]
    # The quantile at a level one standard error to either side gives the quantile's own error.
    spread = np.sqrt(np.multiply(LEVELS, np.subtract(1, LEVELS)) / ess)
    errors = quantiles(radius_km, levels=LEVELS + spread) - quantiles(radius_km, levels=LEVELS - spread)
    log_evidence = float(chain["log_evidence"])
    summary = {
        "radius_km": by_mass(quantiles(radius_km)),
        "tidal_deformability": by_mass(quantiles(tidal)),
        "max_mass": quantiles(max_mass),
        "parameters": dict(zip(PARAMETERS, quantiles(parameters), strict=True)),
        "ess": round(ess),
        "monte_carlo_error_km": by_mass(errors / 2),
        "prior_radius_km": by_mass(prior_quantiles(inputs, method, posterior, bank)),
        "information_nats": max(values[:, LOG_LIKELIHOOD].mean() - log_evidence, 0.0),
        "log_evidence": log_evidence,
        "log_evidence_error": chain["log_evidence_error"],
        "sampler": {
            "walkers": chain["parameters"].shape[1],
            **{name: chain[name] for name in ("steps", "stride", "autocorrelation_steps")},
            **{name: chain[name] for name in ("betas", "acceptance", "jump_acceptance", "swap_acceptance")},
        },
    }
    samples = dict(zip(PARAMETERS, parameters.T, strict=True)) | {
        "radius_km": radius_km,
        "tidal_deformability": tidal,
        "max_mass": max_mass,
        "max_sound_speed": sound_speed[:, 0],
        "log_likelihood": values[:, LOG_LIKELIHOOD],
    }
    arrays = {
        "radius_km": inputs.radii.values,
        "log_likelihood": found["log_likelihood"],
        **_under("posterior", samples),
        **_under("posterior_density", _densities(densities)),
        **_under("bands", _bands(pool, rng.permutation(parameters)[:_BAND_SAMPLES])),
        **_under("prior_bands", _bands(pool, bank.parameters[resample(log_prior, _PRIOR_SAMPLES, rng)])),
    }

    pairs = {}
    if method == "paper":
        priors, stacked = stacked_posteriors(inputs, posterior)
        summary["stacked_radius_km"] = by_mass([curve.quantiles() for curve in stacked])
        arrays |= _under("stacked_density", _densities(stacked))
        pairs = {"stacked_from_prior": (stacked, priors), "posterior_from_stacked": (densities, stacked)}
    elif "table" in found:
        summary["diagnostics"] = _diagnostics(inputs, posterior, found, bank, radius_km)
    arrays |= _under("prior_density", _densities(priors))
    summary["kl_divergence_nats"] = {
        name: by_mass([one.divergence_from(other) for one, other in zip(*pair, strict=True)])
        for name, pair in ({"posterior_from_prior": (densities, priors)} | pairs).items()
    }
    if inputs.compare:
        summary["compared_eos"] = _compare(inputs, posterior, log_evidence)
    return summary, _under(method, arrays)


def floor_width_km(inputs: Inputs, posterior: Target, found: Arrays, bank: Bank) -> Floats:
    """The 90 % width of each radius that endless events would leave."""
    log_prior = posterior.log_prior(bank.features) + bank.features[:, CONSTRAINTS]
    likelihood = RadiusCurve.refined(inputs.radii, found["log_floor"])
    return narrowed_width_km(bank.features[:, RADII], log_prior, inputs.prediction.weights, likelihood)


def _diagnostics(inputs: Inputs, posterior: Target, found: Arrays, bank: Bank, radius_km: Floats) -> Summary:
    floor_km = floor_width_km(inputs, posterior, found, bank)
    low, high = inputs.prediction.radius_range_km
    predicting_km = radius_km @ inputs.prediction.weights
    shares = found["top_information"] / max(found["information"], 1e-300)
    return {
        "most_informative_events": [
            {"name": name.decode(), "information_nats": information, "share": share}
            for name, information, share in zip(
                found["top_name"], found["top_information"], shares, strict=True
            )
        ],
        "events_outside_fitted_range": found["outside"] / found["events"],
        "posterior_outside_fitted_radii": np.mean((predicting_km < low) | (predicting_km > high)),
        "relation_floor_km": by_mass(floor_km),
        "relation_share_of_interval": by_mass(np.minimum(floor_km / np.ptp(quantiles(radius_km), axis=1), 1)),
        "silent_share": found["silent_share"],
        "effective_curves": found["effective_curves"],
    }


def _compare(inputs: Inputs, posterior: Target, log_evidence: float) -> list[Summary]:
    """One EoS has no parameters, so its evidence is its likelihood."""
    features = np.vstack([posterior.model.features_of(eos.stars(curve=True)) for eos in inputs.compare])
    values = posterior.log_likelihood(features).tolist()
    return [
        {
            "eos": eos.name,
            "log_likelihood": value,
            "log_bayes_factor_against_first": value - values[0],
            "log_bayes_factor_against_polytropes": value - log_evidence,
        }
        for eos, value in zip(inputs.compare, values, strict=True)
    ]
