"""One finding for each cause, "verified" only for a cure, and a plan that can be pasted."""

import os
import shlex

import pytest
from link_story import archive, link, tool, unit
from story import LEAF, MAIN
from workshop import LDPROOF, runpath


def defining(*names):
    return "".join(f"int {name}(void) {{ return 0; }}" for name in names) or "int other;"


def calling(*names, function="main"):
    declared = "".join(f"int {name}(void);" for name in names)
    return f"{declared} int {function}(void) {{ return {'+'.join(f'{name}()' for name in names)}; }}"


def paste(w, lines, then, shell="bash"):
    w.must(tool(shell), "-ec", "\n".join([*lines, then]))


def codes(answer):
    return sorted(finding["code"] for finding in answer.serious)


@pytest.mark.parametrize("count", [1, 300])
def test_a_lost_and_a_hidden_symbol_are_two_faults_among_any_number(w, count):
    lost = [f"start{i}" for i in range(count)]
    libraries = [w.library("liba.so", defining(*lost)), w.library("libb.so", defining("zz"))]
    w.program("app", calling(*lost, "zz"), *libraries, runpath("$ORIGIN"))
    w.library("liba.so", defining())
    w.library("libb.so", defining("zz"), "-fvisibility=hidden")
    assert w.run("./app").returncode == 127
    assert codes(w.ldproof("check", "app")) == ["symbol-hidden", "symbol-missing"]
    for ignored, left in (("symbol-hidden", "symbol-missing"), ("symbol-missing", "symbol-hidden")):
        answer = w.ldproof("check", "--ignore", ignored, "app")
        assert (answer.status, codes(answer)) == (1, [left])


def test_what_one_release_changed_is_one_fault(w):
    before = "namespace geo { int area(int) { return 0; } int gone() { return 0; } }"
    user = "namespace geo { int area(int), gone(); } int main() { return geo::area(1) + geo::gone(); }"
    w.program("app", user, w.library("libgeo.so", before, cxx=True), runpath("$ORIGIN"), cxx=True)
    w.library("libgeo.so", "namespace geo { int area(long) { return 0; } }", cxx=True)
    assert "[symbol-missing]" in str(w.ldproof("check", "app").only("signature-changed")["evidence"])


def test_symbols_of_two_unlinked_libraries_are_two_faults(w):
    for name in "pq":
        w.library(f"lib{name}.so", defining(name))
    w.library("libuser.so", calling("p", "q", function="user"))
    assert codes(w.ldproof("check", "libuser.so")) == ["library-not-linked"] * 2


@pytest.mark.parametrize(
    ("names", "count"), [(["libgeo.so", "libnet.so"], 2), (["libg_a.so", "libg_b.so"], 1)]
)
def test_absent_libraries_are_one_fault_only_if_they_come_together(w, names, count):
    w.program("app", "int main(void) {}", *(w.library(name, "int x;") for name in names))
    for name in names:
        os.remove(w.path(name))
    assert codes(w.ldproof("check", "app")) == ["library-missing"] * count


def test_the_logged_symbol_picks_its_own_fault(w):
    source = 'extern "C" int go(); int go_on(int); int main() { go(); return go_on(1); }'
    libraries = (
        w.library("liba.so", defining("go")),
        w.library("libb.so", "int go_on(int){return 0;}", cxx=True),
    )
    w.program("app", source, *libraries, runpath("$ORIGIN"), cxx=True)
    w.library("liba.so", defining("go"), "-fvisibility=hidden")
    w.library("libb.so", "int go_on(long) { return 0; }", cxx=True)
    w.write("log", w.run("./app").stderr)
    assert w.ldproof("explain", "log").only("symbol-hidden")["culprit"] == w.path("liba.so")


