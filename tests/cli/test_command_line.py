import csv
import io
import json
import os
import signal
import subprocess
import xml.etree.ElementTree as xml
from html.parser import HTMLParser

import pytest

from support import COIN, PROGRAM, SLOW, bayes, bayes_json

RATES = "data d; p ~ Beta(1, 1); x ~ Bin(d.n, p); observe x = d.k; report E(p)"
LABELS = ["=1+1", "<script>alert(1)</script>", "\x1b[2Jred", 'a,"b" & c']


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open("groups.csv", "w", newline="") as file:
        csv.writer(file).writerows([["site", "n", "k"], *([label, 8, k] for k, label in enumerate(LABELS))])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_program_finds_the_character_sets_that_it_loads_at_run_time(encoding):
    with open("towns.csv", "w", encoding=encoding) as file:
        file.write("site,n,k\nOrléans près de la Loire,8,3\nBesançon en Franche-Comté,8,5\n")
    run = bayes("-e", RATES, "--data", "d=towns.csv", "--by", "site")
    assert run.returncode == 0
    assert "Besançon en Franche-Comté" in run.stdout


def test_the_one_liner():
    run = bayes("-e", COIN)
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout.splitlines()[-1].split() == ["theta", "0.385738", "0.861421", "0.95"]
    assert "exact" in run.stdout and "\x1b" not in run.stdout
    assert "0.3857383382 " in bayes("-e", COIN, "--digits", "10").stdout


def test_a_file_standard_input_and_a_shebang_agree(tmp_path):
    script = tmp_path / "coin.bayes"
    script.write_text(f"#!/usr/bin/env bayes\n{COIN}\n")
    script.chmod(0o755)
    environment = {**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    direct = subprocess.run([script], env=environment, capture_output=True, text=True)
    assert direct.stdout == bayes(script).stdout == bayes("-", input=COIN).stdout == bayes("-e", COIN).stdout


def test_a_piped_script_may_ask_for_a_format():
    assert bayes_json(input=COIN) == bayes_json("-e", COIN)


def test_set_replaces_an_input():
    rows = bayes_json("-e", "input n = 1; report sum(n)", "--set", "n=[2, 3]")["reports"][0]["rows"]
    assert rows[0]["value"] == 5


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--formt", "json"], "--format"),
        (["-e"], "needs a value"),
        (["-e", COIN, "--format", "xml"], "xml"),
        (["-e", COIN, "--digits", "0"], "--digits"),
        (["-e", COIN, "--tolerance", "nan"], "--tolerance"),
        (["-e", COIN, "--set", "n"], "NAME=EXPR"),
        (["a.bayes", "b.bayes"], "one script"),
        (["check"], "name the files"),
        (["chek", "a.bayes"], "`check`"),
        (["help", "Betta"], "Beta"),
    ],
)
def test_wrong_usage(arguments, words):
    run = bayes(*arguments)
    assert (run.returncode, run.stdout) == (2, "")
    assert words in run.stderr


def test_an_error_keeps_the_reports_above_it_and_goes_to_standard_error():
    run = bayes("-e", f"{COIN}\nreport E(thetta)")
    assert run.returncode == 1
    assert "0.385738" in run.stdout and "thetta" not in run.stdout
    assert ":2:10: error:" in run.stderr and "^^^^^^" in run.stderr


@pytest.mark.parametrize("arguments", [["absent.bayes"], ["-e", "x ~"], ["--digits", "many"], ["."]])
def test_json_is_printed_on_every_failure(arguments):
    assert bayes_json(*arguments)["diagnostics"][0]["severity"] == "error"


def test_a_missed_tolerance_shows_its_error():
    model = "m ~ Cauchy(0, 1); y ~ Logistic(m, 1); observe y = 2; report"
    run = bayes("-e", model, "--tolerance", "1e-30")
    assert run.returncode == 3
    assert "±" in run.stdout


