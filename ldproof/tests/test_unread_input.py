"""What was not read is never a pass, and no output replaces an input."""

import os
import shutil
import tempfile
import zipfile

import pytest
from story import LEAF, MAIN, diagnose
from workshop import LDPROOF, Workshop, runpath


@pytest.fixture
def stranger():
    """A workshop, and a way to run ldproof in it that file modes apply to."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        w = Workshop(folder)
        prefix = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.getuid() == 0 else []
        program = shutil.copy(LDPROOF, w.path(".ldproof"))
        yield w, lambda *arguments: w.run(*prefix, program, *arguments)
        w.must("chmod", "-R", "u+rwx", folder)


@pytest.mark.parametrize("hidden", ["tree/inner", "tree/inner/libleaf.so"])
def test_what_cannot_be_read_is_named(stranger, hidden):
    w, ldproof = stranger
    w.library("tree/libfine.so", LEAF)
    w.library("tree/inner/libleaf.so", LEAF)
    assert ldproof("check", "tree").returncode == 0
    os.chmod(w.path(hidden), 0)
    done = ldproof("check", "tree")
    assert done.returncode == 2 and hidden in done.stderr and "ermission denied" in done.stderr


def test_the_loader_passes_over_a_library_that_it_may_not_read(stranger):
    w, ldproof = stranger
    w.program("app", MAIN, w.library("lib/libleaf.so", LEAF), runpath("$ORIGIN/lib"))
    os.chmod(w.path("lib/libleaf.so"), 0)
    done = ldproof("check", "app")
    assert done.returncode == 1 and "error[library-unreadable]" in done.stdout


def test_a_linked_folder_is_read_and_a_loop_ends(w):
    w.library("store/libuser.so", LEAF, w.library("build/libgone.so", "int gone;"))
    w.library("tree/libfine.so", LEAF)
    (w.root / "tree/lib").symlink_to("../store")
    (w.root / "store/again").symlink_to(".")
    assert "libgone.so" in w.ldproof("check", "tree").only("library-missing")["message"]


def test_a_library_whose_tail_was_never_written(w):
    library = w.library("lib/libleaf.so", LEAF)
    program = w.program("app", MAIN, library, runpath("$ORIGIN/lib"))
    content = (w.root / library).read_bytes()
    w.write(library, content[:4096].ljust(len(content), b"\0"))
    diagnose(w, program, "library-invalid", library)


def test_a_result_from_no_files_is_no_pass(w):
    w.write("image/blobs/layer.tar", "packed")
    answer = w.ldproof("check", "--strict", "image")
    assert answer.status == 1 and "nothing was checked" in answer.only("not-checked", "warning")["message"]


def test_a_wheel_of_python_alone_is_fine(w):
    with zipfile.ZipFile(w.path("plain-1.0-py3-none-any.whl"), "w") as wheel:
        wheel.writestr("plain/__init__.py", "")
        wheel.writestr("plain-1.0.dist-info/METADATA", "Name: plain\nVersion: 1.0\n")
    w.ldproof("check", "--strict", "plain-1.0-py3-none-any.whl").assert_silent(unchecked=["no native code"])


@pytest.mark.parametrize(
    "arguments",
    [
        "check -o liba.so libb.so",
        "check --save-exports liba.so liba.so",
        "check --exports-list list.txt -o list.txt liba.so",
        "explain -o job.log job.log",
        "explain -o alias.log job.log",
        "check --expect base.json -o base.json libb.so",
        "run -o liba.so -- true",
    ],
)
def test_no_output_replaces_an_input(w, arguments):
    w.library("liba.so", LEAF)
    w.library("libb.so", LEAF, w.library("libc1.so", "int one;"), runpath("$ORIGIN"))
    w.must(LDPROOF, "check", "-o", "base.json", "liba.so")
    w.write("list.txt", "leaf\n")
    w.write("job.log", "ImportError: libx.so: cannot open shared object file: No such file or directory\n")
    (w.root / "alias.log").symlink_to("job.log")
    before = {file: file.read_bytes() for file in w.root.glob("[a-z]*")}
    done = w.run(LDPROOF, *arguments.split())
    assert done.returncode != 0 and "replace" in done.stderr, done.stderr
    assert {file: file.read_bytes() for file in w.root.glob("[a-z]*")} == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_an_export_list_reads_the_same_however_it_was_saved(w, encoding, ending):
    library = w.library("libleaf.so", LEAF + "int twig;")
    w.write("list.txt", f"leaf{ending}twig{ending}".encode(encoding))
    w.ldproof("check", "--exports-list", "list.txt", library).assert_silent()


@pytest.mark.static
def test_a_bystander_too_large_to_map_is_passed_over(w):
    user = w.library("libuser.so", "int gone(void); int use(void) { return gone(); }", "-Wl,-z,now")
    program = w.program("app", "int main(void) {}", user, "-Wl,--allow-shlib-undefined", runpath("$ORIGIN"))
    os.truncate(w.library("libhuge.so", LEAF), 3 << 30)
    done = w.run("sh", "-c", 'ulimit -v 1000000; exec "$@"', "sh", LDPROOF, "check", program)
    assert done.returncode == 1 and "error[symbol-missing]" in done.stdout, done.stderr
