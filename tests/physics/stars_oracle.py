"""A second star solver, for the tests. It shares no code, variable or method with the product's.

SciPy's DOP853 integrates (ln r, ln m, y) in the log-enthalpy h, through w = ln((h_c − h) / h), which is
smooth at both the centre and the surface. SciPy finds the peaks and the masses. Units are SI with G = c = 1,
in metres.
"""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize.elementwise import find_minimum, find_root

G, C = 6.67430e-11, 299792458.0
DENSITY, PRESSURE, SUN = 1e3 * G / C**2, 0.1 * G / C**4, 1.3271244e20 / C**2
SCAN = np.linspace(12.7, 16.7, 121)  # log10 of the central density, in g/cm³


def polytropes(log_p1, gamma1, gamma2, gamma3):
    """Rows of lowest density, Γ, K, a and lowest h for eight pieces, in which ε = (1 + a) ρ + p / (Γ − 1)."""
    k_crust, crust = 3.593885515256112e13, 1.35692395
    k1 = 10**log_p1 / 10 ** (14.7 * gamma1)
    with np.errstate(over="ignore"):
        meeting = np.float64(k_crust / k1) ** (1 / (gamma1 - crust))
    if meeting >= 10**14.7:
        return None
    joints, bridge = [meeting, meeting], gamma1
    if meeting < 2.62780487e12:
        joints, bridge = [5e12, 1e13], np.log2(k1 * 1e13**gamma1 / (k_crust * 5e12**crust))
    rho = DENSITY * np.array([0, 2.44033979e7, 3.78358138e11, 2.62780487e12, *joints, 10**14.7, 1e15])
    gamma = np.array([1.58424999, 1.28732904, 0.62223344, crust, bridge, gamma1, gamma2, gamma3])
    k = np.cumprod([1, *rho[1:] ** -np.diff(gamma)])
    k *= PRESSURE * k_crust / DENSITY**crust / k[3]
    ratio = k[1:] * rho[1:] ** (gamma[1:] - 1)
    a = np.cumsum([0, *-ratio * np.diff(1 / (gamma - 1))])
    h = np.log1p(a[1:] + ratio * gamma[1:] / (gamma[1:] - 1))
    return np.array([rho, gamma, k, a, [0, *h]])


def _matter(h, gamma, k, a):
    ratio = (np.expm1(h) - a) * (gamma - 1) / gamma
    rho = (ratio / k) ** (1 / (gamma - 1))
    return rho * ratio, rho * (1 + a + ratio / (gamma - 1))


def _slopes(t, state, hc, w0, w1, gamma, k, a):
    log_r, log_m, y = state.reshape(3, -1)
    r, m = np.exp(log_r), np.exp(log_m)
    h = hc / (1 + np.exp(w0 + t * (w1 - w0)))
    p, e = _matter(h, gamma, k, a)
    f, area = 1 - 2 * m / r, 4 * np.pi * r * r
    pull = (m / r + area * p) / f
    source = (area * (5 * e + 9 * p + (e + p) ** 2 / (gamma * p)) - 6) / f - 4 * pull**2
    dy = -y * y - y * (1 + area * (p - e)) / f - source
    dlog_r = (w1 - w0) * h * (1 - h / hc) / pull
    return np.concatenate([dlog_r, dlog_r * area * r * e / m, dlog_r * dy])


def love(c, y):
    """Λ from the surface's compactness and y, as Hinderer (2008) prints it."""
    inner = (1 - 2 * c) ** 2 * (2 - y + 2 * c * (y - 1))
    below = 2 * c * (6 - 3 * y + 3 * c * (5 * y - 8)) + 3 * inner * np.log1p(-2 * c)
    below += 4 * c**3 * (13 - 11 * y + c * (3 * y - 2) + 2 * c**2 * (1 + y))
    return 2 / 3 * 8 / 5 * inner / below


def stars(eos, log_density, tolerance=1e-10):
    """Mass, radius in km and Λ; `eos` is (stars, 5, pieces)."""
    density = DENSITY * 10**log_density
    own = (eos[:, 0] <= density[:, None]).sum(axis=1) - 1
    _, gamma, k, a, _ = eos[np.arange(len(eos)), :, own].T
    hc = np.log1p(a + k * density ** (gamma - 1) * gamma / (gamma - 1))
    p, e = _matter(hc, gamma, k, a)
    w = np.full(len(eos), -16.0)
    r = np.sqrt(3 * hc * np.exp(w) / (2 * np.pi * (e + 3 * p)))
    state = np.array([np.log(r), np.log(4 / 3 * np.pi * r**3 * e), np.full(len(eos), 2.0)])
    for piece in reversed(range(eos.shape[2])):
        _, gamma, k, a, foot = eos[:, :, piece].T
        foot = np.maximum(foot, 1e-10 * hc)
        end = np.log(np.maximum(hc / foot - 1, np.exp(w)))
        on = end > w + 1e-12
        if on.any():
            arguments = [column[on] for column in (hc, w, end, gamma, k, a)]
            with np.errstate(all="ignore"):  # in trial steps that it rejects
                path = solve_ivp(
                    _slopes,
                    (0, 1),
                    state[:, on].ravel(),
                    "DOP853",
                    [1],
                    args=arguments,
                    rtol=1e-13,
                    atol=tolerance,
                )
            state[:, on], w = path.y.reshape(3, -1), np.maximum(w, end)
    r, m = np.exp(state[:2])
    return m / SUN, r / 1e3, love(m / r, state[2])


def solve(parameters, masses=(1.2, 1.4, 1.6, 1.8)):
    """Radii and Λ, each (n, masses), and the maximum masses. Every row must be an EoS."""
    eos = np.array([polytropes(*row) for row in parameters])
    n, masses = len(eos), np.asarray(masses)
    grid = np.tile(SCAN, (n, 1))
    scan, size, _ = np.reshape(stars(np.repeat(eos, len(SCAN), axis=0), grid.ravel(), 1e-7), (3, n, -1))
    scan[size > 300] = 0  # the unstable stars between white dwarfs and neutron stars

    def excess(x, row, mass):
        return mass - stars(eos[row.astype(int)], x)[0]

    row, i = np.nonzero((scan[:, 1:-1] > scan[:, :-2]) & (scan[:, 1:-1] >= scan[:, 2:]))
    peak = find_minimum(
        excess, (SCAN[i], SCAN[i + 1], SCAN[i + 2]), args=(row, 0.0), tolerances={"xatol": 1e-4}
    )
    row, i = row[peak.success], i[peak.success]
    grid[row, i + 1], scan[row, i + 1] = peak.x[peak.success], -peak.f_x[peak.success]
    max_mass = np.full(n, np.nan)
    np.fmax.at(max_mass, row, scan[row, i + 1])

    rises = (scan[:, None, :-1] < masses[:, None]) & (masses[:, None] <= scan[:, None, 1:])
    row, column = np.nonzero(rises.any(axis=2))
    i = rises.argmax(axis=2)[row, column]
    root = find_root(
        excess, (grid[row, i], grid[row, i + 1]), args=(row, masses[column]), tolerances={"xatol": 1e-8}
    )
    radius, tidal = np.full((2, n, len(masses)), np.nan)
    _, radius[row, column], tidal[row, column] = stars(eos[row], root.x)
    return radius, tidal, max_mass
