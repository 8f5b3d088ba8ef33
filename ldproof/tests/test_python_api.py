"""The Python package, installed beside the binary under test."""

import json
import shutil

import pytest
from small_wheels import SITE, companion_wheel, install, torch_wheel
from workshop import LDPROOF, REPOSITORY

HEADLINE = "sprout 1.0 was built for torch 2.3 to 2.7; this environment has torch 2.9.0"


@pytest.fixture
def python(w):
    """Runs code in an environment where sprout does not fit torch."""
    torch_wheel(w, "2.9.0")
    companion_wheel(w, "sprout", "1.0", "2.5")
    install(w, "uv", "torch", "sprout")
    site = w.root / "env" / SITE
    shutil.copytree(REPOSITORY / "ldproof/python/ldproof", site / "ldproof")
    w.write(f"{site}/bin/ldproof", f'#!/bin/sh\necho >>"{w.root}/starts"\nexec "{LDPROOF}" "$@"\n')
    (site / "bin/ldproof").chmod(0o755)
    return lambda code: w.run("env/bin/python", "-c", "import ldproof\n" + code)


def value_of(python, expression):
    done = python(f"import json; print(json.dumps({expression}))")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_doctor_and_check_judge_the_callers_environment(python):
    for call in ("doctor()", "check()", "check('sprout')"):
        assert value_of(python, f"ldproof.{call}['findings'][0]['message']") == HEADLINE
    assert value_of(python, "[ldproof.passed(ldproof.check(name)) for name in ('torch', 'sprout')]") == [
        True,
        False,
    ]


def test_versions(python):
    rows = value_of(python, "ldproof.versions()['versions']")
    assert ("torch", "2.9.0") in {(row["component"], row["version"]) for row in rows}


def test_gates_and_diff(w, python):
    gates = "[ldproof.passed(ldproof.this_process(require=text)) for text in ('glibc>=2', 'glibc>=99')]"
    assert value_of(python, gates) == [True, False]
    for name in ("before", "after"):
        w.program("app", "int main(void) {}", w.library("libleaf.so", f"int {name};"), f"-Wl,-rpath,{w.root}")
        w.must(LDPROOF, "check", "-o", f"{name}.json", "app")
    gates = "[ldproof.passed(ldproof.check('app', expect=name)) for name in ('after.json', 'before.json')]"
    assert value_of(python, gates) == [True, False]
    assert "libleaf.so" in str(value_of(python, "ldproof.diff('before.json', 'after.json')['groups']"))


def test_a_failed_import_carries_the_diagnosis_once(python):
    done = python("ldproof.explain_import_errors(); ldproof.explain_import_errors(); import sprout")
    assert done.stderr.count(HEADLINE) == 1 and "undefined symbol" in done.stderr


def test_the_exception_stays_what_it_was(python):
    code = "try: import sprout\nexcept ImportError as error: print(type(error), error.name, error.path)"
    assert python("ldproof.explain_import_errors()\n" + code).stdout == python(code).stdout != ""


def test_a_library_that_a_package_opens_with_ctypes(w, python):
    opening = "import ctypes, glob, torch\nctypes.CDLL(glob.glob(__path__[0] + '/_ops*')[0])\n"
    w.write(f"env/{SITE}/sprout/__init__.py", opening)
    assert HEADLINE in python("ldproof.explain_import_errors(); import sprout").stderr


def test_it_costs_nothing_until_an_import_fails(w, python):
    done = python("import sys; ldproof.explain_import_errors(); import torch; print(*sys.modules); 1 / 0")
    assert not {"json", "subprocess", "typing"} & set(done.stdout.split())
    assert "ZeroDivisionError" in done.stderr and not (w.root / "starts").exists()


def test_without_its_binary_the_error_is_left_alone(w, python):
    (w.root / "env" / SITE / "bin/ldproof").unlink()
    assert (
        python("ldproof.explain_import_errors(); import sprout")
        .stderr.splitlines()[-1]
        .startswith("ImportError")
    )
