"""Rules that random layouts do not reach, on the toolchain's own output. The real loader is the oracle."""

import json
import os
import re
import shutil

import pytest
from elf_writer import AARCH64
from real_loaders import HOST, OTHER_RELEASES, parameters
from workshop import LDPROOF, PYTHON, needs, runpath

INTERPRETER = "/lib/ld-linux-aarch64.so.1" if HOST.machine == AARCH64 else "/lib64/ld-linux-x86-64.so.2"
HOST_FOLDER = os.path.dirname(HOST.interpreter)[1:]
ANSWER = "int answer(void) { return 42; }"
MAIN = "int answer(void); int main(void) { return answer() != 42; }"
OPENER = """#include <dlfcn.h>
    #include <stdio.h>
    int main(int n, char** names) { while (*++names) puts(dlopen(*names, RTLD_NOW) ? "" : dlerror()); }"""


def predict(w, *arguments, env=None):
    flags = [f"--env={name}={value}" for name, value in (env or {}).items()]
    done = w.run(LDPROOF, "check", "--json", *arguments, *flags)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)["processes"][0]


def served(process, name):
    return next((o["path"] for o in process["objects"] if o["requested_as"] == name), None)


def listed(trace, name):
    """The file that the loader's trace gives for a name, or None."""
    found = re.search(rf"^\t{re.escape(name)} => (.+) \(0x", trace, re.M)
    return found and found[1]


class PrivateRoot:
    """A root with one loader, its libc, and a program /app that needs `name`."""

    def __init__(self, w, loader, *flags, name="libanswer.so.1"):
        if w.run("unshare", "-Ur", "true").returncode:
            pytest.skip("user namespaces are not allowed here, so there can be no chroot")
        self.w, self.loader, self.name = w, loader.require(), name
        self.default = HOST_FOLDER if loader is HOST else "lib64"
        for source, target in [(loader.interpreter, INTERPRETER), (loader.ldconfig, "/ldconfig")]:
            self.copy(source, target)
        self.library = w.library(f"build/{name}", ANSWER, "-nostdlib")
        w.program("root/app", "void _start(void) {}", "-nostdlib", self.library, *flags)
        w.write("root/etc/ld.so.conf", "")

    def copy(self, source, target):
        os.makedirs(os.path.dirname(self.w.path(f"root/{target}")), exist_ok=True)
        shutil.copy(source, self.w.path(f"root/{target}"))

    def install(self, *folders):
        for folder in folders:
            self.copy(self.library, f"{folder}/{self.name}")

    def ldconfig(self, *arguments):
        self.w.must("unshare", "-Ur", "--root=root", "/ldconfig", "-X", *arguments)

    def agreed(self, name=None, **env):
        """The file that both the loader and the model choose."""
        variables = {"LD_TRACE_LOADED_OBJECTS": "1", **env}
        script = f"import os; os.chroot('root'); os.chdir('/'); os.execve('/app', ['/app'], {variables!r})"
        real = listed(self.w.must("unshare", "-Ur", PYTHON, "-Sc", script), name or self.name)
        assert served(predict(self.w, "--root", "root", "/app", env=env), name or self.name) == real
        return real


@pytest.mark.parametrize("loader", parameters([HOST], OTHER_RELEASES))
class TestInAPrivateRoot:
    @pytest.mark.parametrize("form", ["old", "new", "compat"])
    def test_the_cache_decides_and_yields_one_path(self, w, loader, form):
        if (loader.name, form) == ("glibc-2.17", "old"):
            pytest.skip("this loader finds nothing in the old format as its own ldconfig writes it")
        root = PrivateRoot(w, loader)
        root.install("opt/first", "opt/second")
        assert root.agreed() is None
        root.ldconfig("-c", form, "/opt/first", "/opt/second")
        assert root.agreed() == "/opt/first/libanswer.so.1"
        os.remove(w.path("root/opt/first/libanswer.so.1"))
        assert root.agreed() is None
        root.install(root.default)
        assert root.agreed() == f"/{root.default}/libanswer.so.1"

    @pytest.mark.parametrize("subfolder", ["glibc-hwcaps/x86-64-v2", "glibc-hwcaps/other", "tls", "x86_64"])
    def test_cached_subfolders(self, w, loader, subfolder):
        root = PrivateRoot(w, loader)
        root.install("opt", f"opt/{subfolder}")
        root.ldconfig("/opt")
        assert root.agreed()
        assert root.agreed(GLIBC_TUNABLES="glibc.cpu.hwcaps=-SSE4_2")

    def test_the_cache_compares_digits_as_numbers(self, w, loader):
        root = PrivateRoot(w, loader, name="libanswer.so.01")
        w.library("root/opt/libanswer.so.1", ANSWER, "-nostdlib")
        root.ldconfig("/opt")
        assert root.agreed() == "/opt/libanswer.so.1"

    def test_a_damaged_cache_is_no_cache(self, w, loader):
        root = PrivateRoot(w, loader)
        root.install(root.default)
        w.write("root/etc/ld.so.cache", "not a cache")
        assert root.agreed() == f"/{root.default}/libanswer.so.1"

    def test_nodeflib_keeps_only_cache_entries_outside_the_defaults(self, w, loader):
        root = PrivateRoot(w, loader, "-Wl,-z,nodefaultlib")
        root.install(root.default)
        root.ldconfig()
        assert root.agreed() is None
        root.install("opt")
        root.ldconfig("/opt")
        assert root.agreed() == "/opt/libanswer.so.1"

    def test_nothing_leads_out_of_the_root(self, w, loader):
        root = PrivateRoot(w, loader)
        os.symlink(w.path("build"), w.path("root/absolute"))
        os.symlink("../build", w.path("root/relative"))
        for folder in ["/absolute", "/relative", "/../build", "../build", w.path("build")]:
            assert root.agreed(LD_LIBRARY_PATH=folder) is None
        root.install("build")
        for folder in ["/relative", "/../build"]:
            assert root.agreed(LD_LIBRARY_PATH=folder) == f"{folder}/libanswer.so.1"

    @pytest.mark.parametrize("token", ["$LIB", "${LIB}", "$PLATFORM"])
    def test_tokens(self, w, loader, token):
        root = PrivateRoot(w, loader, runpath(f"/opt/{token}"))
        values = ["lib", "lib64", HOST_FOLDER, "aarch64", "x86_64", "haswell", "xeon_phi"]
        root.install(*(f"opt/{value}" for value in values))
        assert root.agreed().startswith("/opt/")

    def test_the_preload_file(self, w, loader):
        root = PrivateRoot(w, loader)
        w.library(f"root/{root.default}/libextra.so", "int extra;", "-nostdlib")
        w.write("root/etc/ld.so.preload", "# libabsent.so\nlibextra.so # why\n")
        assert root.agreed("libextra.so") == f"/{root.default}/libextra.so"

    def test_a_link_loop_gives_up_one_list(self, w, loader):
        root = PrivateRoot(w, loader, runpath("/third"))
        root.install("second", "third")
        os.mkdir(w.path("root/first"))
        os.symlink(root.name, w.path(f"root/first/{root.name}"))
        assert root.agreed(LD_LIBRARY_PATH="/first:/second") == "/third/libanswer.so.1"


