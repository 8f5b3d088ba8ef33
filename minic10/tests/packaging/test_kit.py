"""The installed C++ kit: headers, libraries, pkg-config and CMake."""

import importlib.util
import platform
import re
import shutil
from pathlib import Path

import pytest

TORCH = Path(importlib.util.find_spec("torch").origin).parent

CALLS_BY_NAME = """
#include <torch/torch.h>
int main() {
  const auto neg = c10::Dispatcher::singleton().findSchemaOrThrow("aten::neg", "");
  std::cout << neg.typed<at::Tensor(const at::Tensor&)>().call(torch::ones({1})).item();
}
"""


@pytest.fixture
def flags(prefix, run):
    return lambda *query: run("pkg-config", *query, PKG_CONFIG_PATH=prefix / "lib/pkgconfig").split()


@pytest.mark.parametrize("path", ["tests/fixtures/parity.cpp", "examples/fit/fit.cpp"])
def test_one_program_prints_the_same_with_libtorch(path, source, tmp_path, run, flags):
    program = source / path
    run("c++", program, *flags("--cflags", "--libs", "minic10-torch"), "-o", tmp_path / "ours")
    includes = [f"-I{TORCH}/include", f"-I{TORCH}/include/torch/csrc/api/include"]
    run("ccache", "c++", "-std=c++20", "-c", program, *includes, "-o", tmp_path / "theirs.o")
    run(
        "c++",
        tmp_path / "theirs.o",
        f"-L{TORCH}/lib",
        f"-Wl,-rpath,{TORCH}/lib",
        "-ltorch_cpu",
        "-lc10",
        "-o",
        tmp_path / "theirs",
    )
    assert run(tmp_path / "ours").splitlines() == run(tmp_path / "theirs").splitlines()


def test_the_dlpack_structs_match_torchs_header(tmp_path, run, flags):
    layouts = {
        ("Version", "DLPackVersion"): "major minor",
        ("DataType", "DLDataType"): "code bits lanes",
        (
            "Array",
            "DLTensor",
        ): "data device_kind=device.device_type device_index=device.device_id rank=ndim dtype "
        "sizes=shape strides byte_offset",
        ("LegacyManaged", "DLManagedTensor"): "array=dl_tensor context=manager_ctx deleter",
        ("Managed", "DLManagedTensorVersioned"): "version context=manager_ctx deleter flags array=dl_tensor",
        ("ExchangeApi", "DLPackExchangeAPI"): "version=header.version older=header.prev_api "
        "managed_from_object=managed_tensor_from_py_object_no_sync "
        "object_from_managed=managed_tensor_to_py_object_no_sync "
        "borrow_from_object=dltensor_from_py_object_no_sync",
    }
    constants = (
        "kCpu=kDLCPU kCuda=kDLCUDA kCudaHost=kDLCUDAHost kRocm=kDLROCM kRocmHost=kDLROCMHost kSigned=kDLInt "
    )
    constants += (
        "kUnsigned=kDLUInt kIeeeFloat=kDLFloat kBrainFloat=kDLBfloat kComplex=kDLComplex kBoolean=kDLBool "
    )
    constants += "kReadOnly=DLPACK_FLAG_BITMASK_READ_ONLY kIsCopy=DLPACK_FLAG_BITMASK_IS_COPIED"
    claims = ["int({}) == int({})".format(*pair.split("=")) for pair in constants.split()]
    for (ours, theirs), fields in layouts.items():
        claims.append(f"sizeof({ours}) == sizeof({theirs})")
        for names in (field.split("=") for field in fields.split()):
            claims.append(f"offsetof({ours}, {names[0]}) == offsetof({theirs}, {names[-1]})")
    lines = [
        f'#include "{TORCH}/include/ATen/dlpack.h"',
        "#include <minic10/python/DLPack.h>",
        "using namespace minic10::dlpack;",
    ]
    (tmp_path / "layout.cpp").write_text("\n".join(lines + [f"static_assert({claim});" for claim in claims]))
    run("c++", "-fsyntax-only", tmp_path / "layout.cpp", *flags("--cflags", "minic10"))


