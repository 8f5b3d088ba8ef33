"""Builds a PyTorch C++ extension against minic10: python -m minic10.build SOURCES... --name NAME -o DIR."""

from __future__ import annotations

import argparse
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from ._build_error import BuildError
from ._toolchain import build_extension


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m minic10.build",
        description="Builds a PyTorch C++ extension for every torch release, and prints its path.",
        epilog="It reads CXX, CXXFLAGS, LDFLAGS, MAX_JOBS, CUDA_HOME and TORCH_CUDA_ARCH_LIST.",
    )
    parser.add_argument("sources", nargs="+", metavar="SOURCE")
    parser.add_argument("--name", required=True, help="the module's name, and TORCH_EXTENSION_NAME")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path(), metavar="DIR", help="default: this folder"
    )
    parser.add_argument("--static", action="store_true", help="put a private copy of minic10 inside")
    parser.add_argument("-I", dest="includes", action="append", default=[], metavar="DIR")
    parser.add_argument("-D", dest="macros", action="append", default=[], metavar="NAME[=VALUE]")
    parser.add_argument("--cflags", action="append", default=[], help="as in --cflags='-O3 -fopenmp'")
    parser.add_argument("--cuda-cflags", action="append", default=[], help="as in --cuda-cflags=-lineinfo")
    parser.add_argument("--with-cuda", action="store_true", help="use CUDA's runtime without a .cu source")
    parser.add_argument("--ldflags", action="append", default=[], help="as in --ldflags=-lz")
    parser.add_argument("-v", "--verbose", action="store_true", help="print each command")
    options = parser.parse_args(arguments)

    cflags = [f"-I{folder}" for folder in options.includes] + [f"-D{macro}" for macro in options.macros]
    try:
        built = build_extension(
            options.name,
            options.sources,
            options.output,
            cflags=cflags + shlex.split(" ".join(options.cflags)),
            cuda_cflags=cflags + shlex.split(" ".join(options.cuda_cflags)),
            with_cuda=options.with_cuda,
            ldflags=shlex.split(" ".join(options.ldflags)),
            static=options.static,
            verbose=options.verbose,
        )
    except (BuildError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    print(built)
    return 0


if __name__ == "__main__":
    sys.exit(main())
