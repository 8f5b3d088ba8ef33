"""Whole environments and wheels: each library is judged where it is really loaded."""

import json
import os
import zipfile
from pathlib import Path

import pytest
from packaging.markers import Marker
from story import LEAF, MAIN
from workshop import LDPROOF, runpath

ENV_PYTHON = "env/bin/python"


@pytest.fixture
def site(w):
    return w.virtualenv()


def install_base(w, site, version="1.0", source=LEAF):
    """A framework whose module loads libbase.so, as torch's does libc10.so."""
    library = w.library(f"{site}/base/lib/libbase.so", source)
    module = w.extension(f"{site}/base/_C", library, runpath("$ORIGIN/lib"))
    w.write(f"{site}/base/__init__.py", "from . import _C\n")
    w.run("sh", "-c", f"rm -rf {site}/base-*.dist-info")
    w.record_wheel(site, "base", version, library, module)
    return library


def install_addon(w, site, library, **record):
    module = w.extension(f"{site}/addon/_ops", library, calls="leaf")
    w.write(f"{site}/addon/__init__.py", "import base\nfrom . import _ops\n")
    w.record_wheel(site, "addon", "0.3", module, **record)
    return module


@pytest.mark.parametrize("requires", [["base==1.0"], []])
def test_an_extension_takes_its_library_from_the_package_that_it_imports(w, site, requires):
    module = install_addon(w, site, install_base(w, site), requires=requires)
    w.must(ENV_PYTHON, "-c", "import addon")
    w.ldproof("check", "env").assert_silent()
    w.ldproof("check", module).assert_silent(unchecked=["is taken to be loaded first"])


def test_but_not_from_a_package_that_it_has_nothing_to_do_with(w, site):
    install_addon(w, site, install_base(w, site))
    w.write(f"{site}/addon/__init__.py", "from . import _ops\n")
    assert w.run(ENV_PYTHON, "-c", "import addon").returncode == 1
    assert "base/lib/libbase.so" in str(w.ldproof("check", "env").only("library-missing")["evidence"])


@pytest.mark.parametrize(
    ("installer", "line"), [("pip", " install base==1.0"), ("uv", "uv pip install --python ")]
)
def test_a_broken_pin_points_to_the_provider(w, site, installer, line):
    install_addon(
        w, site, install_base(w, site), requires=["base==1.0", "absent; extra == 'x'"], installer=installer
    )
    library = install_base(w, site, "2.0", "int twig;")
    for answer in (w.ldproof("check", "env"), w.ldproof("run", "--", ENV_PYTHON, "-c", "import addon")):
        finding = answer.only("symbol-missing")
        assert finding["culprit"] == library
        assert "pin        addon 0.3 requires `base==1.0`, but base 2.0 is installed" in finding["evidence"]
        assert line in finding["fixes"][0]["command"]


def test_two_wheels_own_one_file(w, site):
    library = install_base(w, site)
    install_addon(w, site, library, requires=["base==1.0"])
    w.record_wheel(site, "base-twin", "1.0", library)
    w.ldproof("check", "env").assert_silent()
    w.library(f"{site}/base/lib/libbase.so", LEAF + " int other;")
    w.record_wheel(site, "base-twin", "1.0", library)
    command = w.ldproof("check", "env").only("package-conflict", "warning")["fixes"][0]["command"]
    python = w.path("env/bin/" + Path(site).parent.name)
    assert (
        command
        == f"pip --python {python} uninstall -y base-twin && "
        + f"pip --python {python} install --force-reinstall --no-deps base==1.0"
    )


def test_a_listed_library_is_gone_cut_or_changed(w, site):
    library = install_base(w, site)
    content = Path(library).read_bytes()
    w.write(library, content.replace(b"GCC:", b"gcc:"))
    w.ldproof("check", "env").assert_silent()
    w.ldproof("check", "env", "--hash").only("package-damaged", "warning")
    w.write(library, content[:3000])
    assert w.ldproof("check", "env").only("package-damaged")["culprit"] == library
    os.unlink(library)
    assert "is gone" in w.ldproof("check", "env").only("package-damaged")["message"]


