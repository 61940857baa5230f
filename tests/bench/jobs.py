"""Large jobs on seeded, simulated data, each with its target for a whole process on two cores."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pandas import DataFrame
from scipy.special import expit


@dataclass
class Job:
    source: str | Path
    seconds: float
    megabytes: int
    table: Callable[[], DataFrame] | None = None
    flags: tuple[str, ...] = ()


def simulated(columns):
    return lambda: DataFrame(columns(np.random.default_rng(1)))


def regression(rows, covariates, logistic):
    def columns(random):
        x = random.normal(size=(covariates, rows)) + 0.5 * random.normal(size=rows)
        score = random.normal(0, 0.3, covariates) @ x
        y = random.binomial(1, expit(score)) if logistic else random.normal(score, 2)
        return {"y": y} | {f"x{j}": x[j] for j in range(covariates)}

    names = ", ".join(f'"x{j}"' for j in range(covariates))
    noise = (
        "y ~ Bernoulli(logistic(a + dot(b, d)))"
        if logistic
        else "s ~ HalfNormal(5); y ~ Normal(a + dot(b, d), s)"
    )
    return (
        f"data d; a ~ Normal(0, 5); b[[{names}]] ~ Normal(0, 2); {noise}; observe y = d.y; report",
        simulated(columns),
    )


def visits(random, rows=10_000_000):
    return {
        "arm": random.choice(["a", "b"], rows),
        "x": random.normal(50, 10, rows),
        "y": random.binomial(1, 0.1, rows),
    }


def hospitals(random, groups=10_000):
    n, se = random.integers(20, 500, groups), random.uniform(0.5, 2, groups)
    k = random.binomial(n, random.beta(4, 30, groups))
    return {"g": range(groups), "n": n, "k": k, "se": se, "y": random.normal(1, np.hypot(se, 1))}


def pupils(random, groups=500, each=20):
    g, x = np.repeat(range(groups), each), random.normal(size=groups * each)
    return {"g": g, "x": x, "y": random.binomial(1, expit(random.normal(-0.5, 0.8, groups)[g] + 0.6 * x))}


def experiments(random, tests=100_000):
    n, rate = random.integers(200, 20_000, tests), random.beta(5, 60, tests)
    return {
        "test": range(tests),
        "n": n,
        "ka": random.binomial(n, rate),
        "kb": random.binomial(n, rate * 1.03),
    }


def two_arms(n):
    return (
        f"a ~ Beta(1, 1); b ~ Beta(1, 1); x ~ Bin({n}, a); y ~ Bin({n}, b);"
        f"report power P(b > a) > 0.975 given x, y at a = 0.3, b = {0.3 + 1.5 / n**0.5}"
    )


def with_report(model, kind):
    path = Path(__file__).resolve().parent / "models" / model
    source = path.with_suffix(".bayes").read_text() + f"\nreport {kind}\n"
    return Job(source, 1, 300, flags=("--data", f"d={path}.csv"))


LINEAR, LINEAR_TABLE = regression(100_000, 30, logistic=False)
LOGISTIC, LOGISTIC_TABLE = regression(10_000, 20, logistic=True)

JOBS = {
    "one-liner": Job("theta ~ Beta(2,2); x ~ Bin(10,theta); observe x=7; report credible 0.95", 0.002, 50),
    "10,000 lines": Job(
        "".join(
            f"p{i} ~ Beta(2, 2)\nx{i} ~ Bin(10, p{i})\nobserve x{i} = {i % 11}\nreport E(p{i})\n"
            for i in range(2500)
        ),
        0.1,
        100,
    ),
    "10 million rows": Job(
        "data d; p[d.arm] ~ Beta(1, 1); y ~ Bernoulli(p[d.arm]); observe y = d.y; report",
        2,
        600,
        simulated(visits),
    ),
    "linear regression": Job(LINEAR, 1, 300, LINEAR_TABLE),
    "logistic regression": Job(LOGISTIC, 3, 300, LOGISTIC_TABLE),
    "beta-binomial hierarchy": Job(
        "data d; m ~ Beta(1, 1); c ~ Gamma(2, 0.05); p[d.g] ~ Beta(m * c, (1 - m) * c); k ~ Bin(d.n, p[d.g]); observe k = d.k; report",
        2,
        300,
        simulated(hospitals),
    ),
    "normal hierarchy": Job(
        "data d; m ~ Normal(0, 5); t ~ HalfNormal(5); u[d.g] ~ Normal(m, t); y ~ Normal(u[d.g], d.se); observe y = d.y; report",
        2,
        300,
        simulated(hospitals),
    ),
    "random intercepts": Job(
        "data d; a ~ Normal(0, 5); b ~ Normal(0, 5); t ~ HalfNormal(2); u[d.g] ~ Normal(0, t);"
        "y ~ Bernoulli(logistic(a + b * d.x + u[d.g])); observe y = d.y; report summary of a, b, t",
        3,
        300,
        simulated(pupils),
    ),
    "Student-t, 1 million rows": Job(
        "data d; m ~ Normal(0, 10); s ~ HalfNormal(10); y ~ StudentT(4, m, s); observe y = d.y; report",
        1.5,
        200,
        simulated(lambda random: {"y": 3 + 2 * random.standard_t(4, 1_000_000)}),
    ),
    "100,000 A/B tests": Job(
        "data d; a ~ Beta(1, 1); b ~ Beta(1, 1); x ~ Bin(d.n, a); y ~ Bin(d.n, b); observe x = d.ka; observe y = d.kb;"
        "report P(b > a), E(max(a - b, 0)); report credible 0.95 of b / a - 1",
        10,
        300,
        simulated(experiments),
        ("--by", "test", "--format", "csv"),
    ),
    "coverage curve": Job(
        "p ~ Beta(1, 1); x ~ Bin(100, p); report coverage credible 0.95 of p given x at p = (1..200) / 201",
        0.02,
        300,
    ),
    "power, 100 per arm": Job(two_arms(100), 0.05, 300),
    "power, 10,000 per arm": Job(two_arms(10_000), 1, 300),
} | {f"{kind}: {model}": with_report(model, kind) for model in ("pima", "robust") for kind in ("waic", "loo")}
