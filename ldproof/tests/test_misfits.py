"""Packages that do not fit: the headline names them, and the real installer carries the fix out."""

import platform

import pytest
from small_wheels import (
    SET_DEVICE,
    SITE,
    companion_wheel,
    imports,
    install,
    installed,
    offline,
    pack_wheel,
    torch_wheel,
)
from story import LEAF
from workshop import needs, runpath


def both_ways(w, name, code):
    """The finding of `check`, once `run` has given the same."""
    assert not imports(w, name)
    observed = w.ldproof("run", "--", "env/bin/python", "-c", f"import {name}", env=offline(w)).only(code)
    predicted = w.ldproof("check", "env", env=offline(w)).only(code)
    assert (observed["message"], observed["breaks"]) == (predicted["message"], [name])
    assert predicted["breaks"] == [name]
    return predicted


def carry_out(w, fix):
    w.must("sh", "-c", fix["command"], env=offline(w))


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize(("version", "built_for"), [("1.0", "2.2"), ("3.0", "2.9")], ids=["older", "newer"])
def test_a_companion_of_another_torch(w, installer, version, built_for):
    for release, torch in [("1.0", "2.2"), ("2.0", "2.5"), ("3.0", "2.9")]:
        torch_wheel(w, torch + ".0")
        companion_wheel(w, "sprout", release, torch, [f"torch=={torch}.0"])
    install(w, installer, "torch==2.5.0", f"sprout=={version}")
    finding = both_ways(w, "sprout", "signature-changed")
    assert finding["message"] == (
        f"sprout {version} was built for torch {built_for}; this environment has torch 2.5.0"
    )
    assert "no-binary" not in str(finding) and "minic10" not in str(finding)
    carry_out(w, finding["fixes"][0])
    assert imports(w, "sprout") and installed(w) == ["sprout-2.0", "torch-2.5.0"]
    w.ldproof("check", "env").assert_silent()


def test_a_declared_range_that_is_wrong(w):
    torch_wheel(w, "2.9.0")
    companion_wheel(w, "sprout", "1.0", "torch_library_impl", ["torch>=2.8"])
    install(w, "uv", "torch", "sprout")
    finding = both_ways(w, "sprout", "requirement-wrong")
    assert finding["message"] == (
        "sprout 1.0 declares `torch>=2.8`, but needs torch 2.10 or later; this environment has torch 2.9.0"
    )
    assert "/sprout/_ops" in finding["culprit"]
    assert "rebuild" not in str(finding["fixes"])


def test_what_was_built_here_is_rebuilt(w):
    torch_wheel(w, "2.9.0")
    companion_wheel(w, "sprout", "1.0", "2.5", ["torch>=2"], tag=f"py3-none-linux_{platform.machine()}")
    install(w, "uv", "torch", "sprout")
    assert "--no-binary=sprout" in both_ways(w, "sprout", "signature-changed")["fixes"][0]["command"]


def test_a_renamed_wheel_from_another_machine_is_not(w):
    torch_wheel(w, "2.9.0")
    companion_wheel(w, "sprout", "1.0", "2.5", tag=f"py3-none-linux_{platform.machine()}")
    install(w, "uv", "torch", "sprout")
    [module] = w.root.glob(f"env/{SITE}/sprout/*.so")
    w.write(module, module.read_bytes().replace(b"GCC: (", b"GCC: ["))
    assert "no-binary" not in str(both_ways(w, "sprout", "signature-changed"))


def test_a_module_on_a_library_that_its_package_opens_first(w):
    torch_wheel(w, "2.5.0")
    for version, absent in [("1.0", []), ("2.0", [w.library("linked/libgone.so", LEAF)])]:
        core = w.library(
            "source/sprout/libsprout.so", LEAF, w.library("linked/libc10_cuda.so", "int c10;"), *absent
        )
        w.extension("source/sprout/_ops", core, calls="leaf")
        opening = "import ctypes, torch\nctypes.CDLL(__path__[0] + '/libsprout.so')\nfrom . import _ops\n"
        w.write("source/sprout/__init__.py", opening)
        pack_wheel(w, "sprout", version)
    install(w, "uv", "torch", "sprout==1.0")
    assert imports(w, "sprout")
    w.ldproof("check", "env").assert_silent()
    install(w, "uv", "sprout==2.0")
    assert "libgone.so" in both_ways(w, "sprout", "library-missing")["message"]


def test_an_optional_part_in_a_second_top_folder_is_no_fault(w):
    for major in (4, 5):
        core = w.library(
            f"source/twig/libtwig{major}.so", LEAF, w.library(f"linked/libgone.so.{major}", "int gone;")
        )
        w.extension(f"source/twig/_twig{major}", core, calls="leaf", suffix=".so")
    w.write("source/twig/__init__.py", "def load(major):\n    return f'libtwig{major}', f'_twig{major}'\n")
    w.extension("source/sprout/_ops")
    w.write("source/sprout/__init__.py", "import twig\nfrom . import _ops\n")
    pack_wheel(w, "sprout", "1.0")
    install(w, "uv", "sprout")
    assert imports(w, "sprout")
    w.ldproof("check", "env").assert_silent()


