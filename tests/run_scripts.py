#!/usr/bin/env python3
"""Run scripts, and hold each to the expectations in its comments.

    tests/run_scripts.py build/bayes FILE_OR_FOLDER...

These lines speak of the nearest report above them. ROW is a name, or @N for the Nth row.

    #= ROW COLUMN NUMBER TOLERANCE   within the tolerance, and within the error that is claimed
                                     (write NUMBER±U for a reference that is itself uncertain)
    #= ROW COLUMN TEXT               exactly this: true, inf, "Beta(a=9, b=5)"
    #= rows N
    #= method exact

These speak of the whole script, which otherwise must exit with status 0.

    #! error LINE WORD...            its first error is on that line, and uses those words
    #! warning LINE WORD...          so does some warning
    #: FLAG...                       flags to run it with
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from os import cpu_count
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Only against a hang: a sanitizer build on a busy machine is many times slower than a release.
TIMEOUT_SECONDS = 600
RELATIVE_ROUNDING = 1e-12
REPORT = re.compile(r"[^#]*?(?:^|;)\s*report\b")


@dataclass
class Expectations:
    flags: list[str] = field(default_factory=list)
    cells: list[tuple[int, list[str]]] = field(default_factory=list)
    messages: list[list[str]] = field(default_factory=list)

    @classmethod
    def read(cls, script: Path) -> "Expectations":
        found = cls()
        report_line = 0
        for number, line in enumerate(script.read_text("utf-8-sig", "replace").split("\n"), 1):
            if line.startswith("#:"):
                found.flags += shlex.split(line[2:])
            elif line.startswith("#="):
                found.cells.append((report_line, shlex.split(line[2:])))
            elif line.startswith("#! "):
                found.messages.append(shlex.split(line[2:]))
            elif REPORT.match(line):
                report_line = number
        return found


def number_fault(value: object, claimed: float, reference: str, tolerance: str) -> str:
    if type(value) not in (int, float):
        return f"it is {value!r}"
    centre, uncertainty = map(float, f"{reference}±0".split("±")[:2])
    distance = abs(float(str(value)) - centre) - uncertainty - RELATIVE_ROUNDING * abs(centre)
    if distance > claimed:
        return f"WRONG: {value!r} ± {claimed:.1e} does not cover it"
    return f"it is {value!r} ± {claimed:.1e}" if distance > float(tolerance) else ""


def cell_fault(report: Json, words: list[str]) -> str:
    """Why the report does not meet one expectation, or an empty string."""
    rows = report["rows"]
    match words:
        case [key, wanted]:
            value = len(rows) if key == "rows" else report.get(key)
        case [name, column, wanted, *tolerance]:
            row: Json = next((r for i, r in enumerate(rows, 1) if name in (f"@{i}", r["name"])), {})
            if column not in row:
                return "there is no such cell"
            value = row[column]
            if tolerance:
                return number_fault(value, float(row["error"].get(column, 0)), wanted, tolerance[0])
        case _:
            return "this is not an expectation"
    text = value if isinstance(value, str) else json.dumps(value)
    return "" if text == wanted else f"it is {text}"


def message_fault(diagnostics: list[Json], severity: str, line: str, *words: str) -> str:
    candidates = [d for d in diagnostics if d["severity"] == severity]
    if severity == "error":
        del candidates[1:]
    said = [(d["line"], f"{d['message']} {d['help']}") for d in candidates]
    if any(at == int(line) and all(w.lower() in text.lower() for w in words) for at, text in said):
        return ""
    return f"expected {severity} on line {line} with {list(words)}, but got {said}"


def faults(program: Path, script: Path) -> Iterator[str]:
    expected = Expectations.read(script)
    command = [str(program), script.name, "--format=json", *expected.flags]
    try:
        run = subprocess.run(
            command, cwd=script.parent, input="", capture_output=True, text=True, timeout=TIMEOUT_SECONDS
        )
        output = json.loads(run.stdout)
    except subprocess.TimeoutExpired:
        yield "it does not finish"
        return
    except json.JSONDecodeError:
        yield f"exit status {run.returncode} without JSON: {run.stderr[-2000:]}"
        return

    should_fail = any(message[0] == "error" for message in expected.messages)
    if run.returncode != int(should_fail):
        yield f"exit status {run.returncode}: {[d['message'] for d in output['diagnostics']]} {run.stderr[-2000:]}"
    for message in expected.messages:
        if fault := message_fault(output["diagnostics"], *message):
            yield fault
    reports = {report["line"]: report for report in output["reports"]}
    for line, words in expected.cells:
        if fault := cell_fault(reports[line], words) if line in reports else "there is no report":
            yield f"line {line}: {shlex.join(words)}: {fault}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("places", type=Path, nargs="+")
    arguments = parser.parse_args()
    program = arguments.program.resolve()
    scripts = [s for p in arguments.places for s in ([p] if p.is_file() else sorted(p.rglob("*.bayes")))]

    failed = 0
    with ThreadPoolExecutor(cpu_count()) as pool:
        for script, found in zip(scripts, pool.map(lambda s: list(faults(program, s)), scripts), strict=True):
            failed += bool(found)
            for fault in found[:5]:
                print(f"{script}: {fault}")
    print(f"{len(scripts) - failed} passed, {failed} failed")
    return int(failed > 0 or not scripts)


if __name__ == "__main__":
    sys.exit(main())
