"""`check` against the real import of widely used packages: silent as installed, and an error once broken."""

import json
import os
from pathlib import Path

import pytest
from workshop import DEV_CACHE, needs

pytestmark = pytest.mark.full

FROM_PYPI = """av blosc2 confluent_kafka cryptography.x509 cvxopt.lapack duckdb gmpy2 grpc h5py igraph
    lightgbm lxml.etree matplotlib.pyplot netCDF4 numba pandas pikepdf psycopg2 pygame pygit2 pymupdf
    nacl.secret pyproj rasterio skimage.morphology sentencepiece shapely soundfile tables tokenizers"""
FROM_CONDA = "brotli _cffi_backend fiona mpi4py.MPI cairo pycurl pyodbc rtree snappy pyfftw zstandard"
ENVIRONMENTS = {"venv-binaries": FROM_PYPI, "conda/binaries": FROM_CONDA}
LOADED = """import json
def mapped(): return {line.split()[-1] for line in open("/proc/self/maps") if ".so" in line}
before = mapped()
import %s
print(json.dumps(sorted(mapped() - before)))"""


def copy_of(w, environment):
    """Hard links, so that a file can be taken out of the copy alone."""
    w.must("sh", "-c", 'cp -al "$0" env || { rm -rf env; cp -a "$0" env; }', needs(DEV_CACHE / environment))
    return w.path("env/bin/python")


def owners(w):
    """From each file of the copy to the package that installed it."""
    found = {}
    for record in w.root.glob("env/lib/python3.*/site-packages/*.dist-info/RECORD"):
        for line in record.read_text().splitlines():
            path = os.path.normpath(record.resolve().parents[1] / line.split(",")[0])
            found[path] = record.parent.name.split("-")[0]
    for record in w.root.glob("env/conda-meta/*.json"):
        package = json.loads(record.read_text())
        found.update({w.path(f"env/{file}"): package["name"] for file in package["files"]})
    return found


def plain(text):
    return text.lower().replace("_", "-")


@pytest.mark.parametrize(("environment", "modules"), ENVIRONMENTS.items(), ids=list(ENVIRONMENTS))
def test_silent_where_every_import_works(w, environment, modules):
    prefix = needs(DEV_CACHE / environment)
    w.ldproof("check", "--strict", prefix).assert_silent()
    for module in modules.split():
        answer = w.ldproof("run", "--", prefix / "bin/python", "-c", f"import {module}", env={"HOME": w.root})
        assert (answer.status, answer.serious) == (0, []), module + answer.stderr


@pytest.mark.parametrize(("environment", "modules"), ENVIRONMENTS.items(), ids=list(ENVIRONMENTS))
def test_an_error_for_the_package_that_lost_a_library(w, environment, modules):
    python, env = copy_of(w, environment), {"HOME": w.root}
    owner_of = owners(w)
    loaded = {
        module: set(json.loads(w.must(python, "-c", LOADED % module, env=env).splitlines()[-1]))
        for module in modules.split()
    }
    missed = []
    for module, files in loaded.items():
        others = set().union(*(files for other, files in loaded.items() if other != module))
        # First what only this import loads, and a plain library before an extension module.
        own = (file for file in files if file in owner_of and "/lib-dynload/" not in file)
        for file in sorted(own, key=lambda file: (file in others, ".cpython-" in file, file))[:6]:
            Path(file).rename(w.root / "taken")
            is_broken = w.run(python, "-c", f"import {module}", env=env).returncode != 0
            answer = w.ldproof("check", "env", validate=False) if is_broken else None
            (w.root / "taken").rename(file)
            if answer:
                errors = [finding for finding in answer.serious if finding["severity"] == "error"]
                if len(errors) != 1 or plain(owner_of[file]) not in plain(str(errors)):
                    missed.append((module, file, answer.stdout))
                break
        else:
            missed.append((module, "no removal breaks the import"))
    assert not missed, "\n".join(map(" ".join, missed))
