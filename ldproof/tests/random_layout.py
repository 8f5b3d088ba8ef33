"""One seed gives one tree of libraries, a program, its environment and its dlopen calls."""

import os
import random
from pathlib import Path

import elf_writer as elf
from elf_writer import Module, Symbol

FOLDERS = ["a", "b", "c", "deep/d", "bin"]
SUBFOLDERS = [f"glibc-hwcaps/x86-64-v{level}" for level in (2, 3, 4)]
SUBFOLDERS += ["tls", "x86_64", "tls/x86_64", "haswell", "aarch64", "lib64", "lib/x86_64-linux-gnu"]
SYMBOLS = [f"function{i}" for i in range(5)] + [f"data{i}" for i in range(3)]
VERSIONS = ["V1", "V2", "V3"]
MODES = {"lazy": 1, "now": 2, "noload": 4, "deepbind": 8, "global": 0x100}


class Layout:
    def __init__(self, seed, root, loader, driver):
        self.random, self.root, self.loader = random.Random(seed), Path(root), loader
        self.modules = {}  # by real path
        # Without calm layouts, few would get far enough to show their bindings.
        self.trouble = self.pick([0, 0, 0.3, 1])
        # 2.17 cannot take back a failed dlopen that met a unique symbol, and keeps it half relocated.
        # Nor does its dlopen relocate a filter's target. There, a layout has those two or dlopen calls.
        self.is_ancient = loader.name == "glibc-2.17"
        self.has_rarities = not self.is_ancient or self.chance(0.3)
        # A filter can swap two loaded files that answer to one name, which the model does not follow.
        self.has_filters = self.has_rarities and self.chance(0.35)
        self.names = [
            f"lib{letter}.so{self.pick(['', '.1'])}" for letter in "ABCDEFGH"[: self.random.randint(3, 8)]
        ]
        self.early = self.names[self.random.randint(1, len(self.names) - 1) :]
        self.promises = {name: self.some(SYMBOLS, 1, 3) for name in self.names}
        self.versioned = {name for name in self.names if self.chance(0.5)}
        self.places = {
            name: ["last", *self.some(FOLDERS, 0, 3)][self.faulty(0.1) :] or ["a"] for name in self.names
        }
        for folder in [*FOLDERS, "last", "store", "elsewhere"]:
            (self.root / folder).mkdir(parents=True)
        (self.root / "link").symlink_to("deep/d")
        for name in self.names:
            for folder in self.places[name]:
                self.add_copy(name, folder)
        self.add_program(driver)
        self.environment = self.choose_environment()
        self.dlopens = [self.choose_dlopen() for _ in range(self.random.randint(0, 5))]
        if self.is_ancient and self.has_rarities:
            self.dlopens = []

    def pick(self, choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def faulty(self, probability):
        return self.chance(probability * self.trouble)

    def some(self, choices, least, most):
        return self.random.sample(choices, min(self.random.randint(least, most), len(choices)))

    def search_entry(self):
        folder = self.pick([*FOLDERS, "link"])
        if self.chance(0.15) and not (self.loader.is_musl and self.chance(0.8)):
            odd = [
                "",
                ".",
                "absent",
                "link/..",
                "$ORIGINx",
                "$ORIGIN/$LIB",
                f"{self.root}/{folder}/${{PLATFORM}}",
            ]
            return self.pick([*odd, "bin/program", f"{self.root}/bin/program"])
        forms = [
            f"{self.root}/{folder}",
            f"{self.root}/{folder}//",
            folder,
            f"$ORIGIN/../{folder}",
            "${ORIGIN}",
        ]
        return self.pick(forms)

    def search_list(self):
        entries = [self.search_entry() for _ in range(self.random.randint(0, 3))]
        return ":".join(entries + [f"{self.root}/last"] * (not self.faulty(0.3)))

    def request(self, name, with_origin=True):
        """A name as DT_NEEDED, LD_PRELOAD or dlopen might spell it."""
        if self.has_filters or self.chance(0.8):
            return name
        path = f"{self.pick(self.places[name])}/{name}"
        return self.pick(
            [f"{self.root}/{path}", path, f"./{path}"]
            + [f"$ORIGIN/{name}"] * (with_origin and self.faulty(1))
        )

    def new_module(self, needed, run_path_kinds):
        module = Module(self.loader.machine, gnu_hash=self.chance(0.7), weak_versions=self.chance(0.1))
        module.tags = [(elf.NEEDED, name) for name in needed]
        module.tags += [(kind, self.search_list()) for kind in self.pick(run_path_kinds)]
        if self.chance(0.2):
            module.tags.append(self.pick([(elf.FLAGS, 8), (elf.FLAGS_1, 1)]))  # bind now
        return module

    def define(self, module, name):
        """A name with no version, with one, or with an old one beside the default."""
        versions = self.some(module.versions, 1, 2) if module.versions and self.chance(0.6) else [None]
        bindings = [elf.GLOBAL, elf.GLOBAL, elf.WEAK] + [elf.UNIQUE] * 3 * (
            self.has_rarities and name.startswith("data")
        )
        for position, version in enumerate(versions):
            is_default = not position and not (version and self.chance(0.1))
            symbol = Symbol(name, True, self.pick(bindings), self.chance(0.1), version, None, is_default)
            if is_default and self.chance(0.6):
                symbol.use = "address" if symbol.is_data else self.pick(["address", "call"])
            module.symbols.append(symbol)

    def add_symbols(self, module, defined, needed, may_wait=False):
        for name in defined:
            self.define(module, name)
        for name in self.some([name for name in SYMBOLS if name not in defined], 1, 5):
            symbol = Symbol(name)
            symbol.use = "address" if symbol.is_data else self.pick(["address", "call"])
            known = [library for library in needed if library in self.names]
            if (library := self.pick([*known, None])) in self.versioned and self.chance(
                0.1 if self.is_ancient else 0.6
            ):
                symbol.version, symbol.version_file = self.pick(VERSIONS), library
            is_promised = not symbol.version and any(name in self.promises[other] for other in known)
            may_fail = self.faulty(0.15) or (may_wait and self.chance(0.2 if symbol.use == "call" else 0.05))
            if not (is_promised and self.chance(0.7)) and not may_fail:
                symbol.binding = elf.WEAK
            elif module.interpreter and symbol.is_data and self.chance(0.7):
                symbol.defined, symbol.use = True, "copy"
            module.symbols.append(symbol)

    def new_library(self, name):
        # Libraries that the program may start with keep to themselves, which leaves the others for dlopen.
        others = [other for other in (self.early if name in self.early else self.names) if other != name]
        if self.chance(0.7):
            others = [other for other in others if other > name]
        wanted = self.some(others, 0, 3)
        target = wanted.pop() if wanted and self.has_filters and self.chance(0.3) else None
        needed = [self.request(other) for other in wanted]
        kinds = [[], [], [elf.RPATH], [elf.RPATH], [elf.RUNPATH], [elf.RUNPATH], [elf.RPATH, elf.RUNPATH]]
        module = self.new_module(needed, kinds)
        if target and target > name:
            module.tags.insert(
                self.random.randint(0, len(needed)), (self.pick([elf.FILTER, elf.AUXILIARY]), target)
            )
        if self.chance(0.85):
            module.tags.append(
                (elf.SONAME, self.pick(self.names) if self.faulty(0.1) and not self.has_filters else name)
            )
        if self.chance(0.1):
            module.tags.append((elf.SYMBOLIC, 0))
        if name in self.versioned and not self.faulty(0.05):
            module.versions = self.some(VERSIONS, 1 if self.faulty(0.3) else 3, 3)
        defined = sorted({*self.promises[name], *self.some(SYMBOLS, 0, 2)})
        self.add_symbols(module, defined, needed, may_wait=name not in self.early)
        return module

    def add_copy(self, name, folder):
        path = self.root / folder / name
        if folder != "last" and self.chance(0.25):
            self.write(self.root / folder / self.pick(SUBFOLDERS) / name, self.new_library(name))
        if folder != "last" and not self.loader.is_musl and self.chance(0.15):
            self.add_passed_over(path)
        elif self.faulty(0.06):
            self.add_fatal(path)
        elif self.chance(0.2):
            twins = [real for real in self.modules if os.path.basename(real) == name]
            target = self.root / "store" / f"{name}.{len(self.modules)}"
            path.symlink_to(
                self.pick(twins) if twins and self.chance(0.5) else self.write(target, self.new_library(name))
            )
        else:
            self.write(path, self.new_library(name))

    def altered(self, offset, byte):
        image = bytearray(elf.write_module(Module(self.loader.machine)))
        image[offset] = byte
        return image

    def add_passed_over(self, path):
        if self.chance(0.3):
            path.symlink_to("nowhere" if not self.faulty(1) else path.name)
        else:
            path.write_bytes(self.pick([self.altered(4, 1), self.altered(18, 21)]))  # 32 bit; PowerPC

    def add_fatal(self, path):
        if self.chance(0.2):
            path.mkdir()
        else:
            headers = (
                [] if self.loader.is_musl else [self.altered(5, 2), self.altered(7, 9), self.altered(8, 7)]
            )
            path.write_bytes(self.pick([b"", b"INPUT(libother.so)\n" * 9, self.altered(16, 1), *headers]))

    def write(self, path, module):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(elf.write_module(module))
        self.modules[str(path)] = module
        return path

    def add_program(self, driver):
        needed = [self.request(name) for name in self.some(self.early, 1, 3)]
        needed[self.random.randint(0, len(needed)) : 0] = [driver, *self.loader.libraries]
        module = self.new_module(needed, [[elf.RPATH], [elf.RPATH], [elf.RUNPATH]])
        module.interpreter = self.loader.interpreter
        self.inherits_path = any(tag == elf.RPATH for tag, _ in module.tags)
        self.add_symbols(module, self.some(SYMBOLS, 0, 1), needed)
        self.program = self.write(self.root / "bin/program", module)
        self.program.chmod(0o755)
        if self.chance(0.3):
            self.program = self.root / "elsewhere/program"
            self.program.symlink_to("../bin/program")

    def choose_environment(self):
        environment = {}
        if not self.inherits_path or self.chance(0.3):
            environment["LD_LIBRARY_PATH"] = self.search_list().replace(
                ":", ";", self.chance(0.2) and not self.loader.is_musl
            )
        if self.chance(0.25):
            names = [self.request(name, False) for name in self.some(self.names, 1, 2)]
            environment["LD_PRELOAD"] = self.pick(" :").join(names + ["libabsent.so"] * self.faulty(0.3))
        for name in ("LD_BIND_NOW", "LD_DYNAMIC_WEAK"):
            if self.chance(0.08):
                environment[name] = "1"
        if self.chance(0.2):
            environment["GLIBC_TUNABLES"] = self.pick(["glibc.rtld.dynamic_sort=1", "glibc.cpu.hwcaps=-AVX2"])
        return environment

    def choose_dlopen(self):
        """The name, the mode's words, and a number that picks the caller among the objects loaded by then."""
        chances = {"global": 0.35, "deepbind": 0.2, "noload": 0.1}
        mode = [
            self.pick(["lazy", "now"]),
            *(word for word, chance in chances.items() if self.chance(chance)),
        ]
        return self.request(self.pick(self.names)), mode, self.pick([0, self.random.randrange(1000)])

    @property
    def argv(self):
        calls = [(name, sum(MODES[word] for word in mode), caller) for name, mode, caller in self.dlopens]
        return [self.program, *(word for call in calls for word in call)]
