"""Building extensions, and running one binary everywhere."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

import minic10
from minic10 import _toolchain, cpp_extension

PACKAGE = Path(minic10.__file__).parent
OTHER_PYTHONS = os.environ.get("MINIC10_TORCH_PYTHONS", "").split()
NO_MATRIX = pytest.param("", marks=pytest.mark.skip(reason="other torch releases run with --full"))


@pytest.fixture(scope="module")
def example(source, tmp_path_factory, run):
    """The example, built by its setup.py."""
    folder = shutil.copytree(source / "examples/nms", tmp_path_factory.mktemp("example") / "nms")
    run(sys.executable, "setup.py", "build_ext", "--inplace", cwd=folder, CXXFLAGS="-O1")
    return folder


@pytest.fixture(scope="module")
def static_example(source, tmp_path_factory, run):
    folder = tmp_path_factory.mktemp("static")
    shutil.copy(source / "examples/nms/test_nms.py", folder)
    arguments = [source / "examples/nms/nms.cpp", "--name", "nms", "-o", folder, "--static", "--cflags=-O0"]
    assert run(sys.executable, "-m", "minic10.build", *arguments).strip() == str(binary_in(folder))
    return folder


def binary_in(folder):
    (binary,) = folder.glob("nms.*.so")
    return binary


@pytest.mark.parametrize("python", [sys.executable, *(OTHER_PYTHONS or [NO_MATRIX])])
def test_one_binary_passes_under_each_torch(python, example, static_example, run):
    for folder in (example, static_example):
        report = run(python, "-m", "pytest", "-q", cwd=folder)
        assert "passed" in report and "skipped" not in report


@pytest.mark.parametrize("python", OTHER_PYTHONS or [NO_MATRIX])
def test_the_exchange_holds_under_each_torch(python, source, probe_folder, run):
    tests = ["tests/python/test_exchange.py", "tests/python/test_extension.py"]
    run(python, "-m", "pytest", "-q", *tests, cwd=source, MINIC10_PROBE_IS_BUILT=1)
    run(python, "-c", "import minic10, torch")  # see Note [DT_RPATH under Python]


def test_it_passes_with_numpy_alone(example, static_example, tmp_path, run):
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "torch" not in entry.name:
            (tmp_path / entry.name).symlink_to(entry)
    for folder in (example, static_example):
        report = run(sys.executable, "-S", "-m", "pytest", "-q", "-rs", cwd=folder, PYTHONPATH=tmp_path)
        assert "passed" in report and "torch is not installed" in report


def test_it_links_nothing_of_torchs(example, static_example, run):
    needed = run("readelf", "-d", binary_in(example))
    assert "libminic10_cpu.so.0" in needed and "libtorch" not in needed and "libc10" not in needed
    assert "minic10" not in run("readelf", "-d", binary_in(static_example))
    assert "minic10" not in run("nm", "-D", binary_in(static_example))


def test_a_static_extension_shares_a_process_with_another_minic10(static_example, probe_folder, run):
    script = """if True:
        import os, sys
        sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
        import minic10, probe, nms
        sys.setdlopenflags(os.RTLD_NOW)
        box = minic10.tensor([[0.0, 0.0, 2.0, 2.0]])
        iou = nms.box_iou(box, probe.add(box, box))
        assert type(iou) is minic10.Tensor and iou.item() == 0.25
        assert hasattr(minic10.ops.probe, "square") and not hasattr(minic10.ops.boxes, "nms")
        import torch
        assert torch.ops.probe.square(torch.ops.boxes.box_iou(box.torch(), box.torch() * 2)).item() == 0.0625
    """
    run(sys.executable, "-c", script, PYTHONPATH=f"{PACKAGE.parent}:{static_example}:{probe_folder}")


def test_the_package_loads_locally_and_alone(run):
    module = next(PACKAGE.glob("_C.*.so"))
    assert run("nm", "-D", "--defined-only", "-j", module).split() == ["PyInit__C"]
    script = """if True:
        import ctypes, sys, minic10
        assert (minic10.ones(2) * 2).sum().item() == 4
        assert not {"torch", "numpy"} & sys.modules.keys()
        assert not hasattr(ctypes.CDLL(None), "minic10_create_module")
    """
    run(sys.executable, "-c", script)


def test_a_back_end_can_have_its_dependencies_loaded_globally(source, tmp_path, run):
    (tmp_path / "dependency.c").write_text("int dependency_answer(void) { return 42; }")
    run("cc", "-shared", "-fPIC", "dependency.c", "-o", "libdependency.so", cwd=tmp_path)
    built = run(
        sys.executable,
        "-m",
        "minic10.build",
        source / "tests/fixtures/backend.cpp",
        "--name=libbackend",
        "-o",
        tmp_path,
    )
    script = f"import minic10 as m; m.load_library({built.strip()!r})\n"
    script += "print(m.ops.backend.answer(m.tensor(0)).item())"
    assert "undefined symbol: dependency_answer" in run(sys.executable, "-c", script, fails=True)

    listing = ["-Wl,--no-as-needed,-rpath,$ORIGIN", "-L.", "-ldependency"]
    run("cc", "-shared", "-xc", "/dev/null", *listing, "-o", "libbackend_global_deps.so", cwd=tmp_path)
    assert run(sys.executable, "-c", script) == "42\n"


def test_load_rebuilds_only_what_changed(tmp_path, run):
    folder = tmp_path / "with space"
    folder.mkdir()
    (folder / "op.cpp").write_text(
        '#include "value.h"\n#include <torch/library.h>\n'
        'TORCH_LIBRARY(jit, m) { m.def("f", [] { return VALUE; }); }'
    )
    script = """if True:
        import torch
        from minic10.cpp_extension import load
        for _ in range(2):
            load("jit", "op.cpp", extra_cflags=["-O0"], build_directory="built", is_python_module=False)
        print(torch.ops.jit.f())
    """
    for value in ("1.5", "2.5"):
        (folder / "value.h").write_text(f"#define VALUE {value}")
        assert run(sys.executable, "-c", script, cwd=folder).strip() == value
    (compiled,) = (folder / "built").glob("*.o")
    before = compiled.stat().st_mtime_ns
    run(sys.executable, "-c", script, cwd=folder)
    assert compiled.stat().st_mtime_ns == before


def test_a_source_that_is_saved_during_its_compilation_is_compiled_again(tmp_path, monkeypatch):
    source, compiler = tmp_path / "f.c", tmp_path / "cc"
    source.write_text("int first;")
    compiler.write_text(
        f'#!/bin/sh\nsleep 0.05; echo "int second;" >>{source}; cc "$@"; echo >>{tmp_path}/runs'
    )
    compiler.chmod(0o755)
    monkeypatch.setenv("CC", str(compiler))
    for _ in range(2):
        _toolchain.build_extension("f", [source], tmp_path, objects=tmp_path)
    assert (tmp_path / "runs").read_text() == "\n\n"


def test_load_inline_binds_the_named_functions(tmp_path):
    code = "at::Tensor twice(at::Tensor x) { return 2 * x; }"
    module = cpp_extension.load_inline(
        "inline",
        code,
        functions="twice",
        build_directory=tmp_path,
        extra_cflags=["-O0 -std=c++14"],
        use_pch=True,
    )
    assert module.twice(minic10.ones(1)).item() == 2


def test_clang_can_use_the_prebuilt_parts(source, tmp_path, run, full):
    if not (full and shutil.which("clang++")):
        pytest.skip("this needs clang++ and --full")
    shutil.copy(source / "examples/nms/test_nms.py", tmp_path)
    run(
        sys.executable,
        "-m",
        "minic10.build",
        source / "examples/nms/nms.cpp",
        "--name=nms",
        cwd=tmp_path,
        CXX="clang++",
    )
    run(sys.executable, "-m", "pytest", "-q", cwd=tmp_path)


def test_build_errors_name_their_cause_and_keep_the_old_library(tmp_path, run):
    old = tmp_path / f"x{sysconfig.get_config_var('EXT_SUFFIX')}"
    old.write_text("old")
    for name in ("bad.cpp", "k.hip"):
        (tmp_path / name).write_text("#error broken on purpose")
    for file, message in [
        ("bad.cpp", "broken on purpose"),
        ("gone.cpp", "does not exist"),
        ("k.hip", "is for an AMD GPU"),
    ]:
        assert message in run(
            sys.executable, "-m", "minic10.build", file, "--name=x", cwd=tmp_path, fails=True
        )
    assert old.read_text() == "old"


def test_without_nvcc_a_setup_py_that_also_lists_cuda_builds_the_rest(tmp_path, run, monkeypatch):
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    (tmp_path / "cpu.cpp").write_text("int f() { return 0; }")
    (tmp_path / "setup.py").write_text(
        "import os, setuptools\nfrom minic10 import cpp_extension as e\n"
        "both = [e.CUDAExtension('gpu', ['k.cu']),\n"
        "        e.CppExtension('cpu', ['cpu.cpp'], extra_compile_args={'cxx': []})]\n"
        "setuptools.setup(ext_modules=both[:int(os.environ['COUNT'])],\n"
        "                 cmdclass={'build_ext': e.BuildExtension.with_options(no_python_abi_suffix=True)})"
    )
    command = [sys.executable, "setup.py", "build_ext", "--inplace"]
    assert "gpu has GPU sources" in run(*command, cwd=tmp_path, COUNT=1, fails=True)
    run(*command, cwd=tmp_path, COUNT=2)
    assert [path.name for path in tmp_path.glob("*.so")] == ["cpu.so"]


def test_pip_installs_a_package_that_builds_extensions(source, tmp_path, run, full):
    if not full:
        pytest.skip("pip builds everything again, so this runs with --full")
    run(sys.executable, "-m", "build", "--sdist", "--no-isolation", source, "-o", tmp_path)
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    run(
        python,
        "-m",
        "pip",
        "install",
        next(tmp_path.glob("*.tar.gz")),
        PYTHONPATH="",
        CMAKE_BUILD_PARALLEL_LEVEL=2,
    )
    run(
        python,
        "-m",
        "minic10.build",
        source / "examples/nms/nms.cpp",
        "--name=nms",
        cwd=tmp_path,
        PYTHONPATH="",
    )
    script = "import nms, minic10 as m; print(nms.nms(m.ones(2, 4).cumsum(1), m.arange(2)).tolist())"
    assert run(python, "-c", script, cwd=tmp_path, PYTHONPATH="") == "[1]\n"
