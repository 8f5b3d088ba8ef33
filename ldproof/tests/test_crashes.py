"""A crash gets its stack, and the job sees no difference."""

import re
import resource
import shutil
import signal
import sys
from pathlib import Path

import pytest
from workshop import LDPROOF, PYTHON, needs, runpath

HEADERS = "".join(
    f"#include <{name}.h>\n"
    for name in ["assert", "pthread", "signal", "stdio", "stdlib", "sys/mman", "sys/wait", "unistd"]
)
CALLS_FAIL = "void fail(void); int main(void) { fail(); }"


def crashing(w, body, main=CALLS_FAIL, *flags):
    library = w.library(
        "libops.so", f"{HEADERS} volatile int zero; void fail(void) {{ {body} }}", "-w", *flags
    )
    w.program("app", HEADERS + main, library, runpath(w.root), "-pthread")
    return library


def same_as_alone(w, *command, **options):
    """Addresses and process IDs differ from run to run."""
    alone, answer = w.run(*command, **options), w.ldproof("run", "--", *command, **options)
    assert answer.status == alone.returncode
    numbers = r"0x[0-9a-f]+|\d+"
    assert re.sub(numbers, "", answer.stdout) == re.sub(numbers, "", alone.stdout)
    assert re.sub(numbers, "", alone.stderr[:200]) in re.sub(numbers, "", answer.stderr)
    return answer


@pytest.mark.parametrize(
    ("body", "name", "words"),
    [
        ("*(int*)8 = 1;", "SIGSEGV", "null pointer"),
        ("((void (*)(void))(long)zero)();", "SIGSEGV", "no code"),
        ("zero = getpid() / zero;", "SIGFPE", "divided by zero"),
        ("*(char*)mmap(0, 4096, 3, MAP_SHARED, fileno(tmpfile()), 0) = 1;", "SIGBUS", "cut short"),
        ("__builtin_trap();", "SIGILL", ""),
        ("assert(zero);", "SIGABRT", "assertion"),
        ("void* p = malloc(8); free(p); free(p);", "SIGABRT", "heap is damaged"),
    ],
)
def test_the_signal_the_library_and_the_function(w, body, name, words):
    library = crashing(w, body, CALLS_FAIL, "-g")
    answer = same_as_alone(w, "./app")
    finding = answer.only("crash")
    assert (finding["message"], finding["culprit"]) == (
        f"`app` died of {name}, in `fail` in `libops.so`",
        library,
    )
    assert words in str(finding["evidence"]) and "libops.so.c:9" in str(finding["evidence"])
    assert "main" in [frame["function"] for frame in answer.report["processes"][0]["crash"]["frames"]]


def test_a_stripped_function_is_not_given_its_neighbours_name(w):
    crashing(
        w,
        'void inner(void); inner(); } __attribute__((visibility("hidden"))) void inner(void) { *(int*)8 = 1;',
        CALLS_FAIL,
        "-s",
    )
    frames = w.ldproof("run", "--", "./app").report["processes"][0]["crash"]["frames"]
    assert [frame["function"] for frame in frames[:2]] == [None, "fail"]


def test_equal_crashes_of_forked_workers_are_one_finding(w):
    main = """void fail(void); void* work(void* _) { fail(); }
        int main(int count, char** _) {
          pthread_t thread;
          for (int i = 0; i < 40; ++i) if (!fork()) pthread_create(&thread, 0, work, 0), pause();
          while (wait(0) > 0) {}
          return count - 1;
        }"""
    crashing(w, "*(int*)8 = 1;", main)
    assert "`fail`" in w.ldproof("run", "--", "./app", "fails").only("crash")["message"]
    w.ldproof("run", "--", "./app").only("crash", "warning")


@pytest.mark.parametrize("start", ["__attribute__((constructor))", ""])
def test_the_import_that_was_under_way(w, start):
    library = w.library("libops.so", f"{start} int fail(void) {{ return *(volatile int*)8; }}")
    w.extension("sprout", library, runpath(w.root), calls="fail")
    finding = w.ldproof("run", "--", PYTHON, "-c", "import sprout").only("crash")
    assert (finding["culprit"], finding["breaks"]) == (library, ["sprout"])


