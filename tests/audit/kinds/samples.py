"""Replicates from any family, with any prior and link on one or two of its parameters."""

from collections.abc import Sequence

import numpy as np

from dice import Dice, rounded
from likelihoods import Likelihood, Unknown, any_likelihood, lifetime, location_and_scale, unknown_for
from line_reference import LinePosterior
from model import Answers, Case, Model, in_two_batches, tighter

NAMES = ["a", "b"]


def expected_loss(name: str, cut: float) -> str:
    """It rises from the cut, and stops at 1 so that it has a mean and no unit."""
    return f"E(min(max(({name} - {cut}) / {abs(cut) or 1}, 0), 1))"


def sample_case(dice: Dice, likelihood: Likelihood, unknowns: dict[int, Unknown], y: np.ndarray) -> Case:
    """`unknowns` is by the position of the parameter. The others are known."""
    arguments = [
        unknowns[i].link.format(NAMES[i]) if i in unknowns else parameter.truth
        for i, parameter in enumerate(likelihood.parameters)
    ]
    names = [NAMES[i] for i in unknowns]
    cuts = {NAMES[i]: cut_for(unknown) for i, unknown in unknowns.items()}
    model = Model(
        [unknown.prior.declare(NAMES[i]) for i, unknown in unknowns.items()],
        [f"y ~ {likelihood.text.format(*arguments)}"],
        ["observe y = Y"],
        {"Y": y},
        names,
        [f"P({name} < {cut})" for name, cut in cuts.items()] + [expected_loss(names[0], cuts[names[0]])],
    )
    if len(names) == 2 and dice.chance(0.3):
        model = model.but(targets=[*names, dice.pick(["a * b", "a + b", "a - 2 * b"])])
    raw = [unknown.prior.reparameterise(NAMES[i]) for i, unknown in unknowns.items()]
    routes = {"reparameterised": model.but(priors=raw), "tighter": tighter(model)}
    if len(y) > 1:
        routes["sequential"] = in_two_batches(model)
    return Case(model, routes)


def cut_for(unknown: Unknown) -> float:
    return rounded(unknown.truth, 6)


def with_outliers(dice: Dice, likelihood: Likelihood, y: np.ndarray) -> np.ndarray:
    """Heavy tails and a stray cluster make several modes."""
    if likelihood.text.startswith(("Cauchy", "StudentT")) and dice.chance(0.3):
        stray = dice.rng.random(len(y)) < 0.4
        return y + stray * rounded(likelihood.parameters[1].truth * dice.magnitude(5, 1e4))
    return y


def one_unknown(dice: Dice) -> Case:
    likelihood = any_likelihood(dice)
    position = int(dice.rng.integers(len(likelihood.parameters)))
    unknown = unknown_for(dice, likelihood.parameters[position])
    y = with_outliers(dice, likelihood, likelihood.draw(dice, dice.rows()))
    case = sample_case(dice, likelihood, {position: unknown}, y)
    if len(y) > 100 or dice.chance(0.3):
        return case
    return Case(case.model, {"scipy": lambda: by_scipy(likelihood, position, unknown, y)})


def by_scipy(likelihood: Likelihood, position: int, unknown: Unknown, y: np.ndarray) -> Answers:
    def terms(x: np.ndarray) -> np.ndarray:
        parameters: list = [parameter.truth for parameter in likelihood.parameters]
        parameters[position] = unknown.apply(x)[:, None]
        return likelihood.log_density(y, *parameters)

    parameter = likelihood.parameters[position]
    is_location = parameter.role == "real"
    landmarks: Sequence[float] = [
        unknown.truth,
        (unknown.prior.breaks or unknown.prior.arguments[-2:])[0],
        *unknown.prior.breaks,
        # Kinks, or where a uniform's support ends with either link.
        *(y if is_location else [y.max(), np.log(abs(y.max()) or 1)]),
    ]
    width = parameter.spread if is_location else abs(unknown.truth) or 1
    with np.errstate(all="ignore"):
        posterior = LinePosterior(lambda x: unknown.prior.log_density(x) + terms(x).sum(1), landmarks, width)
        # Rounding shows as roughness between neighbouring numbers where the mass is.
        x = posterior.x.ravel()[np.argsort(posterior.weights.ravel())[-8:]]
        logs = [posterior.log_density(x * (1 + step * 1e-13)) for step in (-1, 0, 1)]
        rounding = 2 * np.abs(np.diff(logs, 2, axis=0)).max()
        # Constants that cancel in scipy's densities of counts are rounded alike at every point.
        if likelihood.discrete:
            rounding += 1e-15 * len(y) * likelihood.largest_term(y)
        return posterior.answers(
            NAMES[position], cut_for(unknown), rounding + 1e-15 * np.abs(terms(x)).sum(1).max()
        )


def two_unknowns(dice: Dice) -> Case:
    while len((likelihood := any_likelihood(dice)).parameters) < 2:
        pass
    unknowns = {i: unknown_for(dice, parameter) for i, parameter in enumerate(likelihood.parameters)}
    y = likelihood.draw(dice, dice.rows(1e5))
    return sample_case(dice, likelihood, unknowns, with_outliers(dice, likelihood, y))


def censored(dice: Dice) -> Case:
    """Rows beyond a limit are known only to be so. Another route states each as an event of its own."""
    likelihood = dice.pick([lifetime, lifetime, location_and_scale])(dice)
    unknowns = {i: unknown_for(dice, parameter) for i, parameter in enumerate(likelihood.parameters)}
    y = likelihood.draw(dice, 1 + dice.rows(1e4))
    limit, side = rounded(np.quantile(y, dice.between(0.2, 0.9)), 9), dice.pick([">", ">", "<"])
    hidden = y > limit if side == ">" else y < limit
    case = sample_case(dice, likelihood, unknowns, y)
    observations = [
        f"observe y = Y where not (Y {side} {limit})",
        f"observe y {side} {limit} where Y {side} {limit}",
    ]
    rows = {"body": [case.model.body[0].replace("y ~", f"y[1..{len(y)}] ~")], "observations": observations}
    routes = {name: case.routes[name].but(**rows) for name in ("reparameterised", "tighter")}
    if 0 < hidden.sum() < min(len(y), 30):
        one_by_one = ["observe y = Y", *[f"observe more y {side} {limit}"] * hidden.sum()]
        routes["sequential"] = case.model.but(columns={"Y": y[~hidden]}, observations=one_by_one)
    return Case(case.model.but(**rows), routes)
