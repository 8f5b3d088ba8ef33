"""Each signal reaches the job exactly once, however it was sent."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from jobs import children_of, wait_until
from workshop import LDPROOF, PYTHON, Workshop

pytestmark = [pytest.mark.static, pytest.mark.native]

CATCHABLE = sorted(int(n) for n in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP})
# A SIGCONT and a stop signal cancel each other while they are pending, so they get a test of their own.
TOGETHER = [n for n in CATCHABLE if n not in (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)]
LAST = int(signal.SIGRTMAX)

# Prints each signal that it gets, with its value if it has one.
LISTENER = r"""#include <signal.h>
    #include <stdio.h>
    #include <unistd.h>
    int main(int leaves_group) {
      sigset_t all;
      siginfo_t info;
      sigfillset(&all);
      sigprocmask(SIG_BLOCK, &all, 0);
      if (leaves_group > 1) setpgid(0, 0);
      dprintf(1, "%d\n", getpid());
      for (;;)
        if (sigwaitinfo(&all, &info) > 0)
          dprintf(1, "%d\n", info.si_code == SI_QUEUE ? info.si_int : info.si_signo);
    }"""


@pytest.fixture(scope="module")
def listener(tmp_path_factory):
    return Workshop(tmp_path_factory.mktemp("listener")).program("listener", LISTENER, "-w")


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]


@contextmanager
def started(*command):
    """Yields ldproof, which leads a process group, and the number that the job prints first."""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([LDPROOF, "run", "--", *command], process_group=0, **streams) as run:
        job = int(run.stdout.readline())
        try:
            yield run, job
        finally:
            with suppress(ProcessLookupError):
                os.kill(job, signal.SIGKILL)


def received(run):
    """Signals are passed on in order, so once this one has arrived, any duplicate has too."""
    os.kill(run.pid, LAST)
    return sorted(iter(lambda: int(run.stdout.readline()), LAST))


def to_each(run, number, order):
    for pid in order([run.pid, *children_of(run.pid)]):
        os.kill(pid, number)


WAYS = {
    "to ldproof": lambda run, number: os.kill(run.pid, number),
    "to the group": lambda run, number: os.killpg(run.pid, number),
    "to each process": lambda run, number: to_each(run, number, list),
    "to each, children first": lambda run, number: to_each(run, number, reversed),
}


@pytest.mark.parametrize("own_group", [[], ["own group"]], ids=["same group", "own group"])
@pytest.mark.parametrize("way", WAYS)
def test_every_catchable_signal_arrives_once(listener, way, own_group):
    with started(listener, *own_group) as (run, _):
        for numbers in (TOGETHER[:-1], [signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU]):
            for number in numbers:
                WAYS[way](run, number)
            assert received(run) == numbers


def test_real_time_signals_keep_their_number_and_value(w, listener):
    with started(listener) as (run, _):
        for way in ["to the group", "to ldproof", "to ldproof", "to the group", "to each process"]:
            WAYS[way](run, signal.SIGRTMIN)
        w.must("/bin/kill", "--queue", 1234, "-s", int(signal.SIGRTMIN), run.pid)
        assert received(run) == [signal.SIGRTMIN] * 5 + [1234]


@pytest.mark.parametrize("pattern", [["-x", "ldproof"], ["-f", "ldproof run"], ["-f", "/listener"]])
def test_a_signal_by_name_arrives_once(w, listener, pattern):
    with started(listener) as (run, _):
        w.must("pkill", "-USR1", "--pgroup", run.pid, *pattern)
        assert received(run) == [signal.SIGUSR1]


@pytest.mark.parametrize("kill", ["kill", "/bin/kill"])
def test_a_signal_to_the_jobs_parent_reaches_whoever_started_ldproof(w, kill):
    script = f"""import signal, subprocess, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN])
status = subprocess.call([*sys.argv[1:], "sh", "-c", "{kill} -{int(signal.SIGRTMIN)} $PPID"])
print(status, len(list(iter(lambda: signal.sigtimedwait([signal.SIGRTMIN], 0), None))))"""
    assert w.must(PYTHON, "-c", script) == w.must(PYTHON, "-c", script, LDPROOF, "run", "--") == "0 1\n"


@pytest.mark.parametrize("continued", ["ldproof", "the job", "the group"])
def test_ldproof_stops_with_the_job_and_goes_on_with_it(continued):
    with started("sh", "-c", "echo $$; read line; exit 6") as (run, job):
        os.kill(run.pid, signal.SIGTSTP)
        assert os.WSTOPSIG(os.waitpid(run.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
        assert state_of(job) == "T"
        os.kill({"ldproof": run.pid, "the job": job, "the group": -run.pid}[continued], signal.SIGCONT)
        run.stdin.close()
        assert run.wait(60) == 6


def test_the_mask_and_the_ignored_signals_are_inherited(w):
    def start():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    command = ["grep", "^Sig[BI]", "/proc/self/status"]
    assert w.must(LDPROOF, "run", "--", *command, preexec_fn=start) == w.must(*command, preexec_fn=start)


def test_killing_every_helper_leaves_the_job_its_signals_and_status():
    script = "trap 'exit 5' TERM; echo $$; while :; do sleep 0.05; done"
    with started("sh", "-c", script) as (run, job):
        wait_until(lambda: len(children_of(run.pid)) == 4)
        module = Path(f"/proc/{job}/environ").read_text().split("LD_AUDIT=")[1].split("\0")[0]
        for pid in set(children_of(run.pid)) - {job}:
            os.kill(pid, signal.SIGKILL)
        run.terminate()
        assert run.wait(60) == 5
    assert not os.path.exists(module)
