"""--expect, --require, `diff A B`, and what a saved report may hold."""

import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jobs import job, nccl
from story import LEAF, MAIN
from workshop import LDPROOF, report_validator

SAVED = Path(__file__).parent / "saved/schema-1.json"


def save(w, name, *command, **options):
    w.must(LDPROOF, "run", "-o", name, "--", *(command or ["./job"]), **options)
    return json.loads((w.root / name).read_text())


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_one_version_with_other_bytes_is_drift(w, build_id):
    job(w)
    nccl(w, "lib", 22809, f"-Wl,--build-id={build_id}", extra="int patch = 1;")
    save(w, "base.json")
    w.ldproof("run", "--expect", "base.json", "--", "./job").assert_silent()
    library = nccl(w, "lib", 22809, f"-Wl,--build-id={build_id}", extra="int patch = 2;")
    save(w, "now.json")
    for answer in (
        w.ldproof("run", "--expect", "base.json", "--", "./job"),
        w.ldproof("check", "--expect", "base.json", "job"),
        w.ldproof("diff", "base.json", "now.json"),
    ):
        finding = answer.only("baseline-drift")
        assert (answer.status, finding["culprit"]) == (1, library)
        assert (
            finding["message"]
            == "`libnccl.so.2` has other bytes than in the baseline, though both are version 2.28.9"
        )


def test_the_gate_does_not_trust_a_packages_record(w):
    job(w)
    site = w.virtualenv()
    w.record_wheel(
        site, "nccl", "2.28.9", nccl(w, site, 22809, "-Wl,--build-id=none", extra="int patch = 1;")
    )
    os.unlink(w.path("lib/libnccl.so.2"))
    env = {"LD_LIBRARY_PATH": w.path(site)}
    save(w, "base.json", env=env)
    w.ldproof("check", "--expect", "base.json", "job", env=env).assert_silent()
    nccl(w, site, 22809, "-Wl,--build-id=none", extra="int patch = 2;")
    w.ldproof("check", "--expect", "base.json", "job", env=env).only("baseline-drift")


def test_a_moved_tree_on_another_host_is_no_drift(w):
    job(w)
    base = save(w, "base.json")
    w.write("base.json", json.dumps({**base, "host": "elsewhere"}))
    shutil.copytree(w.path("lib"), w.path("moved/lib"))
    shutil.copy(w.path("job"), w.path("moved/renamed"))
    answer = w.ldproof("run", "--expect", "base.json", "--", "moved/renamed", env={"NCCL_DEBUG": "WARN"})
    answer.assert_silent()
    assert [(d["subject"], d["matters"]) for d in answer.report["groups"][0]["differences"]] == [
        ("NCCL_DEBUG", False)
    ]


def test_a_new_preload_is_drift_and_its_fix_works(w):
    job(w)
    save(w, "base.json")
    env = {"LD_PRELOAD": w.library("libspy.so", "int spy;")}
    fix = w.ldproof("check", "--expect", "base.json", "job", "--env", "LD_PRELOAD=" + env["LD_PRELOAD"]).only(
        "baseline-drift"
    )["fixes"][0]
    w.ldproof("run", "--expect", "base.json", "--", "./job", env={**env, **fix["env"]}).assert_silent()


@pytest.mark.parametrize(
    ("requirement", "status"),
    [
        ("nccl", 0),
        ("nccl>=2.22", 0),
        ("NCCL >= 2.9, <3", 0),
        ("libnccl==2.28.*", 0),
        ("nccl>=2.29", 1),
        ("cudnn", 1),
    ],
)
def test_require(w, requirement, status):
    job(w)
    answer = w.ldproof("run", "--require", requirement, "--", "./job")
    assert (answer.status, [f["code"] for f in answer.serious]) == (status, ["requirement-unmet"] * status)


def test_a_gate_keeps_the_commands_own_failure(w):
    assert w.run(LDPROOF, "run", "--require", "nccl", "--", "sh", "-c", "exit 7").returncode == 7


@pytest.mark.parametrize(
    "flags",
    [("--require", "nccl=>2"), ("--require", "nccl 2"), ("--expect", "none.json"), ("--gpu", "hopper")],
)
def test_a_bad_gate_stops_before_the_command_starts(w, flags):
    done = w.run(LDPROOF, "run", *flags, "--", "touch", "started")
    assert done.returncode == 2 and flags[1] in done.stderr and not (w.root / "started").exists()


