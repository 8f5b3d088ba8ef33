"""Builds recording_runtime.cpp, and reads its journal in a process that has it preloaded."""

import ctypes
import re
import subprocess
from pathlib import Path

from minic10._cuda import Toolkit

HERE = Path(__file__).resolve().parent


def build(folder, other_headers=()):
    """`other_headers` are those of torch's CUDA, where that is another major than the toolkit's."""
    toolkit = Toolkit.find().include_folder
    compiler = ["c++", "-std=c++20", "-O1", "-fPIC"]
    objects = []
    for number, headers in enumerate([toolkit, *other_headers]):
        objects.append(folder / f"properties{number}.o")
        source = HERE / "recording_properties.cpp"
        subprocess.check_call([*compiler, f"-I{headers}", f"-I{toolkit}", "-c", source, "-o", objects[-1]])
    library = folder / "libcuda.so.1"
    source = HERE / "recording_runtime.cpp"
    subprocess.check_call([*compiler, "-shared", source, *objects, "-Wl,-soname,libcuda.so.1", "-o", library])
    return library


def _short_name(match):
    return match[2][: int(match[1])]


def take_journal():
    """Its lines since the last call. Our kernels' names lose their types, which differ between builds."""
    take = ctypes.CDLL(None).take_journal
    take.restype = ctypes.c_char_p
    return re.sub(r"_ZN3own(\d+)(\S+)", _short_name, take().decode()).splitlines()


def offset_of(tensor):
    offset = ctypes.CDLL(None).device_offset
    offset.restype = ctypes.c_size_t
    return offset(ctypes.c_void_p(tensor.data_ptr()))
