"""Every family as a likelihood, with the role and true value of each parameter."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log
from typing import Any

import numpy as np
from scipy import special, stats

import priors
from dice import Dice, measured, rounded


@dataclass(frozen=True)
class Parameter:
    truth: float
    # "real", "positive" or "probability".
    role: str
    # For a real one, the spread of one observation.
    spread: float = 1


@dataclass(frozen=True)
class Likelihood:
    # With {} for each parameter.
    text: str
    parameters: list[Parameter]
    family: Any
    # scipy's arguments, from the parameters.
    arguments: Callable[..., tuple]
    discrete: bool = False
    # Where scipy's own will not do.
    log_pdf: Callable[..., np.ndarray] | None = None

    def draw(self, dice: Dice, count: int) -> np.ndarray:
        arguments = self.arguments(*(p.truth for p in self.parameters))
        values = self.family.rvs(*arguments, size=count, random_state=dice.rng)
        return values if self.discrete else measured(values)

    def log_density(self, y: np.ndarray, *parameters) -> np.ndarray:
        density = self.log_pdf or (self.family.logpmf if self.discrete else self.family.logpdf)
        return density(y, *self.arguments(*parameters))

    def largest_term(self, y: np.ndarray) -> float:
        """The size of the log factorials in the mass of a count."""
        largest = max(y.max(), *self.arguments(*(p.truth for p in self.parameters))) + 2
        return largest * log(largest)


def location_and_scale(dice: Dice) -> Likelihood:
    s = dice.unit()
    m = rounded(s * (dice.magnitude(10, 1e5) if dice.chance(0.1) else dice.between(-5, 5)))
    both = [Parameter(m, "real", s), Parameter(s, "positive")]
    df = dice.pick([2, 3, 5, 20])
    name, family = dice.pick(
        [
            ("Normal", stats.norm),
            ("Cauchy", stats.cauchy),
            ("Logistic", stats.logistic),
            ("Gumbel", stats.gumbel_r),
        ]
    )
    plain = Likelihood(name + "({}, {})", both, family, lambda m, s: (m, s))
    student = Likelihood(f"StudentT({df}, {{}}, {{}})", both, stats.t, lambda m, s: (df, m, s))
    laplace = Likelihood(
        "Laplace({}, {})", both, stats.laplace, lambda m, s: (m, s), log_pdf=priors.Laplace.logpdf
    )
    return dice.pick([plain, plain, plain, plain, student, laplace])


def lifetime(dice: Dice) -> Likelihood:
    unit = dice.unit()
    scale, shape = Parameter(unit, "positive"), Parameter(dice.magnitude(0.5, 8), "positive")
    logs = [Parameter(rounded(log(unit)), "real"), Parameter(dice.magnitude(0.1, 2), "positive")]
    return dice.pick(
        [
            Likelihood("Exponential({})", [scale], stats.expon, lambda r: (0, 1 / r)),
            Likelihood("Gamma({}, {})", [shape, scale], stats.gamma, lambda a, r: (a, 0, 1 / r)),
            Likelihood("InvGamma({}, {})", [shape, scale], stats.invgamma, lambda a, s: (a, 0, s)),
            Likelihood("Weibull({}, {})", [shape, scale], stats.weibull_min, lambda k, s: (k, 0, s), log_pdf=weibull),
            Likelihood("LogNormal({}, {})", logs, stats.lognorm, lambda m, s: (s, 0, np.exp(m))),
            Likelihood("ChiSquared({})", [shape], stats.chi2, lambda df: (df,)),
            Likelihood(f"Pareto({unit}, {{}})", [shape], stats.pareto, lambda a: (a, 0, unit), log_pdf=pareto),
            Likelihood("HalfNormal({})", [scale], stats.halfnorm, lambda s: (0, s)),
            Likelihood("HalfCauchy({})", [scale], stats.halfcauchy, lambda s: (0, s)),
            Likelihood("HalfStudentT(4, {})", [scale], HalfStudentT, lambda s: (4, s)),
            Likelihood("Uniform(0, {})", [scale], stats.uniform, lambda s: (0, s)),
        ]
    )  # fmt: skip


def counts(dice: Dice) -> Likelihood:
    p = Parameter(dice.between(0.03, 0.97) if dice.chance(0.7) else dice.magnitude(1e-5, 0.03), "probability")
    mean, size = (Parameter(dice.magnitude(*span), "positive") for span in [(0.05, 1e4), (0.3, 30)])
    a, b = (Parameter(dice.magnitude(0.3, 30), "positive") for _ in "ab")
    n = dice.count(2, 1e6 if dice.chance(0.2) else 100)
    return dice.pick(
        [
            Likelihood("Bernoulli({})", [p], stats.bernoulli, lambda p: (p,), True),
            Likelihood(f"Binomial({n}, {{}})", [p], stats.binom, lambda p: (n, p), True),
            Likelihood("Geometric({})", [p], stats.geom, lambda p: (p, -1), True),
            Likelihood("Poisson({})", [mean], stats.poisson, lambda m: (m,), True),
            Likelihood("NegBinomial(size={}, mean={})", [size, mean], NegBinomial, lambda k, m: (k, m), True),
            Likelihood(f"BetaBinomial({n}, {{}}, {{}})", [a, b], stats.betabinom, lambda a, b: (n, a, b), True),
        ]
    )  # fmt: skip


def proportions(dice: Dice) -> Likelihood:
    shapes = [Parameter(dice.magnitude(0.8, 50), "positive") for _ in "ab"]
    return Likelihood("Beta({}, {})", shapes, stats.beta, lambda a, b: (a, b))


def any_likelihood(dice: Dice) -> Likelihood:
    return dice.pick([location_and_scale] * 4 + [lifetime] * 4 + [counts] * 3 + [proportions])(dice)


@dataclass(frozen=True)
class Unknown:
    """A parameter as a link of a variable with a prior."""

    prior: priors.Prior
    truth: float
    link: str = "{}"
    apply: Callable[[np.ndarray], np.ndarray] = lambda x: x


def unknown_for(dice: Dice, parameter: Parameter) -> Unknown:
    truth, direct = parameter.truth, dice.chance(0.7)
    if parameter.role == "real":
        return Unknown(priors.real(dice, truth, parameter.spread * dice.magnitude(0.1, 1000)), truth)
    if parameter.role == "positive":
        if direct:
            return Unknown(priors.positive(dice, truth), truth)
        prior = priors.real(dice, log(truth), dice.magnitude(0.1, 1), light=True)
        return Unknown(prior, log(truth), "exp({})", np.exp)
    if direct and dice.chance(0.5):
        return Unknown(priors.probability(dice), truth)
    if dice.chance(0.7):
        logit = float(special.logit(truth))
        return Unknown(priors.real(dice, logit, dice.magnitude(0.3, 5)), logit, "logistic({})", special.expit)
    hazard = -log(1 - truth)
    return Unknown(priors.positive(dice, hazard), hazard, "-expm1(-{})", lambda x: -np.expm1(-x))


def weibull(y, shape, _, scale):
    return np.log(shape / scale) + (shape - 1) * np.log(y / scale) - (y / scale) ** shape


def pareto(y, shape, _, minimum):
    return np.log(shape / y) - shape * np.log(y / minimum)


class HalfStudentT(priors.HalfStudentT):
    @staticmethod
    def rvs(df, scale, **settings):
        return np.abs(stats.t.rvs(df, 0, scale, **settings))


class NegBinomial:
    """By size and mean. scipy's mass is lost to rounding as the size grows."""

    @staticmethod
    def rvs(k, mean, **settings):
        return stats.nbinom.rvs(k, k / (k + mean), **settings)

    @staticmethod
    def logpmf(y, k, mean):
        return (
            log_rising_over_power(k, y)
            - special.gammaln(y + 1)
            + y * np.log(mean)
            - (k + y) * np.log1p(mean / k)
        )


def log_rising_over_power(k, y):
    """log(Gamma(k + y) / Gamma(k) / k^y), by Stirling's series where k is large."""

    def remainder(x):
        return (1 / 12 - (1 / 360 - 1 / (1260 * x**2)) / x**2) / x

    stirling = (k + y - 0.5) * np.log1p(y / k) - y + remainder(k + y) - remainder(k)
    return np.where(k > 100, stirling, special.gammaln(k + y) - special.gammaln(k) - y * np.log(k))
