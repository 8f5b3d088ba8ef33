"""Writes small shared objects and programs that real loaders run, for x86-64 and AArch64.

A linker would take a hundred times as long, and would refuse many of the combinations that a loader accepts.
Every definition yields its own address: a function returns it, and a variable holds it. A table behind a
program header of its own tells layout_driver.c where each reference is, so the driver can see what it got.
"""

from __future__ import annotations

import struct
from dataclasses import dataclass, field

X86_64, AARCH64 = 62, 183
GLOBAL, WEAK, UNIQUE = 1, 2, 10
NEEDED, SONAME, RPATH, SYMBOLIC, DEBUG, RUNPATH, FLAGS = 1, 14, 15, 16, 21, 29, 30
FLAGS_1, AUXILIARY, FILTER = 0x6FFFFFFB, 0x7FFFFFFD, 0x7FFFFFFF
PROBE_SEGMENT = 0x6C647072
RELOCATION_TYPES = {
    X86_64: {"copy": 5, "address": 6, "call": 7, "relative": 8},
    AARCH64: {"copy": 1024, "address": 1025, "call": 1026, "relative": 1027},
}


@dataclass
class Symbol:
    name: str
    defined: bool = False
    binding: int = GLOBAL
    protected: bool = False
    version: str | None = None
    version_file: str | None = None  # for a version that is needed, not defined
    is_default: bool = True
    use: str | None = None  # "address", "call" or "copy"

    @property
    def is_data(self):
        return self.name.startswith("data")


@dataclass
class Module:
    machine: int
    tags: list = field(default_factory=list)  # (tag, text or number)
    symbols: list = field(default_factory=list)
    versions: list = field(default_factory=list)
    weak_versions: bool = False
    gnu_hash: bool = True
    interpreter: str | None = None

    @property
    def references(self):
        """In the order of the driver's table."""
        return [symbol for symbol in self.symbols if symbol.use]


def gnu_hash(name):
    value = 5381
    for byte in name.encode():
        value = (value * 33 + byte) & 0xFFFFFFFF
    return value


def sysv_hash(name):
    value = 0
    for byte in name.encode():
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
    return value


def words(code, *values):
    return struct.pack(f"<{len(values)}{code}", *values)


class X86Code:
    """Each method gives the code for address `at`."""

    own_address = bytes.fromhex("488d05f9ffffff c3")

    def through(self, opcode, at, slot):
        return bytes.fromhex(opcode) + words("i", slot - at - 6)

    def resolver(self, at, got):
        return self.through("ff35", at, got + 8) + self.through("ff25", at + 6, got + 16)

    def stub(self, at, slot, index, resolver):
        """Also returns what the slot holds until it is bound."""
        return self.through("ff25", at, slot) + struct.pack(
            "<BiBi", 0x68, index, 0xE9, resolver - at - 16
        ), at + 6

    def forward(self, at, slot):
        """A true call, since dlopen knows its caller by the return address."""
        return b"\x50" + self.through("ff15", at + 1, slot) + b"\x59\xc3"

    def start(self, at, slot):
        return bytes.fromhex("4889e7") + self.through("ff15", at + 3, slot)


class ArmCode:
    own_address = words("I", 0x10000000, 0xD65F03C0)

    def load(self, at, slot):
        """adr x16, slot; ldr x17, [x16]"""
        return words("I", 0x10000010 | ((slot - at) >> 2 & 0x7FFFF) << 5, 0xF9400211)

    def resolver(self, at, got):
        return words("I", 0xA9BF7BF0) + self.load(at + 4, got + 16) + words("I", 0xD61F0220)

    def stub(self, at, slot, index, resolver):
        return self.load(at, slot) + words("I", 0xD61F0220), resolver

    def forward(self, at, slot):
        return (
            words("I", 0xA9BF7BFD) + self.load(at + 4, slot) + words("I", 0xD63F0220, 0xA8C17BFD, 0xD65F03C0)
        )

    def start(self, at, slot):
        return words("I", 0x910003E0) + self.load(at + 4, slot) + words("I", 0xD63F0220)


