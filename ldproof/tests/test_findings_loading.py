"""The loader finds no file, or the wrong one. Each fault is first shown to the real loader."""

import os
import struct

import pytest
from story import LEAF, MAIN, assert_cures, diagnose, diagnose_silent
from workshop import PYTHON, rpath, runpath

pytestmark = pytest.mark.static


def test_a_library_beside_the_program_needs_a_run_path(w):
    library = w.library("libleaf.so", LEAF)
    diagnose_silent(w, w.program("good", MAIN, library, runpath("$ORIGIN")))
    app = w.program("app", MAIN, library)
    finding = diagnose(w, app, "library-missing", app, says="cannot open shared object file")
    assert finding["message"] == "`app` needs `libleaf.so`, which is not on its search path"
    assert_cures(w, [app], finding)
    [edit] = [fix for fix in finding["fixes"] if (fix["command"] or "").startswith("patchelf")]
    assert edit["verified"]
    w.must("sh", "-c", edit["command"])
    w.must(app)


def test_libraries_missing_from_one_folder_are_one_finding(w):
    libraries = [w.library(f"dépôt 'x'/lib{name}.so", LEAF) for name in "xyz"]
    finding = diagnose(w, w.program("app", MAIN, *libraries), "library-missing")
    w.must("bash", "-c", finding["fixes"][0]["command"] + " && ./app")


def test_another_major_is_named_and_no_link_is_advised(w):
    app = w.program("app", MAIN, w.library("lib/libleaf.so.11", LEAF), runpath("$ORIGIN/lib"))
    os.unlink(w.path("lib/libleaf.so.11"))
    w.library("lib/libleaf.so.12", LEAF)
    finding = diagnose(w, app, "library-missing", app)
    assert "libleaf.so.12" in str(finding["evidence"])
    assert not any(fix["verified"] or "ln " in (fix["command"] or "") for fix in finding["fixes"])


def test_a_runpath_is_not_inherited_but_an_rpath_is(w):
    middle = w.library(
        "lib/libmid.so", "int leaf(void); int mid(void) { return leaf(); }", w.library("lib/libleaf.so", LEAF)
    )
    source, link = "int mid(void); int main(void) { return mid(); }", "-Wl,-rpath-link,lib"
    diagnose_silent(w, w.program("good", source, middle, link, rpath("$ORIGIN/lib")))
    app = w.program("app", source, middle, link, runpath("$ORIGIN/lib"))
    assert_cures(w, [app], diagnose(w, app, "runpath-not-inherited", middle))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "an empty file"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64, "a Git LFS pointer"),
        (
            b"/* GNU ld script */\nGROUP ( libleaf.so.1 libleaf_nonshared.a AS_NEEDED ( libm.so ) )\n",
            "a linker script",
        ),
        (b"\xcf\xfa\xed\xfe" + bytes(100), "a Mach-O file"),
        (5000, "cut short"),
    ],
)
def test_a_damaged_library_is_described(w, content, cause):
    library = w.library("libleaf.so", LEAF)
    app = w.program("app", MAIN, library, runpath("$ORIGIN"))
    w.write(library, (w.root / library).read_bytes()[:content] if isinstance(content, int) else content)
    assert cause in diagnose(w, app, "library-invalid", library)["message"]
    assert cause in w.ldproof("check", library).only("library-invalid")["message"]


def test_a_link_that_was_saved_as_text_is_restored(w):
    app = w.program("app", MAIN, w.library("libleaf.so.2", LEAF), runpath("$ORIGIN"))
    os.rename(w.path("libleaf.so.2"), w.path("libleaf.so.2.7"))
    w.write("libleaf.so.2", "libleaf.so.2.7")
    fix = diagnose(w, app, "library-invalid")["fixes"][0]
    assert fix["verified"]
    w.must("sh", "-c", fix["command"] + " && ./app")


@pytest.mark.native
def test_the_only_copy_is_for_another_word_size(w):
    app = w.program("app", MAIN, w.library("b/libleaf.so", LEAF), runpath("$ORIGIN/a:$ORIGIN/b"))
    other = w.library("a/libleaf.so", LEAF, "-m32", "-nostdlib")
    diagnose_silent(w, app)
    os.unlink(w.path("b/libleaf.so"))
    assert "32-bit x86" in diagnose(w, app, "wrong-architecture", other, says="wrong ELF class")["message"]


