"""A few commands, with all that they print and conclude. `./dev renew` rewrites whole_output/."""

import json
import os
import re
from pathlib import Path

import pytest
from link_story import archive, unit
from story import LEAF, MAIN
from transcript import transcript
from workshop import LDPROOF, runpath

SCENES = {}


def scene(build):
    SCENES[build.__name__] = build
    return build


@scene
def shadowed_library(w):
    w.library("old/libleaf.so", "int other;")
    w.program("app", MAIN, w.library("lib/libleaf.so", LEAF), runpath("$ORIGIN/lib"))
    return ["check", "--env", f"LD_LIBRARY_PATH={w.path('old')}", "app"]


@scene
def two_faults_and_a_plan(w):
    w.program("app", MAIN, w.library("p/libleaf.so", LEAF), w.library("q/libq.so", "int q;"))
    return ["check", "app"]


@scene
def damaged_package(w):
    site = w.virtualenv()
    library = w.library(f"{site}/geo/libgeo.so", LEAF)
    w.record_wheel(site, "geo", "1.0", library)
    os.remove(library)
    return ["check", "env"]


@scene
def link_order(w):
    archive(w, "libleaf.a", unit(w, "leaf.o", LEAF, compiler="gcc"))
    command = ["gcc", "-fuse-ld=bfd", "libleaf.a", unit(w, "main.o", MAIN, compiler="gcc"), "-o", "app"]
    return ["link", "--", *command]


@scene
def pasted_log(w):
    w.write("job.log", "ImportError: /srv/env/ops/_C.so: undefined symbol: _ZN3c106detail4failEPKcRKSs\n")
    return ["explain", "job.log"]


@scene
def odd_rank(w):
    return ["show", str(Path(__file__).parent / "saved/first-release/diff.json")]


def without_this_system(text):
    text = re.sub(r"python3\.\d+", "python3.N", text.replace(str(Path(__file__).parent), "TESTS"))
    text = re.sub(r"(?m)^(/usr/bin/ld|main\.o\.c|collect2).*\n", "", text)
    text = re.sub(r"(sought in +)/[^(]*", r"\1FOLDERS ", text)
    text = re.sub(r"(?m)^ldproof [\d.]+ (\w+), on .* \(.*\)$", r"ldproof VERSION \1, on HOST (SYSTEM)", text)
    return re.sub(r"predicted from [^\n\"]*", "predicted from FILES", text)


@pytest.mark.native
@pytest.mark.parametrize("name", SCENES)
def test_whole_output(w, request, name):
    command, *arguments = SCENES[name](w)
    done = w.run(LDPROOF, command, "-o", "report.json", *arguments)
    report = json.loads((w.root / "report.json").read_text())
    verdict = {key: report[key] for key in ("findings", "plan")}
    found = without_this_system(transcript(w.root, [command, *arguments], done, verdict))
    expected = Path(__file__).parent / f"whole_output/{name}.txt"
    if request.config.getoption("--renew"):
        expected.write_text(found)
    assert found == expected.read_text(), "if the change is meant, run: ./dev renew"
