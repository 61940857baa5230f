"""What the tests of the program, the packages and the manual share."""

import json
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("BAYES_BUILD", ROOT / "build"))
PROGRAM = BUILD / "bayes"

COIN = "theta ~ Beta(2,2); x ~ Bin(10,theta); observe x=7; report credible 0.95"
# The central 95% of Beta(5, 9) and of Beta(9, 5), from scipy.stats.beta.interval.
COIN_LINES = "3 heads: [0.138579, 0.614262]\n7 heads: [0.385738, 0.861421]\n"
# Far longer than any test waits: thousands of separate integrals.
SLOW = "a ~ Cauchy(0, 1); b ~ HalfCauchy(1); y ~ StudentT(3, a, b); observe y = sin(1..20000); report P(a * b > (1..5000) / 1e6)"


def bayes(*arguments, **settings):
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "input": "", **settings}
    return subprocess.run([PROGRAM, *arguments], encoding="utf-8", timeout=600, **settings)


def bayes_json(*arguments, **settings):
    return json.loads(bayes(*arguments, "--format", "json", **settings).stdout)


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)
