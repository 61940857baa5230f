"""The kinds of model, and how often each is drawn."""

from dice import Dice
from kinds import conjugate, discrete, hierarchies, regressions, samples
from model import Case

SHARES = {
    conjugate.beta_counts: 6,
    conjugate.gamma_rate: 6,
    conjugate.normal_mean: 4,
    conjugate.normal_variance: 3,
    conjugate.two_arms: 5,
    discrete.one_count: 2,
    discrete.two_counts: 2,
    samples.one_unknown: 30,
    samples.two_unknowns: 14,
    samples.censored: 7,
    regressions.small_glm: 7,
    regressions.linear: 4,
    regressions.large_glm: 1.5,
    regressions.mixed: 1,
    hierarchies.normal_groups: 3,
    hierarchies.conjugate_groups: 2,
    hierarchies.linked_groups: 1,
    hierarchies.latent_classes: 1.5,
}


def generate(seed: int) -> tuple[str, str, Case]:
    """The name of the kind, the route to check by, and the case."""
    dice = Dice(seed)
    total = sum(SHARES.values())
    kind = list(SHARES)[dice.rng.choice(len(SHARES), p=[share / total for share in SHARES.values()])]
    case = kind(dice)
    return kind.__name__, dice.pick(list(case.routes)), case