@pytest.mark.parametrize("call", ["fail()", "threading.Thread(target=fail).start()"])
@pytest.mark.parametrize("body", ["*(int*)8 = 1;", "abort();"])
def test_under_faulthandler(w, call, body):
    library = crashing(w, body)
    code = f"import ctypes, threading; fail = ctypes.CDLL('./libops.so').fail; {call}"
    answer = same_as_alone(w, PYTHON, "-X", "faulthandler", "-c", code)
    assert "Fatal Python error" in answer.stderr and answer.only("crash")["culprit"] == library
    functions = [frame["function"] for frame in answer.report["processes"][0]["crash"]["frames"]]
    assert "fail" in functions and "faulthandler" not in str(functions)


def test_the_program_sees_only_its_own_handlers(w):
    source = """void own(int _) { _exit(7); }
        void show(void) { struct sigaction now; sigaction(SIGSEGV, 0, &now);
                          printf("%d %x\\n", now.sa_handler == SIG_DFL, now.sa_flags); }
        int main(void) {
          show();
          printf("%d %d\\n", signal(SIGSEGV, own) == SIG_DFL, signal(SIGABRT, SIG_IGN) == SIG_DFL);
          printf("%d\\n", signal(SIGSEGV, SIG_DFL) == own);
          show();
          signal(SIGSEGV, own);
          fflush(stdout);
          *(int*)8 = 1;
        }"""
    for standard in ("-std=gnu11", "-D_POSIX_C_SOURCE=1"):
        w.program("app", "#include <signal.h>\n#include <stdio.h>\n#include <unistd.h>\n" + source, standard)
        answer = w.ldproof("run", "--", "./app")
        assert (answer.status, answer.stdout, answer.serious) == (7, w.run("./app").stdout, [])


@pytest.mark.parametrize("size", range(4096, 10000, 1024))
def test_a_small_alternate_stack_does_not_change_the_signal(w, size):
    main = f"""void fail(void); void report(int _) {{ abort(); }}
        int main(void) {{
          char* room = mmap(0, 1 << 16, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
          mprotect(room, 1 << 15, PROT_NONE);
          sigaltstack(&(stack_t){{room + (1 << 15), 0, {size}}}, 0);
          sigaction(SIGSEGV, &(struct sigaction){{.sa_handler = report, .sa_flags = SA_ONSTACK}}, 0);
          fail();
        }}"""
    crashing(w, "*(int*)8 = 1;", main)
    bound_early = {"LD_BIND_NOW": 1}
    assert (
        w.ldproof("run", "--", "./app", env=bound_early).status == w.run("./app", env=bound_early).returncode
    )


@pytest.mark.static  # the sanitizer turns core dumps off for all that it starts
def test_the_core_dump_is_that_of_the_fault(w):
    if (
        Path("/proc/sys/kernel/core_pattern").read_text().strip() != "core"
        or not resource.getrlimit(resource.RLIMIT_CORE)[1]
    ):
        pytest.skip("core files do not go to the working directory here")
    crashing(w, "*(int*)0x1234 = 1;")
    w.run("sh", "-c", 'ulimit -c unlimited; exec "$0" run -- ./app', LDPROOF)
    [core] = w.root.glob("core*")
    notes = w.must("readelf", "-nW", core)
    segmentation_fault_at_that_address = (
        f"{signal.SIGSEGV:02x} 00 00 00 00 00 00 00 01 00 00 00 00 00 00 00 34 12 00"
    )
    assert "NT_SIGINFO" in notes and bytes.fromhex(segmentation_fault_at_that_address) in core.read_bytes()


@pytest.mark.parametrize(("body", "flags"), [("fail(); zero++;", []), ("*(int*)8 = 1;", ["--no-hook"])])
def test_it_says_when_the_stack_cannot_be_had(w, body, flags):
    crashing(w, body)
    finding = w.ldproof("run", *flags, "--", "./app").only("crash")
    assert finding["culprit"] is None and "could not be had" in finding["evidence"][0]


def test_a_signal_from_outside_blames_no_file(w):
    crashing(w, "if (!fork()) kill(getppid(), SIGABRT), _exit(0); pause();")
    finding = w.ldproof("run", "--", "./app").only("crash")
    assert finding["culprit"] is None and "another process" in finding["evidence"][0]


def test_a_plugin_that_failed_earlier_is_not_blamed(w):
    w.library("libplugin.so", "int plugin;", w.library("gone/libgone.so", "int gone;"))
    crashing(
        w,
        "void deep(int); deep(5); } void deep(int n) { if (n) deep(n - 1); *(int*)8 = 1;",
        'void fail(void); void* dlopen(char*, int); int main(void) { dlopen("./libplugin.so", 2); fail(); }',
    )
    assert [f["code"] for f in w.ldproof("run", "--", "./app").serious if f["severity"] == "error"] == [
        "crash"
    ]