def test_conda_records_give_owners_and_pins(w):
    library = w.library("prefix/lib/libleaf.so.1", LEAF)
    app = w.program("prefix/bin/tool", MAIN, library, runpath("$ORIGIN/../lib"))
    w.library("prefix/lib/libleaf.so.1", "int twig;")

    def record(name, file, depends=()):
        entry = {"_path": os.path.relpath(file, w.path("prefix")), "size_in_bytes": os.path.getsize(file)}
        w.write(
            f"prefix/conda-meta/{name}.json",
            json.dumps({"depends": depends, "paths_data": {"paths": [entry]}}),
        )

    record("leaf-lib-3.1-h0_0", library)
    record("tool-1.0-h0_0", app, ["leaf-lib >=2.0,<3.0a0"])
    w.write("prefix/conda-meta/history", "# cmd: /opt/bin/mamba install tool\n")
    answer = w.ldproof("check", "prefix")
    assert answer.object("libleaf.so.1")["package"] == {
        "manager": "conda",
        "name": "leaf-lib",
        "version": "3.1",
    }
    assert answer.only("symbol-missing")["fixes"][0]["command"].startswith("mamba install -p ")


def test_plugins_and_optional_back_ends_are_no_faults(w, site):
    host = w.library(f"{site}/solver/libcore.so", LEAF)
    plugin = w.library(f"{site}/solver/libkernel_avx.so", "int leaf(void); int go(void) { return leaf(); }")
    foreign = w.library(
        f"{site}/solver/libfor_matlab.so", "int mexCall(void); int go(void) { return mexCall(); }"
    )
    verbs = w.extension(f"{site}/solver/_rdma", w.library("gone/libibverbs.so.99", LEAF))
    guarded = w.extension(f"{site}/solver/_fast", w.library("gone/libturbo.so.1", LEAF))
    w.must("rm", "-r", "gone")
    w.write(f"{site}/solver/__init__.py", "try:\n    from . import _fast\nexcept ImportError:\n    pass\n")
    w.record_wheel(site, "solver", "1", host, plugin, foreign, verbs, guarded)
    answer = w.ldproof("check", "env")
    answer.assert_silent(unchecked=["`libfor_matlab.so` takes 1 symbol from a host"])
    assert {note["culprit"] for note in answer.notes} == {foreign, verbs, guarded}
    w.write(f"{site}/solver/__init__.py", "from . import _fast\n")
    assert w.ldproof("check", "env").only("library-missing")["culprit"] == guarded


@pytest.mark.parametrize(("has_modules", "codes"), [(True, []), (False, ["library-missing"])])
def test_what_a_stranger_bundles_was_not_installed_for_an_optional_part(w, site, has_modules, codes):
    codec = w.library(f"{site}/stranger/libcodec.so.1", LEAF)
    modules = [w.extension(f"{site}/stranger/_own", codec, runpath("$ORIGIN"))] if has_modules else []
    w.record_wheel(site, "stranger", "1", codec, *modules)
    w.record_wheel(site, "player", "1", w.extension(f"{site}/player/_video", codec))
    w.write(f"{site}/player/__init__.py", "try:\n    from . import _video\nexcept ImportError:\n    pass\n")
    answer = w.ldproof("run", "--", ENV_PYTHON, "-c", "import player")
    assert [finding["code"] for finding in answer.serious] == codes


@pytest.mark.parametrize(
    ("stand_in", "version"),
    [("int other;", "V_2"), ("int twig(void); int leaf(void) { return twig(); }", "V_2"), (LEAF, "V_1")],
    ids=["lacks-a-symbol", "cannot-load", "too-old"],
)
def test_a_lost_library_is_blamed_for_its_stand_in(w, site, stand_in, version):
    own = w.library(f"{site}/pack/libleaf.so.1", LEAF, w.version_script("V_2 { global: *; };"))
    module = w.extension(f"{site}/pack/_core", own, runpath("$ORIGIN:" + w.path("system")), calls="leaf")
    w.write(f"{site}/pack/__init__.py", "from . import _core\n")
    w.record_wheel(site, "pack", "1", own, module)
    w.library("system/libleaf.so.1", stand_in, w.version_script(version + " { global: *; };"))
    os.unlink(own)
    for answer in (w.ldproof("check", "env"), w.ldproof("run", "--", ENV_PYTHON, "-c", "import pack")):
        assert answer.only("package-damaged")["culprit"] == own


