"""Runs one seed's model and its check, and compares their answers."""

import json
import math
import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from kinds import generate
from model import Answers, Model, Number

# The language's own allowance for rounding, as in the script tests.
RELATIVE_ROUNDING = 1e-12
SHORT_OF_TOLERANCE = 3
COLUMNS = {"mean", "sd", "median", "lower", "upper", "value", "log_evidence"}


@dataclass
class Run:
    answers: Answers = field(default_factory=dict)
    # Why there are no answers, or not all of them.
    refusal: str = ""
    short: bool = False
    exact: bool = False
    out_of_time: bool = False


@dataclass
class Verdict:
    seed: int
    kind: str
    route: str
    # For each answer compared, the difference over the claimed errors.
    ratios: list[float] = field(default_factory=list)
    refused: bool = False
    out_of_time: bool = False
    short: bool = False
    seconds: float = 0
    remarks: list[str] = field(default_factory=list)

    def note_refusal(self, who: str, result: Run) -> None:
        if result.refusal:
            self.out_of_time |= result.out_of_time
            self.refused |= not result.out_of_time
            self.remarks.append(f"{who} refused: {result.refusal}")

    def compare(self, first: Answers, second: Answers, finite: Sequence[str]) -> None:
        ratios = {key: ratio(number, second[key]) for key, number in first.items() if key in second}
        for key in product(finite, ("mean", "sd")):
            if key in first and not math.isfinite(first[key].value):
                ratios[key] = math.inf
        self.ratios = list(ratios.values())
        if wrong := [key for key in ratios if not ratios[key] <= 1]:
            worst = max(wrong, key=ratios.__getitem__)
            numbers = [answers[worst] for answers in (first, second) if worst in answers]
            claims = " against ".join(f"{value!r} ± {error:.1e}" for value, error in numbers)
            self.remarks.append(f"{len(wrong)} off, up to {ratios[worst]:.3g}x: {' '.join(worst)} {claims}")


def run(program: Path, model: Model, script: Path, timeout: int) -> Run:
    model.save(script)
    command = [program, script, "--format=json", "--threads=1", *model.flags]
    # Processor time, so that a busy machine gives the same verdicts.
    limited = ["prlimit", f"--cpu={timeout}:{timeout + 1}", "--core=0", *command]
    process = subprocess.run(limited, input="", capture_output=True, text=True)
    if process.returncode == -signal.SIGXCPU:
        return Run(refusal=f"no answer in {timeout} s", out_of_time=True)
    try:
        output = json.loads(process.stdout)
    except json.JSONDecodeError:
        return Run(refusal=f"crashed with status {process.returncode}")
    rows = [row for report in output["reports"] for row in report["rows"]]
    answers = {
        (row["name"], column): Number(as_float(value), as_float(row["error"].get(column, 0)))
        for row in rows
        for column, value in row.items()
        if column in COLUMNS and value is not None
    }
    short = process.returncode == SHORT_OF_TOLERANCE
    errors = [d["message"] for d in output["diagnostics"] if d["severity"] == "error"]
    if any(row.get(column, 0) is None for row in rows for column in COLUMNS):
        errors.append("a number is withheld")
    is_whole = ("model", "log_evidence") in answers and not errors
    refusal = "" if is_whole else "; ".join(errors) or f"status {process.returncode}"
    return Run(answers, refusal, short and is_whole, all(r["method"] == "exact" for r in output["reports"]))


def as_float(value: float | str | None) -> float:
    return math.nan if value in ("undefined", None) else float(value)


def ratio(one: Number, other: Number) -> float:
    """Above 1, the two claims cannot both be true."""
    if not (math.isfinite(one.value) and math.isfinite(other.value)):
        return 0 if str(one.value) == str(other.value) else math.inf
    excess = abs(one.value - other.value) - RELATIVE_ROUNDING * abs(other.value)
    claimed = one.error + other.error
    return 0 if excess <= 0 else excess / claimed if claimed > 0 else math.inf


def loose_claims(answers: Answers, tolerance: float) -> Iterator[str]:
    """The errors that miss the tolerance, whatever the exit status says."""
    for (name, column), (value, error) in answers.items():
        unit, size = 1.0, abs(value)
        if (name, "sd") in answers:
            # A summary has no quartiles, so without an sd the wider 95% interval stands in.
            sd, width = answers[name, "sd"].value, answers[name, "upper"].value - answers[name, "lower"].value
            unit = sd if math.isfinite(sd) else width
            size = max(size, abs(answers[name, "median"].value))
        if math.isfinite(value) and error > tolerance * unit + RELATIVE_ROUNDING * size:
            yield f"{name} {column} claims only {error:.1e} in {unit:.1e}"


def judge(program: Path, seed: int, folder: Path, timeout: int) -> Verdict:
    kind, route, case = generate(seed)
    verdict = Verdict(seed, kind, route)
    start = os.times().children_user
    first = run(program, case.model, folder / "model.bayes", timeout)
    verdict.seconds = os.times().children_user - start
    if first.refusal and not first.answers:
        verdict.note_refusal("model", first)
        return verdict
    # A check that runs out of time checks nothing, so the next route takes over.
    for name in sorted(case.routes, key=lambda other: (other != route, other == "tighter")):
        verdict.route, check = name, case.routes[name]
        second = (
            run(program, check, folder / "check.bayes", timeout) if isinstance(check, Model) else Run(check())
        )
        if not second.out_of_time:
            break
    if verdict.route == "forced quadrature" and second.exact and not second.refusal:
        raise AssertionError(f"seed {seed}: the check has a closed form too, so it checks nothing")

    verdict.compare(first.answers, second.answers, case.model.finite)
    verdict.note_refusal("model", first)
    verdict.note_refusal("check", second)
    loose = list(loose_claims(first.answers, case.model.tolerance))
    if first.short or loose:
        verdict.short = True
        verdict.remarks.append(f"short{'' if first.short else ' without saying so'}: {', '.join(loose[:3])}")
    return verdict
