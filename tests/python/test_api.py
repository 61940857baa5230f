import doctest
import math
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy
import pandas
import pytest
from scipy import stats

import bayes
from support import COIN, COIN_LINES, ROOT, SLOW, code_blocks

HEADS = "input k; theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = k; report"
GROUPS = "data d where d.keep; p[d.arm] ~ Beta(1, 1); y ~ Bernoulli(p[d.arm]); observe y = d.y; report"
TRIAL = {"arm": ["a", "b", "a", "a", "b"], "y": [1, 0, None, 1, 1], "keep": [True, True, True, True, False]}


def test_rows_hold_values_and_errors():
    report = bayes.run(COIN)[0]
    row = report["theta"]
    assert (report.kind, report.method, report.columns) == ("credible", "exact", ["lower", "upper", "mass"])
    assert [row.lower, row["upper"]] == pytest.approx(stats.beta(9, 5).interval(0.95), rel=1e-12)
    assert 0 <= row.error["lower"] < 1e-12
    assert report[0] is row and "theta" in report and not hasattr(row, "mean")
    assert report.to_pandas(errors=True).loc["theta", "lower_error"] == row.error["lower"]
    assert "0.385738" in repr(report) and "<table>" in bayes.run(COIN)._repr_html_()


@pytest.mark.parametrize(
    "values",
    [
        [1, 2, None, 4],
        (1.0, 2.0, math.nan, 4.0),
        numpy.array([1, 0, 2, 0, 4], dtype="int8")[::2],
        numpy.array([1, 2, 4], dtype=">f8"),
        numpy.ma.array([1, 2, 9, 4], mask=[0, 0, 1, 0]),
        pandas.Series([1, 2, None, 4], dtype="Int64", index=[9, 8, 7, 6]),
        pandas.Series([1, 2, 4], dtype="category"),
        bayes.Formula("[1, 2, 2 * 2]"),
    ],
)
def test_vectors(values):
    assert bayes.run("input v; report sum(v[not missing(v)])", v=values)[0][0].value == 7


@pytest.mark.parametrize("value", [numpy.ones((2, 2)), [[1], [2]], {1, 2}, b"12", object()])
def test_what_is_no_input(value):
    with pytest.raises(TypeError, match="v should"):
        bayes.run("input v", v=value)


@pytest.mark.filterwarnings("ignore::bayes.ScriptWarning")
@pytest.mark.parametrize("table", [TRIAL, pandas.DataFrame(TRIAL), pandas.DataFrame(TRIAL).convert_dtypes()])
def test_tables(table):
    means = {row.name: row.mean for row in bayes.run(GROUPS, d=table)[0]}
    assert means == pytest.approx({"p[a]": 3 / 4, "p[b]": 1 / 3})


def test_files_need_permission_unless_the_host_names_them(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("x\n1\n2\n")
    source = f'data d = "{path}"; report sum(d.x)'
    with pytest.raises(bayes.Error):
        bayes.run(source)
    assert bayes.run(source, bayes.Options(read_files=True))[0][0].value == 3
    assert bayes.run(source, d=path)[0][0].value == 3


def test_errors_carry_the_rendered_diagnostic():
    with pytest.raises(bayes.Error, match=r"(?s)2:5: error.*\^\^\^\^\^.*Beta") as raised:
        bayes.run("\nx ~ Betta(1, 1)")
    assert pickle.loads(pickle.dumps(raised.value)).diagnostic.line == 2
    with pytest.raises(bayes.Error):
        bayes.Script("x ~")
    with pytest.raises(bayes.Error, match="absent"):
        bayes.Script.load("absent.bayes")


def test_a_session_survives_a_failure_and_answers_questions():
    session = bayes.Session()
    session.run(HEADS, k=7)
    with pytest.raises(bayes.Error):
        session.run("observe more x = 11")
    session.run("observe more x = 1")
    theta, truth = session.quantity("theta"), stats.beta(10, 14)
    answers = [theta.pdf(0.4), theta.cdf(0.4), theta.quantile(0.1), theta.sd()]
    assert list(map(float, answers)) == pytest.approx(
        [truth.pdf(0.4), truth.cdf(0.4), truth.ppf(0.1), truth.std()]
    )


def test_groups():
    script = bayes.Script("data d; p ~ Beta(1, 1); y ~ Bernoulli(p); observe y = d.y; report E(p)")
    groups = script.run_by("g", d={"g": ["a", "b", "a"], "y": [1, 7, 1]})
    assert groups["a"][0][0].value == pytest.approx(3 / 4)
    assert not groups["b"].ok


def test_host_functions():
    options = bayes.Options(functions={"bend": lambda t, k: t**k, "fail": lambda t: 1 / 0}, threads=2)
    assert bayes.run("u ~ Uniform(0, 1); report E(bend(u, 3))", options)[0][0].value == pytest.approx(1 / 4)
    with pytest.raises(bayes.Error, match="fail"):
        bayes.run("report fail(1)", options)


def run_heads(script, k):
    return script.run(k=k)


def test_threads_and_processes():
    jobs = [(bayes.Script(HEADS + "; plot theta"), k) for k in range(11)]
    with multiprocessing.get_context("fork").Pool(2) as processes, ThreadPoolExecutor(4) as threads:
        remote = processes.starmap(run_heads, jobs)
        local = list(threads.map(run_heads, *zip(*jobs, strict=True)))
    assert [result[0]["theta"].mean for result in remote] == pytest.approx([(k + 2) / 14 for k in range(11)])
    assert [result.to_json() for result in remote] == [result.to_json() for result in local]
    assert remote[3].figures[0].to_svg() == local[3].figures[0].to_svg()


def test_ctrl_c_arrives_from_another_thread_while_the_gil_is_released():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    session = bayes.Session(bayes.Options(threads=2))
    session.run("theta ~ Beta(1, 3)")
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        session.run(SLOW)
    assert session.run("report E(theta)")[0][0].value == pytest.approx(1 / 4)


def test_a_callback_may_cancel_or_raise():
    with pytest.raises(bayes.Error):
        bayes.run(SLOW, bayes.Options(cancelled=lambda: True))
    with pytest.raises(ZeroDivisionError):
        bayes.run(SLOW, bayes.Options(cancelled=lambda: 1 / 0, threads=2))


@pytest.mark.parametrize("value", [None, math.nan, pandas.NA, numpy.ma.masked])
def test_a_missing_scalar(value):
    assert bayes.run("input v; report missing(v)", v=value)[0][0].value


def test_a_time_budget():
    with pytest.raises(bayes.Error) as raised:
        bayes.run(SLOW, bayes.Options(seconds=0.05))
    assert raised.value.diagnostic.interrupted


def test_the_example_needs_neither_numpy_nor_pandas():
    assert (
        subprocess.check_output([sys.executable, "-S", ROOT / "examples/embed/coin.py"], text=True)
        == COIN_LINES
    )


def test_the_manual():
    text = "\n".join([*code_blocks("docs/embedding.md", "pycon"), bayes.__doc__])
    examples = doctest.DocTestParser().get_doctest(text, {"run": bayes.run}, "embedding.md", None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert outcome.attempted > 5 and outcome.failed == 0


def test_the_version_is_the_packages():
    assert f'version = "{bayes.__version__}"' in (ROOT / "pyproject.toml").read_text()
