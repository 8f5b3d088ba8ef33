"""The release check for wheels: their tags, and what they need beyond those."""

import platform
import sys
import zipfile

import pytest
from workshop import LDPROOF, PYTHON, runpath

pytestmark = pytest.mark.native
CPU, CP = platform.machine(), f"cp3{sys.version_info.minor}"
HERE = "manylinux_" + platform.libc_ver()[1].replace(".", "_") + f"_{CPU}"
NEEDS_2_34 = '#include <dlfcn.h>\nvoid* get(void) { return dlopen("", 1); }'


def wheel(w, tags=f"{CP}-{CP}-{HERE}", source="int ops;", flags=(), requires=(), **options):
    """Packs pkg/, to which it adds libops.so."""
    w.library("w/pkg/libops.so", source, *flags, **options)
    w.write("w/pkg/__init__.py", "")
    files = [f"w/pkg/{path.name}" for path in (w.root / "w/pkg").iterdir()]
    w.record_wheel("w", "pkg", "1.0", *files, requires=requires)
    w.write("w/pkg-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    with zipfile.ZipFile(w.path(f"pkg-1.0-{tags}.whl"), "w") as archive:
        for path in (w.root / "w").rglob("*"):
            archive.write(path, path.relative_to(w.root / "w"))
    return f"pkg-1.0-{tags}.whl"


@pytest.mark.parametrize(
    ("tags", "code"),
    [
        (f"{CP}-{CP}-{HERE}", None),
        (f"cp38-abi3-linux_{CPU}", None),
        (f"py2.py3-none-manylinux2014_{CPU}.manylinux_2_99_{CPU}", None),
        (f"{CP}-{CP}-win_amd64", "wrong-architecture"),
        (f"{CP}-{CP}-macosx_11_0_arm64", "wrong-architecture"),
        (f"{CP}-{CP}-manylinux2014_s390x", "wrong-architecture"),
        (f"{CP}-{CP}-musllinux_1_2_{CPU}", "wrong-architecture"),
        (f"{CP}-{CP}-manylinux_2_99_{CPU}", "version-missing"),
        (f"cp38-cp38-{HERE}", "python-abi-mismatch"),
        (f"cp399-abi3-{HERE}", "python-abi-mismatch"),
        (f"{CP}-{CP}t-{HERE}", "python-abi-mismatch"),
        (f"pp311-pypy311_pp73-{HERE}", "python-abi-mismatch"),
    ],
)
def test_tags_fit_as_they_do_for_pip(w, tags, code):
    name = wheel(w, tags)
    by_pip = w.run(sys.executable, "-m", "pip", "download", "-d", "taken", "--no-index", "--no-deps", name)
    assert (by_pip.returncode != 0) == bool(code), by_pip.stderr
    answer = w.ldproof("check", name, "--python", PYTHON)
    assert [f["code"] for f in answer.serious if f["severity"] == "error"] == [code] * bool(code)


@pytest.mark.parametrize(
    ("source", "cxx", "version"),
    [
        (NEEDS_2_34, False, "GLIBC_2.34"),
        ('#include <string>\nstd::string get() { return std::string(99, 1) + "x"; }', True, "GLIBCXX_3.4.2"),
    ],
)
def test_a_symbol_version_beyond_the_tag(w, source, cxx, version):
    w.ldproof("check", "--strict", wheel(w, source=source, cxx=cxx)).assert_silent()
    answer = w.ldproof("check", wheel(w, f"py3-none-manylinux2014_{CPU}.{HERE}", source, cxx=cxx))
    assert answer.only("wheel-not-portable", "warning") and f"needs      {version}" in answer.stdout


def test_a_library_that_only_this_machine_has(w):
    name = wheel(w, flags=["-l:libsqlite3.so.0", "-l:libz.so.1"])
    assert w.ldproof("check", name).only("wheel-not-portable", "warning")["message"] == (
        f"the wheel of pkg 1.0 needs `libsqlite3.so.0`, which neither it, its requirements nor {HERE} provide"
    )
    w.library("w/pkg/libsqlite3.so.0", "int bundled;")
    w.ldproof("check", wheel(w, flags=["-l:libsqlite3.so.0", runpath("$ORIGIN")])).assert_silent()


@pytest.mark.parametrize(
    ("library", "requirement"),
    [
        ("libc10.so", "torch>=2"),
        ("libcublas.so.12", "torch"),
        ("libnccl.so.2", "nvidia-nccl-cu13; extra == 'gpu'"),
    ],
)
def test_torch_and_nvidias_libraries_come_from_requirements(w, library, requirement):
    flags = [w.library("gone/" + library, "int theirs;"), w.library("gone/libcuda.so.1", "int driver;")]
    assert (
        "wheel-not-portable" not in w.ldproof("check", wheel(w, flags=flags, requires=[requirement])).stdout
    )
    assert f"needs `{library}`, which neither" in w.ldproof("check", wheel(w, flags=flags)).stdout


def test_an_installed_requirement_is_asked_what_it_brings(w):
    site = w.virtualenv()
    theirs = w.library(f"{site}/base/libcore.so", "int core;")
    name = wheel(w, flags=[theirs, runpath("$ORIGIN/../base")], requires=["base"])
    assert "which a requirement may bring" in w.ldproof("check", name).stdout
    w.record_wheel(site, "base", "1.0", theirs)
    w.ldproof("check", name, "--python", "env").assert_silent()
    w.record_wheel(site, "base", "1.0")
    w.ldproof("check", name, "--python", "env").only("wheel-not-portable", "warning")


def test_a_run_path_into_the_build_tree(w):
    helper = w.library("tree/libhelper.so", "int helper;")
    w.must("install", "-D", helper, "w/pkg/libhelper.so")
    answer = w.ldproof("check", wheel(w, flags=[helper, runpath(w.path("tree"))]))
    assert (
        f"looks for libraries in `{w.path('tree')}`"
        in answer.only("wheel-not-portable", "warning")["message"]
    )
    answer = w.ldproof("check", wheel(w, flags=[helper, runpath("$ORIGIN:/home/ci/build")]))
    answer.assert_silent()
    assert answer.notes[0]["message"].endswith("it needs nothing from there")


def test_one_row_for_each_environment(w):
    site = w.virtualenv()
    w.must("cp", "-a", "env", "older")
    for place, source in (
        (site, "int core(void) { return 0; }"),
        (site.replace("env", "older"), "int other;"),
    ):
        w.record_wheel(place, "base", "1.0", w.library(f"{place}/base/libcore.so", source))
    w.extension("w/pkg/_C", w.path(f"{site}/base/libcore.so"), runpath("$ORIGIN/../base"), calls="core")
    answer = w.ldproof("check", wheel(w, requires=["base"]), "--python", "env", "--python", "older")
    rows = answer.report["environments"]
    assert [(row["errors"], row["interpreter"].split("/")[-3]) for row in rows] == [(0, "env"), (1, "older")]
    assert answer.only("symbol-missing")["environments"] == [rows[1]["interpreter"]]
    assert [line.split()[0] for line in answer.stdout.splitlines()[3:6]] == ["VERDICT", "ok", "1"]
    assert w.run(LDPROOF, "doctor", "--python", "env", "--python", "older").returncode == 2


def test_identify_and_exports_take_a_wheel(w):
    w.library("w/pkg/libmore.so", "int more;")
    name = wheel(w)
    answer = w.ldproof("identify", name)
    assert sorted(p["objects"][0]["soname"] for p in answer.report["processes"]) == [
        "libmore.so",
        "libops.so",
    ]
    assert f"{name}: pkg/libops.so\n  package    pkg 1.0 (pip)" in answer.stdout
    w.must(LDPROOF, "check", "--save-exports", "list", name)
    w.ldproof("check", "--exports-list", "list", name).assert_silent()
    answer = w.ldproof("check", "--exports-list", "list", wheel(w, source="int ops, leak;"))
    assert answer.only("baseline-drift")["evidence"] == ["leak"]
