"""Finding the odd rank, under the real launchers."""

import json
import os
import shutil
import socket
import sys
from pathlib import Path

import pytest
from jobs import job, nccl
from workshop import LDPROOF, needs

HOST = os.uname().nodename


def wrapper(w, variable):
    """A rank's command line, in which rank 1 alone gets another NCCL."""
    job(w)
    nccl(w, "other", 22203)
    script = f'[ "${variable}" != 1 ] || export LD_LIBRARY_PATH=$PWD/other; exec ./job </dev/null'
    return LDPROOF, "run", "-o", "out/{rank}.json", "--", "sh", "-c", script


def assert_rank_one_is_odd(w):
    answer = w.ldproof("diff", "out")
    finding = answer.only("rank-mismatch")
    assert (
        finding["message"] == f"2 ranks: NCCL 2.28.9; rank 1 on {HOST}: NCCL 2.22.3, through LD_LIBRARY_PATH"
    )
    assert (answer.status, finding["culprit"]) == (1, w.path("other/libnccl.so.2"))
    assert answer.stdout.startswith("rank 1 on")
    assert json.loads((w.root / "out/2.json").read_text())["world_size"] == 3


def test_under_mpirun(w):
    needs(shutil.which("mpirun") or "mpirun")
    w.must(
        "mpirun",
        "--allow-run-as-root",
        "--oversubscribe",
        "--mca",
        "plm",
        "isolated",
        "--mca",
        "oob_tcp_if_include",
        "lo",
        "-n",
        "3",
        *wrapper(w, "OMPI_COMM_WORLD_RANK"),
        env={"HOME": w.root},
    )
    assert_rank_one_is_odd(w)


def test_under_torchrun(w):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    w.must(
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
        "--nproc-per-node=3",
        "--no-python",
        *wrapper(w, "RANK"),
        env={"SLURM_PROCID": "0", "SLURM_STEP_ID": "0"},
    )
    assert_rank_one_is_odd(w)


@pytest.mark.full
@pytest.mark.skipif(os.geteuid() != 0, reason="slurmd needs root")
def test_under_slurm(w):
    needs("/usr/sbin/slurmd")
    w.must(
        Path(__file__).with_name("with_slurm.sh"), "srun", "--overcommit", "-n3", *wrapper(w, "SLURM_PROCID")
    )
    assert_rank_one_is_odd(w)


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


def test_a_rank_without_the_network_plugin_is_odd(w):
    job(w)
    plugin = [w.library("libnccl-net.so", "int net;")]
    run_ranks(w, ([], {}), (plugin, {}), (plugin, {}))
    assert (
        w.ldproof("diff", "out")
        .only("rank-mismatch")["message"]
        .endswith(f"rank 0 on {HOST}: no libnccl-net.so")
    )


def test_missing_and_damaged_reports_are_named_and_the_rest_compared(w):
    job(w)
    nccl(w, "other", 22809, extra="int patched;")
    run_ranks(w, ([], {"LD_LIBRARY_PATH": w.path("other")}), *[([], {})] * 4)
    w.write("out/1.json", (w.root / "out/1.json").read_text()[:-40])
    os.unlink(w.path("out/4.json"))
    answer = w.ldproof("diff", "out")
    assert [f["message"] for f in answer.serious] == [
        f"2 ranks: NCCL 2.28.9; rank 0 on {HOST}: another build of NCCL 2.28.9, through LD_LIBRARY_PATH",
        "no readable report for ranks 1 and 4",
    ]
    assert (answer.status, answer.stderr) == (1, "ldproof: `out/1.json`: the report is cut short\n")


def test_an_empty_folder_is_no_success(w):
    (w.root / "out").mkdir()
    done = w.run(LDPROOF, "diff", "out")
    assert done.returncode == 2 and "no .json report" in done.stderr
