"""`flags`, on made-up installations and on real PyPI torch."""

import importlib.util
import shlex
import sys

import pytest
from link_story import cure, link, text_of
from workshop import LDPROOF


def fake_torch(w, folder, standard, abi):
    source = "#include <string>\nnamespace c10 { void warn(std::string*) {} }"
    w.library(f"{folder}/lib/libc10.so", source, f"-D_GLIBCXX_USE_CXX11_ABI={abi}", cxx=True)
    w.write(f"{folder}/lib/libtorch_cpu.so", "")
    w.write(f"{folder}/include/ATen/ATen.h", "")
    w.write(
        f"{folder}/share/cmake/Torch/TorchConfig.cmake",
        f"set_property(TARGET torch PROPERTY CXX_STANDARD {standard})",
    )
    w.write(f"{folder}/__init__.py", "raise SystemExit('torch was imported')")
    return w.path(folder)


def flags(w, *arguments, **options):
    return shlex.split(w.must(LDPROOF, "flags", *arguments, **options))


def test_the_standard_and_abi_are_those_of_the_installed_release(w):
    torch = fake_torch(w, w.virtualenv() + "/torch", 14, 0)
    compiling = flags(w, "--cflags", "--python", "env/bin/python")
    assert compiling[:3] == ["-std=c++14", "-D_GLIBCXX_USE_CXX11_ABI=0", f"-I{torch}/include"]
    linking = flags(w, "--libs", "--python", "env")
    assert linking[:2] + linking[-2:] == [f"-L{torch}/lib", f"-Wl,-rpath,{torch}/lib", "-ltorch_cpu", "-lc10"]
    assert flags(w, env={"PATH": w.path("env/bin")}) == compiling + linking


def test_an_unpacked_libtorch_under_an_awkward_name(w):
    torch = fake_torch(w, "my libtorch", 17, 1)
    assert flags(w, "--python", torch)[:3] == [
        "-std=c++17",
        "-D_GLIBCXX_USE_CXX11_ABI=1",
        f"-I{torch}/include",
    ]


def test_no_torch_is_an_error_that_says_where_it_looked(w):
    site = w.virtualenv()
    done = w.run(LDPROOF, "flags", "--python", "env/bin/python")
    assert (done.returncode, done.stdout) == (2, "") and site in done.stderr


PROGRAM = """#include <torch/types.h>
    #include <torch/csrc/autograd/generated/variable_factories.h>
    #include <iostream>
    int main() { std::cout << torch::ones({2, 3}) * 2.5 + 1.0 << std::endl; }"""


@pytest.mark.full
def test_a_program_builds_against_real_torch_and_each_mistake_is_named(w):
    if not importlib.util.find_spec("torch"):
        pytest.skip("torch is not installed")
    compiling, linking = (flags(w, part, "--python", sys.executable) for part in ("--cflags", "--libs"))
    w.must("g++", "-c", w.write("main.cpp", PROGRAM), *compiling)
    assert link(w, "g++", "main.o", *linking, "-o", "app").report["findings"] == []
    assert w.must("./app").count("3.5") == 6

    without_c10 = link(w, "g++", "main.o", *(flag for flag in linking if flag != "-lc10"), "-o", "app")
    assert cure(w, without_c10.only("library-not-linked"))[-1] == "-lc10"

    without_run_path = link(
        w, "g++", "main.o", *(flag for flag in linking if "-rpath" not in flag), "-o", "app"
    )
    [note] = without_run_path.notes
    assert (note["code"], w.run("./app").returncode) == ("library-missing", 127)
    cure(w, note)

    w.must("g++", "-c", "main.cpp", *(flag.replace("CXX11_ABI=1", "CXX11_ABI=0") for flag in compiling))
    assert "-D_GLIBCXX_USE_CXX11_ABI=1" in text_of(
        link(w, "g++", "main.o", *linking, "-o", "app").only("abi-mismatch")
    )
