"""The random choices that all kinds of model share."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def rounded(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


class Dice:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, options: Sequence[T]) -> T:
        return options[self.rng.integers(len(options))]

    def between(self, lower: float, upper: float) -> float:
        return rounded(self.rng.uniform(lower, upper))

    def magnitude(self, lower: float, upper: float) -> float:
        """Uniform in the logarithm."""
        return rounded(np.exp(self.rng.uniform(np.log(lower), np.log(upper))))

    def count(self, lower: int, upper: float) -> int:
        return int(self.magnitude(lower, upper + 1))

    def unit(self) -> float:
        """The unit of measurement."""
        return self.magnitude(1e-8, 1e8) if self.chance(0.5) else self.magnitude(0.3, 30)

    def rows(self, most: float = 1e6) -> int:
        """Mostly few, since a million rows cost as much as a thousand small models."""
        luck = self.rng.random()
        lower, upper = (1, 40) if luck < 0.85 else (40, 1000) if luck < 0.985 else (1000, 3e4)
        if luck > 0.998:
            return int(min(most, self.pick([1e5, 3e5, 1e6])))
        return int(min(most, self.count(lower, upper)))

    def conflict(self) -> float:
        """How many of the prior's spreads lie between it and the truth."""
        return self.pick([-1, 1]) * (self.magnitude(3, 30) if self.chance(0.2) else self.between(0, 1.5))


def measured(values: np.ndarray) -> np.ndarray:
    """As an instrument records them: with few enough digits to read."""
    return np.array([float(f"{value:.10g}") for value in values.tolist()])
