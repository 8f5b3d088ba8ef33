"""Real programs and real torch, against the real loader and their own answers."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from workshop import DEV_CACHE, LDPROOF, needs

pytestmark = pytest.mark.static

IMPORT_TORCH = """import ctypes, json, torch
code_lines = [line for line in open("/proc/self/maps") if " r-xp " in line and "/" in line]
maps = {line.split(None, 5)[5].strip() for line in code_lines}
facts = {"maps": sorted(maps), "torch": torch.__version__.split("+")[0]}
if torch.version.cuda:
    code = ctypes.c_int()
    ctypes.CDLL("libnccl.so.2").ncclGetVersion(ctypes.byref(code))
    facts["compiled"] = ".".join(map(str, torch.cuda.nccl.version()))
    facts["loaded"] = f"{code.value // 10000}.{code.value // 100 % 100}.{code.value % 100}"
print(json.dumps(facts))"""


def conda_python():
    return needs(DEV_CACHE / "conda/torch-cpu/bin/python", "conda's torch needs micromamba")


def observe_torch(w, python, **options):
    answer = w.ldproof("run", "--", python, "-c", IMPORT_TORCH, **options)
    facts, process = json.loads(answer.stdout), answer.report["processes"][0]
    assert {o["realpath"] for o in process["objects"] if not o.get("unloaded")} == {
        path for path in facts["maps"] if not path.endswith("ldproof-audit.so")
    }
    assert "caveats" not in process
    assert answer.object("libtorch_cpu.so")["component"]["version"] == facts["torch"]
    return answer, facts


def test_check_names_the_loaders_files_for_every_program_in_usr_bin(w):
    def interpreter(path):
        with open(path, "rb") as file:
            head = file.read(4096)
        return head.startswith(b"\x7fELF\x02") and b"/ld-linux" in head

    # A setuid program ignores the variable that asks its loader for the list, and would really run.
    programs = sorted(
        {
            os.path.realpath(path)
            for path in Path("/usr/bin").iterdir()
            if path.is_file() and os.access(path, os.R_OK)
        }
    )
    programs = [
        path
        for path in programs
        if interpreter(path)
        and not os.stat(path).st_mode & 0o6000
        and "security.capability" not in os.listxattr(path)
    ]
    report = json.loads(w.run(LDPROOF, "check", "--json", *programs).stdout)
    assert len(programs) == len(report["processes"]) > 100
    broken = set()
    for program, process in zip(programs, report["processes"]):
        listed = w.run(program, env={"LD_TRACE_LOADED_OBJECTS": 1, "LD_WARN": 1, "LD_BIND_NOW": 1})
        if re.search("not found|undefined symbol", listed.stdout + listed.stderr):
            broken.add(program)
            continue
        assert [entry["path"] for entry in process["objects"][1:]] == re.findall(
            r"(/\S+) \(0x", listed.stdout
        ), program
    serious = [finding for finding in report["findings"] if finding["severity"] != "note"]
    assert [finding for finding in serious if not any(program in str(finding) for program in broken)] == []


def test_pypi_torch_with_its_compile_time_and_loaded_nccl(w):
    answer, facts = observe_torch(w, sys.executable)
    answer.assert_silent()
    for entry in answer.report["processes"][0]["objects"]:
        if "/site-packages/" in entry["realpath"] or entry["realpath"].startswith("/usr/lib/"):
            assert entry["package"], entry["path"]
    compiled = {c["name"]: c["version"] for c in answer.object("libtorch_cuda.so")["compiled_against"]}
    assert (compiled["nccl"], answer.object("libnccl.so.2")["component"]["version"]) == (
        facts["compiled"],
        facts["loaded"],
    )
    assert f"nccl {facts['compiled']} (loaded: {facts['loaded']})" in answer.stderr
    assert answer.stderr.count("\n") < 50


def test_the_test_environment_is_silent(w):
    answer = w.ldproof("check", sys.prefix, validate=False)
    # Whether NVSHMEM's plugin for PMIx gets as far as its symbols depends on the machine's MPI.
    answer.assert_silent(unchecked=[note["message"] for note in answer.notes if "pmix_" in note["message"]])


@pytest.mark.full
def test_conda_torch_is_owned_and_silent(w):
    answer, _ = observe_torch(w, conda_python())
    answer.assert_silent()
    assert all(entry["package"] for entry in answer.report["processes"][0]["objects"])
    w.ldproof("check", conda_python().parents[1], validate=False).assert_silent(unchecked=["`MPI_"])


@pytest.mark.full
def test_a_large_virtualenv_is_silent(w):
    python = needs(DEV_CACHE / "venv-stack/bin/python")
    w.ldproof("check", python.parents[1], validate=False).assert_silent(unchecked=["`PMIx_"])
    modules = "torch, torchvision, numpy, scipy.optimize, sklearn.ensemble, jax.numpy"
    modules += ", onnxruntime, cv2, pyarrow.parquet"
    w.ldproof("run", "--", python, "-c", f"import {modules}").assert_silent()