class Writer:
    def __init__(self, module):
        self.module = module
        self.image = bytearray(64 + 6 * 56)
        self.strings = bytearray(1)
        self.tags = [(tag, self.string(v) if isinstance(v, str) else v) for tag, v in module.tags]
        self.helpers = [Symbol("dlopen", use="address")]
        if module.interpreter:
            self.helpers.append(Symbol("driver_start", use="address"))
            self.tags.append((DEBUG, 0))
        # A GNU hash table covers the defined symbols, which come last, sorted by bucket.
        self.symbols = sorted(module.symbols + self.helpers, key=lambda s: (s.defined, gnu_hash(s.name) % 3))
        self.values, self.probes = {}, {}
        self.relocations = {"eager": b"", "lazy": b""}

    @property
    def end(self):
        return len(self.image)

    def add(self, content):
        at = self.end
        self.image += content + bytes(-len(content) % 8)
        return at

    def string(self, text):
        self.strings += text.encode() + b"\0"
        return len(self.strings) - len(text.encode()) - 1

    def relocate(self, at, kind, index=0, addend=0):
        entry = struct.pack("<QIIq", at, RELOCATION_TYPES[self.module.machine][kind], index, addend)
        self.relocations["lazy" if kind == "call" else "eager"] += entry

    def add_code_and_data(self, code):
        for index, symbol in enumerate(self.symbols, 1):
            if symbol.defined:
                at = self.values[index] = self.add(bytes(8) if symbol.is_data else code.own_address)
                if symbol.is_data and symbol.use != "copy":
                    self.relocate(at, "relative", addend=at)
        calls = [(index, symbol) for index, symbol in enumerate(self.symbols, 1) if symbol.use == "call"]
        got = self.add(bytes(8 * (3 + len(calls))))
        resolver = self.add(code.resolver(self.end, got))
        for number, (index, symbol) in enumerate(calls):
            slot = got + 8 * (3 + number)
            stub, unbound = code.stub(self.end, slot, number, resolver)
            struct.pack_into("<Q", self.image, slot, unbound)
            self.relocate(slot, "call", index)
            self.probes[id(symbol)] = (1, self.add(stub))
        for index, symbol in enumerate(self.symbols, 1):
            if symbol.use in ("address", "copy"):
                slot = self.values[index] if symbol.use == "copy" else self.add(bytes(8))
                self.relocate(slot, symbol.use, index)
                self.probes[id(symbol)] = (0, slot)
        eager, lazy = self.relocations.values()
        self.tags += [(7, self.add(eager)), (8, len(eager)), (9, 24)]
        if lazy:
            self.tags += [(3, got), (20, 7), (23, self.add(lazy)), (2, len(lazy))]

    def add_versions(self):
        numbers, table = {(None, None): 1}, b""
        for number, name in enumerate(["base", *self.module.versions] if self.module.versions else [], 1):
            numbers[name, None] = number
            step = 28 * (number <= len(self.module.versions))
            table += struct.pack(
                "<4H5I", 1, number == 1, number, 1, sysv_hash(name), 20, step, self.string(name), 0
            )
        if table:
            self.tags += [(0x6FFFFFFC, self.add(table)), (0x6FFFFFFD, len(table) // 28)]
        needs, table = sorted({(s.version, s.version_file) for s in self.symbols if s.version_file}), b""
        for position, (name, file) in enumerate(needs, 1):
            number = numbers[name, file] = len(self.module.versions) + 1 + position
            table += struct.pack("<HHIII", 1, 1, self.string(file), 16, 32 * (position < len(needs)))
            flags = 2 * self.module.weak_versions
            table += struct.pack("<IHHII", sysv_hash(name), flags, number, self.string(name), 0)
        if table:
            self.tags += [(0x6FFFFFFE, self.add(table)), (0x6FFFFFFF, len(needs))]
        if len(numbers) > 1:
            indexes = [numbers[s.version, s.version_file] | (not s.is_default) << 15 for s in self.symbols]
            self.tags.append((0x6FFFFFF0, self.add(words("H", 0, *indexes))))

    def add_symbols(self):
        table = bytes(24)
        for index, s in enumerate(self.symbols, 1):
            info = s.binding << 4 | (1 if s.is_data else 2)
            place = (s.defined, self.values.get(index, 0), 8 * s.defined)
            table += struct.pack("<IBBHQQ", self.string(s.name), info, 3 * s.protected, *place)
        self.tags += [(6, self.add(table)), (11, 24)]
        if not self.module.gnu_hash:
            buckets, chains = [0] * 3, [0]
            for index, symbol in enumerate(self.symbols, 1):
                chains.append(buckets[sysv_hash(symbol.name) % 3])
                buckets[sysv_hash(symbol.name) % 3] = index
            self.tags.append((4, self.add(words("I", 3, len(chains), *buckets, *chains))))
            return
        hashes = [gnu_hash(s.name) for s in self.symbols if s.defined]
        first, bloom, buckets, chains = len(self.symbols) + 1 - len(hashes), 0, [0] * 3, []
        for i, value in enumerate(hashes):
            bloom |= 1 << value % 64 | 1 << (value >> 6) % 64
            buckets[value % 3] = buckets[value % 3] or first + i
            chains.append(value & ~1 | (i + 1 == len(hashes) or hashes[i + 1] % 3 != value % 3))
        table = words("I", 3, first, 1, 6) + words("Q", bloom) + words("I", *buckets, *chains)
        self.tags.append((0x6FFFFEF5, self.add(table)))

    def write(self):
        module = self.module
        code = X86Code() if module.machine == X86_64 else ArmCode()
        self.add_code_and_data(code)
        slots = [self.probes[id(helper)][1] for helper in self.helpers]
        opener = self.add(code.forward(self.end, slots[0]))
        entry = self.add(code.start(self.end, slots[1])) if module.interpreter else 0
        probes = [number for symbol in module.references for number in self.probes[id(symbol)]]
        table = self.add(words("Q", opener, len(module.references), *probes))
        self.add_symbols()
        self.add_versions()
        self.tags += [(5, self.add(self.strings)), (10, len(self.strings)), (0, 0)]
        dynamic = self.add(words("Q", *(number for tag in self.tags for number in tag)))
        segments = []
        if module.interpreter:
            path = module.interpreter.encode() + b"\0"
            segments = [(6, 4, 64, 6 * 56, 8), (3, 4, self.add(path), len(path), 1)]
        segments += [
            (1, 7, 0, self.end, 0x1000),
            (2, 6, dynamic, 16 * len(self.tags), 8),
            (0x6474E551, 6, 0, 0, 16),
            (PROBE_SEGMENT, 4, table, 16, 8),
        ]
        header = (b"\x7fELF\2\1\1", 3, module.machine, 1, entry, 64, 0, 0, 64, 56, len(segments), 64, 0, 0)
        struct.pack_into("<16sHHIQQQI6H", self.image, 0, *header)
        for i, (kind, flags, at, size, alignment) in enumerate(segments):
            struct.pack_into("<II6Q", self.image, 64 + 56 * i, kind, flags, at, at, at, size, size, alignment)
        return bytes(self.image)


def write_module(module):
    return Writer(module).write()
