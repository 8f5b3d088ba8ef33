"""The real dynamic loaders that the model is held to."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from elf_writer import AARCH64, X86_64
from workshop import DEV_CACHE, needs


@dataclass(frozen=True)
class Loader:
    name: str
    interpreter: str
    libraries: tuple
    machine: int = X86_64
    ldconfig: str | None = None

    @property
    def is_musl(self):
        return self.name == "musl"

    def require(self):
        needs(self.interpreter, f"{self.interpreter} is absent: ./dev test --full installs it")
        if self is ARM:
            needs("/usr/bin/qemu-aarch64")
        return self

    def run(self, w, argv, env, **options):
        if self is not ARM:
            return w.run(*argv, env=env, **options)
        # The variables must reach the guest's loader alone. The model assumes a baseline CPU.
        settings = [word for name, value in env.items() for word in ("-E", f"{name}={value}")]
        return w.run("qemu-aarch64", "-cpu", "cortex-a53", *settings, *argv, **options)

    def build_driver(self, w):
        target = "x86_64-linux-gnu" if self.machine == X86_64 else "aarch64-linux-gnu"
        flags = ["-O1", "-fPIC", "-shared", "-nostdlib", "-ffreestanding", "-fuse-ld=lld", "-Wl,-z,now"]
        w.must(
            "clang",
            f"--target={target}",
            *flags,
            Path(__file__).with_name("layout_driver.c"),
            "-o",
            "driver.so",
        )
        return w.path("driver.so")


def glibc(name, folder, loader="ld-linux-x86-64.so.2", **facts):
    # 2.17 lets libdl call dlopen only once something has asked for it by that name.
    libraries = (f"{folder}/libc.so.6", f"{folder}/libdl.so.2", "libdl.so.2")
    return Loader(name, f"{folder}/{loader}", libraries, **facts)


def enterprise_linux(release):
    sysroot = DEV_CACHE / f"conda/glibc-{release}/x86_64-conda-linux-gnu/sysroot"
    return glibc(f"glibc-{release}", sysroot / "lib64", ldconfig=str(sysroot / "sbin/ldconfig"))


# on_aarch64.sh sets this, in a namespace where AArch64 programs start like any other.
ARM_LDCONFIG = os.environ.get("LDPROOF_AARCH64_LDCONFIG")
HOST = (
    glibc("host", "/lib/aarch64-linux-gnu", "ld-linux-aarch64.so.1", machine=AARCH64, ldconfig=ARM_LDCONFIG)
    if ARM_LDCONFIG
    else glibc("host", "/lib/x86_64-linux-gnu", ldconfig="/sbin/ldconfig")
)
MUSL = Loader("musl", "/lib/ld-musl-x86_64.so.1", ("libc.so",))
ARM = glibc("aarch64", "/usr/aarch64-linux-gnu/lib", "ld-linux-aarch64.so.1", machine=AARCH64)
OTHER_RELEASES = [enterprise_linux(release) for release in ("2.17", "2.28", "2.34", "2.39")]


def parameters(always, under_full):
    return [pytest.param(loader, id=loader.name) for loader in always] + [
        pytest.param(loader, id=loader.name, marks=pytest.mark.full) for loader in under_full
    ]
