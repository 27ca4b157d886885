"""ptemcee's parallel-tempered ensemble, evaluated in batches. This is the only module that imports ptemcee.

Its stretch move takes about 200 steps to cross the curved region of allowed EoS. So after each of its steps,
every walker also tries jumps to fresh draws from a fixed mixture that was fitted at its temperature
(independence Metropolis-Hastings), which brings that down to a few. The draws do not depend on where the
walkers are, so those of many steps can be evaluated at once, and share well between ranks.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pmeos_mpi.arrays import Arrays, Floats
from pmeos_mpi.inference.mixtures import Mixture

# On import, ptemcee starts MPI for a pool that is not used here, and fails if there is no MPI library. So unless
# MPI is loaded already, that one import is made to find it missing, which ptemcee allows for.
_modules: dict[str, Any] = sys.modules
_modules.setdefault("mpi4py.MPI", None)
try:
    import ptemcee
finally:
    if _modules["mpi4py.MPI"] is None:
        del _modules["mpi4py.MPI"]

# Maps (n, dimensions) to (n, 2 + k): ln prior, ln likelihood, and k quantities whose convergence matters too.
Evaluate = Callable[[Floats], Floats]
LOG_PRIOR, LOG_LIKELIHOOD, DERIVED = 0, 1, slice(2, None)

_STATE = (
    "_p0",
    "_logposterior0",
    "_loglikelihood0",
    "nswap",
    "nswap_accepted",
    "nprop",
    "nprop_accepted",
    "jumps_accepted",
)


class Jumps(NamedTuple):
    """Where each walker may jump to. Arrays start with (temperatures, jumps, walkers)."""

    positions: Floats
    log_likelihood: Floats
    log_posterior: Floats  # tempered
    log_density: Floats  # of the mixture that drew them
    log_uniform: Floats


class Ensemble(ptemcee.Sampler):
    """`positions` is (temperatures, walkers, dimensions), and `betas` falls from first to last."""

    def __init__(
        self, evaluate: Evaluate, betas: Floats, positions: Floats, mixtures: list[Mixture], seed: int
    ) -> None:
        super().__init__(*positions.shape[1:], None, None, betas=betas, random=np.random.RandomState(seed))
        self._evaluate_rows, self._mixtures = evaluate, mixtures
        self._p0 = np.array(positions, order="C")  # ptemcee updates it through reshaped views

    def reset(self) -> None:
        """ptemcee's own fails on NumPy 2."""
        self._time = 0
        self._logposterior0: Any = None
        self._loglikelihood0: Any = None
        self.nswap, self.nswap_accepted, self.jumps_accepted = np.zeros((3, self.ntemps))
        self.nprop, self.nprop_accepted = np.zeros((2, self.ntemps, self.nwalkers))

    def _evaluate(self, positions: Floats) -> tuple[Floats, Floats]:
        values = self._evaluate_rows(positions.reshape(-1, self.dim))
        log_likelihood, log_prior = (
            values[:, [LOG_LIKELIHOOD, LOG_PRIOR]].T.reshape(2, self.ntemps, -1).copy()
        )
        return log_likelihood, log_prior

    def advance(self, steps: int, next_jumps: Callable[[], Jumps] | None = None) -> None:
        """By default, one jump follows each step."""
        for _ in range(steps):
            self.run_mcmc(iterations=1, storechain=False)
            self._jump(next_jumps() if next_jumps else self.propose(1, self._random))

    def propose(self, jumps: int, random: np.random.RandomState) -> Jumps:
        uniform = random.random_sample((2, self.ntemps, jumps * self.nwalkers))
        positions = random.standard_normal((*uniform.shape[1:], self.dim))
        for rung, mixture in enumerate(self._mixtures):
            positions[rung] = mixture.draw(uniform[0, rung], positions[rung])
        log_likelihood, log_prior = self._evaluate(positions)
        log_posterior = self._tempered_likelihood(log_likelihood) + log_prior
        arrays = positions, log_likelihood, log_posterior, self._log_density(positions), np.log(uniform[1])
        return Jumps(*(each.reshape(self.ntemps, jumps, self.nwalkers, *each.shape[2:]) for each in arrays))

    def _log_density(self, positions: Floats) -> Floats:
        return np.array(list(map(Mixture.log_density, self._mixtures, positions)))

    def _jump(self, jumps: Jumps) -> None:
        here, count = self._log_density(self._p0), jumps.positions.shape[1]
        for index in range(count):
            positions, log_likelihood, log_posterior, there, log_uniform = (each[:, index] for each in jumps)
            accepted = log_uniform < here - there + log_posterior - self._logposterior0
            np.copyto(self._p0, positions, where=accepted[..., None])
            np.copyto(self._logposterior0, log_posterior, where=accepted)
            np.copyto(self._loglikelihood0, log_likelihood, where=accepted)
            np.copyto(here, there, where=accepted)
            self.jumps_accepted += accepted.sum(axis=1) / (count * self.nwalkers)

    @property
    def positions(self) -> Floats:
        return self._p0

    @property
    def log_likelihood(self) -> Floats:
        return self._loglikelihood0

    def state(self) -> Arrays:
        """Everything that the next step depends on, once a step has been taken."""
        _, key, position, *_ = self._random.get_state()
        arrays = {name.strip("_"): np.array(getattr(self, name)) for name in _STATE}
        return arrays | {"time": np.array(self._time), "random": np.r_[key, position]}

    def restore(self, state: Arrays) -> None:
        for name in _STATE:
            setattr(self, name, np.array(state[name.strip("_")], order="C"))
        self._time = int(state["time"])
        self._random.set_state(("MT19937", state["random"][:-1].astype(np.uint32), int(state["random"][-1])))
