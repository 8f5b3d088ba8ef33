"""Faults that pass through the linker, each beside a twin that must stay silent."""

import os
import platform
import random

import pytest
from link_story import LINKERS, archive, cure, link, text_of, tool, unit, use
from workshop import LDPROOF

x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def odr_pair(w, header, first=(), second=(), compilers=("g++", "g++")):
    w.write("src/shared.h", header)
    source = '#include "shared.h"\nint %s() { static T t; return use(t); }\n'
    unit(w, "a.o", source % "a", "-g", *first, compiler=compilers[0])
    unit(w, "b.o", source % "main", "-g", *second, compiler=compilers[1])
    return link(w, "g++", "a.o", "b.o", "-o", "app")


USE = "inline int use(T&) { return 0; }\n"
TWO_WAYS = {
    "member": "struct T {\n#ifdef X\nlong extra;\n#endif\nint n; };\n" + USE,
    "member type": "#ifdef X\nusing N = float;\n#else\nusing N = int;\n#endif\nstruct T { N n; };\n" + USE,
    "packing": "#ifdef X\n#pragma pack(1)\n#endif\nstruct T { char c; int n; };\n" + USE,
    "enum": "enum T {\n#ifdef X\nkNew,\n#endif\nkOld };\n" + USE,
    "vtable": "struct T {\n#ifdef X\nvirtual void f() {}\n#endif\nvirtual void g() {} };\n" + USE,
    "nested": "namespace n { template <class U> struct In {\n#ifdef X\nU extra;\n#endif\nU u; }; }\n"
    "struct T { n::In<int> in; };\n" + USE,
    "function": "struct T {};\n#ifdef X\ninline int use(T&) { return 1; }\n#else\n" + USE + "#endif\n",
}


@pytest.mark.parametrize("name", TWO_WAYS)
def test_one_name_with_two_definitions(w, name):
    finding = odr_pair(w, TWO_WAYS[name], ["-DX"]).only("odr-violation", "warning")
    assert finding["culprit"] == "b.o" and "shared.h:" in text_of(finding)
    odr_pair(w, TWO_WAYS[name], ["-DX"], ["-DX", "-O2"]).assert_silent()


@pytest.mark.parametrize(("compiler", "flags"), [("clang++", []), ("g++", ["-gdwarf-4"]), ("g++", ["-gz"])])
def test_every_form_of_dwarf_is_read(w, compiler, flags):
    odr_pair(w, TWO_WAYS["member"], ["-DX", *flags], flags, (compiler, compiler)).only(
        "odr-violation", "warning"
    )


def test_compilers_and_standards_may_be_mixed(w):
    header = """#include <cstddef>
        #include <vector>
        static std::max_align_t aligned;
        struct Base { virtual ~Base() {} virtual int f() { return 0; } };
        enum Sign { kDown = -1, kUp = 1 };
        struct T : virtual Base { unsigned long a : 3, b : 9; Sign s; std::vector<long> v;
                                  static const int k = 1;
                                  union { char c[3]; double d; }; int (*call)(int);
                                  int f() override { return 1; } };
        template <class U> struct Box { U u; };
        inline int use(T& t) { return t.f(); }
        namespace { struct Own { char bytes[SIZE]; }; Box<Own> own; }
        static int local() { struct Local { char bytes[SIZE]; };
                             return sizeof(Box<Local>) + Box<Local>().u.bytes[0]; }
        static int used = local() + !&aligned;"""
    for compilers in [("g++", "clang++"), ("clang++", "clang++")]:
        odr_pair(
            w, header, ["-DSIZE=1", "-std=c++20", "-gdwarf-4"], ["-DSIZE=2", "-std=c++14"], compilers
        ).assert_silent()


def test_inline_functions_are_compared_by_their_source(w):
    unit(w, "a.o", "inline int cap(int n) { return n + 1; } int a() { return cap(0); }", "-g")
    for body, differs in [
        ("\ninline int cap(int m) {\n  return m+1;  // the same\n}", False),
        ("inline int cap(int n) { return n + 2; }", True),
    ]:
        unit(w, "b.o", body + " int main() { return cap(0); }", "-g", "-O2")
        assert [f["code"] for f in link(w, "g++", "a.o", "b.o", "-o", "app").serious] == [
            "odr-violation"
        ] * differs


def test_a_member_added_without_rebuilding_the_library(w):
    private = "struct Private { char bytes[%d]; }; static Private own;"
    w.library(
        "lib/libcfg.so",
        private % 1 + "struct Config { int n; }; int apply(Config& c) { return c.n; }",
        "-g",
        cxx=True,
    )
    command = ["g++", "main.o", "-Llib", "-lcfg", "-Wl,-rpath,$ORIGIN/lib", "-o", "app"]
    main = (
        private % 2
        + "struct Config { %s int n; }; int apply(Config&); int main() { Config c{}; return apply(c); }"
    )
    unit(w, "main.o", main % "", "-g")
    link(w, *command).assert_silent()
    unit(w, "main.o", main % "int added;", "-g")
    assert link(w, *command).only("odr-violation", "warning")["culprit"] == "lib/libcfg.so"
    w.ldproof("link", "--no-dwarf", "--", *command).assert_silent()
    assert w.ldproof("link", "--strict", "--", *command).status == 1
    w.ldproof("check", "main.o", "lib/libcfg.so").only("odr-violation", "warning")


