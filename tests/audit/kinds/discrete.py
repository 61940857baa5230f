"""Whole-number unknowns, checked by adding up every term."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special, stats

from dice import Dice, rounded
from model import Answers, Case, Model, Number


@dataclass(frozen=True)
class Count:
    text: str
    law: Any

    def values(self) -> np.ndarray:
        """Out to where the prior has fallen by hundreds of orders of magnitude."""
        values = np.arange(int(self.law.mean() + 400 * self.law.std()) + 200)
        return values[self.law.logpmf(values) > -300]


def count(dice: Dice, largest_mean: float) -> Count:
    mean, size = dice.magnitude(0.5, largest_mean), dice.magnitude(3, 30)
    n, p = int(2 * mean) + 1, dice.between(0.1, 0.9)
    return dice.pick(
        [
            lambda: Count(f"Poisson({mean})", stats.poisson(mean)),
            lambda: Count(f"Binomial({n}, {p})", stats.binom(n, p)),
            lambda: Count(f"NegBinomial(size={size}, mean={mean})", stats.nbinom(size, size / (size + mean))),
            lambda: Count(f"DiscreteUniform(0, {n})", stats.randint(0, n + 1)),
        ]
    )()


def summed(values: np.ndarray, log_terms: np.ndarray, cut: int) -> Answers:
    values, weights = np.broadcast_to(values, log_terms.shape), special.softmax(log_terms)
    mean = (weights * values).sum()
    sd = np.sqrt((weights * (values - mean) ** 2).sum())
    # scipy's masses are differences of log factorials, and carry their rounding.
    noise = 1e-15 * (50 + (mean + 10 * sd) * np.log(2 + mean))
    return {
        ("a", "mean"): Number(mean, noise * sd),
        ("a", "sd"): Number(sd, noise * sd),
        (f"P(a <= {cut})", "value"): Number(weights[values <= cut].sum(), noise),
        ("model", "log_evidence"): Number(special.logsumexp(log_terms), noise),
    }


def one_count(dice: Dice) -> Case:
    a, p = count(dice, 2000), dice.between(0.05, 0.95)
    truth = int(a.law.ppf(dice.rng.random()))
    sd = rounded(dice.magnitude(0.05, 3) * a.law.std())
    text, law = dice.pick(
        [
            (f"Binomial(a, {p})", lambda k: stats.binom(k, p)),
            (f"Poisson({p} * a + 1)", lambda k: stats.poisson(p * k + 1)),
            ("DiscreteUniform(0, a)", lambda k: stats.randint(0, k + 1)),
            (f"Cauchy(a, {sd})", lambda k: stats.cauchy(k, sd)),
        ]
    )
    y = law(truth).rvs(dice.count(1, 8), random_state=dice.rng)
    model = Model(
        [f"a ~ {a.text}"], [f"y ~ {text}"], ["observe y = Y"], {"Y": y}, ["a"], [f"P(a <= {truth})"]
    )

    def by_scipy() -> Answers:
        k = a.values()
        given = law(k[:, None])
        terms = given.logpdf(y) if text.startswith("Cauchy") else given.logpmf(y)
        return summed(k, a.law.logpmf(k) + terms.sum(1), truth)

    return Case(model, {"scipy": by_scipy})


def two_counts(dice: Dice) -> Case:
    """Only an event that ties them together is seen."""
    a, b = count(dice, 30), count(dice, 30)
    first, second = (int(each.law.ppf(dice.rng.random())) for each in (a, b))
    text, formula = dice.pick(
        [("a + b", np.add), ("a - b", np.subtract), ("a * b", np.multiply), ("max(a, b)", np.maximum)]
    )
    sign, relation = dice.pick([("=", np.equal), (">=", np.greater_equal), ("<=", np.less_equal)])
    seen = formula(first, second)
    priors = [f"a ~ {a.text}", f"b ~ {b.text}"]
    model = Model(priors, [], [f"observe {text} {sign} {seen}"], {}, ["a"], [f"P(a <= {first})"])

    def by_scipy() -> Answers:
        j, k = a.values()[:, None], b.values()
        return summed(
            j, np.where(relation(formula(j, k), seen), a.law.logpmf(j) + b.law.logpmf(k), -np.inf), first
        )

    return Case(model, {"scipy": by_scipy})