@pytest.mark.parametrize(
    ("source", "severity"),
    [
        ("import os\nif os.sep:\n    from . import _core\n", "error"),
        ("try:\n    from . import _core\nexcept ImportError:\n    pass\n", "warning"),
    ],
)
def test_a_lost_module_is_an_error_unless_its_import_is_guarded(w, site, source, severity):
    module = w.extension(f"{site}/pack/_core")
    w.write(f"{site}/pack/__init__.py", source)
    w.record_wheel(site, "pack", "1", module)
    os.unlink(module)
    w.ldproof("check", "env").only("package-damaged", severity)


def test_a_plain_tree_answers_for_its_libraries(w):
    leaf = w.library("tree/lib/libleaf.so", LEAF)
    w.library("tree/lib/libpublic.so", "int api;", leaf, runpath("$ORIGIN"))
    w.program("tree/bin/host", LEAF + " int main(void) {}", "-rdynamic")
    w.library("tree/lib/plugins/echo.so", "int leaf(void); int go(void) { return leaf(); }")
    w.ldproof("check", "tree").assert_silent()
    os.unlink(leaf)
    w.ldproof("check", "tree").only("library-missing")


def test_modules_for_several_pythons_need_only_the_right_one(w, site):
    w.extension(f"{site}/multi/_C", suffix=".cpython-36m-x86_64-linux-gnu.so")
    w.ldproof("check", "env").only("python-abi-mismatch")
    w.extension(f"{site}/multi/_C")
    w.ldproof("check", "env").assert_silent()


def pack_addon(w, library, requires=("base",)):
    install_addon(w, "staging", library, requires=requires)
    with zipfile.ZipFile(w.path("addon-0.3-py3-none-linux_x86_64.whl"), "w", zipfile.ZIP_DEFLATED) as wheel:
        for path in (w.root / "staging").rglob("*"):
            wheel.write(path, path.relative_to(w.root / "staging"))
    return wheel.filename


def test_a_wheel_is_judged_before_it_is_installed(w, site):
    wheel = pack_addon(w, install_base(w, site))
    w.ldproof("check", wheel, "--python", "env").assert_silent()
    alone = w.ldproof("check", wheel)
    alone.assert_silent()
    assert "libbase.so" in str(alone.notes)
    install_base(w, site, "2.0", "int twig;")
    w.ldproof("check", wheel, "--python", "env").only("symbol-missing")
    assert not (w.root / site / "addon").exists()


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        (None, "no zip archive"),
        ({"a.py": b""}, "no .dist-info"),
        ({"../libx.so": b""}, "outside"),
        ({"libx.so": 200 << 20}, "inflates beyond"),
    ],
)
def test_a_bad_wheel_is_refused_with_its_cause(w, members, cause):
    path = w.write("bad-1-py3-none-any.whl", "<html>404</html>")
    if members:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
            for name, content in members.items():
                wheel.writestr(name, bytes(content))
    done = w.run(LDPROOF, "check", path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr


@pytest.mark.parametrize(
    "marker",
    [
        'sys_platform == "win32"',
        "sys_platform != 'win32'",
        'python_version < "3.8"',
        'python_version >= "3.8" and (os_name == "nt" or platform_system == "Linux")',
        'platform_system == "Darwin" and platform_machine == "arm64"',
        'os_name == "nt" and python_version > "3" or "linux" in sys_platform',
        'sys_platform not in "linux darwin"',
        'platform_machine != "sparc"',
    ],
)
def test_only_a_requirement_that_applies_excuses_a_wheels_absent_library(w, site, marker):
    wheel = pack_addon(w, w.library("elsewhere/libbase.so", LEAF), [f"colorama; {marker}"])
    answer = w.ldproof("check", wheel, "--python", "env")
    assert [f["code"] for f in answer.serious] == ([] if Marker(marker).evaluate() else ["library-missing"])


@pytest.mark.parametrize(("requirement", "blamed"), [("tzdata", False), ("libz-bin", True)])
def test_an_uninstalled_requirement_is_blamed_only_for_a_library_of_its_name(w, site, requirement, blamed):
    install_addon(w, site, w.library("elsewhere/libz.so.9", LEAF), requires=[requirement])
    assert (requirement in str(w.ldproof("check", "env").only("library-missing"))) == blamed