SUM = """__attribute__((noinline)) inline void add(T* __restrict a, T* b) {
    for (int i = 0; i < 256; ++i) a[i] += b[i];
}
"""


def kernels(w, wide, plain, element="float"):
    for name, flags in (("wide", wide), ("plain", plain)):
        unit(w, f"{name}.o", f"using T = {element};\n{SUM} void {name}(T* a, T* b) {{ add(a, b); }}", *flags)


@x86
@pytest.mark.parametrize("linker", LINKERS)
def test_the_first_copy_of_an_inline_function_wins(w, linker):
    kernels(w, ["-O2", "-mavx"], ["-O2"])
    finding = link(w, "g++", use(linker), "-shared", "wide.o", "plain.o", "-o", "k.so").only(
        "isa-leak", "warning"
    )
    assert finding["culprit"] == "wide.o" and "add(float*, float*)" in finding["message"]
    assert "%ymm" in w.must("objdump", "-d", "k.so")
    cure(w, finding, run=None)
    assert "%ymm" not in w.must("objdump", "-d", "--disassemble=_Z3addPfS_", "k.so")


@x86
@pytest.mark.parametrize(
    ("wide", "plain", "element", "level"),
    [
        (["-O3", "-mavx2"], ["-O1"], "int", "AVX2"),
        (["-O3", "-mavx2"], ["-O3", "-mavx"], "int", "AVX2"),
        (["-O3", "-mavx512f"], ["-O3", "-mavx2"], "float", "AVX-512"),
        (["-O3", "-mavx2"], ["-O0", "-mavx2"], "float", None),
        (["-O3", "-mavx2", "-g"], ["-O0", "-mavx2", "-g"], "int", None),
        (["-O3"], ["-O0"], "float", None),
    ],
)
def test_only_a_higher_level_is_a_leak(w, wide, plain, element, level):
    kernels(w, wide, plain, element)
    found = w.ldproof("check", "wide.o", "plain.o").serious
    assert [f"the {level} copy" in finding["message"] for finding in found] == [True] * bool(level)


@x86
def test_what_cannot_be_analysed_is_not_checked(w):
    kernels(w, ["-O2", "-mavx"], ["-O2"])
    answer = w.ldproof("check", "wide.o", "plain.o", env={"PATH": "/nonexistent"})
    assert answer.serious == [] and "objdump" in answer.notes[0]["message"]
    for compiler in ("g++", "clang++"):
        unit(w, "lto.o", "int main() {}", "-flto", compiler=compiler)
        answer = link(
            w, compiler, "-flto", *([use("lld")] if compiler == "clang++" else []), "lto.o", "-o", "app"
        )
        assert (answer.status, [note["code"] for note in answer.notes]) == (0, ["not-checked"])
        assert "LTO" in answer.notes[0]["message"]


REGISTRY = "int count; int sign_up(int (*)()) { return ++count; } int helper() { return 0; }"
PLUGIN = """int sign_up(int (*)()); int op() { return 0; }
    struct Entry { Entry() { sign_up(op); } }; static Entry entry;"""
COUNTS = "extern int count; int main() { return count != 1; }"


@pytest.mark.parametrize(
    ("linker", "flags"),
    [*((name, []) for name in LINKERS), ("bfd", ["-O2", "-fno-plt", "-ffunction-sections"])],
)
def test_a_member_that_only_registers_is_left_out(w, linker, flags):
    archive(
        w,
        "libops.a",
        unit(w, "registry.o", REGISTRY),
        unit(w, "an_operator_with_a_long_name.o", PLUGIN, *flags),
    )
    answer = link(w, "g++", use(linker), unit(w, "main.o", COUNTS), "-L.", "-lops", "-o", "app")
    finding = answer.only("registration-dropped", "warning")
    assert answer.status == 0 and w.run("./app").returncode == 1
    assert "an_operator_with_a_long_name.o" in finding["message"] and "sign_up" in text_of(finding)
    cure(w, finding)


def test_a_header_only_registry(w):
    header = "inline int& count() { static int n; return n; }\n"
    archive(w, "libops.a", unit(w, "op.o", header + "static int entry = ++count();", "-O2"))
    unit(w, "main.o", header + "int main() { return count() != 1; }")
    cure(w, link(w, "g++", "main.o", "libops.a", "-o", "app").only("registration-dropped", "warning"))


