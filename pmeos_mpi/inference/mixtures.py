"""Mixtures of Gaussians, as proposals for importance sampling and for the sampler's jumps."""

from typing import Self

import numpy as np

from pmeos_mpi.arrays import Arrays, Floats

_COMPONENTS, _FIT_ROUNDS = 16, 12
# A proposal must reach past what it was fitted to: each component is there twice, at these widths and shares.
_WIDTHS, _SHARES = (1.1, 2.0), (0.85, 0.15)


def _monomials(offset: Floats) -> Floats:
    """(1 + d + d², points): 1, each coordinate, and each product of two."""
    count, size = offset.shape
    rows = np.ones((1 + size + size * size, count))
    linear = rows[1 : 1 + size]
    linear[:] = offset.T
    np.multiply(linear[:, None], linear, out=rows[1 + size :].reshape(size, size, count))
    return rows


def _terms(mean: Floats, covariance: Floats, share: Floats) -> Floats:
    """The factors of `_monomials` in each component's log density."""
    precision = np.linalg.inv(covariance)
    linear = np.einsum("nij,nj->ni", precision, mean)
    constant = np.log(share) - (np.vecdot(linear, mean) + np.linalg.slogdet(covariance)[1]) / 2
    return np.hstack([constant[:, None], linear, -0.5 * precision.reshape(len(mean), -1)])


def _shares(log_parts: Floats, dtype: type[np.floating]) -> tuple[Floats, Floats]:
    """Single precision is several times faster, and will do where the smallest shares do not matter."""
    peak = log_parts.max(axis=0)
    parts = np.subtract(log_parts, peak, out=log_parts).astype(dtype, copy=False)
    # Clear of underflow, whose slow path would take most of the time.
    np.exp(np.maximum(parts, np.log(np.finfo(dtype).tiny) / 2, out=parts), out=parts)
    total = parts.sum(axis=0)
    parts /= total
    return parts, peak + np.log(total)


class Mixture:
    """Each component's log density is linear in a point's monomials, so all of them take one matrix product."""

    def __init__(self, mean: Floats, covariance: Floats, share: Floats | None = None) -> None:
        self.mean, self.covariance = mean, covariance
        self.share = np.full(len(mean), 1 / len(mean)) if share is None else share
        self._root, self._centre = np.linalg.cholesky(covariance), self.share @ mean
        self._terms = _terms(mean - self._centre, covariance, self.share)
        self._ends = np.cumsum(self.share)[:-1]

    def arrays(self) -> Arrays:
        return {"mean": self.mean, "covariance": self.covariance, "share": self.share}

    def log_parts(self, points: Floats) -> Floats:
        """(components, points): each one's share times its density, up to a constant of the dimension."""
        return self._terms @ _monomials(points - self._centre)

    def shares_and_log_density(self, points: Floats) -> tuple[Floats, Floats]:
        """How much of the density at each point each component gives, and ln of that density."""
        return _shares(self.log_parts(points), np.float64)

    def log_density(self, points: Floats) -> Floats:
        return _shares(self.log_parts(points), np.float32)[1]

    def draw(self, uniform: Floats, normal: Floats) -> Floats:
        """A point for each uniform variate and row of standard normal ones."""
        which = self._ends.searchsorted(uniform)
        return self.mean[which] + np.einsum("nij,nj->ni", self._root[which], normal)

    @classmethod
    def fitted(cls, points: Floats) -> Self:
        """A proposal that covers these equally weighted points, in random order, by expectation-maximisation."""
        centre, overall = points.mean(axis=0), np.cov(points.T) + 1e-14 * np.eye(points.shape[1])
        monomials, size = _monomials(points - centre), points.shape[1]
        mean, share = points[:_COMPONENTS] - centre, np.full(_COMPONENTS, 1 / _COMPONENTS)
        covariance = np.tile(overall / 4, (_COMPONENTS, 1, 1))
        for _ in range(_FIT_ROUNDS):
            belonging, _ = _shares(_terms(mean, covariance, share) @ monomials, np.float32)
            count, first, second = np.hsplit(belonging.astype(float) @ monomials.T, [1, 1 + size])
            mean, share = first / count, (count[:, 0] + 1) / np.sum(count + 1)
            scatter = (second / count).reshape(-1, size, size) - mean[:, :, None] * mean[:, None]
            # A little of the overall width keeps a component from collapsing on a few repeated points.
            covariance = scatter + overall / (1 + count[..., None] ** 2)
        covariances = np.concatenate([width**2 * covariance for width in _WIDTHS])
        return cls(np.tile(centre + mean, (len(_WIDTHS), 1)), covariances, np.outer(_SHARES, share).ravel())
