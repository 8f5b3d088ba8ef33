"""The part of minic10.cpp_extension that needs setuptools."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ._toolchain import CUDA_SUFFIXES, BuildError, compile_flags, include_paths, link_flags

if TYPE_CHECKING:
    Extension: Any
    build_ext: Any
else:
    from setuptools import Extension
    from setuptools.command.build_ext import build_ext

_LIMITED_API = "-DPy_LIMITED_API"


def CppExtension(
    name: str, sources: Sequence[str], *args: Any, static: bool | None = None, **kwargs: Any
) -> Any:
    """A setuptools.Extension built against minic10. `static` defaults to whether MINIC10_STATIC is 1."""
    if static is None:
        static = os.environ.get("MINIC10_STATIC") == "1"
    given = kwargs.get("extra_compile_args") or []
    flags = given.get("cxx", []) if isinstance(given, dict) else given
    limited = [flag for flag in flags if flag.startswith(_LIMITED_API)]
    is_abi3 = bool(kwargs.get("py_limited_api"))
    if static:
        # The private copy of minic10 is for one Python version.
        flags, is_abi3 = [flag for flag in flags if flag not in limited], False
    elif is_abi3 and not limited and "Py_LIMITED_API" not in dict(kwargs.get("define_macros") or []):
        flags = [*flags, f"{_LIMITED_API}=0x03090000"]
    kwargs.update(
        extra_compile_args=compile_flags(name, flags),
        extra_link_args=[
            *(kwargs.get("extra_link_args") or []),
            *link_flags(name, static, flags),
        ],
        include_dirs=[*(kwargs.get("include_dirs") or []), *include_paths()],
        language="c++",
        py_limited_api=is_abi3,
    )
    return Extension(name, list(sources), *args, **kwargs)


def CUDAExtension(name: str, sources: Sequence[str], *args: Any, **kwargs: Any) -> Any:
    """Lets a setup.py that also describes a CUDA extension run. BuildExtension leaves that one out."""
    return CppExtension(name, sources, *args, **kwargs)


class BuildExtension(build_ext):  # type: ignore[misc]
    """setuptools' build_ext, under the name and with the options that torch's has."""

    no_python_abi_suffix = False

    @classmethod
    def with_options(cls, no_python_abi_suffix: bool = False, **_options: Any) -> type[BuildExtension]:
        """torch's other options choose how to run the compiler, and are ignored."""
        return type(cls.__name__, (cls,), {"no_python_abi_suffix": no_python_abi_suffix})

    def get_ext_filename(self, name: str) -> str:
        path: str = super().get_ext_filename(name)
        return name.replace(".", "/") + ".so" if self.no_python_abi_suffix else path

    def finalize_options(self) -> None:
        extensions = self.distribution.ext_modules or []
        for_gpu = [e for e in extensions if any(str(source).endswith(CUDA_SUFFIXES) for source in e.sources)]
        names = ", ".join(extension.name for extension in for_gpu)
        if for_gpu and len(for_gpu) == len(extensions):
            raise BuildError(
                f"{names} has GPU sources, and minic10 builds only CPU code; list only the C++ ones"
            )
        if for_gpu:
            warnings.warn(f"minic10 builds only CPU code, so {names} is left out", stacklevel=1)
            self.distribution.ext_modules = [
                extension for extension in extensions if extension not in for_gpu
            ]
        self._keep_the_wheel_tag_true()
        super().finalize_options()

    def _keep_the_wheel_tag_true(self) -> None:
        wheel = self.distribution.get_command_obj("bdist_wheel", create=False)
        bound = [e.name for e in self.distribution.ext_modules or [] if not e.py_limited_api]
        if bound and getattr(wheel, "py_limited_api", False):
            warnings.warn(
                f"{', '.join(bound)} is for this Python only, so the wheel is not abi3", stacklevel=1
            )
            wheel.py_limited_api = False
