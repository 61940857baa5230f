"""An effect or a class for each group, which the planner integrates out."""

import numpy as np
from scipy import special

import priors
from dice import Dice, measured, rounded
from model import Case, Model, tighter


def grouped_model(
    unknowns: dict[str, priors.Prior], body: list[str], columns: dict[str, np.ndarray]
) -> Model:
    declared = [prior.declare(name) for name, prior in unknowns.items()]
    model = Model(declared, body, ["observe y = Y"], columns, [*unknowns, "t[1]"], ["P(t[1] > t[2])"])
    return model.but(finite=priors.with_variance(unknowns))


def by_hand(model: Model, likelihood: str) -> Model:
    """With the effects integrated out on paper, so only the shared unknowns can be compared."""
    return model.but(body=[f"y ~ {likelihood}"], targets=model.targets[:-1], questions=[])


def normal_groups(dice: Dice) -> Case:
    groups, unit = 1 + dice.rows(2000), dice.unit()
    mean, spread = unit * dice.between(-5, 5), unit * dice.magnitude(0.05, 10)
    errors = measured(unit * np.exp(dice.rng.normal(0, 0.7, groups)))
    y = measured(dice.rng.normal(mean, np.hypot(spread, errors)))
    unknowns = {
        "mu": priors.real(dice, mean, unit * dice.magnitude(1, 100)),
        "tau": priors.positive(dice, spread),
    }
    each, likelihood = f"[1..{groups}] ~", "y ~ Normal(t, S)"
    model = grouped_model(unknowns, [f"t{each} Normal(mu, tau)", likelihood], {"Y": y, "S": errors})
    routes = {
        "eliminated by hand": by_hand(model, "Normal(mu, sqrt(tau^2 + S^2))"),
        "reparameterised": model.but(body=[f"z{each} Normal(0, 1)", "let t = mu + tau * z", likelihood]),
        "tighter": tighter(model),
    }
    if groups <= 10:
        # A normal is Student's t with no limit to its degrees of freedom.
        hidden = f"t{each} StudentT(1e30, mu, tau)"
        routes["not eliminated"] = model.but(body=[hidden, likelihood])
    return Case(model, routes)


def conjugate_groups(dice: Dice) -> Case:
    groups, shape = 2 + dice.rows(2000), dice.magnitude(1, 30)
    sizes = dice.rng.integers(1, dice.count(5, 1e4), groups)
    each = f"[1..{groups}] ~"
    if dice.chance(0.5):
        other = dice.magnitude(1, 100)
        y = dice.rng.binomial(sizes, dice.rng.beta(shape, other, groups))
        body, marginal = [f"t{each} Beta(a, b)", "y ~ Binomial(M, t)"], "BetaBinomial(M, a, b)"
    else:
        other = dice.magnitude(0.1, 100)
        y = dice.rng.poisson(sizes * dice.rng.gamma(shape, 1 / other, groups))
        body, marginal = [f"t{each} Gamma(a, b)", "y ~ Poisson(M * t)"], "NegBinomial(size=a, mean=M * a / b)"
    unknowns = {"a": priors.positive(dice, shape), "b": priors.positive(dice, other)}
    model = grouped_model(unknowns, body, {"Y": y, "M": sizes})
    raw = model.but(priors=[prior.reparameterise(name) for name, prior in unknowns.items()])
    routes = {
        "eliminated by hand": by_hand(model, marginal),
        "reparameterised": raw,
        "tighter": tighter(model),
    }
    return Case(model, routes)


def linked_groups(dice: Dice) -> Case:
    groups, mean, spread = dice.count(3, 30), dice.between(-3, 1), dice.magnitude(0.1, 2)
    sizes, effects = dice.rng.integers(1, dice.count(5, 1000), groups), dice.rng.normal(mean, spread, groups)
    if dice.chance(0.5):
        likelihood, y = "y ~ Binomial(M, logistic(t))", dice.rng.binomial(sizes, special.expit(effects))
    else:
        likelihood, y = "y ~ Poisson(M * exp(t))", dice.rng.poisson(sizes * np.exp(effects))
    unknowns = {"mu": priors.real(dice, mean, 2, light=True), "tau": priors.positive(dice, spread)}
    family = dice.pick(["Normal({})", "Normal({})", "StudentT(4, {})", "Logistic({})"])
    each = f"[1..{groups}] ~"
    model = grouped_model(unknowns, [f"t{each} {family.format('mu, tau')}", likelihood], {"Y": y, "M": sizes})
    standard = [f"z{each} {family.format('0, 1')}", "let t = mu + tau * z", likelihood]
    return Case(model, {"reparameterised": model.but(body=standard), "tighter": tighter(model)})


def latent_classes(dice: Dice) -> Case:
    rows, weight = 2 + dice.rows(1000), dice.between(0.1, 0.9)
    second = dice.rng.random(rows) < weight
    if dice.chance(0.5):
        unit = dice.unit()
        truth = rounded(unit * dice.magnitude(0.5, 30))
        prior, y = priors.real(dice, truth, 5 * unit), measured(dice.rng.normal(truth * second, unit))
        family, first = f"Normal({{}}, {unit})", 0.0
    else:
        first, truth = dice.magnitude(0.1, 5), dice.magnitude(2, 100)
        prior, y = priors.positive(dice, truth), dice.rng.poisson(np.where(second, truth, first))
        family = "Poisson({})"
    body = [f"t[1..{rows}] ~ Bernoulli(w)", f"y ~ {family.format(f'if t == 1 then m else {first}')}"]
    model = grouped_model({"w": priors.probability(dice), "m": prior}, body, {"Y": y})
    mixture = f"Mixture([1 - w, w], {family.format(first)}, {family.format('m')})"
    return Case(model, {"eliminated by hand": by_hand(model, mixture), "tighter": tighter(model)})
