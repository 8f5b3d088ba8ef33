"""What the first release offered and saved goes on working. Never regenerate saved/first-release."""

import json
import re
import shutil
from pathlib import Path

import pytest
from story import LEAF, MAIN
from workshop import LDPROOF, REPOSITORY

RELEASED = Path(__file__).parent / "saved/first-release"
INTERFACE = {
    name: set(words.split())
    for name, words in (line.split(": ") for line in (RELEASED / "interface.txt").read_text().splitlines())
}


@pytest.mark.parametrize("command", [name for name in INTERFACE if not name.startswith(("codes", "fields"))])
def test_each_flag_remains(w, command):
    assert INTERFACE[command] <= set(re.findall(r"-[\w-]+", w.must(LDPROOF, command, "--help")))


def test_each_code_remains(w):
    assert INTERFACE["codes"] <= set(w.must(LDPROOF, "explain", "--codes").split())


@pytest.mark.parametrize("place", [name for name in INTERFACE if name.startswith("fields")])
def test_each_field_remains(place):
    node = json.loads((REPOSITORY / "docs/report.schema.json").read_text())
    for key in place.removeprefix("fields ").removeprefix("report").split("/"):
        node = node[key] if key else node
    assert INTERFACE[place] <= set(node["properties"])


@pytest.mark.parametrize("command", ["check", "run", "diff", "versions", "link"])
def test_a_report_opens_whole(w, command):
    saved = json.loads((RELEASED / f"{command}.json").read_text())
    shown = w.ldproof("show", RELEASED / f"{command}.json").report
    assert {key: shown[key] for key in saved} == saved


def test_a_failed_link_is_still_not_called_clean(w):
    assert "no cause found" in w.run(LDPROOF, "show", RELEASED / "link.json").stdout


def test_a_baseline_still_gates(w):
    baseline = RELEASED / "run.json"
    w.ldproof("show", baseline, "--expect", baseline).assert_silent()
    w.write("changed.json", baseline.read_text().replace('"2.22.3"', '"2.22.4"'))
    w.ldproof("show", "changed.json", "--expect", baseline).only("baseline-drift")


def test_a_config_file_still_applies(w):
    w.program("app", MAIN, w.library("private/libleaf.so", LEAF))
    w.ldproof("check", "app").only("library-missing")
    shutil.copy(RELEASED / "ldproof.conf", w.path(".ldproof.conf"))
    w.ldproof("check", "app").assert_silent()