@pytest.mark.parametrize("builds", [["2.5"], ["2.2", "2.5"]], ids=["one-for-all", "one-for-each"])
def test_a_library_that_is_opened_by_a_computed_name(w, builds):
    for release in builds:
        symbol = SET_DEVICE[release]
        cuda = w.library("linked/libc10_cuda.so", f"int {symbol}(void) {{ return 0; }}")
        source = f"int {symbol}(void); int add_on(void) {{ return {symbol}(); }}"
        w.library(f"source/sprout/libaddon_{release.replace('.', '')}.so", source, cuda)
    w.write("source/sprout/__init__.py", "import torch\n")
    pack_wheel(w, "sprout", "1.0", ["torch"])
    torch_wheel(w, "2.14.0", "_ZN3c104cuda12device_countEv")
    install(w, "uv", "torch", "sprout")
    codes = [finding["code"] for finding in w.ldproof("check", "env").serious]
    assert codes == (["symbol-missing"] if len(builds) == 1 else [])


def nvidia_wheel(w, name, version, library, source=LEAF):
    w.library(f"source/nvidia/{library}", source)
    pack_wheel(w, name, version)


def test_an_nvidia_wheel_that_is_older_than_its_user_needs(w):
    nvidia_wheel(w, "nvidia-nccl-cu12", "2.18.1", "nccl/lib/libnccl.so.2", "int ncclSend;")
    newer = "int ncclSend; int ncclCommShrink(void) { return 0; }"
    nvidia_wheel(w, "nvidia-nccl-cu12", "2.27.3", "nccl/lib/libnccl.so.2", newer)
    linked = w.library("linked/libnccl.so.2", newer)
    w.extension("source/sprout/_ops", linked, runpath("$ORIGIN/../nvidia/nccl/lib"), calls="ncclCommShrink")
    w.write("source/sprout/__init__.py", "from . import _ops\n")
    pack_wheel(w, "sprout", "1.0")
    install(w, "uv", "sprout", "nvidia-nccl-cu12==2.18.1")
    finding = both_ways(w, "sprout", "symbol-missing")
    assert finding["message"] == (
        "sprout 1.0 needs a newer nvidia-nccl-cu12; this environment has nvidia-nccl-cu12 2.18.1"
    )
    # A newer NCCL that the machine happens to have is offered first, as a preload.
    carry_out(w, next(fix for fix in finding["fixes"] if not fix["env"]))
    assert imports(w, "sprout")


def test_a_wheel_for_another_cuda_major(w):
    nvidia_wheel(w, "nvidia-cufft", "12.0.0", "cu13/lib/libcufft.so.12")
    nvidia_wheel(w, "nvidia-cufft-cu12", "11.3.0", "cufft/lib/libcufft.so.11")
    w.extension("source/sprout/_ops", w.library("linked/libcufft.so.11", LEAF), calls="leaf")
    w.write("source/sprout/__init__.py", "from . import _ops\n")
    pack_wheel(w, "sprout", "1.0")
    install(w, "uv", "sprout", "nvidia-cufft")
    finding = both_ways(w, "sprout", "library-missing")
    assert finding["message"] == "sprout 1.0 was built for CUDA 12; this environment has CUDA 13"
    w.must(
        "sh", "-c", finding["fixes"][0]["command"] + " && env/bin/python -c 'import sprout'", env=offline(w)
    )


@pytest.mark.parametrize(
    ("lock", "start"),
    [("uv.lock", "uv add "), ("poetry.lock", "poetry add "), ("pdm.lock", "pdm add ")],
)
def test_in_a_project_the_release_goes_through_its_tool(w, lock, start):
    torch_wheel(w, "2.9.0")
    companion_wheel(w, "sprout", "1.0", "2.5")
    install(w, "uv", "torch", "sprout")
    (w.root / "env").rename(w.root / ".venv")
    w.write("pyproject.toml", "")
    w.write(lock, "")
    w.write(f".venv/{SITE}/sprout-1.0.dist-info/INSTALLER", start.split()[0])
    command = w.ldproof("check", ".venv").only("signature-changed")["fixes"][0]["command"]
    assert command.startswith(start) and command.endswith(f"{w.root} 'sprout>1.0' torch==2.9.0")


def test_a_library_of_ones_own_is_dated_too(w):
    torch_wheel(w, "2.9.0")
    install(w, "uv", "torch")
    symbol = SET_DEVICE["2.2"]
    linked = w.library("linked/libc10_cuda.so", f"int {symbol}(void) {{ return 0; }}")
    w.extension("mine", linked, calls=symbol)
    finding = w.ldproof("run", "--", "env/bin/python", "-c", "import torch, mine").only("signature-changed")
    assert "was built for torch 2.1 to 2.2; this environment has torch 2.9.0" in finding["message"]
    assert finding["fixes"][0]["text"].startswith("rebuild")


def test_a_wheel_bundles_a_library_that_the_interpreter_links(w):
    python = needs("/usr/bin/python3")
    bundled = w.library("sprout/libs/libz.so.1", 'const char* zlibVersion(void) { return "own"; }')
    source = "const char* zlibVersion(void); int first(void) { return *zlibVersion(); }"
    w.library("sprout/libops.so", source, bundled, runpath("$ORIGIN/libs"))
    answer = w.ldproof("run", "--", python, "-c", "import ctypes; ctypes.CDLL('sprout/libops.so').first()")
    assert answer.serious == [] and [note["code"] for note in answer.notes] == ["library-shadowed"]
