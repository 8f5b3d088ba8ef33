"""The shape of the sources."""

import re

LAYERS = ["util", "core", "cpu", "ops", "autograd", "python", "compat"]


def test_includes_flow_one_way(source):
    includes = [
        (layer, included, path.name)
        for layer in LAYERS
        for folder in (source / layer, source / "include/minic10" / layer)
        for path in folder.rglob("*")
        if path.suffix in (".h", ".cpp", ".c")
        for included in re.findall(r'#include (?:"|<minic10/)(\w+)/', path.read_text())
        if included in LAYERS
    ]
    assert includes
    assert [entry for entry in includes if LAYERS.index(entry[1]) > LAYERS.index(entry[0])] == []
