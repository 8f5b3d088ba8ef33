"""The causes behind a crash, and misfits with which every library loads. Each has a healthy twin."""

import platform
import struct
import sys
import sysconfig
from pathlib import Path

import pybind11
import pytest
from story import LEAF, MAIN, diagnose, diagnose_silent
from workshop import DEV_CACHE, MODULE_SUFFIX, PYTHON, needs, runpath

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 CPU")
PYTHON_HEADERS = "-I" + sysconfig.get_paths()["include"]

# The kernel delivers a signal that a thread sends itself right after the system call,
# as if what follows had raised it.
AS_ON_AN_OLDER_CPU = """#include <signal.h>
    #include <unistd.h>
    int leaf(void) {
      siginfo_t info = {.si_signo = SIGILL, .si_code = ILL_ILLOPN};
      long pid = getpid(), number = 297;
      register void* r10 asm("r10") = &info;
      asm volatile("syscall; %s" : "+a"(number) : "D"(pid), "S"(pid), "d"(SIGILL), "r"(r10)
                   : "rcx", "r11", "memory");
    }"""


@on_x86
@pytest.mark.parametrize(
    ("instruction", "extension"),
    [
        ("vaddps %zmm1, %zmm2, %zmm3", "AVX-512"),
        ("kmovw %k1, %eax", "AVX-512"),
        ("vmulph %zmm1, %zmm2, %zmm3", "AVX-512 FP16"),
        ("vpdpbusd %zmm1, %zmm2, %zmm3", "AVX-512 VNNI"),
        ("vdpbf16ps %zmm1, %zmm2, %zmm3", "AVX-512 BF16"),
        ("tdpbf16ps %tmm1, %tmm2, %tmm3", "AMX"),
        ("vpaddd %ymm1, %ymm2, %ymm3", "AVX or AVX2"),
        ("vfmadd231ps %ymm1, %ymm2, %ymm9", "FMA"),
        ("shlx %rax, %rbx, %r9", "BMI"),
        ("pmulld %xmm1, %xmm9", "SSE4"),
        ("popcnt %rax, %rbx", "POPCNT"),
    ],
)
def test_an_instruction_that_the_cpu_lacks(w, instruction, extension):
    library = w.library("libfast.so", AS_ON_AN_OLDER_CPU % instruction.replace("%", "%%"))
    w.program("app", MAIN, library, runpath(w.root))
    finding = w.ldproof("run", "--", "./app").only("cpu-unsupported")
    assert finding["message"] == f"`libfast.so` uses {extension} instructions, which this CPU lacks"
    assert f"`{instruction.split()[0]}`" in str(finding["evidence"])


@on_x86
def test_a_note_that_asks_for_a_newer_cpu(w):
    library = Path(w.library("libfast.so", LEAF, "-Wl,-z,x86-64-v2"))
    w.program("app", MAIN, library, runpath(w.root))
    diagnose_silent(w, "./app")
    w.ldproof("check", "--cpu", "x86-64-v1", "app").only("cpu-unsupported")
    # No CPU has level 5, so the real loader refuses it anywhere.
    library.write_bytes(
        library.read_bytes().replace(*(struct.pack("<III", 0xC0008002, 4, bit) for bit in (2, 16)))
    )
    diagnose(w, "./app", "cpu-unsupported", library, says="CPU ISA level is lower than required")


def test_a_blas_call_that_lands_in_another_blas(w):
    w.library("libopen.so", "void dgemm_(long* size) { static char work[8]; work[*size] = 1; }")
    own = "void dgemm_(int* size) {} void multiply(void) { int sizes[] = {1, 1 << 14}; dgemm_(sizes); }"
    w.library("libtensor.so", own)
    job = (
        "import ctypes; ctypes.CDLL('./libopen.so', ctypes.RTLD_%s); ctypes.CDLL('./libtensor.so').multiply()"
    )
    w.ldproof("run", "--", PYTHON, "-c", job % "LOCAL").assert_silent()
    finding = w.ldproof("run", "--", PYTHON, "-c", job % "GLOBAL").only("symbol-clash")
    assert finding["culprit"] == w.path("libopen.so") and "SIGSEGV" in str(finding["evidence"])