def test_a_sanitizer_reports_as_it_does_alone(w):
    w.program("app", "int main(void) { *(volatile int*)8 = 1; }", "-fsanitize=address")
    assert "AddressSanitizer: SEGV" in same_as_alone(w, "./app").stderr


def test_the_jvm_keeps_its_null_checks_and_its_crash_report(w):
    library = w.library("libops.so", "void Java_Job_fail(void) { *(volatile int*)8 = 1; }")
    w.write(
        "Job.java",
        f"""class Job {{ static native void fail();
        public static void main(String[] none) {{
          try {{ ((int[]) null).clone(); }}
          catch (NullPointerException caught) {{ System.out.println("caught"); }}
          System.load("{library}"); fail(); }} }}""",
    )
    answer = w.ldproof("run", "--", needs("/usr/bin/java"), "Job.java")
    assert (
        answer.status == -signal.SIGABRT
        and answer.stdout.startswith("caught")
        and list(w.root.glob("hs_err_*"))
    )
    assert answer.only("crash")["culprit"] == library


@pytest.mark.full
def test_go_panics_and_reports_as_it_does_alone(w):
    w.write(
        "job.go",
        """package main
        // void fail(void) { *(volatile int*)8 = 1; }
        import "C"
        func null() { defer func() { println(recover() != nil) }(); var p *int; *p = 1 }
        func main() { null(); C.fail() }""",
    )
    w.must(needs("/usr/bin/go"), "build", "job.go", env={"HOME": w.root})
    assert same_as_alone(w, "./job").stderr.startswith("true\n")


@pytest.mark.full
@pytest.mark.parametrize("body", ["unsafe { *(8 as *mut i32) = 1 }", "main(); println!()"])
def test_rust_keeps_its_status_and_its_overflow_message(w, body):
    w.write("job.rs", f"fn main() {{ {body} }}")
    w.must(needs(shutil.which("rustc") or "rustc"), "-Awarnings", "job.rs", env={"HOME": Path.home()})
    assert "job::main" in same_as_alone(w, "./job").only("crash")["message"]


TORCH_EXTENSION = """#include <torch/library.h>
    #include <ATen/core/Tensor.h>
    void scale_rows(const at::Tensor& rows) { rows.data_ptr<float>()[int64_t{1} << 44] = 1; }
    TORCH_LIBRARY(sprout, m) { m.def("scale_rows", scale_rows); }"""
TORCH_JOB = """import sys, threading, torch
torch.ops.load_library("libsprout.so")
def fail(_=None): torch.ops.sprout.scale_rows(torch.ones(2))
if sys.argv[1] == "thread": threading.Thread(target=fail).start()
if sys.argv[1] == "worker": list(torch.utils.data.DataLoader([1], num_workers=1, collate_fn=fail))
if sys.argv[1] == "twice": torch.ops.load_library("libagain.so")"""


@pytest.mark.full
@pytest.mark.static
def test_a_real_torch_extension(w):
    [torch] = Path(sys.prefix).glob("lib/*/site-packages/torch")
    flags = [f"-I{torch}/include", f"-L{torch}/lib", "-lc10", "-ltorch_cpu", "-std=c++20", "-O1"]
    library = w.library("libsprout.so", TORCH_EXTENSION, *flags, cxx=True)
    for place in ("thread", "worker"):
        finding = w.ldproof("run", "--", sys.executable, "-c", TORCH_JOB, place).only("crash")
        assert finding["culprit"] == library and "`scale_rows(at::Tensor const&)`" in finding["message"]
    again = shutil.copy(library, w.path("libagain.so"))
    observed = w.ldproof("run", "--", sys.executable, "-c", TORCH_JOB, "twice")
    for answer in (observed, w.ldproof("check", "--python", sys.executable, library, "--dlopen", again)):
        finding = answer.only("duplicate-registration")
        assert finding["culprit"] == again and "`sprout`, which `libsprout.so`" in finding["message"]
    w.must("strip", library, again)
    stripped = w.ldproof("run", "--", sys.executable, "-c", TORCH_JOB, "twice")
    assert stripped.only("duplicate-registration")["culprit"] == again
