"""Mixtures of Gaussians, as proposals for importance sampling and for the sampler's jumps."""

from typing import Self

import numpy as np

from pmeos_mpi.arrays import Arrays, Floats

_COMPONENTS, _FIT_ROUNDS = 16, 12
# A proposal must reach past what it was fitted to: each component is there twice, at these widths and shares.
_WIDTHS, _SHARES = (1.1, 2.0), (0.85, 0.15)


class Mixture:
    """Each component's log density is linear in a point's monomials, so all of them take one matrix product."""

    def __init__(self, mean: Floats, covariance: Floats, share: Floats | None = None) -> None:
        self.mean, self.covariance = mean, covariance
        self.share = np.full(len(mean), 1 / len(mean)) if share is None else share
        self._root, self._centre = np.linalg.cholesky(covariance), self.share @ mean
        precision, offset = np.linalg.inv(covariance), mean - self._centre
        linear = np.einsum("nij,nj->ni", precision, offset)
        constant = -0.5 * np.sum(linear * offset, axis=1) - np.log(np.einsum("nii->ni", self._root)).sum(
            axis=1
        )
        self._terms = np.c_[constant + np.log(self.share), linear, -0.5 * precision.reshape(len(mean), -1)]

    def arrays(self) -> Arrays:
        return {"mean": self.mean, "covariance": self.covariance, "share": self.share}

    def log_parts(self, points: Floats) -> Floats:
        """(components, points): each one's share times its density, up to a constant of the dimension."""
        offset = (points - self._centre).T
        products = (offset[:, None] * offset).reshape(-1, len(points))
        return self._terms @ np.concatenate([np.ones((1, len(points))), offset, products])

    def shares_and_log_density(self, points: Floats) -> tuple[Floats, Floats]:
        """How much of the density at each point each component gives, and ln of that density."""
        parts = self.log_parts(points)
        peak = parts.max(axis=0)
        parts -= peak
        # In place, and clear of underflow, whose slow path would take most of the time.
        np.exp(np.maximum(parts, -300, out=parts), out=parts)
        total = parts.sum(axis=0)
        parts /= total
        return parts, peak + np.log(total)

    def log_density(self, points: Floats) -> Floats:
        return self.shares_and_log_density(points)[1]

    def draw(self, uniform: Floats, normal: Floats) -> Floats:
        """A point for each uniform variate and row of standard normal ones."""
        which = np.searchsorted(np.cumsum(self.share)[:-1], uniform)
        return self.mean[which] + np.einsum("nij,nj->ni", self._root[which], normal)

    @classmethod
    def fitted(cls, points: Floats) -> Self:
        """A proposal that covers these equally weighted points, in random order, by expectation-maximisation."""
        centre, overall = points.mean(axis=0), np.cov(points.T) + 1e-14 * np.eye(points.shape[1])
        offset = points - centre
        products = (offset[:, :, None] * offset[:, None, :]).reshape(len(points), -1)
        mixture = cls(points[:_COMPONENTS], np.tile(overall / 4, (_COMPONENTS, 1, 1)))
        for _ in range(_FIT_ROUNDS):
            belonging, _ = mixture.shares_and_log_density(points)
            count = belonging.sum(axis=1)[:, None]
            mean = belonging @ offset / count
            scatter = (belonging @ products / count).reshape(-1, *overall.shape) - mean[:, :, None] * mean[
                :, None
            ]
            # A little of the overall width keeps a component from collapsing on a few repeated points.
            covariance = scatter + overall / (1 + count[..., None] ** 2)
            mixture = cls(centre + mean, covariance, (count[:, 0] + 1) / np.sum(count + 1))
        covariances = np.concatenate([width**2 * mixture.covariance for width in _WIDTHS])
        return cls(
            np.tile(mixture.mean, (len(_WIDTHS), 1)), covariances, np.outer(_SHARES, mixture.share).ravel()
        )
