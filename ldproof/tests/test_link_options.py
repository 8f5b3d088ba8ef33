"""Symbol versions, options and the ways of single linkers, each against the real one."""

import pytest
from link_story import LINKERS, cure, link, text_of, unit, use
from story import LEAF, MAIN
from workshop import DEV_CACHE, needs


@pytest.fixture
def main(w):
    return unit(w, "main.o", MAIN, compiler="gcc")


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_library_wants_a_newer_version_than_the_linked_copy_has(w, main, linker):
    w.library("old/libv.so", "int twig(void) { return 0; }", w.version_script("V1 { twig; };"))
    newer = w.library("lib/libv.so", "int twig(void) { return 0; }", w.version_script("V2 { twig; };"))
    w.library("libleaf.so", "int twig(void); int leaf(void) { return twig(); }", newer)
    finding = link(
        w, "gcc", use(linker), main, "-L.", "-lleaf", "-Wl,--no-as-needed", "-Lold", "-lv", "-o", "app"
    ).only("version-missing")
    assert finding["message"] == "`./libleaf.so` needs `twig` at version V2, which `old/libv.so` lacks"
    cure(w, finding)


@pytest.mark.parametrize("linker", LINKERS)
def test_a_symbol_that_is_kept_only_for_old_binaries(w, main, linker):
    source = 'int old(void) { return 0; } asm(".symver old, leaf@V1");'
    w.library("libleaf.so", source, w.version_script("V1 { global: leaf; local: *; };"))
    finding = link(w, "gcc", use(linker), main, "-L.", "-lleaf", "-o", "app").only("symbol-missing")
    assert "keeps only for binaries that were linked long ago" in finding["message"]


@pytest.mark.parametrize(
    ("linker", "option"),
    [
        ("bfd", "--orphan-handling,place"),
        ("lld", "--threads,2"),
        ("gold", "--threads"),
        ("lld", "--color-diagnostics,--target2,rel"),
        ("gold", "--hash-bucket-empty-fraction,0.5"),
    ],
)
def test_the_value_of_an_option_is_no_input(w, main, linker, option):
    link(w, "gcc", use(linker), f"-Wl,{option}", main, "-o", "app").only("symbol-missing")


def test_a_script_is_found_through_the_library_folders(w, main):
    w.write("scripts/extra.ld", "SECTIONS { .extra : { *(.extra) } } INSERT AFTER .text;")
    link(w, "gcc", main, "-Lscripts", "-Wl,-T,extra.ld", "-o", "app").only("symbol-missing")


def test_bstatic_left_on_is_cured(w, main):
    cure(
        w,
        link(w, "gcc", main, unit(w, "leaf.o", LEAF, compiler="gcc"), "-Wl,-Bstatic", "-o", "app").only(
            "library-missing"
        ),
    )


def test_lld_stops_at_a_library_for_another_cpu(w, main):
    w.library("lib32/libleaf.so", LEAF, "-m32")
    w.library("lib/libleaf.so", LEAF)
    arguments = [main, "-Llib32", "-Llib", "-lleaf", "-o", "app"]
    assert link(w, "gcc", *arguments).status == 0
    cure(w, link(w, "gcc", use("lld"), *arguments).only("wrong-architecture"))


@pytest.mark.parametrize("linker", LINKERS)
def test_the_object_that_lacks_fpic_is_named(w, linker):
    unit(w, "sound.o", "extern int count; int get(void) { return count; }", compiler="gcc")
    unit(w, "fixed.o", "int count; int* where(void) { return &count; }", "-fno-pic", compiler="gcc")
    finding = link(w, "gcc", use(linker), "-shared", "sound.o", "fixed.o", "-o", "ops.so").only(
        "not-position-independent"
    )
    assert finding["culprit"] == "fixed.o"


def test_a_module_that_links_and_has_the_other_string_abi(w):
    declaration = "#include <string>\nvoid fail(const std::string&)"
    w.library("libcore.so", declaration + " {}", cxx=True)
    for abi in (1, 0):
        unit(
            w,
            "ops.o",
            declaration + '; void hosts(); void op() { fail("x"); hosts(); }',
            f"-D_GLIBCXX_USE_CXX11_ABI={abi}",
        )
        answer = link(w, "g++", "-shared", "ops.o", "-L.", "-lcore", "-o", "ops.so")
        assert (answer.status, [f["code"] for f in answer.serious]) == (0, [] if abi else ["abi-mismatch"])


@pytest.mark.parametrize(
    "flags", [["-fdebug-types-section"], ["-gdwarf-4", "-fdebug-types-section"], ["-gdwarf64"]]
)
def test_debug_information_that_is_not_compared_says_so(w, flags):
    unit(
        w,
        "a.o",
        "struct Cfg { int a, b; }; int use(Cfg*); int main() { Cfg c{}; return use(&c); }",
        "-g",
        *flags,
    )
    unit(w, "b.o", "struct Cfg { long a, b; }; int use(Cfg* c) { return c->b; }", "-g", *flags)
    link(w, "g++", "a.o", "b.o", "-o", "app").assert_silent(unchecked=["odr-violation"])


@pytest.mark.full
def test_condas_linker_with_its_own_sysroot(w, main):
    [linker] = needs(DEV_CACHE / "conda/linkers/bin").glob("*-conda-linux-gnu-ld")
    # It takes up its sysroot only where that folder lies beside its own.
    (w.root / linker.name.removesuffix("-ld") / "sysroot").mkdir(parents=True)
    (w.root / "lib").symlink_to(linker.parent.parent / "lib")
    w.must("install", "-D", linker, "compiler_compat/ld")
    w.library(
        "libleaf.so", "int sqlite3_sleep(int); int leaf(void) { return sqlite3_sleep(0); }", "-lsqlite3"
    )
    command = ["gcc", "-Bcompiler_compat", main, "-L.", "-lleaf", "-o", "app"]
    finding = link(w, *command).only("toolchain-mismatch")
    assert "compiler_compat/ld" in text_of(finding)
    cure(w, finding)
    assert (
        "-rpath-link"
        in w.ldproof("run", "--", *command).only("library-missing")["fixes"][0]["env"]["LDFLAGS"]
    )
