"""Every continuous family as a prior: its spelling, another way to write it, and scipy's density."""

from dataclasses import dataclass
from math import exp, inf, log
from typing import Any

import numpy as np
from scipy import stats

from dice import Dice, rounded


@dataclass(frozen=True)
class Prior:
    text: str
    # The same law, as a formula in a variable {} that has the distribution `base`.
    base: str
    formula: str
    family: Any
    arguments: tuple[float, ...]
    # Ends of the support and kinks.
    breaks: tuple[float, ...] = ()

    def declare(self, name: str) -> str:
        return f"{name} ~ {self.text}"

    def reparameterise(self, name: str) -> str:
        return f"{name}_raw ~ {self.base}; let {name} = {self.formula.format(name + '_raw')}"

    def has_variance(self) -> bool:
        """Then so has the posterior, if the likelihood is bounded."""
        if self.family in (stats.t, HalfStudentT, stats.invgamma, stats.pareto):
            return self.arguments[0] > 2
        return self.family not in (stats.cauchy, stats.halfcauchy)

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return self.family.logpdf(x, *self.arguments)


def normal(m: float, s: float) -> Prior:
    return Prior(f"Normal({m}, {s})", "Normal(0, 1)", f"{m} + {s} * {{}}", stats.norm, (m, s))


def gamma(a: float, rate: float) -> Prior:
    return Prior(
        f"Gamma({a}, {rate})", f"InvGamma({a}, {rate})", "1 / {}", stats.gamma, (a, 0, 1 / rate), (0,)
    )


def inverse_gamma(a: float, s: float) -> Prior:
    return Prior(f"InvGamma({a}, {s})", f"Gamma({a}, 1)", f"{s} / {{}}", stats.invgamma, (a, 0, s), (0,))


def beta(a: float, b: float) -> Prior:
    odds = f"Density(t -> exp({a} * t - ({a} + {b}) * (max(t, 0) + log1p(exp(-abs(t))))))"
    return Prior(f"Beta({a}, {b})", odds, "logistic({})", stats.beta, (a, b), (0, 1))


def uniform(lower: float, upper: float) -> Prior:
    formula = f"{lower} + ({upper} - {lower}) * logistic({{}})"
    arguments = (lower, upper - lower)
    return Prior(
        f"Uniform({lower}, {upper})", "Logistic(0, 1)", formula, stats.uniform, arguments, (lower, upper)
    )


def real(dice: Dice, truth: float, spread: float, light: bool = False) -> Prior:
    """A prior on the whole line. A light one has an exponential moment, so it can stand behind a log link."""
    s = rounded(spread)
    m = rounded(truth + dice.conflict() * s, 12 if abs(truth) > 100 * s else 4)
    if light:
        return normal(m, s)
    df = dice.pick([1.5, 2.5, 3, 4, 7, 30])
    affine = f"{m} + {s} * {{}}"
    lower, upper = truth - s * dice.magnitude(0.1, 10), truth + s * dice.magnitude(0.1, 10)
    return dice.pick(
        [
            normal(m, s),
            normal(m, s),
            Prior(f"StudentT({df}, {m}, {s})", f"StudentT({df}, 0, 1)", affine, stats.t, (df, m, s)),
            Prior(f"Cauchy({m}, {s})", "StudentT(1, 0, 1)", affine, stats.cauchy, (m, s)),
            Prior(f"Laplace({m}, {s})", "Laplace(0, 1)", affine, Laplace, (m, s), (m,)),
            Prior(f"Logistic({m}, {s})", "Logistic(0, 1)", affine, stats.logistic, (m, s)),
            Prior(f"Gumbel({m}, {s})", "Gumbel(0, 1)", affine, stats.gumbel_r, (m, s)),
            uniform(rounded(lower, 12), rounded(upper, 12)),
        ]
    )


def positive(dice: Dice, truth: float) -> Prior:
    s = rounded(truth * exp(dice.conflict() / 5))
    a, w, df = dice.magnitude(0.3, 20), dice.magnitude(0.2, 3), dice.pick([2.5, 3, 4, 7])
    m, rate = rounded(log(s)), rounded(1 / s)
    low, high = rounded(truth / dice.magnitude(1.2, 100)), rounded(truth * dice.magnitude(1.2, 100))
    scaled, root, zero = f"{s} * {{}}", f"{s} * sqrt({{}})", (0,)
    return dice.pick(
        [
            gamma(a, rounded(a / s)),
            inverse_gamma(a, rounded(a * s)),
            Prior(f"LogNormal({m}, {w})", f"Normal({m}, {w})", "exp({})", stats.lognorm, (w, 0, exp(m)), zero),
            Prior(f"Exponential({rate})", "Gumbel(0, 1)", f"exp(-{{}}) / {rate}", stats.expon, (0, 1 / rate), zero),
            Prior(f"HalfNormal({s})", "ChiSquared(1)", root, stats.halfnorm, (0, s), zero),
            Prior(f"HalfCauchy({s})", "HalfCauchy(1)", f"{s} / {{}}", stats.halfcauchy, (0, s), zero),
            Prior(f"HalfStudentT({df}, {s})", f"HalfStudentT({df}, 1)", scaled, HalfStudentT, (df, s), zero),
            Prior(f"Weibull({w + 0.5}, {s})", "Exponential(1)", f"{s} * {{}}^(1 / {w + 0.5})", stats.weibull_min, (w + 0.5, 0, s), zero),
            Prior(f"Pareto({low}, {a})", f"Exponential({a})", f"{low} * exp({{}})", stats.pareto, (a, 0, low), (low,)),
            Prior(f"LogUniform({low}, {high})", f"Uniform(log({low}), log({high}))", "exp({})", stats.loguniform, (low, high), (low, high)),
            uniform(0, high),
        ]
    )  # fmt: skip


def probability(dice: Dice) -> Prior:
    return uniform(0, 1) if dice.chance(0.3) else beta(dice.magnitude(0.3, 30), dice.magnitude(1, 30))


def with_variance(unknowns: dict[str, Prior]) -> list[str]:
    return [name for name, prior in unknowns.items() if prior.has_variance()]


def far_bound(dice: Dice, size: float) -> str:
    """An argument of Truncated that cuts nothing from a posterior of this size, but hides the prior's family."""
    return f"upper={rounded(size * dice.pick([1e3, 1e3, 1e6, 1e12, 1e100]))}"


class Laplace:
    """scipy takes the log of the density, which underflows."""

    @staticmethod
    def logpdf(x, location, scale):
        return -np.abs(x - location) / scale - np.log(2 * scale)


class HalfStudentT:
    @staticmethod
    def logpdf(x, df, scale):
        return np.where(x < 0, -inf, stats.t.logpdf(x, df, 0, scale) + log(2))