def test_other_initialisers_are_not_registrations(w):
    members = [
        unit(
            w,
            "stream.o",
            "#include <iostream>\nstatic std::string name(40, 0); int helper(); int f() { return helper(); }",
        ),
        unit(
            w,
            "later.o",
            "int helper(); static int g() { return helper(); } int (*hook)(); static int set = !(hook = g);",
        ),
        unit(w, "default_main.o", "int helper(); static int n = helper(); int main() { return n; }"),
    ]
    archive(w, "libmisc.a", unit(w, "registry.o", REGISTRY), *members)
    answer = link(w, "g++", unit(w, "main.o", COUNTS), "libmisc.a", "-o", "app")
    assert answer.report["findings"] == []


@x86
@pytest.mark.parametrize("linker", LINKERS)
def test_as_needed_drops_a_library_that_only_registers(w, linker):
    core = w.library("lib/libcore.so", REGISTRY, cxx=True)
    w.library("lib/libplugin.so", PLUGIN, core, "-O2", "-s", cxx=True)
    w.library("lib/libidle.so", "int helper(); int idle() { return helper(); }", core, cxx=True)
    libraries = ["-Wl,--as-needed", "-Llib", "-lplugin", "-lidle", "-lcore"]
    finding = link(w, "g++", use(linker), unit(w, "main.o", COUNTS), *libraries, "-o", "app").only(
        "registration-dropped", "warning"
    )
    assert finding["culprit"] == "lib/libplugin.so"
    cure(w, finding)


def test_a_missing_run_path_is_a_note(w):
    w.library("lib/libtop.so", "int top() { return 0; }", cxx=True)
    unit(w, "main.o", "int top(); int main() { return top(); }")
    (w.root / "bin").mkdir()
    answer = link(w, "g++", "main.o", "-Llib", "-ltop", "-o", "bin/app")
    answer.assert_silent()
    [note] = answer.notes
    assert note["code"] == "library-missing" and "'-Wl,-rpath,$ORIGIN/../lib'" in answer.stderr
    assert w.run("bin/app").returncode == 127
    assert link(w, *cure(w, note, run=None)).notes == []
    w.must("bin/app")


def test_check_takes_objects_and_archives(w):
    first, second = (
        unit(w, "a.o", "int n = 1;"),
        unit(w, "b.o", "int n = 2; int absent(); int f() { return absent(); }"),
    )
    w.ldproof("check", second).assert_silent()
    answer = w.ldproof("check", first, second)
    assert answer.status == 1 and "`extern`" in text_of(answer.only("multiple-definition"))
    w.ldproof("check", archive(w, "libboth.a", first, second)).only("multiple-definition", "warning")
    w.write("cut.o", (w.root / first).read_bytes()[:200])
    w.ldproof("check", "cut.o").only("library-invalid")


def test_damaged_objects_get_an_answer(w):
    header = TWO_WAYS["nested"] + SUM.replace("T*", "float*")
    for name, flags in (("a", ["-DX"]), ("b", [])):
        unit(
            w,
            f"{name}.o",
            f"{header} T {name}; int g(); static int once = (add(0, 0), use({name}), g());",
            "-g",
            *flags,
        )
    whole, chance = (w.root / archive(w, "liba.a", "a.o")).read_bytes(), random.Random(5)
    for _ in range(150):
        damaged = bytearray(whole)
        for _ in range(12):
            damaged[chance.randrange(8, len(whole))] = chance.randrange(256)
        w.write("bad.a", bytes(damaged))
        for targets in (["b.o", "bad.a"], ["bad.a", "liba.a"]):
            done = w.run(LDPROOF, "check", *targets)
            assert done.returncode in (0, 1, 2) and "internal error" not in done.stderr, done.stderr
            assert "Sanitizer" not in done.stderr


def test_as_cmake_linker_launcher(w):
    w.write("op.cpp", PLUGIN)
    w.write("registry.cpp", REGISTRY)
    w.write("main.cpp", COUNTS)
    w.write(
        "CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.24)
        project(p CXX)
        add_library(ops STATIC op.cpp registry.cpp)
        add_executable(drops main.cpp)
        target_link_libraries(drops ops)
        add_executable(keeps main.cpp)
        target_link_libraries(keeps $<LINK_LIBRARY:WHOLE_ARCHIVE,ops>)""",
    )
    w.must(
        tool("cmake"), "-GNinja", "-Bbuild", f"-DCMAKE_CXX_LINKER_LAUNCHER={os.path.abspath(LDPROOF)};link;--"
    )
    assert "warning[registration-dropped]" in w.must("ninja", "-Cbuild", "drops")
    assert w.must("ninja", "-Cbuild", "keeps").splitlines()[-1].endswith("Linking CXX executable keeps")


def test_a_projects_own_libutil_is_not_the_c_librarys(w):
    archive(w, "libutil.a", unit(w, "registry.o", REGISTRY), unit(w, "op.o", PLUGIN))
    answer = link(w, "g++", unit(w, "main.o", COUNTS), "-L.", "-lutil", "-lrt", "-lm", "-o", "app")
    cure(w, answer.only("registration-dropped", "warning"))
