#!/usr/bin/env python3
"""Check the program's error estimates on random models, each by an independent route.

Prints each fault with its seed, then the counts. docs/accuracy.md describes the method.
"""

import argparse
import sys
import tempfile
from contextlib import suppress
from functools import partial
from multiprocessing import Pool
from pathlib import Path

from judge import Verdict, judge
from kinds import generate
from model import Model
from tally import Tally, table


def judge_in_private(program: Path, timeout: int, seed: int) -> Verdict:
    with tempfile.TemporaryDirectory() as folder:
        return judge(program, seed, Path(folder), timeout)


def show(seed: int, folder: Path) -> None:
    kind, route, case = generate(seed)
    for title, item in [(kind, case.model), (route, case.routes[route])]:
        if isinstance(item, Model):
            script = folder / f"{seed}_{title.replace(' ', '_')}.bayes"
            item.save(script)
            print(f"# {script}\n{script.read_text()}")
        else:
            print(f"# {title}", *(f"# {' '.join(key)}: {number}" for key, number in item().items()), sep="\n")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--models", type=int, default=10_000, help="how many (default: %(default)s)")
    parser.add_argument("--first", type=int, default=0, metavar="SEED", help="the first seed")
    parser.add_argument("--jobs", type=int, help="processes (default: one for each core)")
    parser.add_argument(
        "--timeout", type=int, default=60, help="processor seconds after which a run counts as refused"
    )
    parser.add_argument("--show", type=int, metavar="SEED", help="save and print one model and its check")
    return parser.parse_args()


def judge_all(arguments: argparse.Namespace) -> list[Verdict]:
    """Ctrl-C ends it early, with the verdicts so far."""
    seeds = range(arguments.first, arguments.first + arguments.models)
    work = partial(judge_in_private, arguments.program.resolve(), arguments.timeout)
    verdicts = []
    with suppress(KeyboardInterrupt), Pool(arguments.jobs) as pool:
        for verdict in pool.imap(work, seeds):
            verdicts.append(verdict)
            for remark in verdict.remarks:
                print(f"seed {verdict.seed} ({verdict.kind}, {verdict.route}): {remark}", flush=True)
    return verdicts


def main() -> int:
    arguments = parse_arguments()
    if arguments.show is not None:
        show(arguments.show, Path(tempfile.mkdtemp(prefix="audit")))
        return 0
    verdicts = judge_all(arguments)
    print(
        "",
        table(verdicts, "route", lambda v: v.route),
        "",
        table(verdicts, "kind", lambda v: v.kind),
        sep="\n",
    )
    slow = sorted((v for v in verdicts if v.seconds > 1), key=lambda v: -v.seconds)
    print(f"\n{len(slow)} took over a second:", *(f"{v.seed} ({v.seconds:.1f} s)" for v in slow[:20]))
    broken = list(Tally.of(verdicts).broken_promises())
    if len(verdicts) < arguments.models:
        broken.append("it was interrupted")
    for promise in broken:
        print(f"FAILED: {promise}")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
