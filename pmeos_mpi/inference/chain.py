"""A tempered chain, with a record of bounded size and an honest count of its effective samples.

Swaps shuffle the walkers, which makes each look far less correlated than the ensemble is. So everything is
judged from the ensemble's mean, as one time series.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pmeos_mpi.arrays import Arrays, Floats
from pmeos_mpi.inference.annealing import Rung
from pmeos_mpi.inference.mixtures import Mixture
from pmeos_mpi.inference.tempering import DERIVED, Ensemble, Evaluate, Jumps
from pmeos_mpi.inference.weights import log_sum_exp

# An autocorrelation time is only known once the chain is this many of them long.
MIN_LENGTH = 32
_JUMPS_A_STEP = 2
_STEPS_A_BATCH, _MOST_JUMPS = 8, 2**15  # of those that are evaluated together
_FIRST_STRIDE, _MIN_SNAPSHOTS = 1, 64
_FITTED_DRAWS, _MIXTURE = 2048, ("mean", "covariance", "share")
_BURN_IN = 0.1  # the walkers start from annealed draws, so little is needed


@dataclass(frozen=True)
class Convergence:
    ess: float  # of the worst parameter or derived quantity
    autocorrelation_steps: float
    length: float  # in autocorrelation times

    def progress(self, ess: float) -> float:
        """1 or more once `ess` is reached and can be trusted."""
        return min(self.ess / ess, self.length / MIN_LENGTH)


def start_state(rungs: list[Rung], walkers: int, rng: np.random.Generator, map_: Callable = map) -> Arrays:
    """`map_` may be a pool's."""
    draws = [rung.draws(_FITTED_DRAWS, rng) for rung in rungs[::-1]]
    jumps = [mixture.arrays() for mixture in map_(Mixture.fitted, draws)]
    return {name: np.array([jump[name] for jump in jumps]) for name in _MIXTURE} | {
        "betas": np.array([rung.beta for rung in rungs[::-1]]),
        "p0": np.array([rung.draws(walkers, rng) for rung in rungs[::-1]]),
        "seed": np.array(rng.integers(2**32)),
    }


class Chain:
    """Built from `start_state`, or from its own `state`, after which it goes on exactly as it would have."""

    def __init__(self, evaluate: Evaluate, state: Arrays, most_snapshots: int) -> None:
        self._evaluate, self._most = evaluate, most_snapshots + most_snapshots % 2
        self._fixed = {name: state[name] for name in ("betas", "seed", *_MIXTURE)}
        mixtures = list(map(Mixture, *(state[name] for name in _MIXTURE)))
        self.ensemble = Ensemble(evaluate, state["betas"], state["p0"], mixtures, int(state["seed"]))
        self._batch: tuple[int, Jumps] | None = None
        self.stride = int(state.get("stride", _FIRST_STRIDE))
        self._snapshots = {name: list(state.get(name, ())) for name in ("parameters", "values", "stones")}
        if "time" in state:
            self.ensemble.restore(state)

    @property
    def betas(self) -> Floats:
        return self._fixed["betas"]

    @property
    def steps(self) -> int:
        return self.ensemble.time

    @property
    def snapshots(self) -> int:
        return len(self._snapshots["parameters"])

    def state(self) -> Arrays:
        self._evaluate_snapshots()
        snapshots = {name: np.array(rows) for name, rows in self._snapshots.items()}
        return self._fixed | self.ensemble.state() | snapshots | {"stride": np.array(self.stride)}

    def advance(self) -> None:
        """Go on to the next snapshot. When there are too many, every other one is dropped."""
        if self.snapshots == self._most:
            self.stride *= 2
            self._snapshots = {name: rows[1::2] for name, rows in self._snapshots.items()}
        self.ensemble.advance(self.stride, self._next_jumps)
        cold, log_likelihood = self.ensemble.positions[0].copy(), self.ensemble.log_likelihood
        half_gaps = -np.diff(self.betas)[:, None] / 2
        stones = log_sum_exp(
            np.array([half_gaps * log_likelihood[1:], -half_gaps * log_likelihood[:-1]]), axis=2
        )
        self._snapshots["parameters"].append(cold)
        self._snapshots["stones"].append(stones)

    def _next_jumps(self) -> Jumps:
        """A batch is seeded by its number, so a checkpoint need not hold it."""
        a_step = _JUMPS_A_STEP * self.ensemble.log_likelihood.size
        steps = min(_STEPS_A_BATCH, max(_MOST_JUMPS // a_step, 1))
        number, step = divmod(self.steps - 1, steps)
        if self._batch is None or self._batch[0] != number:
            random = np.random.RandomState([int(self._fixed["seed"]), number])
            self._batch = number, self.ensemble.propose(_JUMPS_A_STEP * steps, random)
        return Jumps(*(each[:, _JUMPS_A_STEP * step : _JUMPS_A_STEP * (step + 1)] for each in self._batch[1]))

    def _evaluate_snapshots(self) -> None:
        """ptemcee keeps no derived quantities. They are worked out when wanted, for many snapshots at once."""
        if new := self._snapshots["parameters"][len(self._snapshots["values"]) :]:
            self._snapshots["values"] += np.split(self._evaluate(np.concatenate(new)), len(new))

    def kept(self, name: str) -> Floats:
        """The snapshots after burn-in. Those of the cold chain are (snapshots, walkers, columns)."""
        self._evaluate_snapshots()
        rows = self._snapshots[name]
        return np.array(rows[int(_BURN_IN * len(rows)) :])

    def convergence(self) -> Convergence:
        if self.snapshots < _MIN_SNAPSHOTS:
            return Convergence(0.0, np.inf, 0.0)
        samples = np.concatenate([self.kept("parameters"), self.kept("values")[..., DERIVED]], axis=2)
        means = samples.mean(axis=1)
        times = np.array([autocorrelation_time(series) for series in means.T])
        ess = len(means) * samples.var(axis=(0, 1)) / (times * means.var(axis=0))
        ess = min(float(ess.min()), means.shape[0] * samples.shape[1])
        return Convergence(ess, float(times.max() * self.stride), float(len(means) / times.max()))

    def log_evidence(self) -> tuple[float, float]:
        """By stepping stones, and its error. Each stone lies halfway between two chains, and is reached from both."""
        stones = self.kept("stones")
        totals = log_sum_exp(stones, axis=0)
        shares = np.exp(stones - totals)
        series = np.sum(shares[:, 0] - shares[:, 1], axis=1)
        error = np.sqrt(len(series) * series.var() * autocorrelation_time(series))
        return float(np.sum(totals[0] - totals[1])), float(error)


def autocorrelation_time(series: Floats) -> float:
    """Geyer's initial monotone sequence estimate, and never under 1."""
    spectrum = np.abs(np.fft.rfft(series - series.mean(), 2 * len(series))) ** 2
    covariance = np.fft.irfft(spectrum)[: len(series) // 2 * 2]
    if covariance[0] <= 0:
        return 1.0
    pairs = np.minimum.accumulate(covariance.reshape(-1, 2).sum(axis=1)).clip(0)
    return max(float(2 * pairs.sum() / covariance[0] - 1), 1.0)
