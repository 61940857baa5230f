"""Models with a closed form, which mpmath works out again from the textbook formulas."""

from collections.abc import Callable

import mpmath as mp
import numpy as np

import priors
from dice import Dice, measured, rounded
from model import Answers, Case, Model, Number, in_two_batches

mp.mp.dps = 40
# mpmath's incomplete beta and gamma functions are slow beyond this.
LARGEST_SHAPE = 2000


def conjugate_case(
    prior: priors.Prior, far: str, body: str, y: np.ndarray, cut: float, exact: Callable
) -> Case:
    """`far` is a bound that cuts off nothing, but hides the prior's family from the rules."""
    cut = rounded(cut, 12)
    question = f"P(x < {cut})"
    model = Model([prior.declare("x")], [f"y ~ {body}"], ["observe y = Y"], {"Y": y}, ["x"], [question])

    def by_mpmath() -> Answers:
        mean, variance, below, evidence = exact(mp.mpf(cut))
        cells = {("x", "mean"): mean, ("x", "sd"): mp.sqrt(variance), ("model", "log_evidence"): evidence}
        cells[question, "value"] = below
        return {key: Number(float(value), 0) for key, value in cells.items() if value is not None}

    routes = {
        "forced quadrature": model.but(priors=[f"x ~ Truncated({prior.text}, {far})"]),
        "reparameterised": model.but(priors=[prior.reparameterise("x")]),
    }
    if len(y) <= 3000:
        routes["mpmath"] = by_mpmath
    if len(y) > 1:
        routes["sequential"] = in_two_batches(model)
    return Case(model, routes)


def near(dice: Dice, truth: float, information: float) -> float:
    return truth * np.exp(dice.between(-3, 3) / np.sqrt(1 + information))


def beta_counts(dice: Dice) -> Case:
    a, b = dice.magnitude(0.2, 300), dice.magnitude(0.5, 300)
    p = dice.between(0.02, 0.98) if dice.chance(0.7) else dice.magnitude(1e-8, 0.02)
    waiting, rows = dice.chance(0.3), dice.rows()
    n = dice.count(1, 20 if waiting else 1e9 if dice.chance(0.3) else 100)
    y = dice.rng.negative_binomial(n, p, rows) if waiting else dice.rng.binomial(n, p, rows)
    total = int(y.sum())
    wins, losses = (n * rows, total) if waiting else (total, n * rows - total)

    def exact(cut):
        a1, b1 = mp.mpf(a) + wins, mp.mpf(b) + losses
        ways = mp.fsum(mp.log(mp.binomial(k + n - 1 if waiting else n, k)) for k in y.tolist())
        below = mp.betainc(a1, b1, 0, min(cut, 1), regularized=True) if a1 + b1 < LARGEST_SHAPE else None
        evidence = ways + mp.log(mp.beta(a1, b1) / mp.beta(a, b))
        return a1 / (a1 + b1), a1 * b1 / (a1 + b1) ** 2 / (a1 + b1 + 1), below, evidence

    body = f"NegBinomial({n}, x)" if waiting else f"Binomial({n}, x)"
    cut = near(dice, (a + wins) / (a + b + wins + losses), a + wins)
    return conjugate_case(priors.beta(a, b), "lower=0", body, y, cut, exact)


def gamma_rate(dice: Dice) -> Case:
    rate, a, rows = dice.unit(), dice.magnitude(0.2, 100), dice.rows()
    b = rounded(a / rate * np.exp(dice.conflict() / 5))
    if dice.chance(0.5):
        exposure = rounded(dice.magnitude(0.1, 1e6) / rate)
        body, y = f"Poisson({exposure} * x)", dice.rng.poisson(rate * exposure, rows)
        gain, cost = int(y.sum()), mp.mpf(exposure) * rows

        def constant(k):
            return k * mp.log(exposure) - mp.loggamma(k + 1)
    else:
        shape = dice.pick([1, 0.5, 2, 7.5])
        body = "Exponential(x)" if shape == 1 else f"Gamma({shape}, x)"
        y = measured(dice.rng.gamma(shape, 1 / rate, rows))
        gain, cost = shape * rows, mp.fsum(y.tolist())

        def constant(t):
            return (shape - 1) * mp.log(t) - mp.loggamma(shape)

    a1, b1 = mp.mpf(a) + gain, b + cost

    def exact(cut):
        below = mp.gammainc(a1, 0, b1 * cut, regularized=True) if a1 < LARGEST_SHAPE else None
        return a1 / b1, a1 / b1**2, below, mp.fsum(map(constant, y.tolist())) + gamma_ratio(a, b, a1, b1)

    cut = near(dice, float(a1 / b1), float(a1))
    return conjugate_case(priors.gamma(a, b), "lower=0", body, y, cut, exact)


