"""Time every example, acceptance case and report kind through the program, C++ and Python.

Each runs as it is and, if it reads a table, with ten times the rows.
"""

import re
import shlex
import shutil
import statistics
import subprocess
import time
import warnings
from pathlib import Path

import numpy as np
from pandas import DataFrame

from timing import median_seconds, run_once

ROOT = Path(__file__).resolve().parents[2]
TABLE = re.compile(r'^\s*data \w+ = "([^"]+)"', re.MULTILINE)
GROWTH = 10
# A time that grows by more than this is a cliff, as is an API that takes this many times the program's time.
MOST_GROWTH = 15
MOST_OVERHEAD = 2
NOISE_SECONDS = 0.005

FIT = 'data d = "rows.csv"; m ~ Normal(0, 5); s ~ HalfNormal(5); y ~ StudentT(4, m, s); observe y = d.y; '
COUNT = 'data d = "rows.csv"; r ~ LogNormal(0, 1); k ~ Poisson(r); observe k = d.k; '
TRIAL = 'data d = "rows.csv"; let n = length(d.k); p ~ Beta(1, 1); x ~ Bin(n, p); '
RIVALS = (
    'data d = "rows.csv"\n'
    "model thin { m ~ Normal(0, 5); s ~ HalfNormal(5); y ~ Normal(m, s); observe y = d.y }\n"
    "model heavy { m ~ Normal(0, 5); s ~ HalfNormal(5); y ~ StudentT(4, m, s); observe y = d.y }\n"
)
KINDS = {
    "summary": FIT + "report summary",
    "posterior": FIT + "report posterior of m",
    "credible": FIT + "report credible 0.9 of m / s",
    "hpd": FIT + "report hpd 0.9 of s",
    "value": FIT + "report P(m > 1), E(m / s), Mode(s)",
    "pmf": COUNT + "report pmf of new(k)",
    "predictive": FIT + "report predictive of y",
    "estimate": FIT + "report estimate of m loss absolute",
    "decision": FIT + "report decision { keep: max(m - 1, 0), switch: max(1 - m, 0) }",
    "evidence": FIT + "report evidence",
    "compare": RIVALS + "report compare",
    "waic": FIT + "report waic",
    "loo": FIT + "report loo",
    "wbic": FIT + "report wbic",
    "generalization": COUNT + "report generalization of k truth Poisson(3)",
    "normal": FIT + "report normal",
    "sensitivity": FIT + "report sensitivity of m",
    "plan": FIT + "report plan",
    "risk": TRIAL + "report risk of p loss squared given x at p = 0.3",
    "coverage": TRIAL + "report coverage credible 0.95 of p given x at p = 0.3",
    "power": TRIAL + "report power P(p > 0.2) > 0.95 given x at p = 0.3",
    "average": TRIAL + "report average SD(p) given x at p = 0.3",
    "plot": FIT + "plot m vs s",
}


def write_kinds(folder, rows):
    random = np.random.default_rng(1)
    folder.mkdir(parents=True)
    DataFrame({"y": 1 + random.standard_t(4, rows), "k": random.poisson(3, rows)}).to_csv(
        folder / "rows.csv", index=False
    )
    for kind, source in KINDS.items():
        (folder / f"{kind}.bayes").write_text(source + "\n")


def repeat_rows(path):
    header, *rows = path.read_bytes().splitlines()
    path.write_bytes(b"\n".join([header, *rows * GROWTH, b""]))


def tables_of(script):
    paths = [script.parent / name for name in TABLE.findall(script.read_text("utf-8", "replace"))]
    return [path for path in paths if path.is_file()]


def lay_out(folder, is_grown):
    """Copies every script, with its tables, and returns their paths."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    shutil.copytree(ROOT / "tests/acceptance", folder / "acceptance")
    if is_grown:
        for table in {table for script in folder.rglob("*.bayes") for table in tables_of(script)}:
            repeat_rows(table)
    write_kinds(folder / "kinds", 200 * (GROWTH if is_grown else 1))
    return sorted(script.relative_to(folder) for script in folder.rglob("*.bayes"))


def run_in_python(script):
    import bayes

    start = time.perf_counter()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        bayes.Script.load(script).run(bayes.Options(threads=0, read_files=True, write_files=True))
    return time.perf_counter() - start


def seconds_for(script, build):
    """Through the program, C++ and Python. A script that fails or needs flags is timed through the first alone."""
    lines = script.read_text("utf-8", "replace").splitlines()
    flags = [flag for line in lines if line.startswith("#:") for flag in shlex.split(line[2:])]
    command = [str(build / "bayes"), str(script), *flags]
    status = run_once(command)[1]
    times = [median_seconds(lambda: run_once(command)[0], 0.05)]
    if not flags and status in (0, 3):
        times.append(float(subprocess.check_output([build / "tests/embed_bench", script])))
        times.append(median_seconds(lambda: run_in_python(script), 0.05))
    return times


def faults_of(usual, grown):
    for times in (usual, grown):
        if times and max(times) > MOST_OVERHEAD * times[0] + NOISE_SECONDS:
            yield "slow API"
    if grown and grown[0] > MOST_GROWTH * usual[0]:
        yield "cliff"


def sweep(build, folder):
    """Prints each script's milliseconds, then their medians and greatest. Returns whether none had a fault."""
    scripts = lay_out(folder / "usual", is_grown=False)
    lay_out(folder / "grown", is_grown=True)
    print(f"{'':52}{'program':>9}{'C++':>9}{'Python':>9}  and with {GROWTH} times the rows")
    columns = [[] for _ in range(6)]
    is_sound = True
    for script in scripts:
        usual = seconds_for(folder / "usual" / script, build)
        grown = seconds_for(folder / "grown" / script, build) if tables_of(folder / "usual" / script) else []
        cells = [*usual, *[None] * (3 - len(usual)), *grown]
        for column, seconds in zip(columns, cells, strict=False):
            column += [] if seconds is None else [seconds]
        faults = sorted(set(faults_of(usual, grown)))
        is_sound = is_sound and not faults
        show_row(str(script), cells, *faults)
    show_row("median", map(statistics.median, columns))
    show_row("greatest", map(max, columns))
    print(f"{'scripts':52}" + "".join(f"{len(column):9}" for column in columns))
    return is_sound


def show_row(name, cells, *faults):
    print(
        f"{name:52}" + "".join(" " * 9 if s is None else f"{1000 * s:9.2f}" for s in cells),
        *faults,
        flush=True,
    )
