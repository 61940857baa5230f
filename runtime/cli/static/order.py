"""Write a linker script that puts the code that some examples run together, from the simplest example on.

order.py VALGRIND PROGRAM LINK_MAP EXAMPLES OUTPUT
"""

import re
import subprocess
import sys
import tempfile
from bisect import bisect_right
from pathlib import Path
from typing import NamedTuple

RUNS = [
    ["coin.bayes"],
    ["coin.bayes", "--format", "json"],
    ["ab_test.bayes", "--format", "json"],
    ["dose_response.bayes"],
    ["prevalence.bayes", "--threads", "2"],
    ["eight_schools.bayes"],
    ["pump_failures.bayes"],
    ["regression.bayes"],
    ["ab_by_country.bayes", "--by", "country", "--format", "csv"],
]

SECTION_IN_MAP = re.compile(
    r"^ (\.text\S*)\s+0x(\w+) +0x(\w+) (?:.*/)?([^/(\n]+)(?:\((.+)\))?$", re.MULTILINE
)


class Section(NamedTuple):
    address: int
    size: int
    pattern: str


def sections_in(link_map: str) -> list[Section]:
    return sorted(
        Section(int(address, 16), int(size, 16), f"*{file}{':' + member if member else ''}({name})")
        for name, address, size, file, member in SECTION_IN_MAP.findall(link_map)
        if int(address, 16) and int(size, 16)
    )


def addresses_run(valgrind: str, command: list[str], folder: str) -> list[int]:
    """Empty if the command cannot be traced, which costs only speed."""
    with tempfile.NamedTemporaryFile("r") as trace:
        flags = [
            "--tool=callgrind",
            "--dump-instr=yes",
            "--compress-pos=no",
            f"--callgrind-out-file={trace.name}",
        ]
        subprocess.run([valgrind, *flags, *command], cwd=folder, capture_output=True, check=False)
        return sorted({int(found, 16) for found in re.findall(r"^0x(\w+)", trace.read(), re.MULTILINE)})


def main(valgrind: str, program: str, link_map: str, examples: str, output: str) -> None:
    sections = sections_in(Path(link_map).read_text())
    starts = [section.address for section in sections]
    patterns: dict[str, None] = {}
    for script, *flags in RUNS:
        for address in addresses_run(valgrind, [program, script, "--threads", "1", *flags], examples):
            section = sections[bisect_right(starts, address) - 1]
            if 0 <= address - section.address < section.size:
                patterns[section.pattern] = None
    listed = "\n".join(patterns)
    Path(output).write_text(
        f"SECTIONS {{ .text.common : {{\n{listed}\n*(.rodata*)\n}} }} INSERT BEFORE .text;\n"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
