"""Binaries that were built against the released minic10 keep working beside this one."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import minic10

# Before and after tensors were attached.
RELEASED = ["3023419", "0e5c199"]
PACKAGE = Path(minic10.__file__).parent


@pytest.fixture(scope="module", params=RELEASED)
def released(request, source, run, full):
    """The released sources, with their package built in site/. They are kept between runs."""
    commit = request.param
    if not full:
        pytest.skip("the released minic10 is built with --full")
    if subprocess.run(["git", "cat-file", "-e", commit], cwd=source, capture_output=True).returncode:
        pytest.skip(f"this checkout does not have commit {commit}")
    folder = Path(os.environ["MINIC10_BUILD"]) / f"released-{commit}"
    if not (folder / "minic10").exists():
        folder.mkdir(exist_ok=True)
        run("git", "archive", commit, "minic10", "-o", folder / "sources.tar", cwd=source.parent)
        run("tar", "-xf", "sources.tar", cwd=folder)
    options = ["-GNinja", "-DMINIC10_PYTHON=ON", f"-DPython_EXECUTABLE={sys.executable}"]
    run("cmake", "-S", "minic10", "-B", "build", *options, cwd=folder)
    run("cmake", "--build", "build", "-j2", cwd=folder)
    run("cmake", "--install", "build", "--component", "python", "--prefix", "site", cwd=folder)
    return folder


def check_layouts(package, source, run):
    fixture = source / "tests/fixtures/released_layouts.cpp"
    run(
        "c++",
        "-fsyntax-only",
        "-fno-access-control",
        "-Wno-invalid-offsetof",
        f"-I{package}/include",
        fixture,
    )


def test_the_layouts_are_the_pinned_ones(source, run):
    check_layouts(PACKAGE, source, run)


def test_the_pinned_layouts_are_the_released_ones(released, source, run):
    check_layouts(released / "site/minic10", source, run)


@pytest.mark.parametrize("library", ["libminic10.so.0", "libminic10_cpu.so.0", "libminic10_python.so"])
def test_no_exported_symbol_is_gone(library, released, run):
    before, now = (
        set(run("nm", "-D", "--defined-only", "-j", package / "lib" / library).split())
        for package in (released / "site/minic10", PACKAGE)
    )
    assert before and not before - now


def test_released_binaries_pass_their_own_tests_beside_this_package(released, probe_folder, tmp_path, run):
    old_site = shutil.copytree(released / "site", tmp_path / "site")
    tree = shutil.copytree(released / "minic10", tmp_path / "minic10")
    for name, path, folder in [
        ("probe", "tests/fixtures/probe.cpp", tmp_path / "probe"),
        ("nms", "examples/nms/nms.cpp", tree / "examples/nms"),
    ]:
        run(
            sys.executable,
            "-m",
            "minic10.build",
            tree / path,
            "--name",
            name,
            "-o",
            folder,
            "--cflags=-O1",
            PYTHONPATH=old_site,
        )
    # An upgrade in place.
    shutil.rmtree(old_site / "minic10")
    shutil.copytree(PACKAGE, old_site / "minic10")
    environment = {"PYTHONPATH": old_site, "MINIC10_BUILD": tmp_path, "MINIC10_PROBE_IS_BUILT": 1}
    tests = ["tests/python/test_extension.py", "tests/python/test_exchange.py"]
    run(sys.executable, "-m", "pytest", "-q", *tests, cwd=tree, **environment)
    run(sys.executable, "-m", "pytest", "-q", cwd=tree / "examples/nms", **environment)

    script = """if True:
        import contextlib, nms, probe, torch
        box = torch.tensor([[0.0, 0.0, 2.0, 2.0]])
        assert probe.apply(box, lambda moved: nms.box_iou(moved, moved)).item() == 2
        for call in (lambda: nms.box_iou(box, box), lambda: nms.box_iou(box[0], box)):
            with contextlib.suppress(RuntimeError):
                call()
            torch.manual_seed(1)
            drawn = probe.draw_by_hand()
            torch.manual_seed(1)
            assert torch.equal(drawn, torch.rand(2))
    """
    run(sys.executable, "-c", script, PYTHONPATH=f"{PACKAGE.parent}:{probe_folder}:{tree}/examples/nms")


def test_a_released_program_gets_the_rows_that_it_expects(released, prefix, tmp_path, run):
    (tmp_path / "main.cpp").write_text("""
        #include <torch/torch.h>
        int main() {
          const auto a = torch::tensor({{4.0, 1.0}, {2.0, 3.0}});
          for (const auto& x : {a.inverse(), torch::linalg_inv(a), torch::linalg_cholesky(a),
                                torch::linalg_solve(a, a.t())})
            std::cout << x.view(-1) << x.data_ptr<float>()[1];
        }
    """)
    include, libraries = released / "site/minic10/include", released / "build/lib"
    run(
        "c++",
        "main.cpp",
        f"-I{include}",
        f"-I{include}/minic10/compat",
        f"-L{libraries}",
        "-lminic10_cpu",
        "-lminic10",
        cwd=tmp_path,
    )
    assert run(tmp_path / "a.out", LD_LIBRARY_PATH=prefix / "lib") == run(
        tmp_path / "a.out", LD_LIBRARY_PATH=libraries
    )
