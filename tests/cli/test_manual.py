"""Every snippet of the README and docs/ runs and prints what the page shows.

A ```bayes block is a whole script, run in examples/. An ```output block straight after it is what it prints, messages included.
In a ```console block, each `$ bayes ...` line is run, and the lines under it are what it prints.
"""

import os
import re
import shutil
import subprocess

import pytest

from support import PROGRAM, ROOT, bayes, code_blocks

PAGES = [page.relative_to(ROOT) for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]]
SCRIPT = re.compile(r"^```bayes\n((?:(?!```).*\n)*)```\n(?:\s*```output\n((?:(?!```).*\n)*)```)?", re.M)
COMMAND = re.compile(r"^\$ (bayes .*)\n((?:(?!\$ ).*\n)*)", re.M)


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_snippets(page, folder):
    for script, shown in SCRIPT.findall((ROOT / page).read_text("utf-8")):
        run = bayes("-", input=script, cwd=folder / "examples", stderr=subprocess.STDOUT)
        assert run.stdout == shown if shown else run.returncode == 0, script + run.stdout

    environment = {**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    for command, shown in COMMAND.findall("".join(code_blocks(page, "console"))):
        run = subprocess.run(
            f"{command} 2>&1", shell=True, cwd=folder, env=environment, stdout=subprocess.PIPE
        )
        assert run.stdout.decode().strip() == shown.strip(), command
