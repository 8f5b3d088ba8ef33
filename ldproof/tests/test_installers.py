"""The line that restores a package suits its installer and its place. The real installers carry it out."""

import shlex
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from story import LEAF
from workshop import MODULE_SUFFIX, PYTHON, runpath

TOOLS = Path(sys.executable).parent
SITE = f"lib/python3.{sys.version_info.minor}/site-packages"


@pytest.fixture
def offline(w):
    """The variables of a user whose only index is the folder `wheels`."""
    wheels = w.path("wheels")
    return {
        "PATH": f"{TOOLS}:/usr/bin:/bin",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": wheels,
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": wheels,
        "UV_CACHE_DIR": w.path("cache"),
    }


def build_wheel(w, folder="wheels", version="1.0"):
    library = w.library("source/sprout/libleaf.so", LEAF)
    w.extension("source/sprout/_core", library, runpath("$ORIGIN"))
    w.write("source/sprout/__init__.py", "from . import _core\n")
    w.record_wheel("source", "sprout", version, *(w.root / "source/sprout").glob("*.so"))
    records = f"source/sprout-{version}.dist-info"
    w.write(f"{records}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n")
    (w.root / records / "INSTALLER").unlink()
    files = [str(p.relative_to(w.root / "source")) for p in (w.root / "source").rglob("*") if p.is_file()]
    listed = (w.root / records / "RECORD").read_text()
    w.write(f"{records}/RECORD", listed + "".join(f"{name},,\n" for name in files if name not in listed))
    wheel = w.root / folder / f"sprout-{version}-py3-none-any.whl"
    wheel.parent.mkdir()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name in files:
            archive.write(w.root / "source" / name, name)
    shutil.rmtree(w.root / "source")
    return wheel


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
def test_the_line_cures_the_import(w, offline, install, site):
    if "elsewhere" in install:
        build_wheel(w, "elsewhere")
    else:
        build_wheel(w)
    w.must(PYTHON, "-m", "venv", "--without-pip", "env")
    w.must("sh", "-c", install, env=offline)
    line = line_that_restores(w, site, offline)
    importing = ["env/bin/python", "-c", "import sprout"]
    assert "libleaf.so" in w.run(*importing, env={"PYTHONPATH": site}).stderr
    w.must("sh", "-c", line, env=offline)
    w.must(*importing, env={"PYTHONPATH": site})


@pytest.mark.parametrize(
    ("version", "index"),
    [("2.5.1+cu121", "whl/cu121"), ("2.9.0.dev20250801+cpu", "whl/nightly/cpu"), ("1.0+mine", None)],
)
def test_a_local_version_comes_with_its_index(w, offline, version, index):
    build_wheel(w, version=version)
    w.must(PYTHON, "-m", "venv", "--without-pip", "env")
    w.must("pip", "--python", "env/bin/python", "install", "--pre", "sprout", env=offline)
    words = shlex.split(line_that_restores(w, f"env/{SITE}"))
    assert words[-1] == f"sprout=={version}"
    assert [word.partition(".org/")[2] or None for word in words[-2:-1]] == [index]