def test_a_report_holds_no_secret_and_no_other_variable(w):
    job(w)
    plain = [
        "--tokenizer",
        "gpt2",
        "--max-tokens=128",
        "--key-file",
        "/etc/k",
        "model=meta/Llama-3.1-8B-Instruct",
    ]
    secret = [
        "--hf-token",
        "hush1",
        "--password=hush2 hush3",
        "wandb.apiKey=hush4",
        "postgres://me:hush5@db/x",
        "hf_hush6aaaaaaaaaaaaaaaaaaaa",
        "export AWS_SECRET_ACCESS_KEY='hush7 a'; curl -H 'Authorization: Bearer hush8'",
        '{"token": "hush9"}',
    ]
    env = {
        "NCCL_IB_PKEY": "5",
        "NCCL_NET_TOKEN": "hush10",
        "CUDA_URL": "https://u:hush11@h",
        "OTHER": "hush12",
        "CONDA_PREFIX": "/hush13",
    }
    [process] = save(w, "base.json", "./job", *plain, *secret, env=env)["processes"]
    assert "hush" not in (w.root / "base.json").read_text()
    assert process["argv"][1 : len(plain) + 1] == plain
    assert process["environment"] == {
        "NCCL_IB_PKEY": "5",
        "NCCL_NET_TOKEN": "***",
        "CUDA_URL": "https://u:***@h",
    }


def reverse_keys(value):
    if isinstance(value, dict):
        return {key: reverse_keys(value[key]) for key in reversed(value)}
    return [reverse_keys(item) for item in value] if isinstance(value, list) else value


def test_a_report_reads_the_same_however_it_was_saved_again(w):
    job(w)
    folder = nccl(w, "données 库 🚀 \uef80 \udcff", 22203).rsplit("/", 1)[0]
    env = {"LD_LIBRARY_PATH": folder}
    report = save(w, "base.json", env=env)
    text = (w.root / "base.json").read_text()
    written = report["processes"][0]["environment"]["LD_LIBRARY_PATH"]
    assert b"".join(
        bytes([ord(c) & 255]) if "\uef80" <= c <= "\uefff" else c.encode() for c in written
    ) == os.fsencode(folder)
    for variant in (
        text.encode("utf-8-sig"),
        text.replace("\n", "\r\n").encode(),
        text.encode("utf-16"),
        text.encode("utf-16-be"),
        json.dumps(reverse_keys(report), indent="\t").encode(),
        json.dumps({"later": [{"x": 1e9}], **report}, separators=(",", ":")).encode(),
    ):
        w.write("again.json", variant)
        assert w.run(LDPROOF, "show", "--json", "again.json").stdout == text
        assert w.run(LDPROOF, "check", "--expect", "again.json", "job", env=env).returncode == 0
        assert w.run(LDPROOF, "check", "--expect", "again.json", "job").returncode == 1


def test_the_first_releases_report_still_opens(w):
    """Never regenerate the file: it stands for the reports that users have kept."""
    saved = json.loads(SAVED.read_text())
    report_validator().validate(saved)
    shown = w.ldproof("show", SAVED).report
    assert {key: shown[key] for key in saved} == saved
    w.ldproof("diff", SAVED, SAVED).assert_silent()


@settings(
    max_examples=60, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.data())
def test_a_cut_or_garbled_report_is_refused_as_python_refuses_it(w, data):
    text = SAVED.read_text().rstrip()
    at = data.draw(st.integers(1, len(text) - 1))
    text = text[:at] + data.draw(st.sampled_from(["", *(c + text[at + 1 :] for c in '"\\,:]}x\n')]))
    w.write("damaged.json", text)
    done = w.run(LDPROOF, "show", "damaged.json")
    try:
        json.loads(text)
        assert done.returncode in (0, 1, 2) and "not valid JSON" not in done.stderr
    except ValueError:
        assert done.returncode == 2 and "`damaged.json`" in done.stderr


def test_a_masked_value_stays_in_the_paths_of_a_fix(w):
    w.program("job", MAIN, w.library("models/libleaf.so", LEAF))
    answer = w.ldproof("run", "--", "./job", "--sort-key", "models")
    assert answer.report["processes"][0]["argv"][2] == "***"
    w.must("sh", "-c", answer.only("library-missing")["fixes"][0]["command"] + "; ./job")
