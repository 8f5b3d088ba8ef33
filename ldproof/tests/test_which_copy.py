"""`versions COMPONENT` and `why`: which copy serves the calls, and which was never considered."""

import pytest
from jobs import nccl, running
from workshop import LDPROOF, runpath

OPENER = """#include <dlfcn.h>
    #include <stdio.h>
    int main(int count, char** names) {
      while (*++names) if (!dlopen(*names, RTLD_NOW)) return 1;
      puts("up"), fflush(stdout), getchar();
    }"""


@pytest.fixture
def copies(w):
    """./app opens its arguments. libuser.so calls an NCCL, and finds 2.28.9."""
    w.program("app", OPENER)
    source = "int ncclGetVersion(int*); int ask(int* v) { return ncclGetVersion(v); }"
    w.library("libuser.so", source, nccl(w, "own", 22809), runpath("$ORIGIN/own"))
    return w.path("libuser.so"), nccl(w, "canary", 23007)


def libraries(answer):
    rows = [row for row in answer.report["versions"] if row["layer"].startswith("library")]
    return [(row["version"], row.get("in_effect", False), row["loaded_by"].split(",")[0]) for row in rows]


def test_of_two_copies_the_one_that_gets_the_calls_is_in_effect(w, copies):
    user, canary = copies
    answer = w.ldproof("versions", "nccl", "--", "./app", user, canary, env={"COLUMNS": 80})
    assert libraries(answer) == [
        ("2.28.9", True, "DT_NEEDED of libuser.so"),
        ("2.30.7", False, "dlopen in app"),
    ]
    assert len(answer.stdout.splitlines()) <= 40
    assert {row["component"] for row in answer.report["versions"]} <= {"nccl", "cuda-driver", "cudart"}
    with running(w, "./app", user, canary) as process:
        answer = w.ldproof("versions", "nccl", "--pid", process.pid)
    assert [row[:2] for row in libraries(answer)] == [("2.28.9", True), ("2.30.7", False)]


def test_a_preload_is_told_from_a_dependency(w, copies):
    user, canary = copies
    command = ("env", "LD_PRELOAD=" + canary, "./app", w.path("own/libnccl.so.2"), user)
    answer = w.ldproof("versions", "NCCL", "--", *command)
    assert libraries(answer) == [("2.30.7", True, "preloaded"), ("2.28.9", False, "dlopen in app")]
    assert [row["source"] for row in answer.report["versions"] if row["layer"] == "DT_NEEDED"] == [
        "libuser.so"
    ]


def test_the_copy_of_a_failed_load_is_still_shown(w, copies):
    user, _ = copies
    w.library("own/libnccl.so.2", 'const char banner[] = "NCCL version 2.22.3+cuda12.4";')
    w.run(LDPROOF, "run", "-o", "saved.json", "--", "./app", user)
    for source in (("--", "./app", user), ("saved.json",)):
        answer = w.ldproof("versions", "nccl", *source)
        assert libraries(answer) == [("2.22.3", False, "DT_NEEDED of libuser.so")]
    assert "in a load that then failed" in w.ldproof("why", "nccl", "saved.json").stdout


def test_a_canary_that_was_never_considered(w, copies):
    user, canary = copies
    command, env = ("./app", w.path("own/libnccl.so.2"), user), {"LD_LIBRARY_PATH": w.path("canary")}
    answer = w.ldproof("why", "nccl", "--", *command, env=env)
    assert f"    2.30.7  LD_LIBRARY_PATH  {canary}\n" in answer.stdout
    assert "never considered" in w.ldproof("versions", "nccl", "--", *command, env=env).stdout
    [fix] = [line.strip() for line in answer.stdout.splitlines() if "export LD_PRELOAD" in line]
    fixed = w.ldproof("versions", "nccl", "--", "sh", "-c", f'{fix}; exec "$@"', "sh", *command, env=env)
    assert libraries(fixed)[0][:2] == ("2.30.7", True)


def test_the_systems_package_is_named_beside_its_copy(w):
    nccl(w, "usr/lib", 22203, "-nostdlib")
    w.write("var/lib/dpkg/status", "Package: libnccl2\nStatus: install ok installed\nVersion: 2.22.3-1\n\n")
    w.write("var/lib/dpkg/info/libnccl2.list", "/usr/lib/libnccl.so.2\n")
    rows = w.ldproof("versions", "nccl", "--root", ".").report["versions"]
    assert ("other package", "2.22.3-1", "libnccl2 (dpkg)") in [
        (row["layer"], row["version"], row["source"]) for row in rows
    ]


def test_a_file_of_a_components_name_is_still_the_source(w):
    w.program("nccl", "int main() {}")
    assert "glibc" in {row["component"] for row in w.ldproof("versions", "nccl").report["versions"]}
    assert w.run(LDPROOF, "versions", "ncl", "--", "true").returncode == 2
