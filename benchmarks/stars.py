"""`solve_stars` beside LALSuite and jester, on one core: CPU time for one EoS's radii, Λ and maximum mass.

    python benchmarks/stars.py

All solve the same draws from the prior box that reach 1.8 M☉. A peer that is not installed is skipped:
pip install lalsuite==7.26.16 jesterTOV==0.1.1
"""

from importlib.metadata import PackageNotFoundError, version

import numpy as np
from timing import one_core, seconds

from pmeos_mpi.arrays import Floats
from pmeos_mpi.physics import constants
from pmeos_mpi.physics.eos_rows import polytrope_rows
from pmeos_mpi.physics.polytrope import BOX
from pmeos_mpi.physics.stars import solve_stars

PEER_DRAWS = 48
LARGEST_RADIUS_KM = 20  # LALSuite crashes on far larger stars

Peer = tuple[float, Floats]  # seconds an EoS, and R1.4 in km


def lalsuite(draws: Floats) -> Peer:
    import lal
    import lalsimulation as sim

    families = []

    def work() -> None:
        for log_p1, *gammas in draws:
            eos = sim.SimNeutronStarEOS4ParameterPiecewisePolytrope(log_p1 - 1, *gammas)  # in Pa
            families.append(sim.CreateSimNeutronStarFamily(eos))

    elapsed = seconds(work, 2)
    radii = [sim.SimNeutronStarRadius(1.4 * lal.MSUN_SI, family) / 1e3 for family in families[: len(draws)]]
    return elapsed / len(draws), np.array(radii)


def jester(draws: Floats) -> Peer:
    """Compiled beforehand, with its tables ready; the faster of one EoS at a time and all at once."""
    import jax
    from jesterTOV.eos import Interpolate_EOS_model, construct_family

    def table(parameters: Floats) -> tuple:
        rows = polytrope_rows(parameters, 500)
        pressure = rows.pressure_dyn_cm2 * constants.DYN_PER_CM2 / constants.MEV_PER_FM3
        energy = rows.energy_density_g_cm3 * constants.G_PER_CM3 / constants.MEV_PER_FM3
        # The baryon density only places jester's lightest star.
        return Interpolate_EOS_model().interpolate_eos(energy / 939, pressure, energy)

    def family(eos: tuple) -> tuple:
        return construct_family(eos, min_nsat=1.0)

    tables = [table(row) for row in draws]
    stacked = tuple(map(jax.numpy.stack, zip(*tables, strict=True)))
    one, many = jax.jit(family), jax.jit(jax.vmap(family))
    elapsed = min(
        seconds(lambda: jax.block_until_ready([one(eos) for eos in tables]), 3),
        seconds(lambda: jax.block_until_ready(many(stacked)), 3),
    )
    radii = [np.interp(1.4, mass, radius) for _, mass, radius, _ in map(one, tables)]
    return elapsed / len(draws), np.array(radii)


def main() -> None:
    one_core()
    box = np.random.default_rng(2024).uniform(*BOX.T, (4000, 4))
    stars = solve_stars(box)
    draws = box[(stars.max_mass > 1.8) & (stars.radius_km[:, 0] < LARGEST_RADIUS_KM)]
    ours = seconds(lambda: solve_stars(draws), 10) / len(draws)
    print(f"{f'solve_stars with Λ, {len(draws)} EoS a call':<46}{ours * 1e6:10.1f} µs an EoS")
    for label, rows, options in [
        ("  256 a call", draws[:256], {}),
        ("  256 a call, without Λ", draws[:256], {"tidal": False}),
        ("  256 a call, with whole curves", draws[:256], {"curve": True}),
        ("  one a call", draws[:1], {}),
        ("  the whole prior box", box, {}),
    ]:
        elapsed = seconds(lambda rows=rows, options=options: solve_stars(rows, **options), 20)
        print(f"{label:<46}{elapsed / len(rows) * 1e6:10.1f} µs an EoS")

    shared = draws[:PEER_DRAWS]
    for package, peer in [("lalsuite", lalsuite), ("jesterTOV", jester)]:
        try:
            label = f"{package} {version(package)}"
        except PackageNotFoundError:
            print(f"{package}: not installed, skipped")
            continue
        elapsed, radii = peer(shared)
        difference = np.nanmedian(np.abs(radii - solve_stars(shared, [1.4]).radius_km[:, 0]))
        print(
            f"{label:<46}{elapsed * 1e6:10.1f} µs an EoS: {elapsed / ours:,.0f}× as long; "
            f"R1.4 differs by {difference:.4f} km (median)"
        )


if __name__ == "__main__":
    main()
