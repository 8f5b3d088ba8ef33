"""`run` observes a command without changing what it does."""

import json
import os
import pty
import signal
import subprocess

import pytest
from real_loaders import HOST
from story import LEAF, MAIN, assert_cures
from workshop import LDPROOF, PYTHON, needs, runpath

pytestmark = pytest.mark.static

OPENER = """#include <dlfcn.h>
    #include <stdlib.h>
    int main(int count, char** words) {
      for (int i = 1; i < count; i += 2) if (!dlopen(words[i], atoi(words[i + 1]))) dlerror();
    }"""


def names(process):
    return [os.path.basename(entry["path"]) for entry in process["objects"]]


def test_each_dlopen_has_its_caller_mode_and_result(w):
    library = w.library("libleaf.so", LEAF)
    broken = w.library("broken.so", "int absent(void); int go(void) { return absent(); }")
    app = w.program("app", OPENER, runpath("$ORIGIN"))
    calls = [
        "libleaf.so",
        os.RTLD_LAZY,
        library,
        os.RTLD_NOW | os.RTLD_GLOBAL,
        broken,
        os.RTLD_NOW,
        "libnone.so",
        os.RTLD_NOW,
    ]
    [process] = w.ldproof("run", "--", app, *calls).report["processes"]
    assert [(c["name"], c["caller"], c["mode"], c["loaded"], c["error"]) for c in process["dlopens"]] == [
        ("libleaf.so", app, ["LAZY"], library, None),
        (library, app, ["NOW", "GLOBAL"], library, None),
        (broken, app, ["NOW"], None, f"{broken}: undefined symbol: absent"),
        (
            "libnone.so",
            app,
            ["NOW"],
            None,
            "libnone.so: cannot open shared object file: No such file or directory",
        ),
    ]
    assert names(process) == ["app", "libc.so.6", os.path.basename(HOST.interpreter), "libleaf.so"]
    assert (process["basis"], process["status"], process.get("caveats")) == ("observed", 0, None)

    [unhooked] = w.ldproof("run", "--no-hook", "--", app, *calls).report["processes"]
    assert names(unhooked) == names(process)
    assert [(c["mode"], c["loaded"]) for c in unhooked["dlopens"]] == [
        (None, library),
        (None, None),
        (None, None),
    ]


def test_the_hook_keeps_the_callers_search_path(w):
    w.library("private/libleaf.so", LEAF)
    source = '#include <dlfcn.h>\nint leaf(void) { return dlopen("libleaf.so", RTLD_NOW) ? 0 : 9; }'
    host = w.library("libhost.so", source, runpath("$ORIGIN/private"))
    answer = w.ldproof("run", "--", w.program("app", MAIN, host, runpath("$ORIGIN")))
    assert (answer.status, answer.object("libleaf.so")["requested_by"]) == (0, host)


@pytest.mark.native
def test_children_are_followed_across_fork_and_exec(w):
    early, late = w.library("libearly.so", LEAF), w.library("liblate.so", LEAF)
    script = f"""import ctypes, multiprocessing, subprocess
ctypes.CDLL({early!r})
worker = multiprocessing.get_context("fork").Process(target=ctypes.CDLL, args=[{late!r}])
worker.start(); worker.join()
subprocess.run(["true"], check=True)"""
    parent, fork, child = w.ldproof("run", "--", PYTHON, "-c", script).report["processes"]
    assert "liblate.so" not in names(parent)
    assert {"libearly.so", "liblate.so"} <= set(names(fork))
    assert (fork["parent"], child["parent"], child["argv"]) == (parent["pid"], parent["pid"], ["true"])


@pytest.mark.native
def test_a_closed_or_deleted_library_is_still_reported(w):
    library = w.library("libjit.so", LEAF)
    script = f"import _ctypes, os; _ctypes.dlclose(_ctypes.dlopen({library!r})); os.unlink({library!r})"
    answer = w.ldproof("run", "--", PYTHON, "-c", script)
    answer.assert_silent()
    assert answer.object("libjit.so")["unloaded"]


@pytest.mark.native
def test_observation_wins_over_the_model(w):
    first, second = w.library("a/libleaf.so", LEAF), w.library("b/libleaf.so", LEAF)
    os.rename(first, first + ".later")
    app = w.program("app", MAIN, second, runpath("$ORIGIN/a:$ORIGIN/b"))
    processes = w.ldproof("run", "--", "sh", "-c", f"{app} && mv {first}.later {first}").report["processes"]
    [process] = [p for p in processes if p["argv"] == [app]]
    assert second in [entry["path"] for entry in process["objects"]]
    assert f"the model expected {first}" in process["caveats"][0]


@pytest.mark.parametrize("reason", ["statically linked", "musl", "cleared", "32-bit x86"])
@pytest.mark.native
def test_what_cannot_be_observed_is_said_and_predicted(w, reason):
    flags = {"statically linked": ["-static"], "32-bit x86": ["-m32"]}.get(reason, [])
    app = w.program(
        "app", "int main(void) { return 3; }", *flags, compiler="musl-gcc" if reason == "musl" else "gcc"
    )
    answer = w.ldproof("run", "--", *(["env", "-i"] if reason == "cleared" else []), app)
    process = answer.report["processes"][-1]
    assert (answer.status, process["basis"], process["objects"][0]["path"]) == (3, "predicted", app)
    assert reason in process["caveats"][0]
    assert reason in answer.stderr
    assert "ERROR" not in answer.stderr


