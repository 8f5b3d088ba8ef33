"""The world changes or gives out while ldproof works, and inputs ask for more than any real one."""

import itertools
import json
import os
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from elf_writer import NEEDED, RPATH, X86_64, Module, Symbol, write_module
from jobs import job, nccl, running
from story import LEAF, MAIN
from workshop import LDPROOF, runpath

NEVER_REACHED = 99


@pytest.fixture
def app(w):
    return w.program("app", MAIN, w.library("libleaf.so", LEAF), runpath("$ORIGIN"))


@pytest.fixture
def disturb(w):
    """Runs ldproof, and at its given system call a shell line. One core makes the count repeatable."""
    holder = w.program("holder", Path(__file__).with_name("at_system_call.c").read_text())
    core = min(os.sched_getaffinity(0))
    return lambda call, action, *words: w.run("taskset", "-c", core, holder, call, action, LDPROOF, *words)


@pytest.mark.static
def test_a_file_that_shrinks_at_any_moment(w, app, disturb):
    shutil.copy(w.path("libleaf.so"), w.path("whole"))
    outcomes = set()
    for call in itertools.count(1):
        shutil.copy(w.path("whole"), w.path("libleaf.so"))
        done = disturb(call, ": >libleaf.so", "check", app)
        if done.returncode == NEVER_REACHED:
            break
        if done.returncode == 2:
            assert (
                done.stderr
                == f"ldproof: `{w.root}/libleaf.so`: the file shrank while it was read; try again\n"
            )
            outcomes.add("withheld")
        else:
            outcomes.add(done.stdout.rpartition("\nerror")[2].split(":")[0])
    assert outcomes == {"[library-invalid]", "withheld", "no errors or warnings"}


@pytest.mark.static
@pytest.mark.parametrize("prefix", [[], ["unshare", "-Urm"]], ids=["same files", "own mounts"])
def test_a_process_that_ends_at_any_moment(w, disturb, prefix):
    if prefix and w.run(*prefix, "true").returncode:
        pytest.skip("user namespaces are not allowed here")
    job(w)
    with running(w, *prefix, "./job") as process:
        whole = json.loads(w.must(LDPROOF, "pid", "--json", process.pid))
    statuses, call = set(), 0
    while NEVER_REACHED not in statuses:
        call += 1 + call // 8
        with running(w, *prefix, "./job") as process:
            end = f"kill -9 {process.pid}; until grep -q zombie /proc/{process.pid}/status; do :; done"
            done = disturb(call, end, "pid", "--json", process.pid)
        statuses.add(done.returncode)
        if done.returncode == 2:
            assert str(process.pid) in done.stderr and done.stderr.count("\n") == 1, done.stderr
            assert json.loads(done.stdout)["findings"] == []
        elif done.returncode == 0:
            report = json.loads(done.stdout)
            assert report["processes"][0]["objects"] == whole["processes"][0]["objects"], call
            assert report["findings"] == whole["findings"]
    assert {2, NEVER_REACHED} <= statuses <= {0, 2, NEVER_REACHED}


def test_a_full_disk(w, app):
    if w.run("unshare", "-Urm", "true").returncode:
        pytest.skip("user namespaces are not allowed here")
    script = """mkdir small; mount -t tmpfs -o size=4k none small; echo earlier >small/saved.json
        "$0" check -o small/saved.json app; echo $?; ls -A small; cat small/saved.json"""
    done = w.run("unshare", "-Urm", "sh", "-c", script, LDPROOF)
    assert done.stdout.splitlines()[-3:] == ["2", "saved.json", "earlier"]
    assert done.stderr == "ldproof: the report was not saved: `small/saved.json`: No space left on device\n"
    done = w.run("sh", "-c", '"$0" check app >/dev/full', LDPROOF)
    assert (done.returncode, done.stderr) == (2, "ldproof: `the output`: No space left on device\n")


def test_a_closed_pipe_costs_neither_the_saved_report_nor_the_commands_status(w, app):
    reader, writer = os.pipe()
    os.close(reader)
    pipes = {"capture_output": False, "stdout": writer}
    done = w.run(LDPROOF, "check", "-o", "saved.json", app, **pipes, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, "")
    assert json.loads((w.root / "saved.json").read_text())["findings"] == []
    assert w.run(LDPROOF, "run", "--", "sh", "-c", "exit 7", **pipes, stderr=writer).returncode == 7
    os.close(writer)


@pytest.mark.parametrize(("name", "number"), [("/dev/stdout", 1), ("/dev/stderr", 2), ("/dev/fd/5", 5)])
def test_saving_to_a_redirected_stream_keeps_what_the_file_holds(w, app, name, number):
    w.write("job.log", "earlier\n")
    w.must("sh", "-c", f'"$0" check -o {name} app {number}>>job.log', LDPROOF)
    earlier, rest = (w.root / "job.log").read_text().split("\n", 1)
    assert (earlier, json.JSONDecoder().raw_decode(rest)[0]["findings"]) == ("earlier", [])


def test_a_hash_chain_that_runs_in_a_circle(w):
    module = Module(X86_64, symbols=[Symbol(f"f{i}", use="call") for i in range(9)], gnu_hash=False)
    image = bytearray(write_module(module))
    table = image.index(struct.pack("<II", 3, 11))
    struct.pack_into("<14I", image, table + 8, *[1] * 14)
    finding = w.ldproof("check", w.write("libcircle.so", bytes(image))).only("library-invalid")
    assert "circle" in str(finding)


def test_a_symbol_that_demangles_exponentially_stays_mangled(w):
    name = "_Z1f1AIiiE" + "".join(f"S_IS{n}_S{n}_E" for n in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY")
    assert len(w.must("c++filt", name[:110])) > 20_000
    library = w.library("libdeep.so", f'int f(void) asm("{name}"); int g(void) {{ return f(); }}')
    assert name in w.ldproof("check", library).only("symbol-missing")["message"]


def test_a_search_without_end_is_refused(w):
    tags = [(RPATH, ":".join(f"/absent/{i}" for i in range(5000)))]
    tags += [(NEEDED, f"lib{i}.so") for i in range(5000)]
    done = w.run(LDPROOF, "check", w.write("libwide.so", write_module(Module(X86_64, tags))))
    assert (done.returncode, done.stderr) == (
        2,
        f"ldproof: `{w.root}/libwide.so`: one load would search more than 500,000 places\n",
    )


def test_a_saved_report_cannot_put_words_into_a_shell_line(w):
    job(w)
    w.must(LDPROOF, "check", "-o", "before.json", "job")
    nccl(w, "other", 22203)
    w.run(LDPROOF, "check", "-o", "after.json", "job", env={"LD_LIBRARY_PATH": w.path("other")})

    def commands():
        finding = w.ldproof("diff", "before.json", "after.json").only("baseline-drift")
        return [fix["command"] for fix in finding["fixes"] if fix["command"]]

    assert commands() == ["unset LD_LIBRARY_PATH"]
    w.write("after.json", (w.root / "after.json").read_text().replace("LD_LIBRARY_PATH", "LD_X; touch p #"))
    assert commands() == []