def test_a_library_built_for_musl(w):
    library = w.library("libleaf.so", LEAF)
    app = w.program("app", MAIN, library, runpath("$ORIGIN"))
    w.must("patchelf", "--add-needed", "libc.musl-x86_64.so.1", library)
    assert "musl" in diagnose(w, app, "wrong-architecture", library)["message"]


def test_a_link_across_majors_is_blamed_whether_or_not_it_fails(w):
    app = w.program("app", MAIN, w.library("libleaf.so.8", LEAF), runpath("$ORIGIN"))
    link = w.path("libleaf.so.8")
    os.unlink(link)
    os.symlink(w.library("libleaf.so.9", LEAF), link)
    assert diagnose(w, app, "soname-mismatch", severity="warning", fails=False)["culprit"] == link
    w.library("libleaf.so.9", "int renamed;")
    assert "leaf" in str(diagnose(w, app, "soname-mismatch", link)["evidence"])


def test_one_path_entry_that_shadows_two_libraries_is_one_finding(w):
    own = [w.library(f"lib/lib{name}.so", LEAF) for name in "ab"]
    app = w.program("app", MAIN, *own, w.library("extra/libextra.so", "int extra;"), runpath("$ORIGIN/lib"))
    diagnose_silent(w, app, env={"LD_LIBRARY_PATH": w.path("extra")})
    for name in "ab":
        w.library(f"old/lib{name}.so", LEAF + " int older;")
    env = {"LD_LIBRARY_PATH": f"{w.path('old')}:{w.path('extra')}"}
    finding = diagnose(w, app, "library-shadowed", severity="warning", fails=False, env=env)
    assert finding["fixes"][0]["env"] == {"LD_LIBRARY_PATH": w.path("extra")}
    assert w.ldproof("check", app, "--strict", env=env).status == 1
    assert w.ldproof("run", "--strict", "--", app, env=env).status == 1


def test_a_runpath_cancels_the_rpath_that_had_the_right_copy(w):
    leaf = w.library("lib/libleaf.so", LEAF)
    middle = w.library(
        "lib/libmid.so", "int leaf(void); int mid(void) { return leaf(); }", leaf, runpath("$ORIGIN/../old")
    )
    app = w.program(
        "app",
        "int mid(void); int main(void) { return mid(); }",
        middle,
        "-Wl,-rpath-link,lib",
        rpath("$ORIGIN/lib"),
    )
    old = w.library("old/libleaf.so", "int other;")
    finding = diagnose(w, app, "library-shadowed", old)
    assert "cancels" in str(finding["evidence"])
    assert_cures(w, [app], finding)


@pytest.mark.native
def test_an_earlier_import_is_named_even_when_the_program_runs(w):
    first = w.library("one/libs/libleaf.so.1", LEAF)
    w.extension("one/_C", first, runpath("$ORIGIN/libs"), calls="leaf")
    w.extension(
        "two/_C",
        w.library("two/libs/libleaf.so.1", LEAF + " int newer;"),
        runpath("$ORIGIN/libs"),
        calls="leaf",
    )
    w.ldproof("run", "--", PYTHON, "-c", "import two._C").assert_silent()
    finding = w.ldproof("run", "--", PYTHON, "-c", "import one._C, two._C").only(
        "library-shadowed", "warning"
    )
    assert finding["culprit"] == first
    assert "one/_C" in str(finding["evidence"])
    assert "also moves" in finding["fixes"][0]["text"]


@pytest.mark.native
def test_a_fix_that_breaks_the_other_user_is_not_verified(w):
    w.extension("one/_C", w.library("one/libs/libleaf.so.1", LEAF), runpath("$ORIGIN/libs"), calls="leaf")
    w.extension(
        "two/_C",
        w.library("two/libs/libleaf.so.1", "int twig(void) { return 0; }"),
        runpath("$ORIGIN/libs"),
        calls="twig",
    )
    finding = w.ldproof("run", "--", PYTHON, "-c", "import one._C, two._C").only("library-shadowed")
    assert not any(fix["verified"] for fix in finding["fixes"])