def agreed_errors(w, *names, env=None):
    """What dlerror says after each call, once the model is seen to say the same."""
    real = w.must(w.program("opener", OPENER), *names, env=env).splitlines()
    process = predict(w, "./opener", *(f"--dlopen={name}" for name in names), env=env)
    assert [call["error"] or "" for call in process["dlopens"]] == real
    return real


def test_files_that_stop_the_search(w):
    makers = {
        "text": lambda name: w.write(name, "GROUP ( libother.so.1 )\n" * 9),
        "empty": lambda name: w.write(name, ""),
        "folder": lambda name: w.write(f"{name}/file", ""),
        "object": lambda name: w.program(name, ANSWER, "-c"),
        "program": lambda name: w.program(name, "int main(void) {}", "-no-pie"),
        "pie": lambda name: w.program(name, "int main(void) {}", "-pie"),
        "noopen": lambda name: w.library(name, ANSWER, "-Wl,-z,nodlopen"),
        "debug": lambda name: w.must("objcopy", "--only-keep-debug", w.path("good/libdebug.so"), name),
    }
    good = w.library("good/libgood.so", ANSWER)
    for kind, make in makers.items():
        shutil.copy(good, w.path(f"good/lib{kind}.so"))
        make(f"bad/lib{kind}.so")
    errors = agreed_errors(w, *(f"lib{kind}.so" for kind in makers), env={"LD_LIBRARY_PATH": "bad:good"})
    assert len({error.split(": ")[1] for error in errors}) == len(makers)


def test_a_library_cut_inside_a_segment(w):
    library = w.library("libcut.so", ANSWER + "char table[99999] = {1};")
    w.program("app", MAIN, library, runpath("$ORIGIN"))
    os.truncate(library, 5000)
    assert w.run("./app").returncode == -7  # SIGBUS
    w.ldproof("check", "app").only("library-invalid")


@pytest.mark.parametrize("tunables", [{}, {"GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=4096"}])
def test_static_tls(w, tunables):
    def pool(name, size, model="initial-exec"):
        source = f"__thread char {name}[{size}]; char* get_{name}(void) {{ return {name}; }}"
        return w.library(f"lib{name}.so", source, f"-ftls-model={model}")

    names = [
        pool("free", 9999, "global-dynamic"),
        pool("a", 1000),
        pool("b", 1000),
        pool("c", 500),
        pool("d", 9999),
    ]
    fits = [not error for error in agreed_errors(w, *names, env=tunables)]
    assert fits == [True, True, bool(tunables), True, False]


def assert_same_bindings(w, program):
    """Every relocation of every object, against LD_DEBUG."""
    variables = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_WARN": "1", "LD_BIND_NOW": "1", "LD_DEBUG": "bindings"}
    pattern = r"binding file (\S+) \[0\] to (\S+) \[0\]: \w+ symbol `(.+)'(?: \[(.+)\])?"
    real = set(re.findall(pattern, w.run(program, env=variables).stderr))
    bindings = predict(w, program, "--bindings")["bindings"]
    model = {(b["from"], b["to"], b["symbol"], b["version"] or "") for b in bindings if b["to"]}
    # In this mode the loader does not relocate itself again, and it makes lookups of its own in the vDSO.
    assert {b for b in model if b[0] != INTERPRETER} == {b for b in real if not b[0].startswith("linux-vdso")}
    return model


def test_copy_relocations_and_canonical_plt_entries(w):
    source = "int count; int next(void) { return ++count; } void* self(void) { return next; }"
    library = w.library("libcount.so", source)
    source = """extern int count; int next(void);
        int main(void) { int (*volatile f)(void) = next; return f() - count; }"""
    app = w.program("app", source, "-fno-pic", "-no-pie", library, runpath("$ORIGIN"))
    pairs = {binding[:3] for binding in assert_same_bindings(w, app)}
    assert {
        (library, app, "count"),
        (app, library, "count"),
        (library, app, "next"),
        (app, library, "next"),
    } <= pairs


@pytest.mark.parametrize("program", [PYTHON, "/usr/bin/cmake", "/usr/bin/clang"])
@pytest.mark.native
def test_every_binding_of_a_real_program(w, program):
    assert len(assert_same_bindings(w, str(needs(program)))) > 500
