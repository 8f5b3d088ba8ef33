"""Binaries for NumPy 1 under NumPy 2, with NumPy's real headers and real wheels."""

import sys
import sysconfig
from pathlib import Path

import pytest
from small_wheels import SITE
from workshop import DEV_CACHE, MODULE_SUFFIX, needs

NUMPY_2 = Path(sys.prefix) / SITE
MODULE = """#include <Python.h>
    #include <numpy/arrayobject.h>
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_core"};
    PyMODINIT_FUNC PyInit__core(void) { import_array(); return PyModule_Create(&definition); }"""


def numpy_1():
    return needs(DEV_CACHE / "venv-numpy1" / SITE)


def environment(w, headers, runtime):
    site = w.virtualenv()
    for entry in runtime.glob("numpy*"):
        w.must("sh", "-c", 'cp -al "$0" "$1" || cp -af "$0" "$1"', entry, site)
    [include] = headers.glob("numpy/*core/include")
    flags = ["-shared", "-w", f"-I{include}", "-I" + sysconfig.get_paths()["include"]]
    module = w.program(f"{site}/sprout/_core{MODULE_SUFFIX}", MODULE, *flags)
    w.write(f"{site}/sprout/__init__.py", "from . import _core\n")
    w.record_wheel(site, "sprout", "1.0", module)
    return module


def test_old_headers_under_numpy_2(w):
    module = environment(w, numpy_1(), NUMPY_2)
    real = w.run("env/bin/python", "-c", "import sprout")
    assert "compiled using NumPy 1" in real.stderr
    observed = w.ldproof("run", "--", "env/bin/python", "-c", "import sprout")
    for answer in (w.ldproof("check", "env"), observed):
        finding = answer.only("numpy-abi-mismatch")
        assert (finding["culprit"], finding["breaks"]) == (module, ["sprout"])
        assert finding["message"].startswith(
            "sprout 1.0 was built for NumPy 1; this environment has numpy 2."
        )
        assert "'numpy<2'" in finding["fixes"][1]["command"]
    assert observed.object(Path(module).name)["built_for"]["numpy"] == 1
    w.ldproof("explain", input=real.stderr).only("numpy-abi-mismatch")


@pytest.mark.parametrize(("headers", "runtime"), [(1, 1), (2, 1), (2, 2)])
def test_every_other_pair_works(w, headers, runtime):
    releases = {1: numpy_1(), 2: NUMPY_2}
    environment(w, releases[headers], releases[runtime])
    w.must("env/bin/python", "-c", "import sprout")
    w.ldproof("check", "env").assert_silent()
    w.ldproof("run", "--", "env/bin/python", "-c", "import sprout").assert_silent()


@pytest.mark.full
def test_real_wheels_fail_exactly_where_it_says(w):
    prefix = needs(DEV_CACHE / "venv-misfits")
    names = ["cftime", "bottleneck", "h5py", "numexpr", "pywt", "shapely", "yaml", "scipy.linalg"]
    failing = {name for name in names if w.run(prefix / "bin/python", "-c", f"import {name}").returncode}
    findings = w.ldproof("doctor", "--python", prefix).serious
    assert {finding["code"] for finding in findings} == {"numpy-abi-mismatch"}
    assert {name for finding in findings for name in finding["breaks"]} == failing != set(names)
