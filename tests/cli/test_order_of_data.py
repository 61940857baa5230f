"""Rows, labels and statements keep the meaning that the user gave them, or are refused."""

import pytest

from support import bayes, bayes_json

TABLES = {
    "arms.csv": "site,arm,n,s\nX,A,100,10\nX,B,100,20\nY,A,100,60\nY,B,100,50\n",
    "groups.csv": "g,s\nB,1\nA,9\n",
    "codes.csv": "code,y\n1.1,1\n2.5,4\n1.10,9\n",
}
RATES = 'data d = "groups.csv"; r[d.g] ~ Gamma(1, 1); let w = ["A": 1, "B": 10]; '


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    for name, text in TABLES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)


def values(*arguments):
    return [row["value"] for report in bayes_json(*arguments)["reports"] for row in report["rows"]]


def last_number(*lines):
    return float(bayes(input="\n".join(lines)).stdout.split()[-1])


@pytest.mark.parametrize(
    "rows", ["x ~ Poisson(r * w)", "x[d.g] ~ Poisson(w * r)", "x ~ Poisson(w[d.g] * r[d.g])"]
)
def test_a_column_follows_its_own_table(rows):
    assert values("-e", f"{RATES}{rows}; observe x = d.s; report E(r)") == pytest.approx([2 / 11, 5])


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (RATES + "x ~ Poisson(w * r); observe x = d.s", "two orders"),
        (RATES + "x ~ Poisson(w * r[d.g])", "another order"),
        ('report ["yes": 1, "no": 2] + ["No": 9, "Yes": 1]', "only one has `No`"),
        ('let arm = "A"; data d = "arms.csv" where arm == "A"', "both a column"),
        ("m ~ Normal(0, 1); assume m > 0; report E(new(m))", "replicate"),
        (
            "n ~ Poisson(9); k ~ Bin(n, 0.5); observe n = 10, k = 3; observe more n = 40; observe more k = 8",
            "first of `n`",
        ),
    ],
)
def test_doubt_is_refused(script, words):
    result = bayes("-e", script)
    assert (result.returncode, words in result.stderr) == (1, True)


def test_picks_lags_and_masks_go_by_position():
    script = 'let v = ["A": 1, "B": 2, "C": 5]; report v[["B", "C"]] - v[["A", "B"]], v[v > 1] - v[v < 5]'
    assert values("-e", script) == [1, 3, 1, 3]


def test_a_pick_goes_by_position_beside_row_numbers():
    script = "u[[3, 1, 2]] ~ Normal([30, 10, 20], 1); e[1..3] ~ Normal(1..3, 1); report E(u[[3, 1, 2]] + e)"
    assert values("-e", script) == pytest.approx([31, 12, 23])


def test_a_mask_may_compare_a_column_with_its_namesake():
    assert values("-e", 'input arm = "A"; data d = "arms.csv" where d.arm == arm; report sum(d.s)') == [70]


def test_by_splits_every_table_with_the_column():
    script = (
        'data a = "arms.csv" where arm == "A"; data b = "arms.csv" where arm == "B"; data g = "groups.csv"'
    )
    assert values("--by", "site", "-e", script + "; report sum(b.s) + sum(g.s)") == [30, 60]


def test_by_splits_each_table_after_its_mask():
    script = 'data a = "arms.csv" where s > mean(s); data b = "arms.csv" where s > mean(s); report sum(a.s), sum(b.s)'
    assert values("--by", "site", "-e", script) == [110, 110]


def test_codes_that_are_one_number_are_pointed_out():
    assert "rows 2 and 4" in bayes("-e", 'data d = "codes.csv"; u[d.code] ~ Normal(0, 1)').stderr
    assert bayes("-e", 'data d = "codes.csv"; report sum(d.code)').stderr == ""


def test_missing_values_are_counted_over_all_batches_even_in_csv():
    script = "m ~ Normal(0, 1); w ~ Normal(m, 1); observe w = [1, NA]; observe more w = [3, NA]; report E(m)"
    assert "2 of the 4 values" in bayes("--format", "csv", "-e", script).stderr


def test_each_replicate_has_its_own_fresh_draw():
    script = "y ~ Normal(0, 1); observe y = [3, 4]; report Var(new(y[1]) - new(y[2]))"
    assert values("-e", script) == pytest.approx([2])


@pytest.mark.parametrize(("word", "chance"), [("h", 0.75), ("edge", 0)])
def test_rivals_may_list_their_words_in_any_order(word, chance):
    script = f"""model a {{ x ~ Categorical(["h": 0.9, "t": 0.1]) }}
        model b {{ x ~ Categorical(["t": 0.6, "h": 0.3, "edge": 0.1]) }}
        observe x = "{word}"; report compare"""
    assert bayes_json("-e", script)["reports"][0]["rows"][0]["probability"] == pytest.approx(chance)


COIN = ["p ~ Beta(1, 1)", "x ~ Bin(10, p)"]


@pytest.mark.parametrize(
    ("lines", "number"),
    [
        ([*COIN, "observe x = 9", "let m = E(p)", "let n = 20", "x ~ Bin(n, p)", "m"], 10 / 22),
        ([*COIN, "let m = E(p)", "let twice = 2 * m", "observe x = 9", "let m = E(p)", "twice"], 20 / 12),
        (
            [
                "let c = 0.5",
                *COIN,
                "let before = P(p > c)",
                "observe x = 9",
                "let h = 0.6",
                "let c = h",
                "before",
            ],
            0.4,
        ),
        (["let c = 0.5", *COIN, "let before = P(p > c)", "observe x = 9", "let c = E(p)", "before"], 0.5),
    ],
)
def test_declaring_again_keeps_what_each_question_saw(lines, number):
    assert last_number(*lines) == pytest.approx(number, abs=1e-5)


def test_declaring_a_model_again_keeps_its_place():
    lines = [
        "model a { x ~ Poisson(1) }",
        "model b { x ~ Poisson(2) }",
        "let k = 3",
        "model a { x ~ Poisson(k) }",
    ]
    text = bayes(input="\n".join([*lines, ":model"])).stdout
    assert text.index("model a { x ~ Poisson(k) }") < text.index("model b")