def gamma_ratio(a, b, a1, b1):
    return a * mp.log(b) - mp.loggamma(a) - a1 * mp.log(b1) + mp.loggamma(a1)


def normal_mean(dice: Dice) -> Case:
    sd, rows = dice.unit(), dice.rows()
    truth = sd * dice.pick([1, 1, 1e3, 1e6]) * dice.between(-3, 3)
    prior = priors.real(dice, truth, sd * dice.magnitude(1e-3, 1e4), light=True)
    y = measured(dice.rng.normal(truth, sd, rows))

    def exact(cut):
        (m, s), noise = map(mp.mpf, prior.arguments), mp.mpf(sd)
        variance = 1 / (1 / s**2 + rows / noise**2)
        mean = variance * (m / s**2 + mp.fsum(y.tolist()) / noise**2)
        squares = mp.fsum(((value - mean) / noise) ** 2 for value in y.tolist()) + ((mean - m) / s) ** 2
        evidence = mp.log(mp.sqrt(variance) / s) - rows * mp.log(noise * mp.sqrt(2 * mp.pi)) - squares / 2
        return mean, variance, mp.ncdf(cut, mean, mp.sqrt(variance)), evidence

    cut = truth + dice.between(-4, 4) * sd / rows**0.5
    return conjugate_case(
        prior, priors.far_bound(dice, prior.arguments[1] + abs(truth) + sd), f"Normal(x, {sd})", y, cut, exact
    )


def normal_variance(dice: Dice) -> Case:
    sd, a, rows = dice.unit(), dice.magnitude(2, 50), dice.rows()
    b = rounded(a * sd**2 * np.exp(dice.conflict() / 5))
    y = measured(dice.rng.normal(0, sd, rows))

    def exact(cut):
        a1, b1 = a + mp.mpf(rows) / 2, b + mp.fsum(y.tolist(), squared=True) / 2
        evidence = gamma_ratio(a, b, a1, b1) - rows * mp.log(2 * mp.pi) / 2
        below = mp.gammainc(a1, b1 / cut, regularized=True) if a1 < LARGEST_SHAPE else None
        return b1 / (a1 - 1), (b1 / (a1 - 1)) ** 2 / (a1 - 2), below, evidence

    cut = near(dice, sd**2, rows / 2)
    return conjugate_case(priors.inverse_gamma(a, b), "lower=0", "Normal(0, var=x)", y, cut, exact)


def two_arms(dice: Dice) -> Case:
    """A quantity derived from two closed forms."""
    size = dice.count(5, 1e7 if dice.chance(0.3) else 1000)
    truths = dice.magnitude(0.002, 0.7) * np.array([1, dice.between(0.7, 1.4)])
    if dice.chance(0.6):
        prior, far = priors.beta(dice.magnitude(0.5, 5), dice.magnitude(1, 20)), "lower=0"
        family, y = f"Binomial({size}, {{}})", dice.rng.binomial(size, truths)
    else:
        prior, far = priors.gamma(dice.magnitude(0.5, 5), dice.magnitude(0.1, 20)), "lower=0"
        family, y = f"Poisson({size} * {{}})", dice.rng.poisson(size * truths)
    model = Model(
        [prior.declare("a"), prior.declare("b")],
        [f"ya ~ {family.format('a')}", f"yb ~ {family.format('b')}"],
        [f"observe ya = {y[0]}", f"observe yb = {y[1]}"],
        {},
        [dice.pick(["b - a", "b / a - 1", "log(b / a)", "a * b", "a / (a + b)", "max(a, b)", "abs(a - b)"])],
        ["P(b > a)", f"P(b > {dice.between(1, 2)} * a)", "E(max(a - b, 0))"],
    )
    hidden = [f"{name} ~ Truncated({prior.text}, {far})" for name in "ab"]
    raw = [prior.reparameterise(name) for name in "ab"]
    return Case(
        model, {"forced quadrature": model.but(priors=hidden), "reparameterised": model.but(priors=raw)}
    )
