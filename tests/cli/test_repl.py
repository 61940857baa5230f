import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios

import pytest

from support import COIN, PROGRAM, SLOW, bayes

PROMPT = "bayes> "


class Terminal:
    """The program on a real pseudo-terminal."""

    def __init__(self, folder, *arguments, **variables):
        self.process, self.descriptor = pty.fork()
        if self.process == 0:
            os.chdir(folder)
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.execve(
                PROGRAM,
                [PROGRAM, *arguments],
                {"HOME": str(folder), "TERM": "xterm", "LC_ALL": "C", **variables},
            )
        self.unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.descriptor)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(self.process, 0)

    def send(self, keys):
        os.write(self.descriptor, keys.encode())

    def until(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.descriptor], [], [], 120)[0], self.unread
            self.unread += os.read(self.descriptor, 65536)
        seen, _, self.unread = self.unread.partition(text.encode())
        return seen.decode()

    def enter(self, line, prompt=PROMPT):
        self.send(line + "\r")
        self.until("\n")
        return self.until(prompt)


@pytest.fixture
def repl(tmp_path):
    with Terminal(tmp_path, NO_COLOR="1") as terminal:
        terminal.until(PROMPT)
        for line in ("θ ~ Beta(2, 2)", "x ~ Bin(10, θ)", "observe x = 7"):
            assert terminal.enter(line) == ""
        yield terminal


def test_declaring_again_recomputes_and_undo_takes_it_back(repl):
    assert "0.642857" in repl.enter("E(θ)")
    repl.enter("θ ~ Beta(1, 1)")
    assert "0.666667" in repl.enter("E(θ)")
    assert "Beta(2, 2)" not in repl.enter(":model")
    assert "θ ~ Beta(1, 1)" in repl.enter(":undo")
    assert "0.642857" in repl.enter("E(θ)")
    repl.enter(":reset")
    assert "error" in repl.enter("E(θ)")
    repl.enter(":undo")
    assert "0.642857" in repl.enter("E(θ)")


def test_statements_span_lines(repl):
    repl.enter("E(θ +", "...> ")
    assert "1.64286" in repl.enter("1)")
    repl.enter("y[1..2] ~ Bernoulli(θ)")
    repl.enter("observe y = [1, 0]")
    repl.enter("where [true, false]")
    assert "0.666667" in repl.enter("E(θ)")


def test_an_error_or_ctrl_c_loses_nothing(repl):
    assert "error" in repl.enter("observe x = 3")
    repl.enter("report (1 +", "...> ")
    repl.send("2 +")
    repl.until("2 +")
    repl.send("\x03")
    repl.until(PROMPT)
    repl.send(SLOW + "\r")
    repl.until("%")  # the progress bar
    repl.send("\x03")
    repl.until(PROMPT)
    assert "0.642857" in repl.enter("E(θ)")


def test_tab_completes_distributions_names_columns_and_reports(repl, tmp_path):
    (tmp_path / "trial.csv").write_text("dose,weight\n1,2\n3,6\n")
    for line in ("lifetime ~ Weib\t(1, 3)", 'data d = "tri\t"'):
        assert repl.enter(line) == ""
    assert re.search(r"mean\(d.weight\) +4\b", repl.enter("mean(d.wei\t)"))
    assert "Weibull(shape=1, scale=3)" in repl.enter("report poster\t of lifet\t")
    repl.send("z ~ Half\t")
    assert "HalfCauchy HalfNormal" in repl.until(PROMPT)


def test_save_reproduces_the_session_and_never_overwrites_unasked(repl, tmp_path):
    repl.enter("E(θ)")
    repl.enter(":save s.bayes")
    assert "0.642857" in bayes(tmp_path / "s.bayes").stdout
    repl.enter("θ ~ Beta(1, 1)")
    assert "exists" in repl.enter(":save s.bayes")
    assert "Beta(2, 2)" in (tmp_path / "s.bayes").read_text()
    repl.enter(":save! s.bayes")
    repl.enter(":reset")
    repl.enter(":load s.bayes")
    assert "0.666667" in repl.enter("E(θ)")


def test_history_outlives_the_session(repl, tmp_path):
    repl.enter("6 * 7")
    with Terminal(tmp_path) as later:
        later.until(PROMPT)
        assert "42" in later.enter("\x1b[A")
        later.send(":quit\r")
        assert os.waitpid(later.process, 0)[1] == 0


def test_a_plot_fits_the_width(repl):
    lines = repl.enter("plot θ").splitlines()
    assert 50 < max(map(len, lines)) <= 60


@pytest.mark.parametrize(
    ("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]
)
def test_colour(tmp_path, variables, coloured):
    with Terminal(tmp_path, "-e", COIN, **variables) as terminal:
        assert ("\x1b[" in terminal.until("0.861421")) == coloured


@pytest.mark.parametrize("line", [":help Beta", "?Beta", "help(Beta)", "help Beta"])
def test_ways_to_ask_for_help(line):
    assert bayes(input=line).stdout == bayes("help", "Beta").stdout


def test_piped_input_has_no_prompts_and_goes_on_after_an_error():
    run = bayes(
        input="y[1..2] ~ Bernoulli(0.5)\nnonsense\nobserve y = [1, 0]\n where [true, false]\nE(sum(y))"
    )
    assert run.returncode == 1 and "nonsense" in run.stderr
    assert ">" not in run.stdout and "1.5" in run.stdout
