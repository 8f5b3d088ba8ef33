"""The line that restores a package suits its installer and its place. The real installers carry it out."""

import shlex

import pytest
from small_wheels import SITE, offline, pack_wheel
from story import LEAF
from workshop import MODULE_SUFFIX, PYTHON, runpath


def build_wheel(w, folder="wheels", version="1.0"):
    library = w.library("source/sprout/libleaf.so", LEAF)
    w.extension("source/sprout/_core", library, runpath("$ORIGIN"))
    w.write("source/sprout/__init__.py", "from . import _core\n")
    return pack_wheel(w, "sprout", version, folder=folder)


def line_that_restores(w, site, env=None):
    (w.root / site / "sprout/libleaf.so").unlink()
    result = w.ldproof("check", f"{site}/sprout/_core{MODULE_SUFFIX}", env=env)
    return result.only("package-damaged")["fixes"][0]["command"]


@pytest.mark.parametrize(
    ("install", "site"),
    [
        ("pip --python env/bin/python install sprout", f"env/{SITE}"),
        ("pip --python env/bin/python install elsewhere/*.whl", f"env/{SITE}"),
        ("uv pip install --python env/bin/python sprout", f"env/{SITE}"),
        ("uv pip install --python env/bin/python --link-mode symlink sprout", f"env/{SITE}"),
        ("pip install --target bundle sprout", "bundle"),
        ("uv pip install --target bundle sprout", "bundle"),
    ],
)
def test_the_line_cures_the_import(w, install, site):
    if "elsewhere" in install:
        build_wheel(w, "elsewhere")
    else:
        build_wheel(w)
    w.must(PYTHON, "-m", "venv", "--without-pip", "env")
    w.must("sh", "-c", install, env=offline(w))
    line = line_that_restores(w, site, offline(w))
    importing = ["env/bin/python", "-c", "import sprout"]
    assert "libleaf.so" in w.run(*importing, env={"PYTHONPATH": site}).stderr
    w.must("sh", "-c", line, env=offline(w))
    w.must(*importing, env={"PYTHONPATH": site})


@pytest.mark.parametrize(
    ("version", "index"),
    [("2.5.1+cu121", "whl/cu121"), ("2.9.0.dev20250801+cpu", "whl/nightly/cpu"), ("1.0+mine", None)],
)
def test_a_local_version_comes_with_its_index(w, version, index):
    build_wheel(w, version=version)
    w.must(PYTHON, "-m", "venv", "--without-pip", "env")
    w.must("pip", "--python", "env/bin/python", "install", "--pre", "sprout", env=offline(w))
    words = shlex.split(line_that_restores(w, f"env/{SITE}"))
    assert words[-1] == f"sprout=={version}"
    assert [word.partition(".org/")[2] or None for word in words[-2:-1]] == [index]
