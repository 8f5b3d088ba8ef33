"""What the commands print, and how they take bad input."""

import json
import os
import pty
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from elf_writer import AARCH64, X86_64, Module, write_module
from story import LEAF, MAIN
from workshop import LDPROOF, REPOSITORY, runpath


@pytest.fixture
def app(w):
    w.library("other/libleaf.so", LEAF + " int other;")
    return w.program(
        "app", MAIN, w.library("lib/libleaf.so", LEAF), runpath("$ORIGIN/none:$ORIGIN/lib:$ORIGIN/other")
    )


def test_tree_shows_each_file_and_its_rule(w, app):
    lines = w.must(LDPROOF, "tree", app).splitlines()
    assert lines[:2] == [app, f"├─ libleaf.so  {w.root}/lib/libleaf.so  [RUNPATH]"]
    assert re.fullmatch(r"└─ libc.so.6  /\S+/libc.so.6  \[cache\]", lines[2])


@pytest.mark.parametrize("source", ["file", "command", "report"])
def test_why_shows_the_winner_and_the_losers(w, app, source):
    w.must(LDPROOF, "check", "-o", "saved.json", app)
    text = w.must(
        LDPROOF, "why", "leaf", *{"file": [app], "command": ["--", app], "report": ["saved.json"]}[source]
    )
    assert text.startswith(f"libleaf.so is {w.root}/lib/libleaf.so\n")
    assert re.search(rf"shadow(s|ed) .*{w.root}/other/libleaf.so", text)
    assert source == "report" or re.search(rf"absent +RUNPATH of app +{w.root}/none/libleaf.so", text)


def test_why_finds_a_symbol_by_its_cpp_name(w):
    library = w.library("libops.so", "namespace ops { int add(int) { return 0; } }", cxx=True)
    app = w.program(
        "app",
        "namespace ops { int add(int); } int main() { return ops::add(1); }",
        library,
        runpath("$ORIGIN"),
        cxx=True,
    )
    for name in ("ops::add", "ops::add(int)", "_ZN3ops3addEi"):
        assert (
            w.must(LDPROOF, "why", name, app) == f"ops::add(int) is defined by {library}\n  used by {app}\n"
        )


def test_show_repeats_a_report(w, app):
    os.unlink(w.path("lib/libleaf.so"))
    os.unlink(w.path("other/libleaf.so"))
    first = w.run(LDPROOF, "check", "-o", "saved.json", app)
    again = w.run(LDPROOF, "show", "saved.json")
    assert (again.returncode, again.stdout) == (1, first.stdout)
    assert json.loads(w.run(LDPROOF, "show", "--json", "saved.json").stdout) == json.loads(
        (w.root / "saved.json").read_text()
    )


@pytest.mark.parametrize("command", ["check", "tree"])
def test_each_bad_input_gets_one_line_and_the_rest_an_answer(w, app, command):
    os.mkfifo(w.path("pipe"))
    os.symlink("loop", w.path("loop"))
    w.write("notes.txt", "hello")
    w.write("win.dll", b"MZ" + bytes(100))
    answer = w.ldproof(command, "pipe", "loop", "notes.txt", "win.dll", "./absent", app)
    assert answer.stderr.splitlines() == [
        "ldproof: `pipe`: a FIFO, not a regular file",
        "ldproof: `loop`: a loop of symbolic links",
        "ldproof: `notes.txt`: not an ELF file but text",
        "ldproof: `win.dll`: not an ELF file but a PE file for Windows",
        "ldproof: `./absent`: No such file or directory",
    ]
    assert (answer.status, answer.object("libleaf.so")["found_by"]) == (2, "RUNPATH")


