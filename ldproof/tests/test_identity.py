"""What a file is, and which version."""

import ctypes
import hashlib
import os
import platform
import re
import sys

import pytest
from story import LEAF
from workshop import CUDA, PYTHON, needs


def identify(w, path, *flags):
    return w.ldproof("identify", path, *flags).report["processes"][0]["objects"][0]


def component(w, path):
    found = identify(w, path)["component"]
    return found and (found["name"], found["version"])


GETTER = "int ncclGetVersion(int* v) { if (!v) return 4; *v = %d; return 0; }"
TARGETS = {
    "O0": ["gcc", "-O0"],
    "O2": ["gcc", "-O2", "-fcf-protection"],
    "aarch64": ["clang", "-O2", "--target=aarch64-linux-gnu", "-nostdlib", "-fuse-ld=lld"],
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("libnccl.so.2", GETTER % 2708, ("nccl", "2.7.8")),
        ("libnccl.so.2", GETTER % 22203, ("nccl", "2.22.3")),
        (
            "libnccl.so.2",
            "int code; int ncclGetVersion(int* v) { *v = code + 22203; return 0; }",
            ("nccl", None),
        ),
        ("libcudnn.so.8", "unsigned long cudnnGetVersion(void) { return 8907; }", ("cudnn", "8.9.7")),
        ("libcudnn_graph.so.9", "unsigned long cudnnGetVersion(void) { return 91900; }", ("cudnn", "9.19.0")),
        (
            "libtorch_cpu.so",
            "unsigned long aoti_torch_abi_version(void) { return 0x020e010000000000; }",
            ("torch", "2.14.1"),
        ),
    ],
)
def test_a_version_in_machine_code(w, target, name, source, expected):
    compiler, *flags = TARGETS[target]
    assert component(w, w.library(name, source, *flags, compiler=compiler)) == expected


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        (
            "libnccl.so.2",
            'const char *a = "NCCL version 2.27.0 is required", *b = "NCCL version 2.9.9+cuda11.0";',
            ("nccl", "2.9.9"),
        ),
        ("librccl.so.1", 'const char* a = "RCCL version : 2.21.5-HEAD";', ("rccl", "2.21.5")),
        ("libcuda.so.1", 'const char* a = "Version 595.45.04. Copyright";', ("cuda-driver", "595.45.04")),
        ("libopenblas.so.0", 'const char* a = "OpenBLAS 0.3.34 DYNAMIC_ARCH";', ("openblas", "0.3.34")),
        (
            "libmpi.so.40",
            'const char ompi_version_string[] = "5.0.11"; int ompi_mpi_comm_world;',
            ("openmpi", "5.0.11"),
        ),
        ("libomp.so", 'const char* a = "@(#) LLVM OMP version: 5.0.20140926";', ("libomp", None)),
        ("libother.so", 'const char* a = "NCCL version 2.9.9+cuda11.0";', None),
    ],
)
def test_a_version_in_data(w, name, source, expected):
    assert component(w, w.library(name, source)) == expected


def test_a_link_does_not_change_what_a_file_is(w):
    os.symlink(w.library("libomp.so", LEAF), w.path("libgomp.so.1"))
    assert component(w, w.path("libgomp.so.1"))[0] == "libomp"


@pytest.mark.parametrize(
    ("library", "call", "decode"),
    [
        ("libnccl.so.2", "ncclGetVersion", lambda v: f"{v // 10000}.{v // 100 % 100}.{v % 100}"),
        ("libcudart.so", "cudaRuntimeGetVersion", lambda v: f"{v // 1000}.{v % 1000 // 10}"),
        ("libcufft.so", "cufftGetVersion", lambda v: f"{v // 1000}.{v // 100 % 10}.{v % 100}"),
    ],
)
def test_real_cuda_libraries_agree_with_their_own_answer(w, library, call, decode):
    path = needs(CUDA / "lib64" / library)
    script = f"import ctypes as c; v = c.c_int(); c.CDLL('{path}').{call}(c.byref(v)); print(v.value)"
    assert component(w, path)[1] == decode(int(w.must(PYTHON, "-c", script)))


def test_the_systems_own_libraries(w):
    answer = w.ldproof("check", PYTHON, "--hash")
    libc = answer.object("libc.so.6")
    getter = ctypes.CDLL(None).gnu_get_libc_version
    getter.restype = ctypes.c_char_p
    assert libc["component"]["version"] == getter().decode()
    assert libc["package"] == {
        "manager": "dpkg",
        "name": "libc6",
        "version": w.must("dpkg-query", "-Wf", "${Version}", "libc6:amd64"),
    }
    assert libc["sha256"] == hashlib.sha256((w.root / libc["path"]).read_bytes()).hexdigest()
    assert f"Build ID: {libc['build_id']}" in w.must("readelf", "-n", libc["path"])
    pythons = [
        o["component"]["version"]
        for o in answer.report["processes"][0]["objects"]
        if (o["component"] or {}).get("name") == "python"
    ]
    assert sys.version_info < (3, 11) or pythons == [platform.python_version()]


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"]])
def test_the_nccl_header_that_a_program_saw(w, flags):
    header = needs(CUDA / "include/nccl.h")
    source = """#include <nccl.h>
        int main(void) {
          ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
          return ncclCommInitRankConfig(0, 0, (ncclUniqueId){0}, 0, &config);
        }"""
    app = w.program("app", source, f"-I{header.parent}", f"-L{CUDA}/lib64", "-lnccl", *flags)
    version = ".".join(
        re.search(rf"define NCCL_{part} (\d+)", header.read_text())[1] for part in ("MAJOR", "MINOR", "PATCH")
    )
    assert [(c["name"], c["version"]) for c in identify(w, app)["compiled_against"]] == [("nccl", version)]


def test_without_a_trace_only_a_lower_bound_is_given(w):
    library = w.library("libnccl.so.2", "int ncclCommSplit(void) { return 0; }")
    [bound] = identify(
        w, w.program("app", "int ncclCommSplit(void); int main(void) { ncclCommSplit(); }", library)
    )["compiled_against"]
    assert (bound["version"], bound["is_lower_bound"]) == ("2.18.1", True)
