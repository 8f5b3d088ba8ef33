"""Random layouts, run by real loaders: the model must name the same files, order, errors and bindings.

LDPROOF_LAYOUTS=FIRST:END picks other seeds. A layout that fails stays in the test's folder.
"""

import json
import os
import re
import shutil
from collections import Counter

import pytest
from random_layout import Layout
from real_loaders import ARM, ARM_LDCONFIG, HOST, MUSL, OTHER_RELEASES, parameters
from workshop import LDPROOF

SEEDS = range(*map(int, os.environ.get("LDPROOF_LAYOUTS", "0:200").split(":")))


class Truth:
    """What the real loader did, from the driver's output."""

    def __init__(self, layout, done):
        self.complaint = done.stderr.strip()
        self.started, self.finished = bool(done.stdout), done.returncode == 0
        self.callers, self.results, self.states = [], [], []
        for kind, *fields in (line.split("\t") for line in done.stdout.splitlines()):
            if kind == "state":
                objects, bound = {}, {}
                self.states.append((objects, bound))
            elif kind == "object":
                objects[int(fields[0])] = fields[1] if objects else str(layout.program)
            elif kind == "bound" and (address := int(fields[2])):
                bound[objects[int(fields[0])], int(fields[1])] = objects[
                    max(b for b in objects if b <= address)
                ]
            elif kind == "dlopen":
                self.callers.append(fields[0])
            elif kind == "result":
                self.results.append((fields[0] or None, fields[1] or None))

    @property
    def files(self):
        return [path for path in self.states[-1][0].values() if path and not path.startswith("linux-")]

    def binding(self, path, index):
        """The definer, and whether a lazy call gets another one later than at first."""
        first = next(bound for objects, bound in self.states if path in objects.values()).get((path, index))
        last = self.states[-1][1].get((path, index))
        return first or last, last not in (None, first)


def predict(w, layout, truth):
    flags = [f"--env={name}={value}" for name, value in layout.environment.items()]
    for (name, mode, _), caller in zip(layout.dlopens, truth.callers):
        flags.append("--dlopen=" + ",".join([name, *mode] + [f"from={caller}"] * bool(caller)))
    done = w.run(LDPROOF, "check", layout.program, "--json", "--bindings", *flags, cwd=layout.root)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def assert_blames_lost_versions(layout, process, errors):
    """The loader names no file here. It aborts where a versioned reference meets a file without versions."""
    lost = {
        binding["version"]
        for binding in process["bindings"]
        if binding["to"] and binding["version"]
        if (module := layout.modules.get(os.path.realpath(layout.root / binding["to"])))
        and not module.versions
    }
    assert any(re.search(rf"needs .*\b{version}\b", str(error)) for version in lost for error in errors)


def compare_failed_start(layout, truth, report, seen):
    process, last_line = report["processes"][0], truth.complaint.splitlines()[-1]
    if name := re.search(r"(?:shared libraries:|shared library) (\S+): ", truth.complaint):
        tried = {path for m in process["missing"] for path in (m["name"], *(c["path"] for c in m["search"]))}
        assert name[1] in tried
    elif symbol := re.search(
        r"(\S+): (?:(?:undefined symbol:|symbol) (\w+\d)|(\w+): symbol not found)", last_line
    ):
        unbound = {(b["from"], b["symbol"]) for b in process["bindings"] if not b["to"]}
        assert (symbol[1], symbol[2] or symbol[3]) in unbound
    else:
        errors = [finding for finding in report["findings"] if finding["severity"] == "error"]
        if version := re.search("version `(.*)' not found", truth.complaint):
            assert version[1] in str(errors)
        else:
            assert "Inconsistency detected" in truth.complaint
            assert_blames_lost_versions(layout, process, errors)
    seen["failed start"] += 1


def compare_dlopens(layout, truth, process, seen):
    for (loaded, error), call in zip(truth.results, process["dlopens"]):
        if layout.loader.is_musl and "NOLOAD" in call["mode"] and not loaded:
            error = call["error"]  # musl calls this an error, and glibc does not
        assert (call["loaded"], call["error"]) == (loaded, error)
        seen["dlopen that loads" if loaded else "dlopen that fails"] += 1


