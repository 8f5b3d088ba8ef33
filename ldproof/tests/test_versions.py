"""`versions`, --probe and GPU fit, against the real NCCL and files that nvcc builds."""

import json
import os

import pytest
from jobs import job, nccl
from workshop import CUDA, LDPROOF, REPOSITORY, needs, runpath

PROPRIETARY = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  {}  Fri Oct 25\nGCC version:  gcc 12.2.0\n"


def rows(answer, component):
    return {
        (r["layer"], r["version"], r["verdict"])
        for r in answer.report["versions"]
        if r["component"] == component
    }


def test_the_example_against_the_programs_own_answers(w):
    needs(CUDA / "include/nccl.h")
    lines = w.must(
        REPOSITORY / "examples/nccl-probe/run.sh", w.root, env={"LDPROOF": LDPROOF, "CUDA_HOME": CUDA}
    ).splitlines()
    said = [
        dict(line.split(None, 1) for line in lines[at : at + 4])
        for at, first in enumerate(lines)
        if first.startswith("header ")
    ]
    assert said[0]["header"] == said[0]["runtime"] == said[1]["header"] and said[1]["runtime"] == "2.99.99"
    for name, own in zip(("default", "overridden"), said):
        program, library = json.loads((w.root / f"{name}.json").read_text())["processes"][0]["objects"][:2]
        assert program["compiled_against"][0]["version"] == own["header"]
        assert library["component"]["version"] == library["probe"]["version"] == own["runtime"]
        assert (library["path"], library["realpath"], library["probe"]["answered_by"]) == (
            own["dladdr"],
            own["maps"],
            own["maps"],
        )
        assert library["component"].get("source") == (
            f"NVIDIA/nccl v{own['header']}-1" if name == "default" else None
        )


@pytest.mark.parametrize(
    ("body", "outcome", "version"),
    [
        ('puts("noise"); *v = atoi("22501"); return 0;', "answered", "2.25.1"),
        ("abort();", "crashed", None),
        ("for (;;) pause();", "timed-out", None),
        ("return 3;", "failed", None),
    ],
)
def test_whatever_the_probe_meets_is_a_result(w, body, outcome, version):
    job(w)
    includes = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
    library = w.library("lib/libnccl.so.2", f"{includes}int ncclGetVersion(int* v) {{ {body} }}")
    answer = w.ldproof(
        "check", "--probe", "job", env={"LDPROOF_PROBE_SECONDS": 1 if outcome == "timed-out" else 60}
    )
    loaded = answer.object("libnccl.so.2")
    assert (loaded["probe"]["outcome"], loaded["probe"]["answered_by"]) == (outcome, library)
    assert loaded["component"]["version"] == version
    assert answer.status == 0 and "noise" not in answer.stdout


def test_nothing_is_executed_without_probe(w):
    job(w)
    nccl(
        w,
        "lib",
        22809,
        extra='int creat(char*, int); __attribute__((constructor)) void f(void) { creat("ran", 0600); }',
    )
    w.ldproof("versions", "job")
    assert not (w.root / "ran").exists()
    w.ldproof("versions", "--probe", "job")
    assert (w.root / "ran").exists()


@pytest.fixture
def image(w):
    """Builds libraries that need no libc, under a root with a loader and a driver's /proc files."""
    loader = w.ldproof("tree", "/bin/true").report["processes"][0]["objects"][-1]["path"]
    w.must("install", "-D", loader, w.path("." + loader))
    return lambda name, source, *flags: w.library(
        name, source, "-O2", "-nostdlib", runpath("/usr/lib"), *flags
    )


def test_the_table_of_layers(w, image):
    w.write(
        "proc/driver/nvidia/version",
        "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.86.15  Release Build\n",
    )
    w.write(
        "usr/local/cuda/include/nccl.h", "#define NCCL_MAJOR 2\n#define NCCL_MINOR 30\n#define NCCL_PATCH 1\n"
    )
    w.write(
        "job.log",
        "gpu3:41:41 [0] NCCL INFO NCCL version 2.21.5+cuda12.4\nunhandled error, NCCL version 2.19.3\n",
    )
    nccl(w, "opt/hpc/lib", 21805)
    image("usr/lib/libcuda.so.570.86.15", "int driver;", "-Wl,-soname,libcuda.so.1")
    fused = image("usr/lib/libfused.so", 'const char banner[] = "NCCL version 2.20.5+cuda12.1";')
    image(
        "libuser.so",
        "unsigned config[] = {0xcafebeef, 22203};",
        nccl(w, "usr/lib", 22809, "-nostdlib"),
        fused,
    )
    answer = w.ldproof("versions", "--root", w.root, "--log", "job.log", "/libuser.so")
    answer.only("rank-mismatch", "warning")
    assert rows(answer, "cuda-driver") == {
        ("kernel driver", "570.86.15", None),
        ("highest CUDA supported", "12.8", None),
        ("user-mode driver", "570.86.15", None),
    }
    assert rows(answer, "nccl") == {
        ("header", "2.30.1", "harmless"),
        ("compiled against", "2.22.3", "harmless"),
        ("DT_NEEDED", "libnccl.so.2", None),
        ("library (predicted)", "2.28.9", None),
        ("linked statically", "2.20.5", "unknown"),
        ("log line", "2.21.5", "harmful"),
        ("other copy", "2.18.5", "harmless"),
    }


