"""ldproof as the linker launcher of a real project, where any warning is a false alarm."""

import os

import pytest
from workshop import LDPROOF, needs


@pytest.mark.full
@pytest.mark.parametrize("shared", ["OFF", "ON"])
def test_googletest_builds_without_an_alarm(w, shared):
    sources = needs("/usr/src/googletest")
    launcher = f"-DCMAKE_CXX_LINKER_LAUNCHER={os.path.abspath(LDPROOF)};link;--strict;--all;--"
    settings = ["-DCMAKE_BUILD_TYPE=Debug", "-Dgtest_build_samples=ON", f"-DBUILD_SHARED_LIBS={shared}"]
    w.must("cmake", "-GNinja", "-S", sources, "-Bbuild", launcher, *settings)
    log = w.must("ninja", "-Cbuild", "-j2")
    assert log.count("no errors or warnings") >= 10 and "not-checked" not in log