def test_a_library_cut_or_scrambled_anywhere_never_crashes(w, app):
    content = Path(w.path("lib/libleaf.so")).read_bytes()
    damaged = [content[:size] for size in range(0, 2000, 37)]
    damaged += [content[:at] + b"\xff" * 4 + content[at + 4 :] for at in range(0, 1400, 4)]
    paths = [w.write(f"bad/lib{i}.so", image) for i, image in enumerate(damaged)]
    done = w.run(LDPROOF, "check", "--json", *paths)
    assert done.returncode in (1, 2), done.stderr[-2000:]
    assert "internal error" not in done.stderr
    assert {paths[0], paths[1], paths[20]} <= {
        finding["culprit"] for finding in json.loads(done.stdout)["findings"]
    }


def test_control_characters_and_raw_bytes_stay_text(w):
    folder = os.fsdecode(b"a\x1b[2J\n\xff$(touch pwned)")
    app = w.program("app", MAIN, w.library(f"{folder}/libleaf.so", LEAF))
    answer = w.ldproof("check", app)
    assert "a\\x1b[2J\\x0a\\xff" in answer.stdout
    assert "\x1b" not in answer.stdout
    fix = answer.only("library-missing")["fixes"][0]
    assert "\uefff" in fix["env"]["LD_LIBRARY_PATH"]
    w.must("bash", "-c", fix["command"] + " && ./app && test ! -e pwned")


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_text_fits_the_terminal_and_obeys_no_color(variables, coloured):
    reader, writer = pty.openpty()
    subprocess.run(
        [LDPROOF, "run", "--all", "--", "/bin/true"],
        stderr=writer,
        env={"TERM": "xterm", "COLUMNS": "60", **variables},
        check=True,
    )
    text = os.read(reader, 65536).decode()
    assert ("\x1b[" in text) == coloured
    assert max(len(line) for line in re.sub(r"\x1b\[[\d;]*m", "", text).splitlines()) <= 60


def test_a_failed_save_keeps_the_earlier_file(w, app):
    w.write("saved.json", "earlier")
    done = w.run("bash", "-c", f"ulimit -f 1; exec {LDPROOF} check -o saved.json {app}")
    assert (done.returncode, (w.root / "saved.json").read_text()) == (2, "earlier")
    assert "the report was not saved" in done.stderr
    assert not list(w.root.glob(".ldproof-*"))


@pytest.mark.static
@pytest.mark.parametrize("command", ["check", "tree", "pid", "explain"])
def test_only_run_and_link_execute_or_write_anything(w, app, command):
    w.write("log", f"{app}: symbol lookup error: {app}: undefined symbol: leaf\n")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as own:
        subject = {"pid": own.pid, "explain": "log"}.get(command, app)
        done = w.run(
            "strace",
            "-f",
            "-o",
            "trace",
            "-e",
            "trace=%process,%network,%file,ptrace",
            LDPROOF,
            command,
            "--json",
            subject,
        )
    assert json.loads(done.stdout)["schema"] == 1
    calls = (w.root / "trace").read_text().splitlines()[1:]
    assert any("openat" in call for call in calls)
    forbidden = r"\b(execve|fork|vfork|socket|ptrace|mkdir|rename|unlink|creat)\w*\(|O_WRONLY|O_RDWR|O_CREAT"
    assert [call for call in calls if re.search(forbidden, call)] == []


@pytest.mark.static
def test_a_hostile_loader_environment_does_not_break_ldproof(w, app):
    w.write("poison/libc.so.6", "not a library")
    w.ldproof("check", app, env={"LD_LIBRARY_PATH": w.path("poison")}).only("library-invalid")


def test_every_code_has_a_page_and_the_docs_are_those_pages(w):
    manual = w.must(LDPROOF, "explain", "--manual")
    for line in w.must(LDPROOF, "explain", "--codes").splitlines():
        assert f"\n## {line.split()[0]}\n" in "\n" + manual
    assert (REPOSITORY / "docs/findings.md").read_text() == manual, (
        "run: ./dev ldproof explain --manual >docs/findings.md"
    )


