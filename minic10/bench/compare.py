"""Measures minic10 against libtorch in one run.

compare.py BUILD [operators|training|program|extension|host|cuda]...
"""

from __future__ import annotations

import ctypes
import importlib.util
import os
import resource
import shutil
import subprocess
import sys
import sysconfig
import time
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(sys.argv[1]).resolve()
OUT = BUILD / "bench" / "out"
TORCH = Path(sysconfig.get_path("purelib")) / "torch"
PACKAGE = BUILD / "site" / "minic10"

TORCH_FLAGS = [
    *(f"-I{TORCH}/include{folder}" for folder in ("", "/torch/csrc/api/include")),
    *(f"-L{TORCH}/lib", f"-Wl,-rpath,{TORCH}/lib", "-ltorch_cpu", "-lc10"),
]
MINIC10_FLAGS = [
    *(f"-I{PACKAGE}/include{folder}" for folder in ("", "/minic10/compat")),
    *(f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lminic10_cpu", "-lminic10"),
]


def cpu_seconds(*command: str | Path) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return used() - before


def compile_cpp(source: Path, output: str, flags: Sequence[str]) -> float:
    return cpu_seconds("c++", "-O2", "-std=c++20", source, *flags, "-o", OUT / output)


def best_of(rounds: int, *measurements: Callable[[], float]) -> list[float]:
    """Takes turns, and keeps the least of each."""
    return [min(times) for times in zip(*([measure() for measure in measurements] for _ in range(rounds)))]


def typical_round(theirs: Callable[[], float], ours: Callable[[], float]) -> tuple[float, float]:
    """The round with the median ratio. Short turns share whatever else the machine is doing."""
    rounds = sorted(((theirs(), ours()) for _ in range(501)), key=lambda times: times[0] / times[1])
    return rounds[len(rounds) // 2]


def timed(
    statement: str | Callable[[], object], count: int, names: dict[str, object] | None = None
) -> Callable[[], float]:
    timer = timeit.Timer(statement, timer=time.thread_time, globals=names)
    return lambda: timer.timeit(count) / count


def heading(title: str, peer: str = "libtorch") -> None:
    print(f"\n| {title} | {peer} | minic10 | Speed-up |\n|---|--:|--:|--:|")


def report(name: str, theirs: float, ours: float) -> None:
    def show(seconds: float) -> str:
        unit, scale = next(u for u in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)) if seconds >= u[1])
        return f"{seconds / (scale or 1e-9):.3g} {unit}"

    print(f"| {name} | {show(theirs)} | {show(ours)} | {theirs / ours:.2f} |", flush=True)


class Server:
    """A program built on serve.h."""

    def __init__(self, *command: str | Path, **environment: str) -> None:
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, **environment},
        )
        assert process.stdin and process.stdout
        self.requests, self.answers = process.stdin, process.stdout
        self.names = self.answers.readline().split()

    def seconds(self, name: str, pause: float = 0) -> float:
        time.sleep(pause)
        print(name, file=self.requests, flush=True)
        return float(self.answers.readline()) * 1e-9


def openblas_kernels() -> list[str]:
    """OpenBLAS falls back to old kernels on a CPU that it does not know, so the best are tried by name."""
    flags = Path("/proc/cpuinfo").read_text().split()
    return [
        "",
        *(["Haswell", "Zen"] if "avx2" in flags else []),
        *(["SkylakeX"] if "avx512vl" in flags else []),
    ]


def compare_servers(program_name: str, rounds: int, is_parallel: Callable[[str], bool]) -> None:
    compile_cpp(SOURCE / f"bench/{program_name}.cpp", f"{program_name}_ours", MINIC10_FLAGS)
    compile_cpp(SOURCE / f"bench/{program_name}.cpp", f"{program_name}_theirs", TORCH_FLAGS)
    for threads in ("1", "2"):
        theirs, ours = (
            Server(OUT / f"{program_name}_{side}", threads, OMP_NUM_THREADS=threads, MKL_NUM_THREADS=threads)
            for side in ("theirs", "ours")
        )
        heading("One thread" if threads == "1" else "Two threads")
        pause = 0 if threads == "1" else 0.02  # lets the other program's threads stop spinning
        for name in ours.names:
            if threads == "1" or is_parallel(name):
                report(
                    name,
                    *best_of(
                        rounds, partial(theirs.seconds, name, pause), partial(ours.seconds, name, pause)
                    ),
                )