def test_a_full_disk_or_a_closed_pipe_is_a_failure():
    with open("/dev/full", "w") as full:
        run = bayes("-e", COIN, stdout=full)
    assert run.returncode == 1 and "No space" in run.stderr
    reader, writer = os.pipe()
    os.close(reader)
    assert bayes("-e", COIN, stdout=writer).returncode == 1
    os.close(writer)


def test_ctrl_c_stops_the_work_and_still_prints_json():
    os.mkfifo("pipe.csv")
    command = [PROGRAM, "-e", f'data d = "pipe.csv"; {SLOW}', "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        with open("pipe.csv", "w") as pipe:  # opens once the script is running
            pipe.write("x\n1\n")
        process.send_signal(signal.SIGINT)
        assert json.load(process.stdout)["diagnostics"][0]["severity"] == "error"
    assert process.returncode == 130


def test_groups_come_in_order_and_one_failure_stops_no_other(tmp_path):
    (tmp_path / "t.csv").write_text("g,n,k\nz,8,1\nbad,2,5\na,3,3\nz,10,4\n")
    arguments = ["-e", RATES, "--data", "d=t.csv", "--by", "g"]
    output = bayes_json(*arguments)
    means = {report["group"]: report["rows"][0]["value"] for report in output["reports"]}
    assert list(means) == ["z", "a"]
    assert means == pytest.approx({"z": 6 / 20, "a": 4 / 5})
    assert output["diagnostics"][0]["group"] == "bad"
    run = bayes(*arguments, "--threads", "3")
    assert run.returncode == 1 and "group bad" in run.stderr
    assert run.stdout == bayes(*arguments, "--threads", "1").stdout


def test_labels_stay_text_in_csv_and_on_a_terminal():
    arguments = ["-e", RATES, "--data", "d=groups.csv", "--by", "site"]
    rows = list(csv.DictReader(io.StringIO(bayes(*arguments, "--format", "csv").stdout)))
    assert [float(row["value"]) for row in rows] == pytest.approx([0.1, 0.2, 0.3, 0.4])
    assert (rows[0]["group"], rows[3]["group"]) == ("'=1+1", LABELS[3])
    assert "\x1b" not in bayes(*arguments).stdout


def test_labels_stay_text_in_html_and_svg():
    model = '# Rates by <site>.\ndata d = "groups.csv"; p[d.site] ~ Beta(1, 1); report; plot p to "p.svg"'
    page = bayes("-e", model, "--format", "html").stdout
    tags, texts = set(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(page)
    assert {"table", "svg", "pre"} <= tags and not {"script", "site"} & tags
    assert "Rates by <site>." in texts and f"p[{LABELS[1]}]" in texts
    assert f"p[{LABELS[3]}]" in xml.parse("p.svg").getroot().itertext()


def test_a_table_large_enough_to_be_mapped(tmp_path):
    (tmp_path / "t.csv").write_text("note,x\n" + f"{'n' * 1000},2\n" * 20_000)
    assert bayes_json("-e", 'data d = "t.csv"; report sum(d.x)')["reports"][0]["rows"][0]["value"] == 40_000


def test_check_reports_every_file_and_prints_no_results(tmp_path):
    (tmp_path / "good.bayes").write_text(COIN)
    (tmp_path / "bad.bayes").write_text("a ~ Betta(1, 1)\nb ~ Normal(0, c)\n")
    assert bayes("check", "good.bayes").returncode == 0
    run = bayes("check", "bad.bayes", "absent.bayes", "good.bayes")
    assert (run.returncode, run.stdout) == (1, "")
    assert all(place in run.stderr for place in ("bad.bayes:1:", "bad.bayes:2:", "absent.bayes"))


def test_bash_completion():
    script = bayes("completion", "bash").stdout
    for words, wanted in (("bayes --tol", "--tolerance"), ("bayes help Weib", "Weibull")):
        ask = f"COMP_WORDS=({words}); COMP_CWORD={words.count(' ')}; _bayes; echo ${{COMPREPLY[*]}}"
        assert subprocess.check_output(["bash", "-c", script + ask], text=True).strip() == wanted