def test_a_missing_version_names_the_symbols_that_need_it(w):
    script = w.version_script("V_1.9 {}; V_1.10 { global: leaf; } V_1.9;")
    library = w.library("lib/libleaf.so.1", LEAF, script)
    app = w.program("app", MAIN, library, runpath("$ORIGIN/lib"))
    old = w.library("old/libleaf.so.1", LEAF, w.version_script("V_1.2 {}; V_1.9 { global: leaf; } V_1.2;"))
    env = {"LD_LIBRARY_PATH": w.path("old")}
    assert_cures(w, [app], diagnose(w, app, "library-shadowed", old, env=env), env)
    os.replace(old, library)
    finding = diagnose(w, app, "version-missing", library, says="`V_1.10' not found")
    assert finding["message"] == "`app` needs V_1.10, and `libleaf.so.1` only goes up to V_1.9"
    assert "`leaf`" in str(finding["evidence"])


def test_a_newer_glibc_is_never_offered_by_a_path(w):
    app = w.program("app", "int main(void) {}")
    w.write(app, (w.root / app).read_bytes().replace(b"GLIBC_2.34", b"GLIBC_2.94"))
    finding = diagnose(w, app, "version-missing")
    assert "GLIBC_2.94" in finding["message"]
    assert not any(fix["env"] for fix in finding["fixes"])


def test_static_tls_runs_out_only_after_start(w):
    source = "__thread char pool[%d]; char* get(void) { return pool; }"
    opener = w.program(
        "opener", "#include <dlfcn.h>\nint main(int n, char** v) { return !dlopen(v[1], RTLD_NOW); }"
    )
    small, large = (
        w.library(f"lib{size}.so", source % size, "-ftls-model=initial-exec") for size in (512, 8192)
    )
    w.ldproof("run", "--", opener, small).assert_silent()
    finding = w.ldproof("run", "--try-fixes", "--", opener, large).only("static-tls-exhausted")
    assert [fix["worked"] for fix in finding["fixes"] if fix["env"]] == [True, True]
    w.ldproof("check", opener, "--dlopen", large).only("static-tls-exhausted")


def test_a_misaligned_segment_is_refused(w):
    library = w.library("libleaf.so", LEAF, "-Wl,-z,separate-code")
    app = w.program("app", MAIN, library, runpath("$ORIGIN"))
    image = bytearray((w.root / library).read_bytes())
    second_offset = 64 + 56 + 8
    struct.pack_into("<Q", image, second_offset, struct.unpack_from("<Q", image, second_offset)[0] + 8)
    w.write(library, bytes(image))
    diagnose(w, app, "mapping-refused", library, says="aligned")


def test_a_preload_that_is_absent_only_warns(w):
    app = w.program("app", "int main(void) {}")
    env = {"LD_PRELOAD": "/absent/libprofile.so"}
    finding = diagnose(
        w, app, "library-missing", severity="warning", fails=False, env=env, says="cannot be preloaded"
    )
    assert {"LD_PRELOAD": None} in [fix["env"] for fix in finding["fixes"] if fix["verified"]]


def test_a_swallowed_dlopen_failure_warns_and_a_mere_probe_does_not(w):
    app = w.program(
        "app",
        '#include <dlfcn.h>\nint main(int n, char** v) { dlopen("libnet.so", RTLD_NOW); return n - 1; }',
        runpath("$ORIGIN"),
    )
    w.ldproof("run", "--", app).assert_silent()
    assert w.ldproof("run", "--", app, "fail-for-another-reason").serious == []
    plugin = w.library("libnet.so", "int start;", w.library("gone/libfabric9.so", LEAF))
    os.unlink(w.path("gone/libfabric9.so"))
    assert w.ldproof("run", "--", app).only("library-missing", "warning")["culprit"] == plugin


def test_known_findings_can_be_ignored(w):
    app = w.program("app", MAIN, w.library("libleaf.so", LEAF))
    w.ldproof("check", app, "--ignore", "library-missing:other*").only("library-missing")
    w.ldproof("check", app, "--ignore", "library-missing:app").assert_silent()
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        w.write(
            ".ldproof.conf", "# known\r\nignore =\u00a0library-missing:*/app  # for now\r\n".encode(encoding)
        )
        w.ldproof("check", app).assert_silent()
