"""Of a command line or a log's line, a report keeps what is known to be harmless. All secrets are made up."""

import pytest
from workshop import LDPROOF, PYTHON

pytestmark = pytest.mark.static

# Each holds `hush`, which no list of shapes would take for a secret.
WAYS_TO_PASS_A_SECRET = [
    ["login", "hush"],
    ["-phush"],
    ["-p", "hush"],
    ["-p", "-hush"],
    ["-a", "hush=1"],
    ["-u", "me:hush"],
    ["--pin", "hush"],
    ["--pin=hush"],
    ["--token", "/hush/file.py"],
    ["-H", "X-Custom: hush"],
    ["--header=X-Custom: hush"],
    ["-e", "ANY_NAME=hush"],
    ["-Dany.name=hush"],
    ["trainer.logger.id=hush"],
    ["hush=="],
    ["/Hush7bPx/K7MDENGhush"],
    ["/srv/hooks/T0hush1B2c3"],
    ["https://hooks.example.org/services/hush"],
    ["https://example.org/x?k=hush"],
    ["redis://:hu/sh@hush/0"],
    ["me:hush@example.org:/data/x.py"],
    ['{"a": ["hush"]}'],
]


def saved_line(w, *command):
    return w.ldproof("run", "--", *command).report["processes"][0]["argv"]


def test_no_way_of_passing_a_secret_reaches_the_report(w):
    arguments = [word for way in WAYS_TO_PASS_A_SECRET for word in [*way, "1"]]
    answer = w.ldproof("run", "--all", "--", "true", *arguments[:60])
    again = w.ldproof("run", "--all", "--", "true", *arguments[60:])
    assert "hush" not in f"{answer.report} {answer.stderr} {again.report} {again.stderr}".lower()


@pytest.mark.parametrize("command", [["KEY=hush", "true"], ["true --pin hush"], ["sh", "-ec", "A=hush; :"]])
def test_nor_does_one_in_place_of_the_program(w, command):
    answer = w.ldproof("run", "--", *command)
    assert "hush" not in f"{answer.report} {answer.stderr}"


@pytest.mark.native
def test_what_identifies_the_program_is_kept(w):
    w.write("my job", "")
    w.write("train.py", "")
    settings = ["--lr", "1e-4", "--steps=100", "--config", "conf/base.yaml", "--data", "/srv/data", "-v"]
    assert saved_line(w, PYTHON, "train.py", *settings, "--run", "x") == [
        *[PYTHON, "train.py", *settings, "--run", "***"]
    ]
    assert saved_line(w, PYTHON, "-W", "ignore", "-m", "site", "x")[3:] == ["-m", "site", "***"]
    assert saved_line(w, "sh", "my job", "x") == ["sh", "my job", "***"]
    assert saved_line(w, PYTHON, "-c", "pass") == [PYTHON, "-c", "***"]


def test_masking_a_saved_report_again_changes_nothing(w):
    line = saved_line(w, "true", "-phush", "a=b", "https://h/x", "/srv/T0hush1B2c3/x", "--lr", "1")
    assert line == ["true", "-p***", "a=***", "https://***", "/srv/***/x", "--lr", "1"]
    w.must("cp", ".report.json", "first.json")
    w.must(LDPROOF, "show", "-o", "second.json", "first.json")
    assert (w.root / "second.json").read_text() == (w.root / "first.json").read_text()


@pytest.mark.parametrize(
    "rest", ["(password=hush)", "while logging in with hush", "from https://me:hush@example.org/x", "-p hush"]
)
def test_a_line_that_is_quoted_from_a_log(w, rest):
    message = "libx.so.1: cannot open shared object file: No such file or directory"
    answer = w.ldproof("explain", w.write("job.log", f"ImportError: {message} {rest}\n"))
    assert message in answer.stdout and "hush" not in f"{answer.report} {answer.stdout}"
