"""Pasted errors of builds, GPUs, crashes and other systems, and logs in the forms that they are saved in."""

import bz2
import csv
import html
import io
import json
import lzma
import os
import random
import threading

import pytest
from story import LEAF, MAIN
from workshop import LDPROOF, PYTHON

ABSENT = "cannot open shared object file: No such file or directory"

# A line, its code, and what the answer must hold.
MESSAGES = [
    (f"ImportError: libcufft.so.11: {ABSENT}", "library-missing", "nvidia-cufft-cu12"),
    (f"ImportError: libSM.so.6: {ABSENT}", "library-missing", "apt-get install libsm6"),
    (
        f"OSError: libavcodec.so.60: {ABSENT}\nOSError: libavcodec.so.58: {ABSENT}",
        "library-missing",
        "FFmpeg 4 to 6",
    ),
    (
        "/opt/conda/lib/libstdc++.so.6: version `GLIBCXX_3.4.30' not found (required by /usr/lib/libLLVM.so)",
        "version-missing",
        "conda install",
    ),
    (
        "error: command 'x86_64-linux-gnu-gcc' failed: No such file or directory",
        "tool-missing",
        "x86_64-linux-gnu-gcc",
    ),
    ("/bin/sh: 1: c++: not found", "tool-missing", "`c++`"),
    (
        "RuntimeError: Failed to find C compiler. Please specify via CC environment variable.",
        "tool-missing",
        "`cc`",
    ),
    (
        "FileNotFoundError: [Errno 2] No such file or directory: '/usr/local/cuda/bin/nvcc'",
        "tool-missing",
        "CUDA_HOME",
    ),
    (
        "RuntimeError: Ninja is required to load C++ extensions (pip install ninja to get it)",
        "tool-missing",
        "`ninja`",
    ),
    (
        "The detected CUDA version (11.8) mismatches the version that was used to compile\n"
        "PyTorch (12.1). Please",
        "toolchain-mismatch",
        "is 11.8, and torch was built with CUDA 12.1",
    ),
    (
        "#error -- unsupported GNU version! gcc versions later than 12 are not supported! The nvcc flag",
        "toolchain-mismatch",
        "gcc",
    ),
    ("nvcc fatal   : Unsupported gpu architecture 'compute_120'", "toolchain-mismatch", "compute_120"),
    (
        "    arch_list[-1] += '+PTX'\nIndexError: list index out of range",
        "toolchain-mismatch",
        "TORCH_CUDA_ARCH_LIST",
    ),
    ("g++: error: unrecognized command line option '-std=c++20'; did you mean", "standard-too-old", "C++20"),
    ("mold: error: duplicate symbol: a.o: b.o: count", "multiple-definition", "`count`"),
    (
        "ld.lld: error: version script assignment of 'V1' to symbol 'gone' failed: symbol not defined",
        "symbol-missing",
        "`gone`",
    ),
    ("Fatal glibc error: CPU does not support x86-64-v2", "cpu-unsupported", "x86-64 level"),
    (
        "run.sh: line 3:  4242 Illegal instruction     (core dumped) python train.py",
        "cpu-unsupported",
        "ldproof run",
    ),
    (
        "RuntimeError: DataLoader worker (pid 12) is killed by signal: Segmentation fault.",
        "crash",
        "ldproof run",
    ),
    (
        "[libprotobuf ERROR db.cc:641] File already exists in database: a/b.proto\nAborted (core dumped)",
        "duplicate-registration",
        "a/b.proto",
    ),
    (
        "ImportError: Python version mismatch: module was compiled for Python 3.10, "
        "but the interpreter version is incompatible: 3.12.1 (main)",
        "python-abi-mismatch",
        "3.12.1",
    ),
    ("AssertionError: Torch not compiled with CUDA enabled", "library-missing", "without CUDA"),
    (
        "RuntimeError: Triton Error [CUDA]: device kernel image is invalid",
        "driver-mismatch",
        "ldproof versions",
    ),
    ("CUDA error: API call is not supported in the installed CUDA driver", "driver-mismatch", "older"),
    ("CUDA error: PTX JIT compiler library not found", "library-missing", "ptxjitcompiler"),
    ("AssertionError: libcuda.so cannot found!", "library-missing", "NVIDIA driver"),
    (
        "NCCL WARN NCCL library is too old. This application was compiled with NCCL version 2.30.7, "
        "but is running with NCCL library version 2.29.2.",
        "version-skew",
        "2.29.2 refuses",
    ),
    (
        "gpu1:7:7 [0] NCCL INFO External network plugin libnccl-net.so is unsupported",
        "plugin-rejected",
        "sockets",
    ),
    (
        "ImportError: DLL load failed while importing _C: The specified module could not be found.",
        "library-missing",
        "`_C`",
    ),
    (
        "ImportError: DLL load failed while importing _C: The specified procedure could not be found.",
        "symbol-missing",
        "Windows",
    ),
    (
        "OSError: [WinError 126] The specified module could not be found. "
        'Error loading "C:\\temp\\nn\\torch\\lib\\shm.dll" or one of its dependencies.',
        "library-missing",
        "`shm.dll`",
    ),
    (
        "ImportError: dlopen(/a/_C.so, 0x0002): Library not loaded: @rpath/libomp.dylib",
        "library-missing",
        "@rpath/libomp.dylib",
    ),
    (
        "ImportError: dlopen(/a/_C.so, 2): Symbol not found: __ZN3c104cuda9SetDeviceEi",
        "symbol-missing",
        "macOS",
    ),
    (
        "tried: '/a/_C.so' (mach-o file, but is an incompatible architecture (have 'x86_64', need 'arm64'))",
        "wrong-architecture",
        "arm64",
    ),
]


