"""What the tests of `ldproof link` share: compile units, link them, and try each verified fix for real."""

import shutil

import pytest

LINKERS = ["bfd", "gold", "lld", "mold"]


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def use(linker):
    tool(f"ld.{linker}")
    return f"-fuse-ld={linker}"


def unit(w, name, source, *flags, compiler="g++"):
    suffix = ".c" if compiler == "gcc" else ".cpp"
    w.must(tool(compiler), "-c", "-fPIC", w.write(f"src/{name}{suffix}", source), "-o", name, *flags)
    return name


def archive(w, name, *members, mode="rcs"):
    (w.root / name).parent.mkdir(exist_ok=True)
    w.must("ar", mode, name, *members)
    return name


def link(w, *command, **options):
    return w.ldproof("link", "--", *command, **options)


def text_of(finding):
    return "\n".join([finding["message"], *finding["evidence"], *(fix["text"] for fix in finding["fixes"])])


def cure(w, finding, run="./app"):
    """The finding's verified command links without any finding, and the program then works."""
    [command] = [fix["link_command"] for fix in finding["fixes"] if fix["verified"]]
    link(w, *command).assert_silent()
    if run:
        w.must(run, env={"LD_LIBRARY_PATH": ".:lib"})
    return command
