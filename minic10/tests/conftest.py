"""./dev test runs these. It sets MINIC10_BUILD to the build folder and puts its package on the path."""

import fcntl
import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from minic10 import _toolchain

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ["MINIC10_BUILD"])


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run what is slow")


@pytest.fixture(scope="session")
def full(request):
    return request.config.getoption("--full")


@pytest.fixture(scope="session")
def source():
    return SOURCE


@pytest.fixture(scope="session")
def run():
    def run_command(*command, cwd=None, fails=False, **environment):
        done = subprocess.run(
            list(map(str, command)),
            cwd=cwd,
            env={**os.environ, **{name: str(value) for name, value in environment.items()}},
            capture_output=True,
            text=True,
        )
        assert (done.returncode != 0) == fails, done.stdout + done.stderr
        return done.stderr if fails else done.stdout

    return run_command


@pytest.fixture(scope="session")
def probe_folder():
    """Built once for all workers. Under another torch release, the binary that is already there is used."""
    folder = BUILD / "probe"
    folder.mkdir(exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if "MINIC10_PROBE_IS_BUILT" not in os.environ:
            sources = [SOURCE / "tests/fixtures/probe.cpp"]
            _toolchain.build_extension(
                "probe", sources, folder, objects=folder, cflags=["-O0", "-Wall", "-Wextra", "-Werror"]
            )
    return folder


@pytest.fixture(scope="session")
def probe(probe_folder):
    sys.path.append(str(probe_folder))
    return importlib.import_module("probe")


@pytest.fixture(scope="session")
def prefix(tmp_path_factory, run):
    """The C++ kit, installed and then moved, since nothing in it may depend on its place."""
    folder = tmp_path_factory.mktemp("kit")
    run("cmake", "--install", BUILD, "--component", "cpp", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")
