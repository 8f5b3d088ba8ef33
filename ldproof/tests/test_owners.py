"""Whose a file is, read from each package manager's records."""

import contextlib
import hashlib
import json
import os
import sqlite3
import struct
from pathlib import Path

import pytest
from story import LEAF
from test_identity import identify
from workshop import DEV_CACHE, needs

IN_IMAGE = ["/usr/lib64/libleaf.so.1", "--root", "image"]


def build_rpm(w, library, other_files):
    w.write(
        "leaf.spec",
        "Name: leaf-libs\nVersion: 1.4\nRelease: 2.el9\nSummary: s\nLicense: MIT\nAutoReqProv: no\n"
        "%description\n%install\nmkdir -p %{buildroot}/usr/lib64\ncd %{buildroot}/usr/lib64\n"
        f"cp {library} .\nseq {other_files} | xargs -r touch\n%files\n/usr/lib64/*\n",
    )
    macros = [f"_topdir {w.root}/rpm", "_build_id_links none", "__os_install_post %{nil}"]
    w.must("rpmbuild", "-bb", "leaf.spec", *(f"--define={macro}" for macro in macros))
    [package] = (w.root / "rpm/RPMS").rglob("*.rpm")
    return package


def record_rpm(w, package, backend):
    def rpm(backend, *arguments):
        return w.must(program, "-D", f"_db_backend {backend}", "--dbpath", folder, *arguments)

    # Debian builds rpm without ndb.
    program = needs(DEV_CACHE / "conda/rpm/bin/rpm") if backend == "ndb" else "rpm"
    folder = w.root / "image/var/lib/rpm"
    if backend != "bdb":
        rpm(backend, "--justdb", "--nodeps", "-i", package)
        return
    # Today's rpm only reads this format, so Berkeley DB's own tool writes it.
    rpm("sqlite", "--justdb", "--nodeps", "-i", package)
    with contextlib.closing(sqlite3.connect(folder / "rpmdb.sqlite")) as connection:
        [[header]] = connection.execute("SELECT blob FROM Packages")
    for file in folder.glob("rpmdb.sqlite*"):
        file.unlink()
    rows = [struct.pack("I", 0), struct.pack("I", 1), struct.pack("I", 1), header]
    dump = "".join(f" {row.hex()}\n" for row in rows)
    w.write("dump", f"VERSION=3\nformat=bytevalue\ntype=hash\nHEADER=END\n{dump}DATA=END\n")
    w.must("db_load", "-f", "dump", folder / "Packages")
    assert rpm("bdb_ro", "-qa").startswith("leaf-libs-1.4")


@pytest.mark.parametrize("other_files", [0, 300])
@pytest.mark.parametrize("backend", ["sqlite", pytest.param("ndb", marks=pytest.mark.full), "bdb"])
def test_a_real_rpm_database_in_an_image(w, backend, other_files):
    library = w.library("image/usr/lib64/libleaf.so.1", LEAF)
    record_rpm(w, build_rpm(w, library, other_files), backend)
    os.symlink("usr/lib64", w.path("image/lib64"))
    found = identify(w, "/lib64/libleaf.so.1", "--root", "image", "--hash")
    assert found["package"] == {"manager": "rpm", "name": "leaf-libs", "version": "1.4-2.el9"}
    assert found["recorded_sha256"] == found["sha256"]
    w.library("image/usr/lib64/libstray.so.1", LEAF)
    stray = identify(w, "/usr/lib64/libstray.so.1", "--root", "image")
    assert stray["package"] is None and "unread_database" not in stray


@pytest.mark.parametrize(
    "database",
    [
        "/var/lib/rpm/Packages",
        "/var/lib/rpm/rpmdb.sqlite",
        "/usr/lib/sysimage/rpm/Packages.db",
        "/lib/apk/db/installed",
    ],
)
def test_a_database_that_cannot_be_read_is_named(w, database):
    w.library("image/usr/lib64/libleaf.so.1", LEAF)
    w.write("image" + database, b"\xff" * 8192)
    result = w.ldproof("identify", *IN_IMAGE)
    assert database in result.object("libleaf.so.1")["unread_database"]
    assert "unknown, because" in result.stdout and "no package" not in result.stdout


def test_apk(w):
    w.library("image/usr/lib64/libleaf.so.1", LEAF)
    records = ["P:other\nV:1-r0\nF:opt\nR:libleaf.so.1\n", "P:leaf\nV:2-r1\nF:usr/lib64\nR:libleaf.so.1\n"]
    w.write("image/lib/apk/db/installed", "\n".join(records))
    assert identify(w, *IN_IMAGE)["package"] == {"manager": "apk", "name": "leaf", "version": "2-r1"}


