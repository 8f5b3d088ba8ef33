"""The wheel, the .deb, and what comes with the binary."""

import json
import re
import sys
import zipfile
from pathlib import Path

import pytest
from workshop import LDPROOF, REPOSITORY, needs

BUILD = Path(LDPROOF).parents[1]
EXTRAS = ["man/man1/ldproof.1", "bash-completion/completions/ldproof", "zsh/site-functions/_ldproof"]
EXTRAS += ["fish/vendor_completions.d/ldproof.fish", "doc/ldproof/NOTICE", "doc/ldproof/LICENSE"]


def script_for(w, shell, name):
    needs(f"/usr/bin/{shell}")
    return w.write(name, w.must(LDPROOF, "completions", shell))


def test_bash_completes_commands_and_their_own_flags(w):
    script = script_for(w, "bash", "ldproof.bash")

    def complete(*words):
        driver = '. "$0"; COMP_WORDS=(ldproof "$@"); COMP_CWORD=$#; _ldproof; echo "${COMPREPLY[@]}"'
        return w.must("bash", "-c", driver, script, *words).split()

    assert complete("expl") == ["explain"]
    assert complete("check", "--bin") == ["--bindings"]
    assert complete("show", "--bin") == complete("check", "lib") == complete("run", "--", "ls", "--a") == []


def test_fish_completes_commands_and_their_own_flags(w):
    script = script_for(w, "fish", "ldproof.fish")
    lines = w.must(
        "fish",
        "-c",
        "source $argv; complete -C 'ldproof expl'; complete -C 'ldproof check --bin'",
        script,
        env={"HOME": w.root},
    )
    assert [line.split("\t")[0] for line in lines.splitlines()] == ["explain", "--bindings"]


def test_zsh_completes_commands_and_their_own_flags(w):
    script_for(w, "zsh", "functions/_ldproof")
    w.write(
        ".zshrc",
        "fpath=($PWD/functions $fpath); autoload compinit; compinit -u; ldproof() { print -r got:${*}. }",
    )
    driver = """zmodload zsh/zpty; zpty shell zsh -i
        zpty -w shell $'ldproof chec\\t--bin\\t'; zpty -w shell exit; zpty -r shell"""
    assert "got:check --bindings." in w.must(
        "zsh", "-fc", driver, env={"HOME": w.root, "TERM": "dumb"}, timeout=120
    )


def test_the_man_page_has_every_flag_of_every_command(w):
    page = w.write("ldproof.1", w.must(LDPROOF, "completions", "--man-page"))
    done = w.run(needs("/usr/bin/groff"), "-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0", page)
    assert (done.returncode, done.stderr) == (0, "")
    for command in re.findall(r"^  ([a-z]+)  ", w.must(LDPROOF, "--help"), re.M):
        section = re.search(rf"^   {command}\b.*?(?=^ {{0,3}}\S)", done.stdout, re.M | re.S)[0]
        assert set(re.findall(r"--[a-z-]+", w.must(LDPROOF, command, "--help"))) - {"--help"} <= set(
            re.findall(r"--[a-z-]+", section)
        )


@pytest.mark.static
def test_the_deb_works_where_it_is_unpacked(w):
    w.must("cpack", "--config", needs(BUILD / "CPackConfig.cmake"), "-B", w.root)
    [package] = w.root.glob("ldproof_*.deb")
    w.must("dpkg-deb", "--extract", package, "root")
    assert (
        w.must("root/usr/bin/ldproof", "--version").split()[1]
        == w.must("dpkg-deb", "--field", package, "Version").strip()
    )
    assert [name for name in EXTRAS if not (w.root / "root/usr/share" / name).stat().st_size] == []
    assert (w.root / "root/usr/share/doc/ldproof/third-party/libc6").exists() == Path(
        "/usr/share/doc/libc6/copyright"
    ).exists()


@pytest.mark.static
def test_a_missing_package_is_named(w):
    done = w.run(
        "cmake",
        "-S",
        REPOSITORY / "ldproof",
        "-B",
        "build",
        "-GNinja",
        "-DCMAKE_IGNORE_PATH=/usr/include;/include",
    )
    assert done.returncode and "libfmt-dev" in done.stderr


API = """import json, ldproof, sqlite3
try:
    ldproof.check("-absent")
except ldproof.Error as error:
    print(json.dumps([str(error), ldproof.check("app", env={"LD_PRELOAD": None}), ldproof.this_process()]))"""


@pytest.mark.full
@pytest.mark.static
def test_the_wheel_works_away_from_the_checkout(w):
    # The build folder is kept, so that only the first run compiles everything.
    settings = [f"-Cbuild-dir={REPOSITORY}/build/ldproof-wheel", "-Ccmake.define.LDPROOF_WERROR=ON"]
    command = [
        sys.executable,
        "-m",
        "build",
        "--wheel",
        "--no-isolation",
        "-o",
        w.root,
        *settings,
        REPOSITORY,
    ]
    w.must(*command, env={"HOME": Path.home(), "CMAKE_BUILD_PARALLEL_LEVEL": 2}, timeout=3600)
    [wheel] = w.root.glob("ldproof-*-py3-none-manylinux_2_17_*.musllinux_1_1_*.whl")
    assert not any("/tests/" in name for name in zipfile.ZipFile(wheel).namelist())
    w.virtualenv()
    w.must(sys.executable, "-m", "pip", "--python", "env/bin/python", "install", "--no-index", wheel)
    # The tags are true only of a binary that needs no loader and no library.
    headers = w.must("readelf", "--program-headers", "--dynamic", "env/bin/ldproof")
    assert "INTERP" not in headers and "NEEDED" not in headers
    assert [name for name in EXTRAS if not (w.root / "env/share" / name).exists()] == []

    w.program("app", "int main(void) {}", w.library("libgone.so", "int gone;"))
    error, checked, own = json.loads(w.must("env/bin/python", "-c", API))
    assert "-absent`: No such file" in error
    assert [finding["code"] for finding in checked["findings"]] == ["library-missing"]
    assert any("_sqlite3" in o["path"] for o in own["processes"][0]["objects"])
