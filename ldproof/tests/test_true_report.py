"""`run` reports what was loaded, whatever happens later to the files, to the job or to ldproof."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from jobs import children_of, job, nccl, running, wait_until
from story import LEAF, MAIN
from workshop import LDPROOF, PYTHON, report_validator, runpath

pytestmark = [pytest.mark.static, pytest.mark.native]

LARGE = "const char filler[1 << 20] = {1};"
NCCL = "libnccl.so.2"


def age(*paths):
    """ldproof copies a file that is new, and only holds on to one that is not."""
    for path in paths:
        os.utime(path, (0, 0))
    newest = max(os.stat(path).st_ctime for path in paths)
    wait_until(lambda: time.time() > newest + 2)


def versions(report):
    objects = [entry for process in report["processes"] for entry in process["objects"]]
    return [entry["component"]["version"] for entry in objects if entry["path"].endswith(NCCL)]


def caveats(report):
    return [caveat for process in report["processes"] for caveat in process.get("caveats", [])]


@pytest.mark.parametrize(
    ("change", "on_disk"),
    [
        (f"mv next/{NCCL} lib/", "replaced"),
        (f"cat next/{NCCL} >lib/{NCCL}", "replaced"),
        (f"echo junk >lib/{NCCL}", "replaced"),
        ("mv lib old; ln -s next lib", "replaced"),
        ("rm -r lib job", "deleted"),
    ],
)
def test_a_library_is_judged_as_it_was_loaded(w, change, on_disk):
    job(w)
    nccl(w, "next", 23001)
    answer = w.ldproof("run", "--require", "nccl<2.30", "--", "sh", "-c", f"./job; {change}")
    answer.assert_silent()
    assert (versions(answer.report), caveats(answer.report)) == (["2.28.9"], [])
    assert answer.object(NCCL, 1)["on_disk"] == on_disk


def test_a_large_old_library_is_held_and_if_overwritten_is_unknown(w):
    job(w)
    for folder in ("renamed", "overwritten"):
        nccl(w, folder, 22203, extra=LARGE)
    age(w.path(f"renamed/{NCCL}"), w.path(f"overwritten/{NCCL}"))

    def run(folder, change):
        script = f"LD_LIBRARY_PATH={folder} ./job; {change}"
        answer = w.ldproof("run", "--require", "nccl>=2.28", "--", "sh", "-c", script)
        assert answer.status == 1 and answer.only("requirement-unmet")
        return answer.report

    lost = run("overwritten", f"cat lib/{NCCL} >overwritten/{NCCL}")
    assert versions(lost) == [None] and "was not checked" in caveats(lost)[0]
    held = run("renamed", f"mv lib/{NCCL} renamed/")
    assert (versions(held), caveats(held)) == (["2.22.3"], [])


def test_the_new_package_record_is_not_taken_for_the_old_file(w):
    site = w.virtualenv()
    library = w.library(f"{site}/nvidia/libcublas.so.13", LEAF)
    app = w.program("app", MAIN, library, runpath(os.path.dirname(library)))
    os.rename(library, w.path("earlier"))
    w.record_wheel(site, "nvidia-cublas", "13.9.0", w.library(f"{site}/nvidia/libcublas.so.13", LEAF + LARGE))
    os.rename(library, w.path("later"))
    os.rename(w.path("earlier"), library)
    answer = w.ldproof("run", "--", "sh", "-c", f"{app}; mv later {library}")
    answer.assert_silent()
    assert "13.9" not in json.dumps(answer.object("libcublas.so.13", 1))


def test_each_build_at_one_path_is_reported(w):
    job(w)
    nccl(w, "next", 23001)
    nccl(w, "last", 23102)
    script = f"""import _ctypes, os
os.system("./job; mv next/{NCCL} lib/")
_ctypes.dlclose(_ctypes.dlopen("lib/{NCCL}"))
os.rename("last/{NCCL}", "lib/{NCCL}")
_ctypes.dlopen("lib/{NCCL}")"""
    answer = w.ldproof("run", "--", PYTHON, "-c", script)
    answer.assert_silent()
    assert (sorted(versions(answer.report)), caveats(answer.report)) == (["2.28.9", "2.30.1", "2.31.2"], [])


@pytest.mark.parametrize(("damage", "code"), [("rm", "library-missing"), ("truncate -s9", "library-invalid")])
def test_a_failure_keeps_its_cause_when_the_file_is_mended_later(w, damage, code):
    w.program("app", MAIN, leaf := w.library("libleaf.so", LEAF), runpath("$ORIGIN"))
    script = f"cp {leaf} whole; {damage} {leaf}; ./app; status=$?; mv whole {leaf}; exit $status"
    answer = w.ldproof("run", "--", "sh", "-c", script)
    assert answer.only(code) and caveats(answer.report) == []


def test_a_library_that_is_built_after_its_dlopen_failed(w):
    w.library("built/libjit.so", LEAF)
    script = """import ctypes, os
