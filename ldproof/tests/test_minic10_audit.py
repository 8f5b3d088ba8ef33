"""ldproof's verdict on the libraries that this repository ships."""

import os
import shutil
from pathlib import Path

import pytest
from link_story import link
from workshop import REPOSITORY, needs

BUILD = Path(os.environ.get("MINIC10_BUILD", REPOSITORY / "build/minic10"))
SHARED = ["libminic10.so.0", "libminic10_cpu.so.0"]
PROGRAM = """#include <minic10/minic10.h>
    int main() { return minic10::ones({2, 3}).sum().item<float>() != 6; }"""


def built(name):
    return needs(BUILD / "lib" / name, "minic10 is not built: run ./dev build --only minic10")


@pytest.mark.parametrize("name", SHARED)
def test_only_the_namespace_is_exported(w, name):
    allowed = w.write("allowed", "_Z*N*7minic10*\n")
    answer = w.ldproof("check", "--exports", built(name), "--exports-list", allowed)
    answer.assert_silent()
    assert not [note for note in answer.notes if "standard library" in note["message"]]
    assert answer.stdout.split("\n\n")[0].split()[1:] == ["minic10"]


def test_the_run_paths_survive_a_move(w):
    for name in SHARED:
        shutil.copy(built(name), w.root)
    answer = w.ldproof("check", w.path(SHARED[1]))
    answer.assert_silent()
    core = answer.object(SHARED[0])
    assert (core["found_by"], core["realpath"]) == ("RUNPATH", w.path(SHARED[0]))


def test_no_vector_code_leaks_between_the_objects(w):
    answer = w.ldproof("check", built("libminic10_cpu.a"), built("libminic10.a"))
    assert answer.report["findings"] == []


def test_a_static_link_keeps_every_registration(w):
    archives = [built("libminic10_cpu.a"), built("libminic10.a")]
    includes = [f"-I{REPOSITORY}/minic10/include", f"-I{BUILD}/generated/include"]
    w.must("g++", "-std=c++17", "-c", w.write("main.cpp", PROGRAM), *includes)
    whole = ["-Wl,--whole-archive", *archives, "-Wl,--no-whole-archive"]
    assert link(w, "g++", "main.o", *whole, "-o", "app").report["findings"] == []
    w.must("./app")