def test_a_distroless_image(w):
    w.library("image/usr/lib64/libleaf.so.1", LEAF)
    w.write("image/var/lib/dpkg/status.d/libleaf1", "Package: libleaf1\nVersion: 1.4-2\n")
    assert "list no files" in identify(w, *IN_IMAGE)["unread_database"]
    w.write("image/var/lib/dpkg/status.d/libleaf1.md5sums", "0" * 32 + "  usr/lib64/libleaf.so.1\n")
    assert identify(w, *IN_IMAGE)["package"] == {"manager": "dpkg", "name": "libleaf1", "version": "1.4-2"}


@pytest.mark.parametrize(
    ("listing", "text"), [("installed-files.txt", "../leaf/libleaf.so\n"), ("top_level.txt", "leaf\n")]
)
def test_egg_info(w, listing, text):
    site = "env/lib/python3.11/site-packages"
    w.write(f"{site}/leaf-0.3.egg-info/PKG-INFO", "Metadata-Version: 1.1\nName: leaf\nVersion: 0.3\n")
    w.write(f"{site}/leaf-0.3.egg-info/{listing}", text)
    owned, stray = (w.library(f"{site}/{folder}/libleaf.so", LEAF) for folder in ("leaf", "leafy"))
    assert identify(w, owned)["package"] == {"manager": "pip", "name": "leaf", "version": "0.3"}
    assert identify(w, stray)["package"] is None


def test_a_conda_package_for_every_python(w):
    library = w.library("env/lib/python3.11/site-packages/leaf/libleaf.so", LEAF)
    entry = {"_path": "site-packages/leaf/libleaf.so", "size_in_bytes": Path(library).stat().st_size}
    record = {"name": "leaf", "version": "1.0", "noarch": "python", "paths_data": {"paths": [entry]}}
    w.write("env/conda-meta/leaf-1.0-py_0.json", json.dumps(record))
    assert identify(w, library)["package"] == {"manager": "conda", "name": "leaf", "version": "1.0"}
    w.ldproof("check", "env").assert_silent()


def test_a_dpkg_diversion_changes_the_owner(w):
    for name in ("libgl.so.1", "libgl.so.1.mesa"):
        w.library(f"image/usr/lib/{name}", LEAF)
    for package in ("mesa", "vendor"):
        w.write(f"image/var/lib/dpkg/info/{package}.list", "/usr/lib/libgl.so.1\n")
    w.write("image/var/lib/dpkg/status", "Package: mesa\nVersion: 1\n\nPackage: vendor\nVersion: 2\n")
    w.write("image/var/lib/dpkg/diversions", "/usr/lib/libgl.so.1\n/usr/lib/libgl.so.1.mesa\nvendor\n")
    owners = [
        identify(w, f"/usr/lib/{name}", "--root", "image")["package"]
        for name in ("libgl.so.1", "libgl.so.1.mesa")
    ]
    assert [(owner["name"], owner["version"]) for owner in owners] == [("vendor", "2"), ("mesa", "1")]


def test_a_distributions_stripped_module_is_not_held_to_its_wheel_record(w):
    site, module = "usr/lib/python3/dist-packages", "/usr/lib/python3/dist-packages/yaml/_fast.so"
    w.record_wheel(f"image/{site}", "yaml", "6.0", w.library(f"image{module}", LEAF))
    assert identify(w, module, "--root", "image")["package"]["manager"] == "pip"
    os.unlink(w.path(f"image/{site}/yaml-6.0.dist-info/INSTALLER"))
    w.write("image/var/lib/dpkg/info/python3-yaml.list", module + "\n")
    found = identify(w, module, "--root", "image")
    assert (found["package"]["name"], found["recorded_sha256"]) == ("python3-yaml", None)


@pytest.mark.parametrize(("winner", "codes"), [("libleaf", []), ("leaf", ["package-conflict"])])
def test_a_library_that_conda_split_off(w, winner, codes):
    for name, version in sorted([("leaf", "1.0"), ("libleaf", "2.0")], key=lambda pair: pair[0] == winner):
        content = Path(w.library("env/lib/libleaf.so.1", f"int in_{name};")).read_bytes()
        digest = hashlib.sha256(content).hexdigest()
        entry = {"_path": "lib/libleaf.so.1", "sha256": digest, "size_in_bytes": len(content)}
        record = {"name": name, "version": version, "paths_data": {"paths": [entry]}}
        w.write(f"env/conda-meta/{name}-{version}-0.json", json.dumps(record))
    answer = w.ldproof("check", "env")
    assert [finding["code"] for finding in answer.serious] == codes
    assert "package-conflict" in [finding["code"] for finding in answer.report["findings"]]