def test_a_static_libstdcxx_beside_the_shared_one(w):
    source = """#include <sstream>
        extern "C" int show() { std::ostringstream out; out << 1.5; return out.str().size(); }"""
    w.library("libshared.so", source, cxx=True)
    job = [
        PYTHON,
        "-c",
        "import ctypes; print(ctypes.CDLL('./libshared.so').show(), ctypes.CDLL('./libstatic.so').show())",
    ]
    w.library("libstatic.so", source, "-static-libstdc++", "-Wl,--exclude-libs,ALL", cxx=True)
    assert w.must(*job) == "3 3\n"
    w.ldproof("run", "--", *job).assert_silent()
    library = w.library("libstatic.so", source, "-static-libstdc++", cxx=True)
    assert w.run(*job).stdout != "3 3\n"
    for answer in (
        w.ldproof("run", "--", *job),
        w.ldproof("check", "/bin/true", "--dlopen=./libshared.so", "--dlopen", library),
    ):
        assert [(f["code"], f["culprit"]) for f in answer.serious] == [("duplicate-runtime", library)]


@pytest.mark.static
def test_two_builds_of_libtorch(w):
    [own] = Path(sys.prefix).glob("lib/*/site-packages/torch/lib/libc10.so")
    w.write("libc10-1a2b3c4d.so", own.read_bytes())
    w.must("patchelf", "--set-soname", "libc10-1a2b3c4d.so", "libc10-1a2b3c4d.so")
    main = "int main(void) {}"
    diagnose_silent(w, w.program("one", main, own, runpath(own.parent)))
    w.program("two", main, own, w.path("libc10-1a2b3c4d.so"), runpath(f"{own.parent}:{w.root}"))
    assert w.run("./two").returncode
    for answer in (w.ldproof("check", "two"), w.ldproof("run", "--", "./two")):
        assert "no order of loading" in answer.only("duplicate-runtime")["fixes"][0]["text"]


def test_one_protobuf_file_in_two_libraries(w):
    w.write("shared/a_b.proto", 'syntax = "proto3"; message Step { int32 size = 1; }')
    w.must(needs("/usr/bin/protoc"), "--cpp_out=.", "shared/a_b.proto")
    w.must("g++", "-c", "-fPIC", "-I.", "shared/a_b.pb.cc")
    first, later = (
        w.library(name, "", "a_b.pb.o", "-lprotobuf", cxx=True) for name in ("liba.so", "libb.so")
    )
    # Linked into one program, the second takes the first one's table, which is registered once.
    diagnose_silent(w, w.program("linked", "int main(void) {}", first, later, runpath(w.root)))
    job = "import ctypes; ctypes.CDLL('./liba.so'); ctypes.CDLL('./libb.so')"
    predicted = w.ldproof("check", "/bin/true", "--dlopen", first, "--dlopen", later)
    for answer in (w.ldproof("run", "--", PYTHON, "-c", job), predicted):
        assert answer.only("duplicate-registration")["message"] == (
            "`libb.so` registers the protobuf file `shared/a_b.proto`, which `liba.so` has registered already"
        )


@pytest.mark.full
def test_an_untagged_module_for_the_gil(w):
    prefix = needs(DEV_CACHE / "conda/python-3.14t")
    command = [prefix / "bin/python", "-c", "import sprout"]
    source = """#include <Python.h>
        static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "sprout"};
        PyMODINIT_FUNC PyInit_sprout(void) { return PyModule_Create(&definition); }"""
    w.program("sprout.so", source, "-shared", f"-I{prefix}/include/python3.14t")
    w.ldproof("run", "--", *command).assert_silent()
    for headers in (PYTHON_HEADERS, f"-I{DEV_CACHE}/conda/python-3.14/include/python3.14"):
        w.program("sprout.so", source, "-shared", headers)
        assert w.run(*command).returncode
        for answer in (
            w.ldproof("run", "--", *command),
            w.ldproof("check", "sprout.so", "--python", command[0]),
        ):
            assert "with the GIL" in answer.only("python-abi-mismatch")["message"]


SHARED_TYPE = "namespace shapes { struct Base { virtual ~Base() {} }; }\n"


@pytest.mark.full
def test_a_type_that_two_releases_of_pybind11_share(w):
    [older] = needs(DEV_CACHE / "venv-bindings").glob("lib/*/site-packages/pybind11/include")

    def module(name, headers, body):
        source = f"#include <pybind11/pybind11.h>\n{SHARED_TYPE} PYBIND11_MODULE({name}, m) {{ {body} }}"
        return w.program(
            name + MODULE_SUFFIX, source, "-shared", "-w", f"-I{headers}", PYTHON_HEADERS, cxx=True
        )

    module("host", pybind11.get_include(), 'pybind11::class_<shapes::Base>(m, "Base").def(pybind11::init());')
    guest = module("guest", older, 'm.def("take", [](shapes::Base&) {}); m.def("count", [](int) {});')
    w.ldproof("run", "--", PYTHON, "-c", "import host, guest; guest.count(1)").assert_silent()
    assert w.ldproof("run", "--", PYTHON, "-c", "import host, guest; guest.count(host.Base())").serious == []
    finding = w.ldproof("run", "--", PYTHON, "-c", "import host, guest; guest.take(host.Base())").only(
        "binding-abi-mismatch"
    )
    assert finding["culprit"] == guest and "`shapes::Base`" in finding["message"]


