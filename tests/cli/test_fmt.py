import random
import re

import pytest

from support import ROOT, bayes, bayes_json

SCRIPTS = sorted(
    path
    for folder in ("basics", "decide", "design")
    for path in (ROOT / "tests/acceptance" / folder).glob("*.bayes")
)


def formatted(source):
    run = bayes("fmt", "-", input=source)
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_the_standard_layout():
    source = "\n\ntheta~Beta( a = 2,2 )# prior\n\n\n\nmodel m{\nu[ 1 .. 3 ]~Normal(- 1,2^2)\n}\nlet f(t)=t*-2"
    assert formatted(source) == (
        "theta ~ Beta(a=2, 2)  # prior\n\nmodel m {\n  u[1..3] ~ Normal(-1, 2^2)\n}\nlet f(t) = t * -2\n"
    )


def test_files_are_rewritten_in_place_unless_checked_or_broken(tmp_path):
    script, link, broken = tmp_path / "a.bayes", tmp_path / "link.bayes", tmp_path / "b.bayes"
    script.write_text("x~Beta(1,1)")
    script.chmod(0o750)
    link.symlink_to(script)
    broken.write_text("x~Beta(1,")
    assert bayes("fmt", "--check", script).returncode == 1
    assert script.read_text() == "x~Beta(1,1)"
    assert bayes("fmt", broken, link).returncode == 1
    assert (script.read_text(), broken.read_text()) == ("x ~ Beta(1, 1)\n", "x~Beta(1,")
    assert link.is_symlink() and script.stat().st_mode & 0o777 == 0o750
    assert bayes("fmt", "--check", script).returncode == 0


def answers(source, folder):
    reports = bayes_json("-", input=source, cwd=folder)["reports"]
    return [[{**row, "name": None} for row in report["rows"]] for report in reports]


@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_comments_and_meaning_are_kept_and_spacing_is_forgotten(path):
    source = path.read_text("utf-8")
    tidy = formatted(source)
    assert formatted(tidy) == tidy
    assert re.findall(r"#.*\S", tidy) == re.findall(r"#.*\S", source)
    assert answers(tidy, path.parent) == answers(source, path.parent)
    generator = random.Random(1)
    loose = re.sub(r'"[^"]*"|#.*|( )', lambda m: " " * generator.randint(1, 3) if m[1] else m[0], source)
    assert formatted(loose) == tidy
