"""The ELF reader against readelf, for each word size, byte order and kind of table."""

import random
import re
import struct
from pathlib import Path

import pytest
from workshop import LDPROOF

SOURCE = """extern int outside, other(void);
    static int a, b, c;
    int* table[] = {&a, &b, &c, &outside};
    int old(void) { return other(); }
    __attribute__((weak)) int newer(void) { return outside; }
    __attribute__((visibility("hidden"))) int secret(void) { return 0; }"""
TARGETS = {
    "x86_64-linux-gnu": "64 bit, little-endian",
    "i686-linux-gnu": "32 bit, little-endian",
    "aarch64-linux-gnu": "64 bit, little-endian",
    "aarch64_be-linux-gnu": "64 bit, big-endian",
    "armv7-linux-gnueabihf": "32 bit, little-endian",
    "powerpc-linux-gnu": "32 bit, big-endian",
    "powerpc64-linux-gnu": "64 bit, big-endian",
}


def build(w, target, *flags):
    common = [f"--target={target}", "-fuse-ld=lld", "-nostdlib"]
    base = w.library("libbase.so.3", "int outside; int other(void) { return 0; }", *common, compiler="clang")
    versions = w.version_script("V1 { old; table; }; V2 { newer; } V1;")
    extras = [base, versions, "-Wl,--build-id=sha1,--enable-new-dtags,-rpath,$ORIGIN/x"]
    return w.library("libsample.so.1", SOURCE, *common, *extras, *flags, compiler="clang")


def facts(w, path):
    return dict(
        line.split(None, 1)
        for line in w.must(LDPROOF, "identify", path).replace("build ID", "ID").splitlines()[1:]
        if line
    )


def drop_section_headers(path):
    image = bytearray(Path(path).read_bytes())
    offset, size, rest = (40, 8, 60) if image[4] == 2 else (32, 4, 48)
    image[offset : offset + size], image[rest : rest + 4] = bytes(size), bytes(4)
    Path(path).write_bytes(image)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("tables", ["--hash-style=gnu", "--hash-style=sysv,--pack-dyn-relocs=relr"])
def test_facts_match_readelf(w, target, tables):
    library = build(w, target, f"-Wl,{tables}")
    dump = w.must("readelf", "-W", "--dynamic", "--notes", "--dyn-syms", "--relocs", library)
    exported = re.findall(r"(?:GLOBAL|WEAK) +DEFAULT +(?:\[.*\] +)?\d+ ", dump)
    lookups = {
        (name, "SLOT" in kind) for kind, name in re.findall(r" (R_\w+) +[0-9a-f]{8,} +([a-z]\S*)", dump)
    }
    relative = dump.count("_RELATIVE") + sum(map(int, re.findall(r"(\d+) offsets?", dump)))
    assert ("(RELR)" in dump) == ("relr" in tables) and relative >= 3

    found = facts(w, library)
    assert found["ELF"].endswith(TARGETS[target])
    assert found["ID"] == re.search(r"Build ID: (\w+)", dump)[1]
    assert (found["SONAME"], found["needs"], found["RUNPATH"]) == tuple(
        re.search(rf"\({tag}\).*\[(.*)\]", dump)[1] for tag in ("SONAME", "NEEDED", "RUNPATH")
    )
    assert found["versions"] == "V1 and V2"
    assert (
        found["symbols"]
        == f"{len(exported)} exported, {len(lookups)} lookups, {relative} relative relocations"
    )

    drop_section_headers(library)
    stripped = facts(w, library)
    assert {**stripped, "SHA-256": ""} == {**found, "SHA-256": ""}


def test_damage_gets_an_answer_or_one_line(w):
    image, generator, names = Path(build(w, "x86_64-linux-gnu")).read_bytes(), random.Random(1), []
    for number in range(400):
        damaged = bytearray(image)
        for _ in range(generator.randint(1, 6)):
            value = generator.choice([0, 1, 0xFF, 0x7FFFFFFF, 0xFFFFFFFF, generator.getrandbits(12)])
            struct.pack_into("<I", damaged, 4 * generator.randrange(1, len(image) // 4), value)
        names.append(
            w.write(f"damaged/lib{number}.so", damaged[: generator.choice([None] * 7 + [number * 5])])
        )
    for command in ("identify", "check"):
        done = w.run(LDPROOF, command, *names)
        assert done.returncode in (1, 2), done.stderr
        assert all(re.match(r"ldproof: `\S+\.so`: \w", line) for line in done.stderr.splitlines()), (
            done.stderr
        )