def test_streams_descriptors_and_status_stay_the_commands(w):
    script = "cat; exec 3>mine; /bin/echo data >&3; ls /proc/self/fd; exit 7"
    alone = w.run("sh", "-c", script, input="in\n")
    answer = w.ldproof("run", "--", "sh", "-c", script, input="in\n")
    assert (answer.status, answer.stdout, (w.root / "mine").read_text()) == (7, alone.stdout, "data\n")


def test_a_command_that_does_not_exist(w):
    done = w.run(LDPROOF, "run", "--", "no-such-command")
    assert (done.returncode, done.stderr) == (
        127,
        "ldproof: cannot run `no-such-command`: No such file or directory\n",
    )


@pytest.mark.parametrize("name", ["SEGV", "KILL"])
def test_a_killed_command_leaves_a_report_and_its_signal(w, name):
    answer = w.ldproof("run", "--", "sh", "-c", f"kill -{name} $$")
    number = getattr(signal, "SIG" + name)
    assert (answer.status, answer.report["processes"][0]["status"]) == (-number, 128 + number)


def test_ctrl_c_reaches_the_command_through_its_terminal(w):
    saved = w.path("report.json")
    script = "import os, time; print('tty', os.isatty(0), flush=True); time.sleep(60)"
    pid, terminal = pty.fork()
    if not pid:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell ignores it for a job in the background
        os.execv(LDPROOF, [LDPROOF, "run", "-o", saved, "--", PYTHON, "-c", script])
    seen = b""
    while b"tty True" not in seen:
        seen += os.read(terminal, 4096)
    os.write(terminal, b"\x03")
    while b"SIGINT" not in seen:
        seen += os.read(terminal, 4096)
    assert os.WTERMSIG(os.waitpid(pid, 0)[1]) == signal.SIGINT
    assert json.loads((w.root / saved).read_text())["processes"][0]["status"] == 130


def test_a_signal_to_ldproof_is_passed_on(w):
    script = "trap 'exit 5' TERM; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen(
        [LDPROOF, "run", "--", "sh", "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as job:
        job.stdout.readline()
        job.terminate()
        assert job.wait(60) == 5


@pytest.mark.parametrize(
    "launcher", [[], pytest.param(["sh", "-c", '"$0"; exit $?'], marks=pytest.mark.native)]
)
def test_large_static_tls_at_start_still_fits(w, launcher):
    library = w.library(
        "libpool.so",
        "__thread char pool[1 << 16]; int leaf(void) { return pool[5]; }",
        "-ftls-model=initial-exec",
    )
    answer = w.ldproof("run", "--", *launcher, w.program("app", MAIN, library, runpath("$ORIGIN")))
    answer.assert_silent()
    assert sum("libpool.so" in names(process) for process in answer.report["processes"]) == 1


@pytest.mark.native
def test_the_module_lies_outside_the_jobs_temporary_folder_and_is_removed(w):
    os.mkdir(w.path("tmp"))
    script = 'test -r "$LD_AUDIT" && echo "$LD_AUDIT"; ls -A "$TMPDIR"'
    [module] = w.ldproof("run", "--", "sh", "-c", script, env={"TMPDIR": w.path("tmp")}).stdout.split()
    assert not os.path.exists(os.path.dirname(module))


@pytest.mark.parametrize("option", ["noexec", "ro"])
@pytest.mark.native
def test_unusable_temporary_folders_fall_back_to_memory(w, option):
    if w.run("unshare", "-Urm", "true").returncode:
        pytest.skip("user namespaces are not allowed here")
    mounts = "; ".join(
        f"mount -t tmpfs -o {option} none {folder}" for folder in ("/tmp", "/var/tmp", "/dev/shm")
    )
    script = f"exec 9<{needs(LDPROOF)}; {mounts}; /proc/self/fd/9 run --json -- true"
    [process] = json.loads(w.run("unshare", "-Urm", "sh", "-c", script, cwd="/").stderr)["processes"]
    assert process["basis"] == "observed"


def test_a_failure_that_no_library_explains_is_not_called_clean(w):
    answer = w.ldproof("run", "--", "sh", "-c", "exit 3")
    assert answer.stderr.startswith("the command failed for a reason that its libraries do not show")


@pytest.mark.parametrize(("folder", "helps"), [("lib", True), ("a:b", False)])
def test_a_fix_for_a_failed_dlopen_is_verified_only_if_it_helps(w, folder, helps):
    w.library(f"{folder}/libleaf.so", LEAF)
    source = """#include <dlfcn.h>
        #include <stdio.h>
        int main(void) { return !dlopen("libleaf.so", RTLD_NOW) && fputs(dlerror(), stderr) >= 0; }"""
    app = w.program("app", source)
    finding = w.ldproof("run", "--", app).only("library-missing")
    assert f"{folder}/libleaf.so" in str(finding["evidence"])
    assert any(fix["verified"] for fix in finding["fixes"]) == helps
    assert (w.run(app, env={"LD_LIBRARY_PATH": w.path(folder)}).returncode == 0) == helps


def test_a_fix_is_tried_with_the_programs_dlclose_calls(w):
    old = w.library("old/libleaf.so", "int twig;")
    w.library("new/libleaf.so", LEAF)
    plugin = w.library("new/plugin.so", "int leaf(void); int go(void) { return leaf(); }", "new/libleaf.so")
    source = f"""#include <dlfcn.h>
        int main(void) {{ dlclose(dlopen("{old}", RTLD_NOW)); return !dlopen("{plugin}", RTLD_NOW); }}"""
    app = w.program("app", source)
    assert_cures(w, [app], w.ldproof("run", "--", app).only("library-missing"))