@pytest.mark.full
def test_and_one_that_nanobind_shares_with_pybind11(w):
    [nanobind] = needs(DEV_CACHE / "venv-bindings").glob("lib/*/site-packages/nanobind")
    common = ["-shared", "-w", PYTHON_HEADERS, "-std=c++17"]
    host = f"""#include <pybind11/pybind11.h>\n{SHARED_TYPE}
        PYBIND11_MODULE(host, m) {{ pybind11::class_<shapes::Base>(m, "Base").def(pybind11::init()); }}"""
    w.program("host" + MODULE_SUFFIX, host, *common, "-I" + pybind11.get_include(), cxx=True)
    guest = f"""#include <nanobind/nanobind.h>\n{SHARED_TYPE}
        NB_MODULE(guest, m) {{ m.def("take", [](shapes::Base&) {{}}); }}"""
    sources = [
        f"-I{nanobind}/include",
        f"-I{nanobind}/ext/robin_map/include",
        nanobind / "src/nb_combined.cpp",
    ]
    w.program("guest" + MODULE_SUFFIX, guest, *common, *sources, cxx=True)
    answer = w.ldproof("run", "--", PYTHON, "-c", "import host, guest; guest.take(host.Base())")
    assert "pybind11 and nanobind" in answer.only("binding-abi-mismatch")["message"]


def test_a_glibc_build_on_musl_and_the_reverse(w):
    musl = needs("/usr/bin/musl-gcc")
    source = '#include <stdio.h>\nint leaf(void) { volatile int n = 2; return printf("%d", n) - 1; }'
    library = w.library("libleaf.so", source, compiler=musl)
    w.program("on_musl", MAIN, library, runpath(w.root), compiler=musl)
    w.must("./on_musl")
    w.ldproof("check", "on_musl").assert_silent()
    w.library("libleaf.so", source, "-O2", "-D_FORTIFY_SOURCE=2")
    w.program("on_glibc", MAIN, library, runpath(w.root))
    assert "symbol not found" in w.run("./on_musl").stderr
    message = w.ldproof("check", "on_musl").only("wrong-architecture")["message"]
    assert message == "`libleaf.so` was built for glibc, and this system has musl"
    w.library("libleaf.so", source, compiler=musl)
    assert (
        diagnose(w, "./on_glibc", "wrong-architecture")["message"]
        == "`libleaf.so` was built for musl, and this system has glibc"
    )


@pytest.mark.parametrize(
    ("marker", "own", "other"),
    [
        (
            "MPIR_Dup_fn",
            {"PMI_SIZE": 2, "MPI_LOCALNRANKS": 2},
            {"OMPI_COMM_WORLD_SIZE": 2, "PMIX_NAMESPACE": "job"},
        ),
        (
            "ompi_mpi_comm_world",
            {"OMPI_COMM_WORLD_SIZE": 2, "PMIX_NAMESPACE": "job"},
            {"PMI_SIZE": 2, "MPI_LOCALNRANKS": 2},
        ),
    ],
)
def test_the_launcher_of_another_mpi(w, marker, own, other):
    library = w.library("libmpi.so.12", f"int {marker}; int MPI_Init(void) {{ return 0; }}")
    w.program("job", "int MPI_Init(void); int main(void) { return MPI_Init(); }", library, runpath(w.root))
    for env in ({}, own, {"PMI_SIZE": 2}):
        diagnose_silent(w, "./job", env=env)
    assert (
        "rank 0 of 1"
        in diagnose(w, "./job", "duplicate-runtime", library, severity="warning", fails=False, env=other)[
            "message"
        ]
    )
    diagnose_silent(w, w.program("bystander", "int main(void) {}", library, runpath(w.root)), env=other)


@pytest.mark.full
@pytest.mark.static
def test_open_mpis_launcher_with_the_real_mpich(w):
    mpich = needs(Path("/usr/lib") / sysconfig.get_config_var("MULTIARCH") / "libmpich.so.12")
    source = """#include <stdio.h>
        int MPI_Init(void*, void*), MPI_Comm_size(int, int*), MPI_Finalize(void);
        enum { WORLD = 0x44000000 };
        int main(void) { int size; MPI_Init(0, 0); MPI_Comm_size(WORLD, &size); printf("%d", size);
                         return MPI_Finalize(); }"""
    w.program("job", source, mpich)
    launcher = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    answer = w.ldproof("run", "--", *launcher, "./job")
    assert answer.stdout == "11"
    assert "rank 0 of 1" in answer.only("duplicate-runtime", "warning")["message"]
