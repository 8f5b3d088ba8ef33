"""Logs that real tools write about files that are still here."""

import os
import shutil

import pytest
from workshop import PYTHON, runpath

MAIN = "int answer(void); int main(void) { return answer() != 42; }"
ANSWER = "int answer(void) { return 42; }"


def explain_run(w, *command, flags=(), **options):
    done = w.run(*command, **options)
    assert done.returncode
    return w.ldproof("explain", *flags, input=done.stdout + done.stderr, **options)


def is_from_files(finding):
    return any("the files on this machine" in line for line in finding["evidence"])


def test_the_files_give_a_cause_that_the_text_cannot(w):
    w.program("app", MAIN, w.library("lib/libcore.so", ANSWER), runpath("$ORIGIN/lib"))
    old = w.library("old/libcore.so", "int other;")
    env = {"LD_LIBRARY_PATH": w.path("old")}
    finding = explain_run(w, "./app", env=env).only("library-shadowed")
    assert (finding["culprit"], is_from_files(finding), finding["fixes"][0]["verified"]) == (old, True, True)

    log = w.run("./app", env=env).stderr
    finding = w.ldproof("explain", input=log).only("symbol-missing")
    assert "does not fail this way now" in finding["evidence"][-1]
    w.ldproof("explain", f"--env=LD_LIBRARY_PATH={w.path('old')}", input=log).only("library-shadowed")


def test_only_what_the_log_shows_is_reported(w):
    first, second = w.library("a/libfirst.so", ANSWER), w.library("b/libsecond.so", "int second;")
    w.program("app", MAIN, first, second, runpath("$ORIGIN/a:$ORIGIN/b"))
    os.remove(first)
    w.write(second, "")
    assert len(w.ldproof("check", "app").serious) == 2
    assert "libfirst.so" in explain_run(w, "./app").only("library-missing")["message"]


def test_a_traceback_leads_to_the_extension_that_the_message_leaves_out(w):
    site = w.virtualenv()
    module = w.extension(f"{site}/pkg/native/_C", w.library("build/libdnn.so.8", ANSWER), runpath("$ORIGIN"))
    w.library(f"{site}/pkg/native/libdnn.so.9", ANSWER)
    w.write(f"{site}/pkg/__init__.py", "from .native import _C")
    shutil.rmtree(w.path("build"))
    finding = explain_run(w, "env/bin/python", "-c", "import pkg").only("library-missing")
    assert (finding["culprit"], is_from_files(finding)) == (module, True)
    assert "libdnn.so.9" in str(finding)


def test_an_error_that_a_package_swallowed(w):
    site = w.virtualenv()
    core = w.library(f"{site}/vision/libcore.so", "int resize(int) { return 0; }", cxx=True)
    source = "int resize(int); int registered = resize(0);"
    operators = w.library(f"{site}/vision/_ops.so", source, core, runpath("$ORIGIN"), cxx=True)
    w.library(core, "int resize(long) { return 0; }", cxx=True)
    script = "import ctypes\ntry: ctypes.CDLL(__path__[0] + '/_ops.so')\nexcept OSError: pass\n"
    w.write(
        f"{site}/vision/__init__.py", script + "raise RuntimeError('operator vision::nms does not exist')"
    )
    assert (
        explain_run(w, "env/bin/python", "-c", "import vision").only("signature-changed")["culprit"]
        == operators
    )


def test_static_tls_is_reenacted_under_dlopen(w):
    library = w.library(
        "libpool.so", "__thread char pool[9999]; int f(void) { return pool[9]; }", "-ftls-model=initial-exec"
    )
    command = [PYTHON, "-c", "import ctypes; ctypes.CDLL('./libpool.so')"]
    finding = explain_run(w, *command).only("static-tls-exhausted")
    assert (finding["culprit"], finding["fixes"][0]["verified"]) == (library, True)
    w.must(*command, env=finding["fixes"][0]["env"])