try: ctypes.CDLL("./libjit.so")
except OSError: os.rename("built/libjit.so", "libjit.so")
ctypes.CDLL("./libjit.so")"""
    answer = w.ldproof("run", "--", PYTHON, "-c", script)
    answer.assert_silent()
    first, second = answer.report["processes"][0]["dlopens"][-2:]
    assert "No such file" in first["error"] and second["loaded"] and caveats(answer.report) == []


def test_what_the_job_mounts_can_be_unmounted(w):
    if w.run("unshare", "-Urm", "true").returncode:
        pytest.skip("user namespaces are not allowed here")
    job(w)
    age(nccl(w, "large", 22203, extra=LARGE))
    script = "mount --bind large lib && ./job && umount lib"
    w.must("unshare", "-Urm", LDPROOF, "run", "-o", "saved.json", "--", "sh", "-c", script)
    assert versions(json.loads((w.root / "saved.json").read_text())) in (["2.22.3"], [None])


@contextmanager
def interactive(w, *flags):
    """Yields ldproof, whose job runs each line of Python that it is given, and a reader of the report."""
    script = "import ctypes, os, sys\nprint(flush=True)\nfor line in sys.stdin: exec(line); print(flush=True)"
    saved = w.root / "saved.json"
    command = [LDPROOF, "run", "-o", saved, *flags, "--", PYTHON, "-c", script]
    with running(w, *command, stderr=subprocess.PIPE, bufsize=0, process_group=0) as run:
        yield run, lambda: json.loads(saved.read_text()) if saved.exists() else {"processes": []}


def tell(run, line):
    run.stdin.write(line.encode() + b"\n")
    assert run.stdout.readline()


def reporter_of(run):
    [pid] = [pid for pid in children_of(run.pid) if Path(f"/proc/{pid}/comm").read_text() == "ldproof\n"]
    return pid


def test_the_report_is_kept_current_and_says_that_it_is_unfinished(w):
    with interactive(w, "--require", "nccl") as (run, report):
        wait_until(lambda: report()["processes"])
        draft = report()
        report_validator().validate(draft)
        assert (draft["unfinished"], draft["findings"], draft["processes"][0]["status"]) == (True, [], None)
        assert "unfinished" in w.must(LDPROOF, "show", "saved.json")
        assert "unfinished" in w.run(LDPROOF, "check", "--expect", "saved.json", "/bin/true").stderr
        tell(run, f"ctypes.CDLL({nccl(w, 'lib', 22809)!r})")
        wait_until(lambda: versions(report()) == ["2.28.9"])
    assert run.returncode == 0 and "unfinished" not in json.dumps(report())


def test_an_early_report_on_a_large_stack_has_its_versions(w):
    os.truncate(library := nccl(w, "lib", 22809), 200 << 20)
    with interactive(w) as (run, report):
        tell(run, f"ctypes.CDLL({library!r})")
        wait_until(lambda: versions(report()) == ["2.28.9"])
        report_validator().validate(report())


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_sigkill_loses_no_load_and_leaves_no_file(w, kill):
    with interactive(w) as (run, report):
        tell(
            run, f"ctypes.CDLL({nccl(w, 'lib', 22809)!r}); open('module', 'w').write(os.environ['LD_AUDIT'])"
        )
        kill(run.pid, signal.SIGKILL)
        wait_until(lambda: versions(report()) == ["2.28.9"])
        wait_until(lambda: not os.path.exists((w.root / "module").read_text()))
    assert report()["unfinished"] and not list(w.root.glob(".ldproof-*"))


def test_a_signal_during_the_analysis_costs_neither_report_nor_status(w):
    with interactive(w) as (run, report):
        reporter = reporter_of(run)
        os.kill(reporter, signal.SIGSTOP)
        run.stdin.write(b"os._exit(3)\n")
        wait_until(lambda: len(children_of(run.pid)) <= 1)
        run.terminate()
    assert (run.returncode, report()["processes"][0]["status"]) == (3, 3)


@pytest.mark.parametrize(
    ("flags", "status", "expected"), [([], 0, 0), ([], 3, 3), (["--require", "c"], 0, 2)]
)
@pytest.mark.parametrize("failure", ["killed", "out of memory"])
def test_ldproofs_own_failure_changes_only_a_gates_status(w, failure, flags, status, expected):
    with interactive(w, *flags) as (run, _):
        if failure == "killed":
            os.kill(reporter_of(run), signal.SIGKILL)
        else:
            resource.prlimit(reporter_of(run), resource.RLIMIT_AS, (0, 0))
        tell(run, "import ssl")
        complaint = run.communicate(f"os._exit({status})\n".encode())[1].decode()
    assert run.returncode == expected and complaint.startswith("ldproof: ")


def test_a_stopped_reader_does_not_stop_the_job_and_its_gap_is_stated(w):
    with interactive(w, "--require", "c") as (run, report):
        os.kill(reporter_of(run), signal.SIGSTOP)
        tell(run, "[ctypes.CDLL('libc.so.6') for _ in range(30000)]")
    assert run.returncode == 2 and "lost" in report()["unreadable"][0]


def test_a_change_of_user_is_stated(w):
    if os.getuid():
        pytest.skip("changing the user takes root")
    command = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "/usr/bin/env"]
    answer = w.ldproof("run", "--", *command)
    assert "it runs as another user" in caveats(answer.report)[0]
    assert (answer.stdout, "ERROR" in answer.stderr) == (w.must(*command), False)


def test_a_cleaned_temporary_folder_is_no_gap_and_a_removed_module_is_one(w):
    os.mkdir(w.path("tmp"))
    script = 'rm -rf "$TMPDIR"; ls >/dev/null; rm "$LD_AUDIT"; cat 2>&1'
    answer = w.ldproof("run", "--", "sh", "-c", script, env={"TMPDIR": w.path("tmp")})
    seen = [(process["argv"][0], process["basis"]) for process in answer.report["processes"][2:]]
    assert (seen, answer.stdout) == ([("ls", "observed"), ("rm", "observed"), ("cat", "predicted")], "")
    assert "the audit module was removed" in caveats(answer.report)[0]


def test_a_nested_run_gives_two_true_reports(w):
    pool = w.library("libpool.so", "__thread char pool[1 << 16]; " + LEAF, "-ftls-model=initial-exec")
    app = w.program("app", MAIN, pool, runpath("$ORIGIN"))
    outer = w.ldproof("run", "--", LDPROOF, "run", "-o", "inner.json", "--", "sh", "-c", f"{app}; true")
    outer.assert_silent()
    inner = json.loads((w.root / "inner.json").read_text())
    for report in (inner, outer.report):
        observed = [process for process in report["processes"] if process["basis"] == "observed"]
        assert [(p["argv"][0], p.get("caveats"), p.get("environment")) for p in observed][-2:] == [
            ("sh", None, None),
            (app, None, None),
        ]


def test_threads_that_open_and_close_the_same_libraries_invent_nothing(w):
    leaf = w.library("libleaf.so", LEAF)
    w.library("libmid.so", "int leaf(void); int mid(void) { return leaf(); }", leaf, runpath("$ORIGIN"))
    source = """#include <dlfcn.h>
        #include <pthread.h>
        void* cycle(void* name) { for (;;) dlclose(dlopen(name, RTLD_NOW)); }
        int main(void) {
          char* names[] = {"libleaf.so", "./libleaf.so", "libmid.so", "./libmid.so"};
          pthread_t thread;
          for (int i = 0; i < 4; ++i) pthread_create(&thread, 0, cycle, names[i]);
          for (int i = 0; i < 1000; ++i) dlclose(dlopen(names[i % 4], RTLD_NOW));
          _exit(0);
        }"""
    answer = w.ldproof("run", "--", w.program("app", source, "-w", runpath("$ORIGIN")), validate=False)
    answer.assert_silent()
    [process] = answer.report["processes"]
    assert caveats(answer.report) == [] and {call["error"] for call in process["dlopens"]} == {None}


def test_an_endless_loop_of_loads_takes_bounded_room(w):
    library = w.library("libleaf.so", LEAF)
    script = f"""import _ctypes
