"""`pid` against real processes, with `run` and the kernel's maps as oracles."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from jobs import WAITING, job, nccl, running
from workshop import LDPROOF, Answer, Workshop, report_validator, runpath

NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
# What Yama's scope 1 does to a process that is not the reader's child.
NO_MEMORY = ("strace", "-f", "-o/dev/null", "-eprocess_vm_readv", "-einject=process_vm_readv:error=EPERM")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def ask(w, prefix, *arguments, ldproof=LDPROOF):
    done = w.run(*prefix, ldproof, "pid", "--json", *arguments, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert done.stdout, done.stderr
    report_validator().validate(json.loads(done.stdout))
    return Answer(done, json.loads(done.stdout))


def choices(answer):
    return [(o["path"], o["found_by"], o["build_id"]) for o in answer.report["processes"][0]["objects"][1:]]


@pytest.fixture
def public():
    """A folder that another user can enter, with a copy of ldproof."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        shutil.copy(LDPROOF, f"{folder}/ldproof")
        yield Workshop(folder)


@pytest.fixture
def namespaces(w):
    if w.run("unshare", "-Urmpf", "--mount-proc", "true").returncode:
        pytest.skip("user namespaces are not allowed here")


@pytest.mark.static
@pytest.mark.parametrize("prefix", [(), NO_MEMORY], ids=["loader's list", "maps alone"])
def test_agrees_with_what_run_observes(w, prefix):
    job(w)
    leaf = w.library("plugins/deep/libleaf.so.1", "int leaf;")
    by_path = w.library("plugins/libbypath.so", "int a;", leaf, runpath("$ORIGIN/deep"))
    w.library("extra/libbyname.so", "int b;")
    env = {"LD_LIBRARY_PATH": w.path("extra"), "LD_PRELOAD": w.library("libfirst.so", "int c;")}
    command = (w.path("job"), by_path, "libbyname.so")
    with running(w, *command, env=env) as process:
        answer = ask(w, prefix, process.pid)
    answer.assert_silent()
    observed = choices(w.ldproof("run", "--", *command, env=env))
    assert sorted(choices(answer)) == sorted(observed)
    assert prefix or choices(answer) == observed
    assert answer.object("libleaf.so.1")["requested_by"] == by_path
    assert bool(answer.report["processes"][0].get("caveats")) == bool(prefix)


def test_explains_by_the_environment_of_the_process(w):
    job(w)
    other = nccl(w, "other", 22203)
    with running(w, "./job", env={"LD_LIBRARY_PATH": "other", "PWD": str(w.root)}) as process:
        answer = w.ldproof("pid", process.pid)
        why = w.must(LDPROOF, "why", "nccl", "--pid", process.pid)
    loaded = answer.object("libnccl.so.2")
    assert (loaded["realpath"], loaded["found_by"]) == (other, "LD_LIBRARY_PATH")
    assert loaded["shadows"][0] == w.path("lib/libnccl.so.2")
    answer.only("library-shadowed", "warning")
    assert "LD_LIBRARY_PATH" in why


@pytest.mark.parametrize("who", ["this user", "unprivileged", "maps alone"])
@pytest.mark.parametrize("how", ["renamed over", "link moved on", "deleted"])
def test_reports_the_mapped_bytes_after_an_upgrade(public, who, how):
    w, user = public, NOBODY if who == "unprivileged" and os.geteuid() == 0 else ()
    if who == "maps alone" and os.geteuid() != 0:
        pytest.skip("with neither memory nor root, the old bytes cannot be had")
    name = "libnccl.so.2.22" if how == "link moved on" else "libnccl.so.2"
    old = nccl(w, "lib", 22203, "-Wl,--build-id=0x0123456789abcdef", name=name)
    link = w.root / "lib/libnccl.so.2"
    if how == "link moved on":
        link.symlink_to(name)
    w.program("job", WAITING, old, runpath("$ORIGIN/lib"))
    with running(w, *user, "./job") as process:
        os.unlink(old)
        if how == "link moved on":
            link.unlink()
            link.symlink_to(nccl(w, "lib", 22703, name="libnccl.so.2.27"))
        elif how == "renamed over":
            nccl(w, "lib", 22703)
        answer = ask(w, NO_MEMORY if who == "maps alone" else user, process.pid, ldproof=w.path("ldproof"))
    [mapped] = [o for o in answer.report["processes"][0]["objects"] if o["realpath"] == old]
    assert (mapped["build_id"], mapped["component"]["version"]) == ("0123456789abcdef", "2.22.3")
    assert (mapped["found_by"], mapped["on_disk"]) == (
        "RUNPATH",
        "deleted" if how == "deleted" else "replaced",
    )
    assert ("2.27.3" in answer.only("file-replaced", "warning")["message"]) == (how != "deleted")


def test_reinstalling_the_same_build_is_no_warning(w):
    job(w)
    with running(w, "./job") as process:
        os.replace(shutil.copy(w.path("lib/libnccl.so.2"), w.path("copy")), w.path("lib/libnccl.so.2"))
        answer = w.ldproof("pid", process.pid)
    answer.assert_silent()
    assert [note["code"] for note in answer.notes] == ["file-replaced"]


def test_never_attaches_or_signals(w):
    job(w)
    with running(w, "./job") as process:
        ask(
            w,
            ("strace", "-f", "-otrace", "-eptrace,kill,tgkill,process_vm_writev,process_vm_readv"),
            process.pid,
        )
    calls = {
        line.split()[1].split("(")[0] for line in (w.root / "trace").read_text().splitlines() if "(" in line
    }
    assert calls == {"process_vm_readv"}