def test_no_module_named_a_file_that_is_there(w):
    site = w.virtualenv()
    module = w.extension(f"{site}/pkg/_C", suffix=".cpython-37m-x86_64-linux-gnu.so")
    w.write(f"{site}/pkg/__init__.py", "import pkg._C")
    assert (
        explain_run(w, "env/bin/python", "-c", "import pkg").only("python-abi-mismatch")["culprit"] == module
    )


def test_a_renamed_module(w):
    built = w.extension("_core")
    os.rename(built, built.replace("/_core", "/_C"))
    assert "PyInit__core" in str(explain_run(w, PYTHON, "-c", "import _C").only("python-init-missing"))


def test_a_file_that_is_no_library(w):
    w.write("libw.so", "version https://git-lfs.github.com/spec/v1\n" + "oid sha256:0\n" * 9)
    finding = explain_run(w, PYTHON, "-c", "import ctypes; ctypes.CDLL('./libw.so')").only("library-invalid")
    assert "LFS" in finding["message"] and is_from_files(finding)


def stage_of(finding):
    return finding["evidence"][0].split()


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_compile_stage(w, compiler):
    w.write("a.cpp", "#include <torch/absent.h>")
    finding = explain_run(w, compiler, "-c", "a.cpp", "-fdiagnostics-color").only("header-missing")
    assert ("`torch/absent.h`" in finding["message"], stage_of(finding)) == (True, ["stage", "compiling"])
    error = "#error C++17 or later compatible compiler is required to use ATen."
    guard = f"#if __cplusplus < 201703L\n{error}\n#endif\n"
    w.write("b.cpp", guard + "#include <optional>\nstd::optional<int> x;")
    finding = explain_run(w, compiler, "-std=c++14", "-c", "b.cpp").only("standard-too-old")
    assert "-std=c++17" in finding["fixes"][0]["text"]


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
class TestLinkStage:
    def link(self, w, linker, source, *flags):
        w.write("main.cpp", source)
        return explain_run(w, "g++", f"-fuse-ld={linker}", "main.cpp", *flags)

    def test_undefined(self, w, linker):
        source = "namespace n { int f(char**, int); } int g(); int main() { return n::f(0, 0) + g(); }"
        finding = self.link(w, linker, source).only("symbol-missing")
        assert "`n::f(char**, int)`" in finding["message"] and "`g()`" in finding["message"]
        assert stage_of(finding) == ["stage", "linking"]

    def test_no_library(self, w, linker):
        finding = self.link(w, linker, "int f(); int main() { return f(); }", "-labsent").only(
            "library-missing"
        )
        assert "`-labsent`" in finding["message"]

    def test_duplicate(self, w, linker):
        w.write("other.cpp", "int twice() { return 0; }")
        answer = self.link(w, linker, "int twice() { return 1; } int main() {}", "other.cpp")
        assert "twice()" in answer.only("multiple-definition")["message"]

    def test_not_pic(self, w, linker):
        source = "int count; int* next() { return &count; }"
        self.link(w, linker, source, "-fno-pic", "-shared").only("not-position-independent")

    def test_other_word_size(self, w, linker):
        w.library("libw.so", ANSWER, "-m32", "-nostdlib")
        self.link(w, linker, "int main() {}", "-L.", "-lw").only("wrong-architecture")

    def test_lfs_pointer(self, w, linker):
        w.write("libw.so", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
        self.link(w, linker, "int main() {}", "-L.", "-lw").only("library-invalid")


def test_the_cause_before_a_flood_of_undefined_references(w):
    leaf = w.library("deep/libleaf.so", "int a(void) { return 0; } int b(void) { return 0; }")
    middle = w.library("libmid.so", "int a(void), b(void); int answer(void) { return a() + b(); }", leaf)
    w.write("main.c", MAIN)
    assert "`libleaf.so`" in explain_run(w, "gcc", "main.c", middle).only("library-missing")["message"]
    w.write("direct.c", "int a(void), answer(void); int main(void) { return a() + answer(); }")
    explain_run(w, "gcc", "direct.c", middle, "-Wl,-rpath-link,deep").only("library-not-linked")