@pytest.mark.parametrize("standard", ["c++17", "c++20"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_public_headers_compile_cleanly(compiler, standard, source, prefix, tmp_path, run, flags, full):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    command = [
        compiler,
        f"-std={standard}",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-fsyntax-only",
        *flags("--cflags", "minic10-torch"),
    ]
    run(*command, source / "tests/fixtures/parity.cpp")
    if full and (compiler, standard) == ("g++", "c++17"):
        for header in (source / "include").rglob("*.h"):
            if header.parent.name != "python":
                (tmp_path / "alone.cpp").write_text(f"#include <{header.relative_to(source / 'include')}>\n")
                run(*command, tmp_path / "alone.cpp")


def test_what_is_not_supported_fails_to_compile(tmp_path, run, flags):
    (tmp_path / "grad.cpp").write_text("#include <torch/torch.h>\nvoid f() { torch::nn::Linear(1, 1); }")
    assert "torch::nn" in run(
        "c++", "-fsyntax-only", tmp_path / "grad.cpp", *flags("--cflags", "minic10-torch"), fails=True
    )


@pytest.mark.parametrize("library", ["libminic10.so", "libminic10_cpu.so"])
def test_the_libraries_export_and_need_only_what_they_should(library, prefix, run):
    path = prefix / "lib" / library
    exported = [line.split(maxsplit=2)[2] for line in run("nm", "-DC", "--defined-only", path).splitlines()]
    kinds = ("", "vtable for ", "typeinfo for ", "typeinfo name for ")
    assert (
        exported
        and [s for s in exported if not s.startswith(tuple(f"{kind}minic10::abi0::" for kind in kinds))] == []
    )
    dynamic = run("readelf", "-d", path)
    assert f"[{library}.0]" in dynamic and "runpath: [$ORIGIN]" in dynamic
    assert "omp" not in dynamic and "hwy" not in dynamic


def test_wider_instructions_stay_in_the_kernels_of_their_level(prefix, run):
    """Note [No instruction leaks]. Every AVX mnemonic starts with v."""
    if platform.machine() != "x86_64":
        pytest.skip("the levels are those of x86-64")
    listing = run("objdump", "-d", "--no-show-raw-insn", prefix / "lib/libminic10_cpu.so")
    functions = re.split(r"\n\w+ <(.*)>:\n", listing)[1:]
    wide = [name for name, body in zip(functions[::2], functions[1::2]) if ":\tv" in body]
    assert wide and [name for name in wide if "N_AVX" not in name] == []


def test_the_libraries_are_small(prefix):
    assert sum(path.stat().st_size for path in (prefix / "lib").glob("*.so.0")) < 10_000_000


def test_cmake_targets_keep_the_registrations(prefix, tmp_path, run):
    (tmp_path / "main.cpp").write_text(CALLS_BY_NAME)
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.25)
        project(user CXX)
        find_package(minic10 0.1 REQUIRED)
        foreach(target torch torch_static)
          add_executable(${target} main.cpp)
          target_link_libraries(${target} minic10::${target})
        endforeach()
        minic10_add_global_deps(plugin minic10::cpu)
    """)
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build", "-j1")
    assert run(tmp_path / "build/torch") == run(tmp_path / "build/torch_static") == "-1"
    assert "libminic10" not in run("readelf", "-d", tmp_path / "build/torch_static")
    assert "libminic10_cpu.so.0" in run("readelf", "-d", tmp_path / "build/libplugin_global_deps.so")


def test_a_static_link_through_pkg_config_keeps_them_too(tmp_path, run, flags):
    (tmp_path / "main.cpp").write_text(CALLS_BY_NAME)
    run(
        "c++",
        "-static",
        tmp_path / "main.cpp",
        *flags("--static", "--cflags", "--libs", "minic10-torch"),
        "-o",
        tmp_path / "main",
    )
    assert run(tmp_path / "main") == "-1"
