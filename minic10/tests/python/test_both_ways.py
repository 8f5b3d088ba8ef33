"""One extension, built against libtorch and against minic10, must behave the same."""

import functools
import importlib
import json
import os
import sys
import sysconfig
from pathlib import Path

import pytest
import torch
from both_ways import CASES, outcome

from minic10 import _toolchain

BUILD = Path(os.environ["MINIC10_BUILD"])
TORCH = Path(torch.__file__).parent
OTHER_PYTHONS = os.environ.get("MINIC10_TORCH_PYTHONS", "").split()
NO_MATRIX = pytest.param("", marks=pytest.mark.skip(reason="other torch releases run with --full"))


@pytest.fixture(scope="module")
def folder():
    (BUILD / "both_ways").mkdir(exist_ok=True)
    sys.path.append(str(BUILD / "both_ways"))
    return BUILD / "both_ways"


@pytest.fixture(scope="module")
def ours(source, folder):
    sources = [source / "tests/fixtures/both_ways.cpp"]
    _toolchain.build_extension(
        "ours", sources, folder, objects=folder, cflags=["-O0", "-Wall", "-Wextra", "-Werror"]
    )
    return importlib.import_module("ours")


@pytest.fixture(scope="module")
def theirs(source, folder, run):
    """The outcome of each case under libtorch, found on first use."""
    includes = [TORCH / "include", TORCH / "include/torch/csrc/api/include", sysconfig.get_path("include")]
    flags = ["-std=c++20", "-fPIC", "-DTORCH_EXTENSION_NAME=theirs", *(f"-I{path}" for path in includes)]
    run(
        "ccache",
        "c++",
        *flags,
        "-c",
        source / "tests/fixtures/both_ways.cpp",
        "-o",
        folder / "theirs.o",
        LD_PRELOAD="",
    )
    libraries = [f"-L{TORCH}/lib", "-ltorch_python", "-ltorch_cpu", "-lc10"]
    run("c++", "-shared", folder / "theirs.o", *libraries, "-o", folder / "theirs.so")
    return functools.cache(functools.partial(outcome, extension=importlib.import_module("theirs")))


@pytest.mark.parametrize("name", CASES)
def test_it_behaves_as_with_libtorch(name, theirs, ours):
    assert str(theirs(name)).startswith("raises") == CASES[name].raises
    assert outcome(name, ours) == theirs(name)


@pytest.mark.parametrize("python", OTHER_PYTHONS or [NO_MATRIX])
def test_the_same_binary_does_so_under_each_torch(python, theirs, ours, folder, run):
    path = f"{os.environ['PYTHONPATH']}:{folder}:{Path(__file__).parent}"
    found = json.loads(run(python, "-m", "both_ways", "ours", PYTHONPATH=path))
    assert len(found) > len(CASES) // 2
    assert found == {name: theirs(name) for name in found}
