"""Small wheels for the real installers, among them a torch with one symbol of the release that it claims."""

import shutil
import sys
import zipfile
from pathlib import Path

from workshop import PYTHON, runpath

TOOLS = Path(sys.executable).parent
SITE = f"lib/python3.{sys.version_info.minor}/site-packages"
# `c10::cuda::SetDevice`, whose parameters changed in torch 2.3 and 2.8.
SET_DEVICE = {
    "2.2": "_ZN3c104cuda9SetDeviceEi",
    "2.5": "_ZN3c104cuda9SetDeviceEa",
    "2.9": "_ZN3c104cuda9SetDeviceEab",
}
INSTALLERS = {"pip": "pip --python env/bin/python install", "uv": "uv pip install --python env/bin/python"}


def offline(w):
    """The variables of a user whose only index is the folder `wheels`."""
    wheels = w.path("wheels")
    return {
        "PATH": f"{TOOLS}:/usr/bin:/bin",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": wheels,
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": wheels,
        "UV_CACHE_DIR": w.path("cache"),
    }


def pack_wheel(w, name, version, requires=(), folder="wheels", tag="py3-none-any"):
    """Moves all of source/ into a wheel."""
    source = w.root / "source"
    w.record_wheel("source", name, version, *source.rglob("*.so*"), requires=requires)
    stem = f"{name.replace('-', '_')}-{version}"
    records = f"source/{stem}.dist-info"
    w.write(f"{records}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
    (w.root / records / "INSTALLER").unlink()
    files = [str(path.relative_to(source)) for path in source.rglob("*") if path.is_file()]
    listed = (w.root / records / "RECORD").read_text()
    w.write(f"{records}/RECORD", listed + "".join(f"{file},,\n" for file in files if file not in listed))
    wheel = w.root / folder / f"{stem}-{tag}.whl"
    wheel.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(wheel, "w") as archive:
        for file in files:
            archive.write(source / file, file)
    shutil.rmtree(source)
    return wheel


def torch_wheel(w, version, symbol=None):
    symbol = symbol or SET_DEVICE[version.rsplit(".", 1)[0]]
    core = w.library("source/torch/lib/libtorch_cpu.so", "int core;")
    cuda = w.library("source/torch/lib/libc10_cuda.so", f"int {symbol}(void) {{ return 0; }}")
    w.extension("source/torch/_C", core, cuda, runpath("$ORIGIN/lib"))
    w.write("source/torch/__init__.py", "from . import _C\n")
    return pack_wheel(w, "torch", version)


def companion_wheel(w, name, version, built_for, requires=(), **packing):
    """An extension that calls into the torch `built_for`, and finds it only once that is imported."""
    symbol = SET_DEVICE.get(built_for, built_for)
    cuda = w.library("linked/libc10_cuda.so", f"int {symbol}(void) {{ return 0; }}")
    w.extension(f"source/{name}/_ops", cuda, calls=symbol)
    w.write(f"source/{name}/__init__.py", "import torch\nfrom . import _ops\n")
    return pack_wheel(w, name, version, requires, **packing)


def install(w, installer, *specifications):
    """Into env/, with no regard to what they require."""
    if not (w.root / "env").exists():
        w.must(PYTHON, "-m", "venv", "--without-pip", "env")
    w.must(*INSTALLERS[installer].split(), "--no-deps", *specifications, env=offline(w))


def imports(w, name):
    return w.run("env/bin/python", "-c", f"import {name}").returncode == 0


def installed(w):
    return sorted(path.stem for path in (w.root / "env" / SITE).glob("*.dist-info"))
