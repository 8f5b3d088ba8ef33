"""The ways in which extensions are built and loaded besides pybind11 and CppExtension."""

import re
import shutil
import sys
import zipfile

import pytest

import minic10

USE = """
x = torch.tensor(2.0, requires_grad=True)
torch.ops.by_hand.cube(x).backward()
assert x.grad == 12
"""
SETUP = """
import setuptools
from minic10.cpp_extension import BuildExtension, CppExtension
flags = ["-DWITH_MODULE", "-O0"]
extension = CppExtension("by_hand._C", ["by_hand.cpp"], extra_compile_args=flags, py_limited_api=True)
setuptools.setup(name="by_hand", version="1", ext_modules=[extension], cmdclass={"build_ext": BuildExtension},
                 options={"bdist_wheel": {"py_limited_api": "cp39"}})
"""
PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(user CXX)
find_package(Torch 2.0 REQUIRED)
add_library(by_hand SHARED by_hand.cpp)
target_link_libraries(by_hand ${TORCH_LIBRARIES})
add_executable(program main.cpp)
target_link_libraries(program torch)
"""


@pytest.fixture
def folder(source, tmp_path):
    shutil.copy(source / "tests/fixtures/by_hand.cpp", tmp_path)
    return tmp_path


def build_wheel(folder, run, **environment):
    (folder / "setup.py").write_text(SETUP)
    run(sys.executable, "setup.py", "bdist_wheel", cwd=folder, **environment)
    (wheel,) = (folder / "dist").iterdir()
    zipfile.ZipFile(wheel).extractall(folder / "installed")
    run(sys.executable, "-c", "import torch, by_hand._C" + USE, cwd=folder / "installed")
    (binary,) = (folder / "installed/by_hand").iterdir()
    return wheel.name, binary


def test_an_abi3_wheel_needs_only_the_limited_api(folder, run):
    name, binary = build_wheel(folder, run)
    assert "-cp39-abi3-" in name and binary.name == "_C.abi3.so"
    assert re.findall(r"\b_?Py\w+", run("nm", "-Du", binary)) == ["PyModule_Create2"]


def test_a_wheel_with_a_private_minic10_does_not_claim_abi3(folder, run, full):
    if not full:
        pytest.skip("this builds a second wheel, so it runs with --full")
    name, binary = build_wheel(folder, run, MINIC10_STATIC=1)
    assert "abi3" not in name + binary.name


@pytest.mark.parametrize("installed", ["package", "kit"])
def test_find_package_torch_and_load_library(installed, folder, prefix, run, full):
    if installed == "package" and not full:
        pytest.skip("this builds a second project, so it runs with --full")
    (folder / "CMakeLists.txt").write_text(PROJECT)
    (folder / "main.cpp").write_text(
        "#include <ATen/ATen.h>\nint main() { std::cout << at::ones({3}).sum().item(); }"
    )
    path = minic10.cmake_prefix_path if installed == "package" else prefix / "share/minic10"
    run("cmake", "-S", folder, "-B", folder / "build", "-GNinja", f"-DCMAKE_PREFIX_PATH={path}")
    run("cmake", "--build", folder / "build", "-j1")
    assert run(folder / "build/program") == "3"
    run(sys.executable, "-c", "import torch; torch.ops.load_library('build/libby_hand.so')" + USE, cwd=folder)


def test_a_library_from_the_kit_says_when_the_package_is_missing(folder, prefix, run):
    flags = run("pkg-config", "--cflags", "--libs", "minic10-torch", PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    run("c++", "-shared", "-fPIC", "by_hand.cpp", *flags.split(), "-o", "lib.so", cwd=folder)
    script = "import ctypes; ctypes.CDLL('./lib.so'); exit(1)"
    assert "will not be in torch.ops" in run(
        sys.executable, "-c", script, cwd=folder, PYTHONPATH="", fails=True
    )
