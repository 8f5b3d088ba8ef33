"""`doctor`, and `check` with no target or with the name of an import."""

import sys
from importlib import metadata

import pytest
from story import LEAF
from workshop import LDPROOF


@pytest.fixture
def site(w):
    return w.virtualenv()


def package(w, site, name, lacks=None, init="from . import _core\n"):
    libraries = [w.library(f"linked/{lacks}", LEAF)] if lacks else []
    module = w.extension(f"{site}/{name}/_core", *libraries)
    w.write(f"{site}/{name}/__init__.py", init)
    w.record_wheel(site, name, "1.0", module)


def activated(w):
    return {"PATH": w.path("env/bin") + ":/usr/bin:/bin"}


def test_a_healthy_environment(w, site):
    package(w, site, "sprout")
    answer = w.ldproof("doctor", env=activated(w))
    answer.assert_silent()
    assert answer.stdout.startswith("no errors or warnings: ") and "of 1 package" in answer.stdout


@pytest.mark.parametrize("count", [1, 3, 40])
def test_the_verdict_comes_first_and_all_fits_one_screen(w, site, count):
    for number in range(count):
        package(w, site, f"sprout{number}", f"libgone{chr(97 + number % 26)}{chr(97 + number // 26)}.so")
    answer = w.ldproof("doctor", env=activated(w))
    lines = answer.stdout.splitlines()
    assert (answer.status, len(answer.serious)) == (1, count)
    assert lines[0].startswith(f"{count} error") and len(lines) <= 24
    assert [line for line in lines if len(line) > 80 and " " in line.strip()] == []
    assert w.run(LDPROOF, "doctor", "--all", env=activated(w)).stdout.count("error[") == count


@pytest.mark.parametrize("command", ["doctor", "check"])
@pytest.mark.parametrize("way", ["PATH", "VIRTUAL_ENV", ".venv"])
def test_how_the_active_environment_is_found(w, site, command, way):
    package(w, site, "sprout", "libgone.so")
    env = {
        "PATH": activated(w),
        "VIRTUAL_ENV": {"PATH": "/usr/bin", way: w.path("env")},
        ".venv": {"PATH": "/usr/bin"},
    }
    if way == ".venv":
        (w.root / "env").rename(w.root / ".venv")
    assert w.ldproof(command, env=env[way]).only("library-missing")["breaks"] == ["sprout"]


def test_no_python_at_all(w):
    done = w.run(LDPROOF, "doctor", env={"PATH": w.path("nowhere")})
    assert done.returncode == 2 and "--python" in done.stderr


def test_an_import_name_narrows_the_check_to_what_it_loads(w, site):
    package(w, site, "sprout")
    package(w, site, "wilted", "libgone.so")
    package(w, site, "vine", init="import wilted\nfrom . import _core\n")
    for name, works in [("sprout", True), ("sprout._core", True), ("wilted", False), ("vine", False)]:
        assert (w.run("env/bin/python", "-c", f"import {name}").returncode == 0) == works
        assert w.ldproof("check", name, env=activated(w)).status == int(not works), name


def test_a_named_package_none_of_whose_builds_loads(w, site):
    for major in (4, 5):
        w.library(
            f"{site}/sprout/libcore{major}.so", "int core;", w.library(f"linked/libgone.so.{major}", LEAF)
        )
    w.write(f"{site}/sprout/__init__.py", "import ctypes\nctypes.CDLL(f'{__path__[0]}/libcore{2 + 3}.so')\n")
    w.record_wheel(site, "sprout", "1.0", *w.root.glob(f"{site}/sprout/*.so"))
    assert "libgone" in w.run("env/bin/python", "-c", "import sprout").stderr
    w.ldproof("check", "sprout", env=activated(w)).only("library-missing")


def test_a_name_that_nothing_imports(w, site):
    package(w, site, "sprout")
    for name in ("sprouts", "sprout.root"):
        done = w.run(LDPROOF, "check", name, env=activated(w))
        assert done.returncode == 2 and "can import" in done.stderr


def test_a_path_outranks_an_import_of_its_name(w, site):
    package(w, site, "wilted", "libgone.so")
    w.program("wilted", "int main(void) {}")
    w.ldproof("check", "wilted", env=activated(w)).assert_silent()


@pytest.mark.static
def test_the_stack_of_the_real_torch(w):
    answer = w.ldproof("doctor", "--python", sys.executable, validate=False)
    stack = {part["name"]: part["version"] for part in answer.report["stack"]}
    assert answer.serious == []
    assert [stack["torch"], stack["numpy"]] == [metadata.version("torch"), metadata.version("numpy")]
    assert stack["nccl"] == metadata.version("nvidia-nccl-cu13")