def test_a_fault_that_the_model_cannot_reproduce_has_no_verified_fix(w):
    source = "__thread char pool[1000]; char* get(void) { return pool; }"
    for name in ("libbig.so", "libmine.so"):
        w.library(name, source, "-nostdlib", "-ftls-model=initial-exec")
    opener = """#define _GNU_SOURCE
        #include <dlfcn.h>
        int main(void) {
          for (int i = 0; i < 10; i++) dlmopen(LM_ID_NEWLM, "./libbig.so", RTLD_NOW);
          return !dlopen("./libmine.so", RTLD_NOW) && dlerror();
        }"""
    w.program("app", opener)
    fixes = w.ldproof("run", "--", "./app").only("static-tls-exhausted")["fixes"]
    assert [(fix["proof"], fix["verified"]) for fix in fixes if fix["env"]] == [
        ("not-reproducible", False)
    ] * 2
    for fix in w.ldproof("run", "--try-fixes", "--", "./app").only("static-tls-exhausted")["fixes"][:2]:
        works = w.run("./app", env=fix["env"]).returncode == 0
        assert (fix["worked"], fix["verified"]) == (works, works)


def test_a_fix_that_only_leads_to_another_error_is_not_offered(w):
    w.program("app", MAIN, w.library("private/libleaf.so", LEAF))
    w.library("private/libleaf.so", defining())
    answer = w.ldproof("check", "app")
    finding = answer.only("library-missing")
    assert [fix["command"] for fix in finding["fixes"]] == [None] and answer.report["plan"] is None
    assert "the next fault is: `app` needs `leaf`" in finding["evidence"][-1]


def test_a_fix_goes_on_through_the_faults_that_it_uncovers(w):
    inner = w.library("q/libq.so", defining("q"))
    w.program(
        "app", MAIN, w.library("p/libleaf.so", calling("q", function="leaf"), inner), "-Wl,-rpath-link,q"
    )
    fixes = w.ldproof("check", "app").only("library-missing")["fixes"]
    assert (fixes[0]["verified"], fixes[0]["proof"]) == (True, "modelled")
    w.must("./app", env=fixes[0]["env"])


def test_a_fix_is_not_verified_while_the_load_fails_for_another_reason(w):
    w.program("app", MAIN, w.library("p/libleaf.so", LEAF), w.library("libgone.so", defining()))
    os.remove(w.path("libgone.so"))
    answer = w.ldproof("check", "app")
    fixes = [fix for finding in answer.serious for fix in finding["fixes"] if fix["command"]]
    assert fixes and not any(fix["verified"] for fix in fixes)
    assert answer.report["plan"] == {"commands": [f"export LD_LIBRARY_PATH={w.path('p')}"], "verified": False}


def test_a_fix_that_breaks_an_earlier_load_is_not_verified(w):
    for side in ("first", "second"):
        own = w.library(f"{side}/libs/libshare.so.1", defining(side))
        w.library(f"{side}/plugin.so", calling(side, function="go"), own, runpath("$ORIGIN/libs"))
    opener = """#include <dlfcn.h>
        #include <stdio.h>
        int main(void) {
          if (dlopen("first/plugin.so", RTLD_NOW) && dlopen("second/plugin.so", RTLD_NOW)) return 0;
          return fprintf(stderr, "%s\\n", dlerror());
        }"""
    w.program("app", opener)
    assert w.run("./app", env={"LD_PRELOAD": w.path("second/libs/libshare.so.1")}).returncode != 0
    fixes = w.ldproof("run", "--", "./app").only("library-shadowed")["fixes"]
    assert [(fix["verified"], "separate processes" in fix["text"]) for fix in fixes] == [(False, True)]


def test_a_fix_is_tried_on_every_program_that_has_the_fault(w):
    library = w.library("private/libleaf.so", defining("leaf", "newer"))
    programs = [w.program(f"app{i}", MAIN, library) for i in range(6)]
    programs.append(w.program("last", calling("newer"), library))
    w.library("private/libleaf.so", LEAF)
    assert w.ldproof("check", *programs[:-1]).only("library-missing")["fixes"][0]["verified"]
    assert not w.ldproof("check", *programs).only("library-missing")["fixes"][0]["verified"]


@pytest.mark.parametrize("command", [["check", "app"], ["run", "--", "./app"]])
def test_one_plan_cures_many_faults(w, command):
    names = [f"part{i}" for i in range(9)]
    w.program("app", calling(*names), *(w.library(f"{name}/lib{name}.so", defining(name)) for name in names))
    answer = w.ldproof(*command)
    assert len(answer.serious) == len(names) and answer.report["plan"]["verified"]
    assert "plan: paste these lines in order (verified)" in answer.stdout + answer.stderr
    paste(w, answer.report["plan"]["commands"], "./app")