def training() -> None:
    compare_servers("training", 15, lambda name: name.endswith(("large", "512", "of_4")))


def operators() -> None:
    compare_servers("operators", 25, lambda name: name.endswith("M") or "M_" in name or "matmul" in name)
    ours = Server(OUT / "operators_ours", "1")
    blas = [
        Server(BUILD / "bin/bench_openblas", **({"OPENBLAS_CORETYPE": k} if k else {}))
        for k in openblas_kernels()
    ]
    *peers, own = best_of(25, *(partial(server.seconds, "matmul_1024") for server in (*blas, ours)))
    heading("One thread", "OpenBLAS")
    report("matmul_1024", min(peers), own)


def program() -> None:
    hello = SOURCE / "examples/hello/hello.cpp"
    heading("examples/hello")
    ours = best_of(3, lambda: compile_cpp(hello, "hello_ours", MINIC10_FLAGS))
    report("build", compile_cpp(hello, "hello_theirs", TORCH_FLAGS), *ours)
    sides = [OUT / "hello_theirs", OUT / "hello_ours"]
    if len({subprocess.check_output(side) for side in sides}) != 1:
        raise SystemExit("the two builds of hello.cpp print different text")
    runs = [partial(subprocess.run, side, stdout=subprocess.DEVNULL) for side in sides]
    report("start, run and exit", *best_of(15, *(partial(timeit.timeit, run, number=1) for run in runs)))
    subprocess.run(["strip", "-o", OUT / "core.so", BUILD / "lib/libminic10.so"], check=True)
    subprocess.run(["strip", "-o", OUT / "cpu.so", BUILD / "lib/libminic10_cpu.so"], check=True)
    size = sum((OUT / name).stat().st_size for name in ("core.so", "cpu.so"))
    print(f"\nThe stripped libraries take {size / 1e6:.1f} MB.")


def extension() -> None:
    source = SOURCE / "examples/nms/nms.cpp"
    # Both builds are loaded into this process, so they need different operator namespaces.
    flags = [
        "-shared",
        "-fPIC",
        "-fvisibility=hidden",
        f"-I{sysconfig.get_path('include')}",
        "-Dboxes=their_boxes",
    ]
    builder = [sys.executable, "-m", "minic10.build", str(source), "--name=ours", "-o", str(OUT)]
    heading("examples/nms")
    their_flags = [*flags, "-DTORCH_EXTENSION_NAME=theirs", *TORCH_FLAGS, "-ltorch_python"]
    report(
        "build",
        *best_of(2, lambda: compile_cpp(source, "theirs.so", their_flags), lambda: cpu_seconds(*builder)),
    )

    sys.path.append(str(OUT))
    torch, theirs, ours = map(importlib.import_module, ("torch", "theirs", "ours"))
    torch.set_num_threads(1)
    boxes, scores = torch.rand(4, 4).cumsum(1), torch.rand(4)
    calls = {
        "nms of 4 boxes": [partial(module.nms, boxes, scores, 0.5) for module in (theirs, ours)],
        "box_iou of 4 by 4 boxes": [
            partial(module.box_iou, boxes, boxes.clone()) for module in (theirs, ours)
        ],
        "nms through torch.ops": [
            partial(ops.nms.default, boxes, scores, 0.5) for ops in (torch.ops.their_boxes, torch.ops.boxes)
        ],
    }
    for name, pair in calls.items():
        report(name, *typical_round(*(timed(call, 200) for call in pair)))


