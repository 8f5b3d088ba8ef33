"""The shape that most tests of a finding share: ask the real loader, then `check`, then `run`."""

import os

LEAF = "int leaf(void) { return 0; }"
MAIN = "int leaf(void); int main(void) { return leaf(); }"


def diagnose(w, program, code, culprit=None, *, severity="error", fails=True, says="", env=None):
    """Asserts that prediction and observation both give this one finding, and returns the predicted one."""
    real = w.run(program, env=env)
    assert (real.returncode != 0) == fails, real.stderr
    assert says in real.stdout + real.stderr
    observed, predicted = w.ldproof("run", "--", program, env=env), w.ldproof("check", program, env=env)
    assert (observed.status, predicted.status) == (real.returncode, int(severity == "error"))
    for answer in (observed, predicted):
        finding = answer.only(code, severity)
        assert finding["fixes"]
        assert culprit is None or os.path.realpath(finding["culprit"]) == os.path.realpath(culprit)
    return finding


def diagnose_silent(w, program, env=None):
    w.must(program, env=env)
    w.ldproof("check", program, env=env).assert_silent()
    w.ldproof("run", "--", program, env=env).assert_silent()


def assert_cures(w, command, finding, env=None):
    """There is a verified change of the environment, and each one really works."""
    cures = [fix["env"] for fix in finding["fixes"] if fix["verified"] and fix["env"]]
    assert cures, finding
    for cure in cures:
        w.must(*command, env={**(env or {}), **cure})