def test_a_plan_mixes_repairs_and_variables(w):
    w.library("libreal.so.1", defining("p"), "-Wl,-soname,libp.so")
    w.program(
        "app", calling("p", "q"), "libreal.so.1", w.library("q/libq.so", defining("q")), runpath("$ORIGIN")
    )
    w.write("libp.so", "libreal.so.1")
    plan = w.ldproof("check", "app").report["plan"]
    assert [line.split()[0] for line in plan["commands"]] == ["ln", "export"] and plan["verified"]
    paste(w, plan["commands"], "./app")


def test_a_links_plan_is_one_command(w):
    for name in "pq":
        archive(w, f"{name}/lib{name}.a", unit(w, f"{name}.o", defining(name), compiler="gcc"))
    answer = link(w, "gcc", unit(w, "main.o", calling("p", "q"), compiler="gcc"), "-o", "app")
    assert len(answer.serious) == 2 and answer.report["plan"]["verified"]
    assert len(answer.report["plan"]["commands"]) == 1
    paste(w, answer.report["plan"]["commands"], "./app")


def test_a_healthy_program_has_no_plan(w):
    assert w.ldproof("check", w.program("app", "int main(void) {}")).report["plan"] is None


@pytest.mark.parametrize("shell", ["bash", "dash"])
@pytest.mark.parametrize(
    "folder", ["caf\udce9'$(touch canary)#", "a\nb\n", '`touch canary` "!x" %s\\n\x1b', "-rf *"]
)
def test_a_folders_name_stays_data(w, shell, folder):
    w.library("libleaf.so", LEAF)
    w.program("app", MAIN, "libleaf.so")
    os.renames(w.path("libleaf.so"), w.path(f"{folder}/libleaf.so"))
    fixes = w.ldproof("check", "app").only("library-missing")["fixes"]
    assert [fix["verified"] for fix in fixes] == [True, True, False]
    for fix in fixes[:2]:
        paste(w, [fix["command"]], "./app", shell)
    assert not (w.root / "canary").exists()


def test_a_packages_name_never_becomes_an_option(w):
    site = w.virtualenv()
    library = w.library(f"{site}/x/libleaf.so", LEAF)
    w.record_wheel(site, "--index-url", "1", library)
    os.remove(library)
    [line] = w.ldproof("check", "env").report["plan"]["commands"]
    assert shlex.split(line)[-2:] == ["--", "--index-url==1"]


def test_an_objects_name_never_becomes_an_option(w):
    os.rename(w.path(unit(w, "leaf.o", LEAF, compiler="gcc")), w.path("-fplugin=x.o"))
    answer = link(w, "gcc", unit(w, "main.o", MAIN, compiler="gcc"), "-o", "app")
    assert answer.report["plan"] == {"commands": ["gcc main.o -o app ./-fplugin=x.o"], "verified": True}


def test_a_plan_asks_no_questions(w):
    w.write("env/conda-meta/geo-1.0-0.json", '{"files": ["lib/libgeo.so"]}')
    answer = w.ldproof("check", "env")
    [line] = answer.report["plan"]["commands"]
    assert shlex.split(line) == [
        "conda",
        "install",
        "-p",
        w.path("env"),
        "--force-reinstall",
        "-y",
        "geo=1.0=0",
    ]
    assert not answer.report["plan"]["verified"]


def test_a_harmful_row_of_the_version_table_is_a_finding(w):
    w.write("job.log", "NCCL version 2.22.3+cuda12.4\nNCCL version 2.28.9+cuda12.9\n")
    answer = w.ldproof("versions", "--strict", "--log", "job.log", "/bin/true")
    answer.only("rank-mismatch", "warning")
    assert answer.status == 1
    w.write("job.log", "NCCL version 2.22.3+cuda12.4\n" * 2)
    assert w.run(LDPROOF, "versions", "--strict", "--log", "job.log", "/bin/true").returncode == 0
