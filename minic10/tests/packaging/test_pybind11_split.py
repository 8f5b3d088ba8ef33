"""codegen/split_pybind11.py finds functions by their text. Here the compiler checks each of its cuts."""

import importlib.util
import re
import shutil
import sysconfig
from pathlib import Path

import pybind11
import pytest

import minic10

PACKAGE = Path(minic10.__file__).parent
CUT = re.compile(
    r"(?s)(#ifdef MINIC10_PYBIND11_PREBUILT\n.*?\n#else\n)(.*?\{\n)(.*?\n *\})\n#endif // MINIC10_\w+"
)


@pytest.fixture
def lost_definitions(source, tmp_path, run):
    def find(headers):
        """Puts a variable in each body that was cut. Its symbol then names the function that it is in."""
        places = []

        def mark(cut):
            places.append(" ".join(cut[2].split()))
            return (
                f"{cut[1]}{cut[2]}__attribute__((used)) static int cut_{len(places) - 1}_;\n{cut[3]}\n#endif"
            )

        for header in shutil.copytree(headers, tmp_path / "marked/pybind11").rglob("*.h"):
            header.write_text(CUT.sub(mark, header.read_text()))
        includes = ["-isystem", tmp_path / "marked", "-isystem", sysconfig.get_path("include")]
        run(
            "c++",
            "-std=c++17",
            "-c",
            source / "python/PrebuiltPybind11.cpp",
            *includes,
            "-o",
            tmp_path / "marked.o",
        )
        symbols = run("nm", "--defined-only", "-j", tmp_path / "marked.o")
        shipped = set(run("nm", "--defined-only", "-g", "-j", PACKAGE / "lib/libminic10_pybind11.a").split())

        lost = dict(enumerate(places))
        for function, index in re.findall(r"^_ZZ(\w+)E\d+cut_(\d+)_$", symbols, re.MULTILINE):
            # One instance of a template is in the archive by chance, and an extension may need another.
            is_template = re.match(
                r"[^(]*<", re.sub(r"operator.*", "", run("c++filt", "-p", "_Z" + function))
            )
            # A constructor or a destructor is named here by a variant that has no code.
            variants = {"_Z" + re.sub(r"([CD])4E", rf"\g<1>{kind}E", function) for kind in "12"}
            if not is_template and (variants | {function.lstrip("0123456789")}) & shipped:
                del lost[int(index)]
        assert len(places) > 50
        return list(lost.values())

    return find


def test_every_function_that_is_cut_is_in_the_archive(lost_definitions):
    assert lost_definitions(PACKAGE / "include/pybind11") == []


def test_the_check_notices_a_template_that_was_cut(lost_definitions, tmp_path, full):
    if not full:
        pytest.skip("this compiles pybind11 once more, so it runs with --full")
    headers = shutil.copytree(PACKAGE / "include/pybind11", tmp_path / "broken")
    with open(headers / "pybind11.h", "a") as header:
        header.write(
            "template <class T>\n#ifdef MINIC10_PYBIND11_PREBUILT\nT f();\n#else\n"
            "T f() {\nreturn T();\n}\n#endif // MINIC10_END\n"
        )
    assert lost_definitions(headers) == ["T f() {"]


def test_without_the_macro_the_headers_are_pybind11s_own(source):
    specification = importlib.util.spec_from_file_location("split", source / "codegen/split_pybind11.py")
    split = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(split)
    for name in split.HEADERS:
        joined = CUT.sub(r"\2\3", (PACKAGE / "include/pybind11" / name).read_text())
        joined = joined.removeprefix("#pragma GCC system_header\n").replace("MINIC10_PYBIND11_KEEP ", "")
        assert joined == (Path(pybind11.get_include()) / "pybind11" / name).read_text()
