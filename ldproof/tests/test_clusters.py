"""Where a rank comes from, and which reports are compared in what way."""

import json
import os

import pytest
from jobs import job, nccl, train
from workshop import LDPROOF

HOST = os.uname().nodename
STEP = {"SLURM_JOB_ID": "9", "SLURM_STEP_ID": "0", "SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"}
MPI = {"OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "4"}


@pytest.mark.parametrize(
    ("env", "rank"),
    [
        ({}, None),
        ({"PMI_RANK": "4"}, 4),
        ({"PMIX_RANK": "5"}, 5),
        ({"JOB_COMPLETION_INDEX": "6"}, 6),
        ({"RANK": "x"}, None),
        ({"RANK": "0", "SLURM_PROCID": "7", "SLURM_STEP_ID": "0"}, 7),
        ({"OMPI_COMM_WORLD_RANK": "8", "SLURM_PROCID": "0"}, 8),
        ({"HOROVOD_RANK": "2", "HOROVOD_SIZE": "4", **STEP}, 2),
        ({"PALS_RANKID": "5"}, 5),
        ({"RANK": "0", "LOCAL_RANK": "0", "WORLD_SIZE": "1", **MPI}, 3),
        ({"RANK": "1", "LOCAL_RANK": "1", "WORLD_SIZE": "8", "SLURM_NTASKS": "8", **STEP, **MPI}, 3),
        ({"RANK": "13", "LOCAL_RANK": "5", "WORLD_SIZE": "32", **MPI}, 13),
        ({"RANK": "0", "LOCAL_RANK": "0", **STEP}, 1),
        ({"RANK": "0", "WORLD_SIZE": "1", "TORCHELASTIC_RUN_ID": "none", **STEP}, 0),
    ],
)
def test_where_the_rank_comes_from(w, env, rank):
    assert w.ldproof("run", "--", "true", env=env).report["rank"] == rank


def run_ranks(w, *ranks):
    for rank, (arguments, env) in enumerate(ranks):
        env = {"RANK": rank, "WORLD_SIZE": len(ranks), "CUDA_VISIBLE_DEVICES": rank, **env}
        w.must(LDPROOF, "run", "-o", "out/{rank}.json", "--", "./job", *arguments, env=env)


def test_ranks_that_do_different_work_are_healthy(w):
    job(w)
    run_ranks(
        w, ([w.library("liblogger.so", "int log_it;")], {}), ([], {}), ([], {"NCCL_DEBUG": "INFO"}), ([], {})
    )
    answer = w.ldproof("diff", "out")
    answer.assert_silent()
    assert [[d["subject"] for d in group["differences"]] for group in answer.report["groups"]] == [
        [],
        ["liblogger.so"],
        ["NCCL_DEBUG"],
    ]
    text = w.must(LDPROOF, "diff", "out")
    assert "liblogger.so: also loaded" in text and "NCCL_DEBUG: none -> INFO" in text


def test_a_rank_without_the_network_plugin_is_odd(w):
    job(w)
    plugin = [w.library("libnccl-net.so", "int net;")]
    run_ranks(w, ([], {}), (plugin, {}), (plugin, {}))
    message = w.ldproof("diff", "out").only("rank-mismatch")["message"]
    assert message == f"rank 0 on {HOST} does not load `libnccl-net.so`, which 2 other ranks load"


def test_missing_and_damaged_reports_are_named_and_the_rest_compared(w):
    job(w)
    nccl(w, "other", 22809, extra="int patched;")
    run_ranks(w, ([], {"LD_LIBRARY_PATH": w.path("other")}), *[([], {})] * 4)
    w.write("out/1.json", (w.root / "out/1.json").read_text()[:-40])
    os.unlink(w.path("out/4.json"))
    answer = w.ldproof("diff", "out")
    assert [f["message"] for f in answer.serious] == [
        f"rank 0 on {HOST} loads another build of NCCL 2.28.9 from LD_LIBRARY_PATH, "
        "where 2 other ranks load NCCL 2.28.9",
        "no readable report for ranks 1 and 4",
    ]
    assert (answer.status, answer.stderr) == (1, "ldproof: `out/1.json`: the report is cut short\n")


def test_an_empty_folder_is_no_success(w):
    (w.root / "out").mkdir()
    done = w.run(LDPROOF, "diff", "out")
    assert done.returncode == 2 and "no .json report" in done.stderr


def save_ranks(w, *folders, command=("./train",), name="out/{rank}.json", **env):
    """Runs one rank for each folder, which is its LD_LIBRARY_PATH."""
    for rank, folder in enumerate(folders):
        own = {"RANK": rank, "WORLD_SIZE": len(folders), "LD_LIBRARY_PATH": folder and w.path(folder), **env}
        w.run(LDPROOF, "run", "-o", name, "--", *command, env=own)


def test_the_one_rank_that_works_outranks_the_majority(w):
    train(w)
    save_ranks(w, "old", "old", "old", None)
    answer = w.ldproof("diff", "out")
    assert answer.only("library-shadowed")["ranks"] == [0, 1, 2]
    assert answer.report["summary"] == "3 of 4 ranks failed, 3 differ"
    assert answer.report["plan"]["commands"] == ["unset LD_LIBRARY_PATH"]


def test_it_does_so_too_where_nothing_explains_the_failures(w):
    train(w)
    save_ranks(w, "other", "other", None, command=("sh", "-c", './train && [ -z "$LD_LIBRARY_PATH" ]'))
    finding = w.ldproof("diff", "out").only("rank-mismatch")
    assert (finding["ranks"], finding["fixes"][0]["command"]) == ([0, 1], "unset LD_LIBRARY_PATH")
    assert f"besides    ranks 0-1 on {HOST} failed with exit status 1" in finding["evidence"]


@pytest.mark.parametrize(
    ("script", "ranks", "severity"),
    [
        ("exit $((RANK > 0))", [1, 2], "error"),
        ("[ $RANK = 1 ] && kill -KILL $$; kill -TERM $$", [1], "error"),
        ("[ $RANK = 1 ] && exit 3; kill -KILL $$", [1], "error"),
        ("kill -TERM $$", [0, 1, 2], "warning"),
    ],
)
def test_a_failure_without_a_cause_counts_and_a_stopped_rank_is_not_blamed(w, script, ranks, severity):
    save_ranks(w, None, None, None, command=("sh", "-c", script))
    assert w.ldproof("diff", "out").only("rank-failed", severity)["ranks"] == ranks
    launcher = 'for RANK in 0 1 2; do RANK=$RANK WORLD_SIZE=3 sh -c "$0"; done'
    assert (
        w.ldproof("run", "--", "sh", "-c", launcher, script).only("rank-failed", severity)["ranks"] == ranks
    )


def test_a_rank_whose_command_does_not_exist(w):
    save_ranks(w, None, None, command=("./absent",))
    answer = w.ldproof("diff", "out")
    assert answer.only("rank-failed")["ranks"] == [0, 1] and "cannot run `./absent`" in answer.stdout


def test_a_baseline_outranks_the_majority(w):
    train(w)
    w.must(LDPROOF, "run", "-o", "base.json", "--", "./train")
    save_ranks(w, None, None, None)
    w.ldproof("diff", "out", "--expect", "base.json", "--require", "nccl>=2.28").assert_silent()
    save_ranks(w, "other", "other", None)
    gates = {"--expect=base.json": "baseline-drift", "--require=nccl>=2.28": "requirement-unmet"}
    for gate, code in gates.items():
        findings = w.ldproof("diff", "out", gate).serious
        assert [f["ranks"] for f in findings if f["code"] == code] == [[0, 1]]
    assert "rank-mismatch" not in w.ldproof("diff", "out", "--expect=base.json").stdout


def test_every_rank_must_load_what_is_required(w):
    train(w)
    save_ranks(w, None, None, None, command=("sh", "-c", "[ $RANK != 0 ] || ./train"))
    assert w.ldproof("diff", "out", "--require=nccl").only("requirement-unmet")["ranks"] == [1, 2]


def test_reports_of_an_earlier_job_are_left_out_and_named(w):
    train(w)
    save_ranks(w, "old", "old", "old", "old", SLURM_JOB_ID=7)
    save_ranks(w, None, None, SLURM_JOB_ID=8)
    w.ldproof("diff", "out").assert_silent(["left out 2 ranks of an earlier run or another job; `--job`"])
    assert w.ldproof("diff", "out", "--job=7").serious[0]["ranks"] == [2, 3]
    assert w.run(LDPROOF, "diff", "out", "--job=6").returncode == 2


def test_yesterdays_report_does_not_stand_in_for_a_missing_rank(w):
    train(w)
    save_ranks(w, None, None, None)
    stale = json.loads((w.root / "out/1.json").read_text())
    stale["job"].update({key: stale["job"][key] - 86_400_000 for key in ("started", "ended")})
    w.write("out/1.json", json.dumps(stale))
    assert w.ldproof("diff", "out").only("not-checked", "warning")["ranks"] == [1]


def test_a_survey_with_one_job_for_each_host_is_compared_whole(w):
    train(w)
    for number, folder in enumerate([None, None, "other"]):
        save_ranks(w, folder, name=f"out/{number}.json", SLURM_JOB_ID=number)
    w.ldproof("diff", "out").only("rank-mismatch")


def test_a_new_run_under_an_old_id_is_no_restart(w):
    train(w)
    for attempt in range(3):
        save_ranks(w, "old", "old", TORCHELASTIC_RUN_ID="x", TORCHELASTIC_RESTART_COUNT=attempt)
    save_ranks(w, None, None, TORCHELASTIC_RUN_ID="x", TORCHELASTIC_RESTART_COUNT=0)
    w.ldproof("diff", "out").assert_silent(["left out 4 ranks"])


def test_a_failed_run_is_compared_by_its_failure(w):
    train(w)
    w.program("next", "int main() {}", w.library("liblater.so", "int later;"), "-Wl,-rpath,$ORIGIN")
    command = ("--", "sh", "-c", "./train && ./next")
    w.must(LDPROOF, "run", "-o", "good.json", *command)
    w.run(LDPROOF, "run", "-o", "bad.json", *command, env={"LD_LIBRARY_PATH": w.path("old")})
    for pair in (("good.json", "bad.json"), ("bad.json", "good.json")):
        answer = w.ldproof("diff", *pair)
        assert [f["code"] for f in answer.serious] == ["library-shadowed", "baseline-drift"]
        assert "liblater" not in answer.stdout
        assert "export LD_LIBRARY_PATH=" + w.path("old") not in answer.stdout


def test_differences_are_grouped_by_package(w):
    site = w.virtualenv()
    for version in ("1.0", "2.0"):
        w.must("sh", "-c", f"rm -rf {site}/*")
        files = [w.library(f"{site}/geo/lib{name}.so", f'char v[] = "{version}";') for name in "abcd"]
        w.record_wheel(site, "geo", version, *files)
        app = w.program("app", "int main() {}", *files, f"-Wl,-rpath,{w.path(site)}/geo")
        w.must(LDPROOF, "run", "-o", f"{version}.json", "--", app)
    answer = w.ldproof("diff", "1.0.json", "2.0.json")
    assert "  geo 1.0 -> geo 2.0: 4 files (liba.so, libb.so and 2 more)\n" in answer.stdout
    assert answer.only("baseline-drift")["message"] == "`liba.so` is of geo 2.0, and the baseline has geo 1.0"


@pytest.mark.parametrize(
    ("name", "env", "is_told"),
    [("{rank}.json", {}, True), ("{rank}-{pid}.json", {}, False), ("{rank}.json", {"RANK": 0}, False)],
)
def test_a_name_that_every_process_would_write(w, name, env, is_told):
    done = w.run(LDPROOF, "run", "-o", name, "--", "true", env=env)
    assert (done.returncode, "no launcher has set a rank" in done.stderr) == (0, is_told)
