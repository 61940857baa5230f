"""A posterior in one dimension by brute force, sharing nothing with the program."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize

from model import Answers, Number

COARSE, FINE = (np.polynomial.legendre.leggauss(order) for order in (8, 14))
QUANTILES = {"lower": 0.025, "median": 0.5, "upper": 0.975}
# Panels this far below the summit, in the log, hold nothing that shows.
DEPTH = 120


class LinePosterior:
    """Gauss-Legendre panels that spread geometrically from the summit and from every landmark."""

    def __init__(self, log_density: Callable, landmarks: Sequence[float], width: float) -> None:
        self.log_density = lambda x: np.nan_to_num(
            log_density(x), nan=-np.inf, posinf=-np.inf, neginf=-np.inf
        )
        steps = width * 4.0 ** np.arange(-24, 90)
        around = np.concatenate([-steps, [0], steps])
        near_zero = width * 8.0 ** np.arange(-80, 0) if 0 in landmarks else []
        edges = np.unique(np.concatenate([near_zero, *(mark + around for mark in landmarks[:2]), landmarks]))
        close = np.concatenate([-steps[24:30], steps[24:30]])
        # Landmarks within a width of each other can share their panels.
        edges = np.union1d(edges, np.unique(np.round(np.divide(landmarks, width)))[:, None] * width + close)
        edges = np.union1d(edges, self.summit(edges) + around)
        heights = self.log_density(edges)
        self.top = heights.max()
        # The power at which the heavier tail falls.
        near, far = (self.log_density(np.array([-x, x])).max() for x in (width * 1e12, width * 1e18))
        self.decay = (near - far) / np.log(1e6) if np.isfinite(far) else np.inf
        alive = np.maximum(heights[1:], heights[:-1]) > self.top - 2 * DEPTH
        alive |= self.log_density((edges[1:] + edges[:-1]) / 2) > self.top - 2 * DEPTH
        self.refine(edges[:-1][alive], edges[1:][alive])

    def summit(self, grid: np.ndarray) -> float:
        for _ in range(8):
            best = int(np.argmax(self.log_density(grid)))
            grid = np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 17)
        return grid[8]

    def nodes(self, left, right, rule=FINE):
        half = (right - left)[:, None] / 2
        x = left[:, None] + half * (1 + rule[0])
        return x, half * rule[1] * np.exp(self.log_density(x.ravel()).reshape(x.shape) - self.top)

    def refine(self, left: np.ndarray, right: np.ndarray) -> None:
        done, total = [], 0.0
        for remaining in reversed(range(14)):
            x, weights = self.nodes(left, right)
            mass = weights.sum(1)
            doubt = np.abs(mass - self.nodes(left, right, COARSE)[1].sum(1))
            split = (doubt > 1e-12 * (total + mass.sum())) & (remaining > 0) & (len(left) < 1000)
            done.append([part[~split] for part in (left, right, x, weights, doubt)])
            total += mass[~split].sum()
            middle = (left + right)[split] / 2
            left, right = np.concatenate([left[split], middle]), np.concatenate([middle, right[split]])
            if not split.any():
                break
        parts = [np.concatenate(part) for part in zip(*done, strict=True)]
        self.left, self.right, self.x, weights, doubt = (part[np.argsort(parts[0])] for part in parts)
        self.total, self.weights, self.doubt = total, weights / total, doubt / total

    def cdf(self, at: float) -> float:
        inside = (self.left < at) & (at < self.right)
        part = self.nodes(self.left[inside], np.full(inside.sum(), at))[1].sum() / self.total
        return self.weights[self.right <= at].sum() + part

    def quantile(self, p: float, noise: float) -> Number:
        panel = np.searchsorted(np.cumsum(self.weights.sum(1)), p)
        left, right = self.left[panel], self.right[panel]
        # A root at an edge may fall just outside by rounding.
        pad = (right - left) * 1e-3
        at = optimize.brentq(lambda x: self.cdf(x) - p, left - pad, right + pad, xtol=1e-300, rtol=1e-15)
        return Number(at, noise * self.total / np.exp(self.log_density(np.array([at]))[0] - self.top))

    def moments(self, centre: float, noise: float) -> dict[str, Number]:
        """Only those whose tails have died out within the panels."""
        offset = self.x - centre
        mean = (self.weights * offset).sum()
        found = {}
        for order, name, terms in [(1, "mean", np.abs(offset)), (2, "sd", (offset - mean) ** 2)]:
            if self.decay < order + 1.7:
                break
            size = (self.weights * terms).sum()
            error = 2 * noise * size + (self.doubt * terms.max(1)).sum()
            found[name] = (
                Number(centre + mean, error) if name == "mean" else Number(size**0.5, error / size**0.5)
            )
        return found

    def answers(self, name: str, cut: float, rounding: float) -> Answers:
        """`rounding` is the error of the log density near the summit."""
        noise = rounding + self.doubt.sum() + 1e-14
        cells = {column: self.quantile(p, noise) for column, p in QUANTILES.items()}
        cells |= self.moments(cells["median"].value, noise)
        return {
            **{(name, column): number for column, number in cells.items()},
            (f"P({name} < {cut})", "value"): Number(self.cdf(cut), noise),
            ("model", "log_evidence"): Number(self.top + np.log(self.total), noise),
        }
