"""The verdict on a whole job under the real launchers, from `diff`, from `run` and from `pid --tree`."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from jobs import running, train, wait_until
from workshop import LDPROOF, needs

pytestmark = pytest.mark.native
EACH_RANK = (LDPROOF, "run", "-o", "out/{rank}.json", "--")
WITH_SLURM = Path(__file__).with_name("with_slurm.sh")
AS_ROOT = pytest.mark.skipif(os.geteuid() != 0, reason="slurmd needs root")
# The NCCL folder of "RANK.ATTEMPT", as a shell's `case` branch, and the verdict that follows.
SCENARIOS = {
    "healthy": ("", [], "3 ranks compared"),
    "odd rank": ("1.*) folder=other;;", [("rank-mismatch", "error", [1])], "1 of 3 ranks differs"),
    "crashed rank": ("1.*) folder=old;;", [("library-shadowed", "error", [1])], "1 of 3 ranks failed"),
    "all crashed": ("*) folder=old;;", [("library-shadowed", "error", [0, 1, 2])], "3 of 3 ranks failed"),
    "restart": ("1.0) folder=old;;", [("library-shadowed", "warning", [1])], "3 ranks compared, after 1"),
}


def torchrun(restarts=0):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = f"--master-addr=127.0.0.1 --master-port={port} --nproc-per-node=3 --max-restarts={restarts}"
    return sys.executable, "-m", "torch.distributed.run", *flags.split(), "--no-python"


def mpirun():
    flags = "--allow-run-as-root --oversubscribe --mca plm isolated --mca oob_tcp_if_include lo -n 3"
    return needs(shutil.which("mpirun") or "mpirun"), *flags.split()


def launch(name, scenario):
    if name == "slurm":
        return WITH_SLURM, needs("/usr/bin/srun"), "--overcommit", "-n3"
    return torchrun(restarts=int(scenario == "restart")) if name == "torchrun" else mpirun()


def rank_command(w, scenario):
    train(w)
    return "sh", w.write(
        "rank.sh",
        f"""attempt=${{TORCHELASTIC_RESTART_COUNT:-${{SLURM_RESTART_COUNT:-0}}}}
        case ${{RANK:-${{OMPI_COMM_WORLD_RANK:-$SLURM_PROCID}}}}.$attempt in {SCENARIOS[scenario][0]} esac
        [ -z "$folder" ] || export LD_LIBRARY_PATH=$PWD/$folder
        mkdir -p up$attempt; exec ./train up$attempt""",
    )


def assert_verdict(answer, scenario):
    _, findings, summary = SCENARIOS[scenario]
    told = answer.stdout + answer.stderr
    assert [(f["code"], f["severity"], f.get("ranks")) for f in answer.serious] == findings, told
    assert answer.report["summary"].startswith(summary), told


CASES = [(name, scenario) for name in ("torchrun", "mpirun") for scenario in SCENARIOS]
CASES.remove(("mpirun", "restart"))
SLURM_CASES = [
    pytest.param("slurm", scenario, marks=[pytest.mark.full, AS_ROOT])
    for scenario in SCENARIOS
    if scenario != "restart"
]


@pytest.mark.parametrize(("launcher", "scenario"), CASES + SLURM_CASES)
def test_diff_of_each_ranks_report(w, launcher, scenario):
    w.run(*launch(launcher, scenario), *EACH_RANK, *rank_command(w, scenario), env={"HOME": w.root})
    answer = w.ldproof("diff", "--strict", "out")
    assert_verdict(answer, scenario)
    assert answer.status == int(scenario != "healthy")


@pytest.mark.parametrize(("launcher", "scenario"), CASES)
def test_run_around_the_launcher(w, launcher, scenario):
    command = (*launch(launcher, scenario), *rank_command(w, scenario))
    answer = w.ldproof("run", "--", *command, env={"HOME": w.root})
    assert_verdict(answer, scenario)
    assert (answer.status != 0) == ("crashed" in scenario)
    w.write("out/job.json", json.dumps(answer.report))
    assert_verdict(w.ldproof("diff", "out"), scenario)


@pytest.mark.parametrize(("launcher", "scenario"), [("torchrun", "odd rank"), ("mpirun", "healthy")])
def test_pid_of_the_launchers_tree(w, launcher, scenario):
    # As under srun, the launcher has a rank of its own.
    env = {"PATH": os.environ["PATH"], "HOME": w.root, "HOLD": "1", "SLURM_PROCID": "0", "SLURM_STEP_ID": "0"}
    command = (*launch(launcher, scenario), *rank_command(w, scenario))
    with subprocess.Popen(command, cwd=w.root, env=env) as job:
        try:
            wait_until(lambda: len(list(w.root.glob("up0/*"))) == 3)
            answer = w.ldproof("pid", "--tree", job.pid)
        finally:
            w.write("release", "")
    assert_verdict(answer, scenario)
    assert [p.get("rank") for p in answer.report["processes"] if p["pid"] == job.pid] == [None]


def test_a_second_mpirun_leaves_the_first_ones_reports_out(w):
    first = (LDPROOF, "run", "-o", "out/first-{rank}.json", "--", *rank_command(w, "all crashed"))
    w.run(*mpirun(), *first, env={"HOME": w.root})
    w.must(*mpirun(), *EACH_RANK, *rank_command(w, "healthy"), env={"HOME": w.root})
    w.ldproof("diff", "out").assert_silent(["left out 3 ranks"])


@pytest.mark.full
@AS_ROOT
def test_a_job_that_slurm_requeues(w):
    step = " ".join(("srun --overcommit -n3", *EACH_RANK, *rank_command(w, "restart")))
    w.write("batch", f"#!/bin/sh\n{step} && touch done || scontrol requeue $SLURM_JOB_ID\n")
    wait = "until [ -e done ]; do scontrol update JobId=1 StartTime=now 2>/dev/null; sleep 1; done"
    w.must(
        WITH_SLURM, "sh", "-c", f"{needs('/usr/bin/sbatch')} --requeue -O -n3 batch && {wait}", timeout=200
    )
    assert_verdict(w.ldproof("diff", "out"), "restart")


@pytest.mark.full
@AS_ROOT
def test_under_srun_the_agent_of_torchrun_is_no_rank(w):
    w.must(WITH_SLURM, needs("/usr/bin/srun"), *EACH_RANK, *torchrun(), *rank_command(w, "odd rank"))
    saved = json.loads((w.root / "out/0.json").read_text())
    assert (saved["rank"], saved["world_size"], saved["job"]["launcher"]) == (None, 3, "slurm")
    assert_verdict(w.ldproof("diff", "out"), "odd rank")


def test_a_node_whose_launcher_failed_is_no_rank_either(w):
    train(w)
    workers = "for i in 0 1; do RANK=$i WORLD_SIZE=4 TORCHELASTIC_RUN_ID=a ./train; done"
    for node, script in enumerate([workers, "exit 5"]):
        step = {"SLURM_JOB_ID": 1, "SLURM_STEP_ID": 0, "SLURM_PROCID": node, "SLURM_STEP_NUM_TASKS": 2}
        w.run(*EACH_RANK, "sh", "-c", script, env=step)
    failed, absent = w.ldproof("diff", "out").serious
    assert failed["message"].startswith("the launcher on") and absent["ranks"] == [2, 3]


WORKERS = """
import ctypes, multiprocessing, os, sys, time
def work(rank):
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="3")
    ctypes.CDLL(os.path.abspath(("other" if rank == 1 else "lib") + "/libnccl.so.2"))
    open(f"up{rank}", "w").close()
    while not os.path.exists("release"): time.sleep(0.01)
