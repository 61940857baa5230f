import json
import re

import pytest

from support import ROOT, bayes

FLAGS = set(re.findall(r"--[a-z]+", bayes("--help").stdout))


def test_the_reference_page_is_current():
    assert bayes("help", "--markdown").stdout == (ROOT / "docs/reference.md").read_text(), (
        "run ./dev reference"
    )


def test_help_gives_the_parameters_the_formula_and_an_example():
    text = bayes("help", "bin").stdout
    assert "Binomial(n, p)" in text and "Example" in text


@pytest.mark.parametrize("page", ["bayes.1", "command-line.md"])
def test_every_flag_is_documented(page):
    text = (ROOT / "docs" / page).read_text().replace("\\-", "-")
    assert {flag for flag in FLAGS if flag not in text} == set()


def test_the_editor_grammar_knows_every_statement():
    statements = re.search(r"Statements\n(.*?)\n\n", bayes("help").stdout, re.S)[1].split()
    patterns = json.loads((ROOT / "lang/bayes.tmLanguage.json").read_text())["patterns"]
    rules = [re.compile(rule["match"]) for rule in patterns if "match" in rule]
    assert [word for word in statements if not any(rule.match(f"{word} x") for rule in rules)] == []