@pytest.mark.parametrize("flags", [("-m32",), ("-no-pie",)])
def test_other_kinds_of_program(w, flags):
    w.program(
        "job",
        WAITING,
        nccl(w, "lib", 22809, flags[0] if flags[0] == "-m32" else "-O2"),
        runpath("$ORIGIN/lib"),
        *flags,
    )
    with running(w, "./job") as process:
        answer = w.ldproof("pid", process.pid)
    answer.assert_silent()
    assert answer.object("libnccl.so.2")["found_by"] == "RUNPATH"
    assert "caveats" not in answer.report["processes"][0]


@as_root
def test_denied_access_names_the_permission(public):
    job(public)
    with running(public, "./job") as process:
        done = public.run(*NOBODY, public.path("ldproof"), "pid", process.pid)
    assert done.returncode == 2
    assert "its user (uid 0)" in done.stderr and "CAP_SYS_PTRACE" in done.stderr


@as_root
def test_an_unreadable_program_costs_only_its_own_answer(public):
    job(public)
    os.rename(public.path("lib"), public.path("kept"))
    nccl(public, "lib", 22809)
    secret = public.program("secret", WAITING, public.path("kept/libnccl.so.2"), runpath("$ORIGIN/kept"))
    with running(public, *NOBODY, "./secret") as first, running(public, *NOBODY, "./job") as second:
        os.chmod(secret, 0o111)
        answer = ask(public, NOBODY, first.pid, second.pid, ldproof=public.path("ldproof"))
    assert second.pid in [process["pid"] for process in answer.report["processes"]]
    assert f"process {second.pid}" not in answer.stderr


@as_root
def test_probe_does_not_run_another_users_code(public):
    job(public)
    with running(public, *NOBODY, "./job") as process:
        done = public.run(LDPROOF, "pid", "--probe", process.pid)
    assert done.returncode == 2 and "as uid 65534" in done.stderr


def test_reads_the_files_and_packages_of_another_mount_namespace(w, namespaces):
    site = w.virtualenv()
    w.program("job", WAITING, nccl(w, f"{site}/nvidia", 22809), runpath(w.path(f"{site}/nvidia")))
    w.record_wheel(site, "nvidia-nccl-cu13", "2.28.9", f"{site}/nvidia/libnccl.so.2")
    w.record_wheel("image", "nvidia-nccl-cu12", "2.22.3", nccl(w, "image/nvidia", 22203))
    with running(w, "unshare", "-Urm", "sh", "-c", f"mount --bind image {site} && exec ./job") as process:
        answer = w.ldproof("pid", process.pid)
    answer.assert_silent()
    loaded = answer.object("libnccl.so.2")
    assert (loaded["component"]["version"], loaded["package"]["name"]) == ("2.22.3", "nvidia-nccl-cu12")
    assert w.path(site) in [mount["point"] for mount in answer.report["processes"][0]["mounts"]]


def test_reads_a_chroot(w, namespaces):
    job(w)
    for loaded in w.ldproof("check", "job").report["processes"][0]["objects"][2:]:
        w.must("install", "-D", loaded["path"], w.path("." + loaded["path"]))
    with running(
        w, "unshare", "-Ur", "--root", str(w.root), "/job", env={"LD_LIBRARY_PATH": "/lib"}
    ) as process:
        answer = w.ldproof("pid", process.pid)
    answer.assert_silent()
    assert answer.object("libnccl.so.2")["realpath"] == "/lib/libnccl.so.2"


def test_tree_takes_descendants_only(w):
    job(w)
    with running(w, "sh", "-c", "sh -c './job; true'; true") as shell, running(w, "./job"):
        processes = w.ldproof("pid", "--tree", shell.pid).report["processes"]
    assert [p["argv"][0] for p in processes] == ["sh", "sh", "./job"]
    assert [p["parent"] for p in processes[1:]] == [p["pid"] for p in processes[:2]]


def test_every_process_finds_the_odd_rank_of_a_host(w, namespaces):
    job(w)
    nccl(w, "other", 22203)
    script = """mkfifo hold up; exec 3<>hold 4<>up
        for rank in 0 1 2; do
          SLURM_PROCID=$rank LD_LIBRARY_PATH=$([ $rank != 1 ] || echo $PWD/other) ./job <&3 >&4 &
          read line <&4
        done
        "$0" pid --every-process -o 'out/{host}.json'"""
    done = w.run("unshare", "-Urmpf", "--mount-proc", "sh", "-c", script, LDPROOF)
    message = w.ldproof("diff", "out").only("rank-mismatch")["message"]
    assert message.startswith(f"rank 1 on {os.uname().nodename} loads NCCL 2.22.3 from LD_LIBRARY_PATH")
    assert done.returncode == 1 and message in done.stdout


@pytest.mark.parametrize(("pid", "cause"), [("abc", "not a process id"), ("2000000000", "no process")])
def test_bad_process_ids(w, pid, cause):
    done = w.run(LDPROOF, "pid", pid)
    assert done.returncode == 2 and cause in done.stderr


def test_a_process_that_imported_torch(w):
    with running(
        w, sys.executable, "-c", "import sys, torch; print(flush=True); sys.stdin.read()"
    ) as process:
        answer = w.ldproof("pid", "--gpu", "sm_90", process.pid)
        maps = [line.split(None, 5) for line in Path(f"/proc/{process.pid}/maps").read_text().splitlines()]
    answer.assert_silent()
    [seen] = answer.report["processes"]
    assert {o["realpath"] for o in seen["objects"]} >= {m[5] for m in maps if "x" in m[1] and m[-1][0] == "/"}
    assert "caveats" not in seen
    assert answer.object("libtorch_cpu.so")["component"]["source"].startswith("pytorch/pytorch ")