for _ in range(5000): _ctypes.dlclose(_ctypes.dlopen({library!r}))
_ctypes.dlopen({library!r})"""
    [process] = w.ldproof("run", "--", PYTHON, "-c", script).report["processes"]
    states = [entry.get("unloaded", False) for entry in process["objects"] if entry["path"] == library]
    assert len(states) < 10 and states.count(False) == 1 and not states[-1]


def test_compact_folds_equal_workers_and_only_those(w):
    script = f"""import ctypes, os, subprocess
for i in range(12):
    if not (pid := os.fork()):
        ctypes.CDLL({nccl(w, "old", 22203)!r} if i == 7 else {nccl(w, "new", 22809)!r})
        os._exit(0)
    print(os.wait()[0])
    subprocess.run(["true", str(i)])"""
    whole = w.ldproof("run", "--", PYTHON, "-c", script).report
    assert len(whole["processes"]) == 25 and not any("pids" in process for process in whole["processes"])
    assert [p["argv"] for p in whole["processes"][2::2]] == [["true", str(i)] for i in range(12)]
    shutil.copy(w.path(".report.json"), w.path("whole.json"))
    answer = w.ldproof("run", "--compact", "--", PYTHON, "-c", script)
    pids = [int(line) for line in answer.stdout.split()]
    _, workers, trues, odd = answer.report["processes"]
    assert (workers["pids"], len(trues["pids"]), odd["pid"]) == (pids[:7] + pids[8:], 12, pids[7])
    assert versions(answer.report) == ["2.28.9", "2.22.3"]
    assert len(w.ldproof("show", "--compact", "whole.json").report["processes"]) == 4
