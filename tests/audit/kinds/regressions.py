"""Regressions on unscaled and correlated covariates."""

from dataclasses import dataclass

import numpy as np
from scipy import special

import priors
from dice import Dice, measured, rounded
from model import Case, Model, tighter


@dataclass(frozen=True)
class Design:
    columns: dict[str, np.ndarray]
    coefficients: dict[str, priors.Prior]
    formula: str
    # The true linear predictor.
    predictor: np.ndarray


def design(dice: Dice, rows: int, slopes: int, unit: float = 1, light: bool = False) -> Design:
    shared, tie = dice.rng.normal(size=rows), dice.pick([0, 0.5, 3])
    columns, coefficients = {}, {}
    predictor, intercept = np.zeros(rows), dice.between(-1, 1) * unit
    for j in range(1, slopes + 1):
        scale, centre = dice.unit(), dice.pick([0, 0, 2, 10])
        x = measured(scale * (centre + (tie * shared + dice.rng.normal(size=rows)) / np.hypot(1, tie)))
        slope = dice.between(-1, 1) * unit / scale / slopes**0.5
        columns[f"X{j}"] = x
        coefficients[f"b{j}"] = coefficient(dice, slope, unit / scale, light)
        predictor += slope * x
        intercept -= slope * scale * centre
    coefficients["b0"] = coefficient(dice, intercept, 3 * unit, light)
    formula = " + ".join(["b0", *(f"b{j} * X{j}" for j in range(1, slopes + 1))])
    return Design(columns, coefficients, formula, predictor + intercept)


def coefficient(dice: Dice, truth: float, unit: float, light: bool) -> priors.Prior:
    if dice.chance(0.6):
        return priors.normal(0, rounded(unit * dice.magnitude(1, 30)))
    return priors.real(dice, truth, unit * dice.magnitude(0.3, 3), light)


def response(dice: Dice, predictor: np.ndarray) -> tuple[str, np.ndarray]:
    """A family and link, with {} for the predictor, and data from them."""
    rng, n, mean, p = dice.rng, dice.count(2, 200), np.exp(predictor), special.expit(predictor)
    text, y = dice.pick(
        [
            ("Bernoulli(logistic({}))", rng.binomial(1, p)),
            (f"Binomial({n}, logistic({{}}))", rng.binomial(n, p)),
            ("Bernoulli(cdf(Normal(0, 1), {}))", rng.binomial(1, special.ndtr(predictor))),
            ("Bernoulli(-expm1(-exp({})))", rng.binomial(1, -np.expm1(-mean))),
            (f"Poisson({n} * exp({{}}))", rng.poisson(n * mean)),
            ("NegBinomial(size=3, mean=exp({}))", rng.negative_binomial(3, 3 / (3 + mean))),
            ("Gamma(2, 2 / exp({}))", measured(rng.gamma(2, mean / 2))),
            ("Weibull(1.5, exp({}))", measured(mean * rng.weibull(1.5, len(mean)))),
            ("StudentT(4, {}, 0.5)", measured(predictor + rng.standard_t(4, len(mean)) / 2)),
        ]
    )
    return text, y


def regression_case(
    plan: Design, unknowns: dict[str, priors.Prior], body: list[str], y: np.ndarray, core: int
) -> Case:
    model = Model(
        [prior.declare(name) for name, prior in unknowns.items()],
        body,
        ["observe y = Y"],
        {**plan.columns, "Y": y},
        list(unknowns),
        ["P(b1 > 0)"],
        1e-6 if core <= 3 else 1e-2,
        priors.with_variance(unknowns),
    )
    raw = [prior.reparameterise(name) for name, prior in unknowns.items()]
    return Case(model, {"reparameterised": model.but(priors=raw), "tighter": tighter(model)})


def glm(dice: Dice, rows: int, slopes: int) -> Case:
    plan = design(dice, rows, slopes)
    family, y = response(dice, plan.predictor)
    return regression_case(plan, plan.coefficients, [f"y ~ {family.format(plan.formula)}"], y, slopes + 1)


def small_glm(dice: Dice) -> Case:
    return glm(dice, 3 + dice.rows(3000), dice.pick([1, 1, 1, 2]))


def large_glm(dice: Dice) -> Case:
    return glm(dice, dice.count(20, 500), dice.count(3, 9))


def linear(dice: Dice) -> Case:
    unit, slopes = dice.unit(), dice.pick([1, 1, 2, 5])
    plan = design(dice, 2 + slopes + dice.rows(1e5), slopes, unit, light=True)
    y = measured(dice.rng.normal(plan.predictor, unit))
    unknowns = {**plan.coefficients, "s": priors.positive(dice, unit)}
    case = regression_case(plan, unknowns, [f"y ~ Normal({plan.formula}, s)"], y, 1)
    hidden = [
        f"{name} ~ Truncated({prior.text}, {priors.far_bound(dice, np.abs(prior.arguments).sum())})"
        for name, prior in plan.coefficients.items()
    ]
    whole = case.model.but(priors=[*hidden, case.model.priors[-1]])
    return Case(case.model, {**case.routes, "not eliminated": whole}) if len(y) < 1000 else case


def mixed(dice: Dice) -> Case:
    """Covariates and a random intercept, with a normal response or any other."""
    groups, slopes, spread = dice.count(4, 30), dice.count(2, 4), dice.magnitude(0.2, 1.5)
    group = np.repeat(np.arange(groups), dice.count(2, 8))
    plan = design(dice, len(group), slopes, light=True)
    plan.columns["G"] = group + 1
    predictor = plan.predictor + dice.rng.normal(0, spread, groups)[group]
    unknowns = {**plan.coefficients, "tau": priors.positive(dice, spread)}
    if dice.chance(0.5):
        family, y, core = "Normal({}, s)", measured(dice.rng.normal(predictor)), 2
        unknowns["s"] = priors.positive(dice, 1)
    else:
        (family, y), core = response(dice, predictor), slopes + 2
    centred = ["u[G] ~ Normal(0, tau)", f"y ~ {family.format(plan.formula + ' + u[G]')}"]
    standard = ["u[G] ~ Normal(0, 1)", f"y ~ {family.format(plan.formula + ' + tau * u[G]')}"]
    case = regression_case(plan, unknowns, centred, y, core)
    return Case(case.model, {**case.routes, "reparameterised": case.model.but(body=standard)})