def test_includes_flow_one_way():
    layers = [
        *re.search(r"set\(LDPROOF_LAYERS([^)]*)\)", (REPOSITORY / "ldproof/CMakeLists.txt").read_text())[
            1
        ].split(),
        "cli",
    ]
    backwards = [
        f"{source.name} includes {included}/"
        for rank, layer in enumerate(layers)
        for source in (REPOSITORY / "ldproof" / layer).rglob("*")
        if source.suffix in (".h", ".cpp")
        for included in re.findall(r'#include "(\w+)/', source.read_text())
        if layers.index(included) > rank
    ]
    assert backwards == []


def test_what_shows_a_report_cannot_reach_the_rules():
    def reached_from(source, seen):
        for included in re.findall(r'#include "(\w+/.*)"', source.read_text()):
            if included not in seen:
                seen.add(included)
                reached_from(REPOSITORY / "ldproof" / included, seen)
        return seen

    sources = [path for layer in ("render", "cli") for path in (REPOSITORY / "ldproof" / layer).glob("*.cpp")]
    assert len(sources) > 10
    for source in sources:
        assert [name for name in reached_from(source, set()) if name.startswith("rules/")] == [], source


def test_a_target_after_dashes_is_never_a_flag(w):
    w.program("./-app", "int main(void) {}")
    assert w.ldproof("check", "--", "-app").report["processes"][0]["target"] == "-app"


def test_why_drops_ignored_findings_from_its_text_too(w):
    app = w.program("app", MAIN, w.library("libleaf.so", LEAF))
    assert "error[library-missing]" in w.run(LDPROOF, "why", "libleaf.so", app).stdout
    assert "error[" not in w.must(LDPROOF, "why", "libleaf.so", app, "--ignore", "library-missing")


def test_the_caller_of_a_given_dlopen_must_be_loaded(w):
    w.library("private/libleaf.so", LEAF)
    host = w.library("libhost.so", "int host;", runpath("$ORIGIN/private"))
    w.program("app", "int main(void) {}")
    calls = ["app", f"--dlopen={host}"]
    for name in ("libhost.so", "./libhost.so", host):
        w.ldproof("check", *calls, f"--dlopen=libleaf.so,from={name}").assert_silent()
    w.ldproof("check", *calls, "--dlopen=libleaf.so,from=app").only("library-missing")
    done = w.run(LDPROOF, "check", *calls, "--dlopen=libleaf.so,from=libhots.so")
    assert (done.returncode, done.stderr) == (
        2,
        "ldproof: --dlopen: the caller `libhots.so` is not loaded by then\n",
    )


@pytest.mark.parametrize("env", [{}, {"SUDO_UID": "1000"}])
def test_a_fix_for_an_image_does_not_act_on_this_machine(w, env):
    library = w.library("image/opt/libleaf.so", LEAF, "-nostdlib")
    w.library("image/opt/libuser.so", "int user;", "-nostdlib", library)
    loader = re.search(r"interpreter: (.*)]", w.must("readelf", "-l", "/bin/sh"))[1]
    w.write("image" + loader, Path(loader).read_bytes())
    fixes = w.ldproof("check", "--root", "image", "/opt/libuser.so", env=env).only("library-missing")["fixes"]
    assert [shlex.split(fix["command"]) for fix in fixes if fix["command"]] == [
        ["export", "LD_LIBRARY_PATH=/opt"],
        [
            *(["sudo"] if os.geteuid() or env else []),
            "chroot",
            w.path("image"),
            "sh",
            "-c",
            "patchelf --force-rpath --add-rpath '$ORIGIN' /opt/libuser.so",
        ],
    ]


def test_a_library_in_an_image_that_has_no_loader_for_it(w):
    w.write("image/libarm.so", write_module(Module(AARCH64)))
    finding = w.ldproof("check", "--root", "image", "/libarm.so").only("library-missing")
    assert finding["message"] == "there is no dynamic loader here for `libarm.so`, which is built for AArch64"
    w.write("image/bin/sh", write_module(Module(X86_64)))
    w.ldproof("check", "--root", "image", "/libarm.so").only("wrong-architecture")
