"""The CUDA toolkit: where it is, and the flags that compile and link with it."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ._build_error import BuildError

# torch passes these too, and which overloads a source finds depends on them.
COMMON_NVCC_FLAGS = [
    "-D__CUDA_NO_HALF_OPERATORS__",
    "-D__CUDA_NO_HALF_CONVERSIONS__",
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "-D__CUDA_NO_HALF2_OPERATORS__",
    "--expt-relaxed-constexpr",
]

# What TORCH_CUDA_ARCH_LIST may say in place of numbers.
_FAMILIES = {
    "Kepler+Tesla": "3.7",
    "Kepler": "3.5+PTX",
    "Maxwell+Tegra": "5.3",
    "Maxwell": "5.0 5.2+PTX",
    "Pascal": "6.0 6.1+PTX",
    "Volta+Tegra": "7.2",
    "Volta": "7.0+PTX",
    "Turing": "7.5+PTX",
    "Ampere+Tegra": "8.7",
    "Ampere": "8.0 8.6+PTX",
    "Ada": "8.9+PTX",
    "Hopper": "9.0+PTX",
    "Blackwell+Tegra": "11.0",
    "Blackwell": "10.0 10.3 12.0 12.1+PTX",
    "Rubin": "10.7+PTX",
}
# With libtorch an extension gets these without asking. Each with the folder of its CUDA 11 or 12 wheel.
_LIBRARIES = {
    "cudart": "cuda_runtime",
    "cublas": "cublas",
    "cublasLt": "cublas",
    "cufft": "cufft",
    "curand": "curand",
    "cusolver": "cusolver",
    "cusparse": "cusparse",
    "nvrtc": "cuda_nvrtc",
}
_CHOOSES_TARGETS = r"--?(gencode|generate-code|arch|gpu-architecture)\b"


def find_home() -> str | None:
    if home := os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
        return home
    if nvcc := shutil.which("nvcc"):
        return str(Path(nvcc).parent.parent)
    return "/usr/local/cuda" if os.path.isdir("/usr/local/cuda") else None


def _output_of(*command: str) -> str:
    """Empty if the program is absent or fails."""
    if not shutil.which(command[0]):
        return ""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stdout if done.returncode == 0 else ""


def flags_for_targets(targets: str) -> list[str]:
    """For a list in the form of TORCH_CUDA_ARCH_LIST."""
    flags = set()
    for word in re.findall(r"[^;\s]+", targets):
        for target in _FAMILIES.get(word, word).split():
            if not (parts := re.fullmatch(r"(\d+)\.(\d[af]?)(\+PTX)?", target)):
                raise BuildError(
                    f"TORCH_CUDA_ARCH_LIST has `{word}`; write it as in `8.0;9.0+PTX` or `Hopper`"
                )
            number = parts[1] + parts[2]
            flags.add(f"-gencode=arch=compute_{number},code=sm_{number}")
            if parts[3]:
                flags.add(f"-gencode=arch=compute_{number},code=compute_{number}")
    return sorted(flags)


@dataclass(frozen=True)
class Toolkit:
    home: Path
    include_folder: Path
    library_folder: Path
    major: int

    @staticmethod
    def find() -> Toolkit:
        home = find_home()
        if home is None:
            raise BuildError("there is no CUDA toolkit: nvcc is not on PATH; install one, or set CUDA_HOME")

        def first(name: str, *folders: str) -> Path:
            # NVIDIA's installer, conda, Debian and PyPI each have a layout of their own.
            for folder in folders:
                for path in sorted(Path(home).glob(f"{folder}/{name}")):
                    return path
            raise BuildError(f"`{home}` is no CUDA toolkit with nvcc: it lacks {name}; set CUDA_HOME to one")

        header = first("cuda_runtime_api.h", "include", "targets/*/include")
        runtime = first("libcudart.so*", "lib64", "targets/*/lib", "lib", "lib/*-linux-gnu")
        version = re.search(r"#define\s+CUDART_VERSION\s+(\d+)", header.read_text(errors="replace"))
        if not version:
            raise BuildError(f"`{header}` does not say which CUDA it is")
        return Toolkit(Path(home), header.parent, runtime.parent, int(version[1]) // 1000)

    def nvcc(self) -> list[str]:
        if chosen := os.environ.get("PYTORCH_NVCC"):
            return shlex.split(chosen)
        path = self.home / "bin" / "nvcc"
        if not path.is_file():
            raise BuildError(
                f"there is no nvcc in `{path.parent}`; install CUDA's compiler, or set CUDA_HOME"
            )
        return [str(path)]

    def include_paths(self) -> list[str]:
        # Naming /usr/include again breaks the standard library's #include_next.
        return [] if self.include_folder == Path("/usr/include") else [str(self.include_folder)]

    def _targets_of_this_machine(self) -> str:
        """Its GPUs, as far as this nvcc knows them. Later ones can run the PTX."""
        listed = _output_of("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
        present = {int(major + minor) for major, minor in re.findall(r"^(\d+)\.(\d)$", listed, re.MULTILINE)}
        known = list(map(int, re.findall(r"compute_(\d+)", _output_of(*self.nvcc(), "--list-gpu-arch"))))
        if not present or not known:
            warnings.warn(
                "no GPU is visible and TORCH_CUDA_ARCH_LIST is not set, so nvcc chooses the target",
                stacklevel=1,
            )
            return ""
        chosen = sorted(min(number, max(known)) for number in present)
        return ";".join(f"{number // 10}.{number % 10}" for number in chosen) + "+PTX"

    def target_flags(self, given: Sequence[str] = ()) -> list[str]:
        if any(re.match(_CHOOSES_TARGETS, flag) for flag in given):
            return []
        targets = os.environ.get("TORCH_CUDA_ARCH_LIST", "").strip()
        return flags_for_targets(self._targets_of_this_machine() if targets in ("", "native") else targets)

    def compile_flags(self, given: Sequence[str]) -> list[str]:
        """`given` comes last, so that its -U can undo a -D. nvcc takes the other options only once."""

        def unless_given(pattern: str, *flags: str) -> Sequence[str]:
            return () if any(re.match(pattern, flag) for flag in given) else flags

        host = os.environ.get("CC")
        return [
            *COMMON_NVCC_FLAGS,
            "-Xcompiler=-fPIC,-fvisibility-inlines-hidden",
            *unless_given(r"--?std\b", "-std=c++20" if self.major >= 12 else "-std=c++17"),
            *unless_given(r"-O|--optimize", "-O2"),
            *(unless_given(r"-ccbin|--compiler-bindir", f"-ccbin={shlex.split(host)[-1]}") if host else ()),
            *self.target_flags(given),
            *given,
        ]

    def link_flags(self, site_packages: str) -> list[str]:
        """See Note [Two CUDA runtimes]. Only the libraries that the extension calls are kept."""
        found = (sorted(self.library_folder.glob(f"lib{name}.so*")) for name in _LIBRARIES)
        wheels = [f"cu{self.major}"] if self.major >= 13 else dict.fromkeys(_LIBRARIES.values())
        # torch's own copies come first, since the first copy of a name to load serves torch too.
        run_path = [*(f"{site_packages}nvidia/{wheel}/lib" for wheel in wheels), str(self.library_folder)]
        return [
            "-Wl,--push-state,--as-needed",
            *(str(paths[0]) for paths in found if paths),
            "-Wl,--pop-state",
            *("-Xlinker", "-rpath", "-Xlinker", ":".join(run_path)),
        ]