def explain(w, log):
    return w.ldproof("explain", input=log + "\n")


@pytest.mark.parametrize(("log", "code", "words"), MESSAGES, ids=[row[0][-40:] for row in MESSAGES])
def test_a_message(w, log, code, words):
    [finding] = explain(w, log).serious
    assert finding["code"] == code and words in str(finding)


@pytest.mark.parametrize(
    "log",
    [
        "ValueError: the batch has 3 rows",
        'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n'
        "ModuleNotFoundError: No module named 'absent'",
        "FileNotFoundError: [Errno 2] No such file or directory: 'weights.bin'",
        f"UserWarning: no images: libpng.so.1: {ABSENT}\n" + "step\n" * 50 + "RuntimeError: out of memory",
        "the upload failed",
    ],
)
def test_an_unknown_failure_is_never_clean(w, log):
    answer = explain(w, log)
    assert answer.serious[-1]["code"] == "unexplained" and "no errors" not in answer.stdout


@pytest.mark.parametrize(
    "log",
    ["gcc -Werror -c error.c\n12 passed, 0 failed", "NCCL INFO NET/Plugin: Could not find: libnccl-net.so"],
)
def test_a_healthy_log_stays_clean(w, log):
    explain(w, log).assert_silent()


@pytest.mark.parametrize(
    "around",
    [
        "".join(f"DEBUG libp{i}.so: {ABSENT}\n" for i in range(300)) + "%s",
        "UserWarning: these are deprecated:\n%s",
        "%s\nSuccessfully loaded libgeo.so.2",
    ],
    ids=["behind-notes", "after-a-warning", "before-a-success"],
)
def test_a_fatal_error_stays_one(w, around):
    assert (
        "libgeo.so.1"
        in explain(w, around % f"ImportError: libgeo.so.1: {ABSENT}").only("library-missing")["message"]
    )


def as_csv(line):
    out = io.StringIO()
    csv.writer(out).writerow(["2026-01-02T03:04:05Z", "gpu3", line, "stderr"])
    return out.getvalue().strip()


FORMS = {
    "json": lambda line: json.dumps({"log": line + "\n"}),
    "docker": lambda line: (
        json.dumps({"log": line}).replace("<", r"\u003c").replace(">", r"\u003e").replace("&", r"\u0026")
    ),
    "github": lambda line: "2026-01-02T03:04:05.1234567Z ##[error]" + line,
    "annotation": lambda line: "::error file=a.py,line=2::" + line,
    "csv": as_csv,
    "html": lambda line: f'<span class="red">{html.escape(line)}</span><br>',
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "line",
    [
        "m.cpp:(.text+0x5): undefined reference to `join(std::vector<int> const&)'",
        "ImportError: /home/zoë/😀/_C.so: undefined symbol: leaf_op",
        "/srv/app: /lib/libc.so.6: version `GLIBC_2.99' not found (required by /srv/app)",
        "\tlibgeo.so.1 => not found",
    ],
)
def test_a_saved_log_gives_the_plain_ones_answer(w, form, line):
    def gist(log):
        return [(f["code"], f["message"], f["culprit"]) for f in explain(w, log).serious]

    assert gist(FORMS[form](line)) == gist(line) != []


@pytest.mark.parametrize("folder", ["My Apps", "ComfyUI (2)", "lr=0.1,seed=2", "d'arc", "run [old]"])
def test_an_awkward_path_stays_whole(w, folder):
    w.extension(f"{folder}/sprout", "-Wl,-z,now", calls="gone")
    program = w.program(f"{folder}/app", MAIN, w.library("away/libleaf.so", LEAF))
    for done in (w.run(PYTHON, "-c", "import sprout", cwd=w.path(folder)), w.run(program)):
        assert "files on this machine" in str(explain(w, done.stderr).serious[0]["evidence"])


def test_a_named_pipe(w):
    os.mkfifo(w.path("pipe"))
    writer = threading.Timer(0.2, w.write, ["pipe", f"libgeo.so.1: {ABSENT}\n"])
    writer.start()
    w.ldproof("explain", "./pipe").only("library-missing")
    writer.join()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (bz2.compress(b"x"), "compressed"),
        (lzma.compress(b"x"), "compressed"),
        (random.Random(1).randbytes(9000), "binary"),
    ],
    ids=["bzip2", "xz", "noise"],
)
def test_what_is_no_text_is_refused_by_name(w, content, words):
    done = w.run(LDPROOF, "explain", w.write("job.log", content))
    assert done.returncode == 2 and words in done.stderr
