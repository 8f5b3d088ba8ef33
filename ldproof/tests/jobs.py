"""A small job with a library that passes for NCCL, for the tests of pid, baselines and clusters."""

import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from workshop import runpath

WAITING = """
    #include <dlfcn.h>
    #include <stdio.h>
    #include <unistd.h>
    int ncclGetVersion(int*);
    int main(int count, char** plugins) {
      int version;
      ncclGetVersion(&version);
      while (*++plugins && **plugins != '-') if (!dlopen(*plugins, RTLD_NOW)) return 9;
      if (chdir("/")) return 8;
      printf("%d\\n", version);
      fflush(stdout);
      getchar();
    }"""


def nccl(w, folder, code, *flags, extra="", name="libnccl.so.2"):
    source = f"int ncclGetVersion(int* v) {{ *v = {code}; return 0; }} {extra}"
    return w.library(f"{folder}/{name}", source, "-O2", "-Wl,-soname,libnccl.so.2", *flags)


def job(w, *flags):
    """Builds ./job, whose RUNPATH leads to NCCL 2.28.9 in lib/. It runs until its input ends."""
    return w.program("job", WAITING, nccl(w, "lib", 22809), runpath("$ORIGIN/lib"), *flags)


# Given a folder, it waits there for three ranks, so that none is stopped before it has begun.
TRAIN = """
    #include <glob.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    int ncclCommShrink(void);
    int main(int count, char** words) {
      signal(SIGTERM, SIG_IGN);
      if (count > 1) {
        char own[16];
        sprintf(own, "%d", getpid());
        if (chdir(words[1]) || !fopen(own, "w")) return 9;
        for (glob_t all = {0}; all.gl_pathc < 3; usleep(10000)) glob("*", 0, 0, &all);
      }
      while (getenv("HOLD") && access("../release", F_OK)) usleep(10000);
      return ncclCommShrink();
    }"""


def train(w):
    """Builds ./train on NCCL 2.28.9. It works with the NCCL in other/, and dies with the one in old/."""
    shrink = "int ncclCommShrink(void) { return 0; }"
    nccl(w, "old", 22203)
    nccl(w, "other", 22707, extra=shrink)
    return w.program("train", TRAIN, nccl(w, "lib", 22809, extra=shrink), runpath("$ORIGIN/lib"))


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def running(w, *argv, env=None, **options):
    """Yields the process once it has printed its first line."""
    variables = {"PATH": os.environ["PATH"], **(env or {})}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, **{"cwd": w.root, "env": variables, **pipes, **options}) as process:
        assert process.stdout.readline(), "the job did not start"
        yield process