@pytest.mark.parametrize(
    ("kernel", "libcuda", "faulty"),
    [
        ("580.65.06", None, False),
        ("535.216.03", None, True),
        ("580.65.06", "usr/lib/libcuda.so.580.65.06", False),
        ("580.65.06", "usr/lib/libcuda.so.580.82.07", True),
        ("580.65.06", "usr/lib/libcuda.so.1.1", False),
        ("535.216.03", "compat/libcuda.so.580.65.06", False),
    ],
)
def test_the_driver_against_the_runtime_and_its_own_library(w, image, kernel, libcuda, faulty):
    w.write("proc/driver/nvidia/version", PROPRIETARY.format(kernel))
    runtime = image("usr/lib/libcudart.so.13.1.80", "int runtime;", "-Wl,-soname,libcudart.so.13")
    os.symlink("libcudart.so.13.1.80", w.path("usr/lib/libcudart.so.13"))
    image("libuser.so", "int user;", runtime)
    if libcuda:
        real = image(libcuda, "int driver;", "-Wl,-soname,libcuda.so.1")
        os.symlink(os.path.basename(real), os.path.dirname(real) + "/libcuda.so.1")
    done = w.run(LDPROOF, "check", "--root", w.root, "--env", "LD_LIBRARY_PATH=/compat", "/libuser.so")
    assert (done.returncode, done.stdout.count("error[driver-mismatch]")) == (faulty, faulty), done.stdout


def nvcc(w, name, *targets, flags=("-shared", "--cudart=static")):
    source = w.write(name + ".cu", f"__global__ void {name.split('.')[0]}(int* x) {{ *x = 1; }}")
    codes = [f"-gencode=arch=compute_{target.split('_')[1]},code={target}" for target in targets]
    w.must(needs(CUDA / "bin/nvcc"), "-Xcompiler=-fPIC", *codes, *flags, source, "-o", name)


@pytest.mark.parametrize("flags", [[], ["-rdc=true"]])
@pytest.mark.parametrize(
    ("source", "codes"), [("int host_only;", []), ("__device__ int table[4] = {1};", ["gpu-arch-missing"])]
)
def test_a_container_that_holds_nothing_needs_no_gpu(w, source, codes, flags):
    w.write("a.cu", source)
    target = "-gencode=arch=compute_80,code=sm_80"
    w.must(needs(CUDA / "bin/nvcc"), "-shared", "-Xcompiler=-fPIC", target, *flags, "a.cu", "-o", "liba.so")
    assert ".nv_fatbin" in w.must("readelf", "-S", "liba.so")
    assert [f["code"] for f in w.ldproof("check", "--gpu", "sm_90", "liba.so").serious] == codes


def test_device_code_against_named_and_present_gpus(w):
    nvcc(w, "libstep.so", "sm_80", "sm_90a", "sm_100f", "compute_120")
    for gpu, fits in {
        "sm_75": 0,
        "sm_80": 1,
        "8.9": 1,
        "sm_90": 1,
        "sm_103": 1,
        "sm_110": 0,
        "sm_121": 1,
    }.items():
        answer = w.ldproof("check", "--gpu", gpu, "libstep.so")
        assert [f["code"] for f in answer.serious] == ([] if fits else ["gpu-arch-missing"]), gpu
    assert [c["targets"] for c in answer.object("libstep.so")["gpu_code"]][-1] == [
        "sm_80",
        "sm_90a",
        "sm_100f",
        "compute_120",
    ]
    for loaded in answer.report["processes"][0]["objects"][1:]:
        w.must("install", "-D", loaded["path"], w.path("." + loaded["path"]))
    for driver, model, codes in (
        ("580.65.06", "NVIDIA A100-SXM4-80GB", []),
        ("580.65.06", "Tesla T4", ["gpu-arch-missing"]),
        ("580.65.06", "NVIDIA Z9000", ["not-checked"]),
        ("470.57.02", "NVIDIA H100 PCIe", ["driver-mismatch"]),
    ):
        w.write("proc/driver/nvidia/version", PROPRIETARY.format(driver))
        w.write("proc/driver/nvidia/gpus/0000:01:00.0/information", f"Model: \t\t {model}\nIRQ:   \t\t 42\n")
        assert [
            f["code"] for f in w.ldproof("check", "--root", w.root, "/libstep.so").report["findings"]
        ] == codes


def test_containers_are_judged_one_by_one(w):
    nvcc(w, "wide.o", "sm_80", "sm_90", flags=["-c"])
    nvcc(w, "special.o", "sm_90a", flags=["-c"])
    w.must(CUDA / "bin/nvcc", "-shared", "--no-device-link", "wide.o", "special.o", "-o", "libboth.so")
    answer = w.ldproof("check", "--gpu", "sm_80", "libboth.so")
    answer.assert_silent()
    assert [note["message"] for note in answer.notes] == [
        "`libboth.so` has no device code for sm_80 in 1 of its 2 containers"
    ]


@pytest.mark.parametrize("name", ["libcufft.so", "libnccl.so", "libcublasLt.so"])
def test_nvidias_own_libraries_raise_no_false_alarm(w, name):
    answer = w.ldproof("check", "--gpu", "sm_80,sm_90,sm_100", needs(CUDA / "lib64" / name))
    answer.assert_silent()
    assert answer.report["processes"][0]["objects"][0]["gpu_code"]
    assert not answer.notes