def compare_bindings(layout, truth, process, seen):
    predicted = {(b["from"], b["symbol"], b["version"]): b for b in process["bindings"]}
    for path in truth.files:
        module = layout.modules.get(os.path.realpath(layout.root / path))
        for index, symbol in enumerate(module.references if module else []):
            binding = predicted[path, symbol.name, symbol.version]
            to, changes = truth.binding(path, index)
            if not to and symbol.version and binding["to"] and "Inconsistency detected" in truth.complaint:
                # A lazy call into a file that has lost its versions finds its definition, and then aborts.
                assert not layout.modules[os.path.realpath(layout.root / binding["to"])].versions
                continue
            assert (binding["to"], binding.get("depends_on_timing", False)) == (to, changes), (path, symbol)
            seen.update(["binding"] + ["versioned"] * bool(symbol.version) + ["timing"] * changes)
            seen["interposed"] += symbol.defined and to != path


def compare(w, layout, seen):
    truth = Truth(layout, layout.loader.run(w, layout.argv, layout.environment, cwd=layout.root))
    report = predict(w, layout, truth)
    [process] = report["processes"]
    if not truth.started:
        return compare_failed_start(layout, truth, report, seen)
    compare_dlopens(layout, truth, process, seen)
    if not truth.finished:
        assert "Inconsistency detected" in truth.complaint
        assert "Inconsistency detected" in process["dlopens"][-1]["error"]
        return None
    assert [o["path"] for o in process["objects"]] == truth.files
    compare_bindings(layout, truth, process, seen)
    seen.update(o["found_by"] for o in process["objects"])
    return None


def observe(w, layout, seen):
    # env keeps the variables away from a dynamically linked ldproof.
    settings = [f"{name}={value}" for name, value in layout.environment.items()]
    command, variables = ["env", *settings, *layout.argv], {}
    if ARM_LDCONFIG:  # env is for another CPU there, and ldproof is static
        command, variables = layout.argv, layout.environment
    saved = w.path("observed.json")
    done = w.run(LDPROOF, "run", "-o", saved, "--", *command, env=variables, cwd=layout.root)
    truth = Truth(layout, done)
    with open(saved) as file:
        processes = json.load(file)["processes"]
    assert not [caveat for p in processes for caveat in p.get("caveats", []) if "overrides" in caveat]
    if truth.finished:
        [process] = [p for p in processes if p["argv"][0] == str(layout.program)]
        assert [o["path"] for o in process["objects"]][1:] == truth.files[1:]
        # A call that repeats an earlier one and changes nothing is listed once.
        assert {(call["loaded"], call["error"]) for call in process["dlopens"]} == set(truth.results)
        seen["observed"] += 1


def for_each_layout(w, loader, judge, seeds):
    driver, seen, failures = loader.require().build_driver(w), Counter(), {}
    for seed in seeds:
        layout = Layout(seed, w.root / str(seed), loader, driver)
        try:
            judge(w, layout, seen)
            shutil.rmtree(layout.root)
        except AssertionError as error:
            failures[seed] = f"seed {seed}: {layout.environment} {layout.dlopens}\n{str(error)[:700]}"
    print(dict(seen))
    if failures:
        pytest.fail(
            f"seeds {list(failures)} differ\n" + "\n".join(list(failures.values())[:8]), pytrace=False
        )
    return seen


@pytest.mark.parametrize("loader", parameters([HOST, MUSL], [*OTHER_RELEASES, ARM]))
def test_the_model_agrees_with_the_loader(w, loader):
    seen = for_each_layout(w, loader, compare, SEEDS)
    kinds = ["RPATH", "RUNPATH", "LD_LIBRARY_PATH", "preload", "versioned", "interposed", "failed start"]
    assert all(seen[kind] for kind in [*kinds, "dlopen that loads", "dlopen that fails"]), seen
    assert seen["program"] > len(SEEDS) / 2, "too few layouts ran to their end"


# Not 2.17, where any auditor makes all binding lazy, so that the observed process really is another.
@pytest.mark.parametrize("loader", parameters([HOST], OTHER_RELEASES[1:]))
def test_observation_never_has_to_override_the_model(w, loader):
    assert for_each_layout(w, loader, observe, SEEDS)["observed"] > len(SEEDS) / 2