if __name__ == "__main__":
    workers = [multiprocessing.get_context(sys.argv[1]).Process(target=work, args=(i,)) for i in range(3)]
    for worker in workers: worker.start()
    for worker in workers: worker.join()
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_that_give_themselves_their_rank(w, method):
    train(w)
    command = (sys.executable, w.write("workers.py", WORKERS), method)
    with subprocess.Popen(command, cwd=w.root, env={}) as job:
        try:
            wait_until(lambda: len(list(w.root.glob("up?"))) == 3)
            assert_verdict(w.ldproof("pid", "--tree", job.pid), "odd rank")
        finally:
            w.write("release", "")
    assert_verdict(w.ldproof("run", "--", *command), "odd rank")


def test_a_rank_outlives_a_new_process_title(w):
    source = """#include <string.h>
        #include <stdio.h>
        extern char** environ;
        int main() {
          for (char** entry = environ; *entry; ++entry) {
            char* old = *entry;
            *entry = strdup(old);
            memset(old, ' ', strlen(old));
          }
          puts("up"), fflush(stdout), getchar();
        }"""
    program = w.program("titled", source, w.library("private/libleaf.so", "int leaf;"))
    with running(w, program, env={"RANK": "3", "LD_LIBRARY_PATH": w.path("private")}) as process:
        answer = w.ldproof("pid", process.pid)
    assert (answer.report["rank"], answer.object("libleaf.so")["found_by"]) == (3, "LD_LIBRARY_PATH")


def test_a_rank_that_never_started_is_missing(w):
    train(w)
    answer = w.ldproof("run", "--", "sh", "-c", "for i in 0 1 3; do RANK=$i WORLD_SIZE=4 ./train; done")
    assert answer.only("not-checked", "warning")["ranks"] == [2]
    script = "for i in 2 3; do RANK=$i WORLD_SIZE=8 LOCAL_WORLD_SIZE=2 ./train; done"
    w.ldproof("run", "--", "sh", "-c", script).assert_silent()


def test_a_thread_can_still_be_cancelled_while_it_waits_for_a_child(w):
    source = """#include <pthread.h>
        #include <sys/wait.h>
        #include <unistd.h>
        bool ran;
        struct Guard { ~Guard() { ran = true; } };
        void* await(void*) { Guard guard; int status; waitpid(-1, &status, 0); return 0; }
        int main() {
          int hold[2], status;
          pthread_t thread;
          if (pipe(hold) || !fork()) return close(hold[1]), read(hold[0], hold, 1);
          pthread_create(&thread, 0, await, 0);
          pthread_cancel(thread), pthread_join(thread, 0), close(hold[1]);
          return !(ran && waitpid(-1, &status, 0) > 0 && status == 0);
        }"""
    w.ldproof("run", "--", w.program("app", source, "-pthread", cxx=True)).assert_silent()


@pytest.mark.parametrize("dropped", ["TORCHELASTIC_RUN_ID", "RANK"])
def test_a_helper_with_fewer_variables_does_not_make_its_rank_an_agent(w, dropped):
    train(w)
    rank = f"env -u {dropped} true; ./train"
    script = 'for i in 0 1 2; do RANK=$i WORLD_SIZE=3 TORCHELASTIC_RUN_ID=a sh -c "$0"; done'
    answer = w.ldproof("run", "--", "sh", "-c", script, rank, env={"SLURM_PROCID": 0, "SLURM_STEP_ID": 0})
    assert_verdict(answer, "healthy")
