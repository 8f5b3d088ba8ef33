"""The ways to build .cu sources."""

import sys
import textwrap

import pytest
import recording
from minic10._cuda import flags_for_targets

import minic10
from minic10 import cpp_extension

KERNEL = """
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>
#if !defined(__CUDA_NO_HALF_OPERATORS__) || FROM_THE_BUILD != 3
#error a flag is missing
#endif
constexpr int kTargets[] = {__CUDA_ARCH_LIST__};
static_assert(std::size(kTargets) == 2 && kTargets[0] == 800 && kTargets[1] == 900);
namespace own { __global__ void mark(float* x) { *x = 1; } }
at::Tensor mark(const at::Tensor& x) {
  own::mark<<<FROM_THE_BUILD, 1, 0, c10::cuda::getCurrentCUDAStream()>>>(x.data_ptr<float>());
  return x.alias();
}
TORCH_LIBRARY(small, m) { m.def("mark", mark); }
"""
SETUP = """
import setuptools
from minic10.cpp_extension import BuildExtension, CUDAExtension
flags = {"cxx": ["-DNOT_FOR_NVCC", "-Wpedantic"], "nvcc": ["-O0", "-std=c++14", "-dc"]}
extension = CUDAExtension("package.small", ["kernel.cu", "host.cpp"], extra_compile_args=flags, dlink=True,
                          define_macros=[("FROM_THE_BUILD", 3)])
setuptools.setup(name="small", ext_modules=[extension], cmdclass={"build_ext": BuildExtension})
"""
PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(small {languages})
find_package(Torch REQUIRED)
add_library(small SHARED kernel.cu host.cpp)
target_compile_definitions(small PRIVATE FROM_THE_BUILD=3)
target_link_libraries(small ${{TORCH_LIBRARIES}})
"""
TARGETS = {"TORCH_CUDA_ARCH_LIST": "8.0 9.0+PTX"}


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "a project"
    (folder / "package").mkdir(parents=True)
    (folder / "kernel.cu").write_text(KERNEL)
    (folder / "host.cpp").write_text("#include <cuda_runtime_api.h>")
    return folder


@pytest.fixture
def check(toolkit, run, tmp_path):
    def check_library(library):
        script = f"""
            import recording, torch
            torch.ops.load_library({str(library)!r})
            torch.ops.small.mark(torch.empty(1, device="cuda"))
            print(*recording.take_journal())"""
        journal = run(
            sys.executable,
            "-c",
            textwrap.dedent(script),
            cwd=recording.HERE,
            LD_PRELOAD=recording.build(tmp_path),
        )
        assert journal == "launch mark 3x1x1 1x1x1 0 into 0 on 0/0\n"

    return check_library


def test_setup_py_with_separate_compilation(folder, run, check):
    (folder / "setup.py").write_text(SETUP)
    run(sys.executable, "setup.py", "build_ext", "--inplace", cwd=folder, **TARGETS)
    (library,) = (folder / "package").iterdir()
    check(library)
    assert "$ORIGIN/../nvidia/" in run("readelf", "-d", library)


@pytest.mark.parametrize("languages", ["CXX", "CXX CUDA"])
def test_cmake(languages, folder, run, check, full):
    if not full:
        pytest.skip("CMake takes a while to try nvcc, so this runs with --full")
    (folder / "CMakeLists.txt").write_text(PROJECT.format(languages=languages))
    run(
        "cmake",
        "-B",
        "build",
        "-GNinja",
        f"-DCMAKE_PREFIX_PATH={minic10.cmake_prefix_path}",
        cwd=folder,
        **TARGETS,
    )
    run("cmake", "--build", folder / "build", "-j1")
    check(folder / "build/libsmall.so")


def test_the_command_line_with_a_private_minic10(folder, run, check, full):
    if not full:
        pytest.skip("this builds a second library, so it runs with --full")
    command = [
        sys.executable,
        "-m",
        "minic10.build",
        "kernel.cu",
        "--name=small",
        "--static",
        "-DFROM_THE_BUILD=3",
    ]
    check(folder / run(*command, cwd=folder, **TARGETS).strip())


def test_load_inline_rebuilds_only_what_has_changed(toolkit, tmp_path, run, full):
    if not full:
        pytest.skip("this builds a second library, so it runs with --full")
    script = f"""
        from minic10.cpp_extension import load_inline
        cuda = "__global__ void idle() {{}}\\nint version() {{ return CUDART_VERSION / 1000; }}"
        built = load_inline("inline", "int version();", cuda, "version", build_directory={str(tmp_path)!r})
        print(built.version())"""
    stamps = []
    for _ in range(2):
        assert int(run(sys.executable, "-c", textwrap.dedent(script), **TARGETS)) == toolkit.major
        stamps.append({path: path.stat().st_mtime_ns for path in tmp_path.glob("*.o")})
    assert stamps[0] == stamps[1] and len(stamps[0]) == 2


@pytest.mark.parametrize(
    "targets", ["8.6", "7.5;8.0 9.0a+PTX", "Ampere;Hopper", "Blackwell+Tegra", "8.0;8.0"]
)
def test_the_targets_are_those_that_torch_chooses(targets, monkeypatch):
    from torch.utils.cpp_extension import _get_cuda_arch_flags

    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", targets)
    assert flags_for_targets(targets) == _get_cuda_arch_flags()


def test_a_bad_target_is_named():
    with pytest.raises(cpp_extension.BuildError, match="TORCH_CUDA_ARCH_LIST has `sm_90`"):
        flags_for_targets("8.0;sm_90")


def test_without_a_list_the_targets_are_this_machines_gpus(toolkit, tmp_path, monkeypatch):
    program = tmp_path / "nvidia-smi"
    program.write_text("#!/bin/sh\nprintf '8.6\\n8.0\\n8.6\\n'")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.delenv("TORCH_CUDA_ARCH_LIST", raising=False)
    assert toolkit.target_flags() == flags_for_targets("8.0;8.6+PTX")
    assert toolkit.target_flags(["-arch=sm_90"]) == []
    program.write_text("#!/bin/sh\nexit 9")
    with pytest.warns(UserWarning, match="no GPU is visible"):
        assert toolkit.target_flags() == []


def test_a_missing_nvcc_is_named(folder, tmp_path, run):
    command = [sys.executable, "-m", "minic10.build", "kernel.cu", "--name=small"]
    assert "is no CUDA toolkit with nvcc" in run(*command, cwd=folder, CUDA_HOME=tmp_path, fails=True)
    for name, text in {
        "include/cuda_runtime_api.h": "#define CUDART_VERSION 13000",
        "lib/libcudart.so.13": "",
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    assert f"there is no nvcc in `{tmp_path}/bin`" in run(
        *command, cwd=folder, CUDA_HOME=tmp_path, fails=True
    )