def host() -> None:
    """Each function of hosted.cpp repeats one operator, so that the call from Python into C++ drops out."""
    repeats = 100
    subprocess.run(
        [sys.executable, "-m", "minic10.build", SOURCE / "bench/hosted.cpp", "--name=hosted", "-o", OUT],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    sys.path.append(str(OUT))
    torch, hosted = map(importlib.import_module, ("torch", "hosted"))
    torch.set_num_threads(1)
    plain = torch.rand(2, 3)
    names = {"torch": torch, "plain": plain, "x": plain.clone().requires_grad_(), "y": plain.clone()}
    heading("An operator that torch runs", "Python")
    for name, argument, statement in [
        ("mul", "x", "x.mul(x)"),
        ("scale", "x", "x.mul(2)"),
        ("sum", "x", "x.sum(1)"),
        ("transpose", "x", "x.t()"),
        ("view", "x", "x.view(3, 2)"),
        ("slice", "x", "torch.ops.aten.slice.Tensor(x, 0, 1)"),
        ("convert", "x", "x.to(torch.float64)"),
        ("digamma", "plain", "plain.digamma()"),
        ("uniform", "y", "y.uniform_()"),
        ("rand", "plain", "torch.rand(2, 3)"),
    ]:
        repeated = partial(getattr(hosted, name), names[argument], repeats)
        python, cpp = typical_round(timed(statement, repeats, names), timed(repeated, 1))
        report(f"`{statement}`", python, cpp / repeats)


def cuda() -> None:
    """Each library's own builder makes launch.cu for one architecture, with -O2."""
    if not importlib.import_module("minic10.cpp_extension").CUDA_HOME:
        print("\nThere is no CUDA toolkit, so nothing of CUDA is measured.")
        return
    os.environ.setdefault("TORCH_CUDA_ARCH_LIST", "9.0")

    def build(name: str, builder: str) -> float:
        folder = OUT / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        arguments = f"{name!r}, [{str(SOURCE / 'bench/launch.cu')!r}], build_directory={str(folder)!r}"
        script = f"from {builder}.cpp_extension import load; load({arguments}, extra_cuda_cflags=['-O2'])"
        return cpu_seconds(sys.executable, "-c", script)

    heading("bench/launch.cu")
    report("build and import", build("their_launch", "torch.utils"), build("our_launch", "minic10"))
    environment = dict(os.environ)
    if not importlib.import_module("torch").cuda.is_available():
        sys.path.append(str(SOURCE / "tests/cuda"))
        environment["LD_PRELOAD"] = str(importlib.import_module("recording").build(OUT))
    subprocess.run([sys.executable, __file__, BUILD, "launches"], env=environment, check=True)


def launches() -> None:
    """The second half of `cuda`, in a process that has the recording runtime if there is no GPU."""
    names = ("their_launch", "our_launch")
    sys.path += [str(OUT / name) for name in names]
    torch, *modules = map(importlib.import_module, ("torch", *names))
    if set_recording := getattr(ctypes.CDLL(None), "set_recording", None):
        set_recording(False)
    x, result = torch.empty(2, 3, device="cuda"), torch.empty(2, 3, device="cuda")
    calls = {
        "a launch": [partial(module.twice_into, result, x) for module in modules],
        "a launch into a new tensor": [partial(module.twice, x) for module in modules],
        "the same through torch.ops": [partial(getattr(torch.ops, name).twice.default, x) for name in names],
    }
    for name, pair in calls.items():
        report(name, *typical_round(*(timed(call, 200) for call in pair)))


if __name__ == "__main__":
    OUT.mkdir(parents=True, exist_ok=True)
    parts = {part.__name__: part for part in (operators, training, program, extension, host, cuda)}
    if sys.argv[2:] == ["launches"]:
        launches()
        sys.exit()
    for chosen in sys.argv[2:] or parts:
        if chosen not in parts:
            raise SystemExit(f"there is no benchmark {chosen}; choose from {', '.join(parts)}")
        parts[chosen]()
