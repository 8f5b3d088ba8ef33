"""Builds fixtures with the real toolchain in a test's own folder, and runs ldproof on them."""

import base64
import hashlib
import json
import os
import shlex
import subprocess
import sys
import sysconfig
from functools import cache
from pathlib import Path

import jsonschema
import pytest
from transcript import transcript

REPOSITORY = Path(__file__).resolve().parents[2]
LDPROOF = os.environ.get("LDPROOF", str(REPOSITORY / "build/ldproof/bin/ldproof"))
DEV_CACHE = Path(os.environ.get("LDPROOF_DEV_CACHE", Path.home() / ".cache/ldproof-dev"))
CUDA = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
PYTHON = os.path.realpath(sys.executable)
MODULE_SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")


def needs(path, why=None):
    """Returns the path, or skips the test and says what is absent."""
    if not Path(path).exists():
        pytest.skip(why or f"{path} is not installed")
    return Path(path)


def runpath(folders):
    return f"-Wl,--enable-new-dtags,-rpath,{folders}"


def rpath(folders):
    return f"-Wl,--disable-new-dtags,-rpath,{folders}"


@cache
def report_validator():
    return jsonschema.Draft202012Validator(json.loads((REPOSITORY / "docs/report.schema.json").read_text()))


class Answer:
    """What one ldproof command printed and saved."""

    def __init__(self, done, report):
        self.status, self.stdout, self.stderr, self.report = done.returncode, done.stdout, done.stderr, report

    @property
    def serious(self):
        return [finding for finding in self.report["findings"] if finding["severity"] != "note"]

    @property
    def notes(self):
        return [finding for finding in self.report["findings"] if finding["severity"] == "note"]

    def only(self, code, severity="error"):
        """The one finding that is more than a note."""
        assert [(f["code"], f["severity"]) for f in self.serious] == [(code, severity)], (
            self.stdout + self.stderr
        )
        return self.serious[0]

    def assert_silent(self, unchecked=()):
        """A rule that was skipped is no pass, so `unchecked` must hold a part of each such note."""
        assert (self.serious, self.status) == ([], 0), self.stdout + self.stderr
        skipped = [note["message"] for note in self.notes if note["code"] == "not-checked"]
        assert len(skipped) == len(unchecked), skipped
        for part in unchecked:
            assert any(part in message for message in skipped), skipped

    def object(self, name, process=0):
        [found] = [
            o for o in self.report["processes"][process]["objects"] if os.path.basename(o["path"]) == name
        ]
        return found


class Workshop:
    def __init__(self, root, record=None):
        """`record` is a file that gets a transcript of each ldproof command."""
        self.root, self.record = Path(root).resolve(), record

    def path(self, name):
        return str(self.root / name)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    def run(self, *argv, env=None, **options):
        """Starts from a bare environment; None in `env` unsets."""
        variables = {
            "PATH": os.environ["PATH"],
            "LC_ALL": "C.UTF-8",
            "PYTHONDONTWRITEBYTECODE": "1",
            **(env or {}),
        }
        defaults = {"cwd": self.root, "capture_output": True, "errors": "surrogateescape", "timeout": 600}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        variables = {name: str(value) for name, value in variables.items() if value is not None}
        done = subprocess.run(
            [str(word) for word in argv], env=variables, check=False, **{**defaults, **options}
        )
        if self.record and argv[0] == LDPROOF:
            saved = self.root / ".report.json"
            report = json.loads(saved.read_text()) if saved in argv and saved.exists() else None
            with self.record.open("a", errors="surrogateescape") as record:
                record.write(transcript(self.root, argv[1:], done, report))
        return done

    def must(self, *argv, **options):
        done = self.run(*argv, **options)
        assert done.returncode == 0, f"{shlex.join(map(str, argv))}\n{done.stdout}{done.stderr}"
        return done.stdout

    def program(self, name, source, *flags, cxx=False, compiler=None):
        """Compiles and links one source; returns the absolute path."""
        unit = self.write(f".sources/{name.replace('/', '-')}.{'cpp' if cxx else 'c'}", source)
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        self.must(
            compiler or ("g++" if cxx else "gcc"), "-fPIC", unit, "-o", name, "-Wl,--no-as-needed", *flags
        )
        return self.path(name)

    def library(self, name, source, *flags, **options):
        return self.program(name, source, "-shared", f"-Wl,-soname,{Path(name).name}", *flags, **options)

    def extension(self, module, *flags, calls=None, suffix=MODULE_SUFFIX):
        """A Python module whose import calls the C function `calls`."""
        name = Path(module).name
        source = f"""#include <Python.h>
            {f"int {calls}(void);" if calls else ""}
            static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "{name}"}};
            PyMODINIT_FUNC PyInit_{name}(void) {{
              {f"{calls}();" if calls else ""}
              return PyModule_Create(&definition);
            }}"""
        return self.program(
            module + suffix, source, "-shared", "-I" + sysconfig.get_paths()["include"], *flags
        )

    def version_script(self, text):
        return "-Wl,--version-script=" + self.write(
            f".sources/{hashlib.sha256(text.encode()).hexdigest()[:8]}.map", text
        )

    def virtualenv(self):
        """Makes env/, and returns its site-packages as a relative path."""
        self.must(PYTHON, "-m", "venv", "--without-pip", "env")
        return f"env/lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"

    def record_wheel(self, site, name, version, *files, requires=(), installer="pip"):
        """Writes the records of a wheel that installed these files as they are now."""
        folder = f"{site}/{name.replace('-', '_')}-{version}.dist-info"
        lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {line}" for line in requires)]
        self.write(f"{folder}/METADATA", "\n".join(["Metadata-Version: 2.1", *lines, ""]))
        self.write(f"{folder}/INSTALLER", installer + "\n")
        rows = []
        for file in files:
            content = (self.root / file).read_bytes()
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            rows.append(
                f"{os.path.relpath(self.root / file, self.root / site)},sha256={digest},{len(content)}\n"
            )
        self.write(f"{folder}/RECORD", "".join(rows))

    def ldproof(self, command, *arguments, validate=True, **options):
        """Runs one command with -o, and checks the saved report against the schema."""
        saved = self.root / ".report.json"
        saved.unlink(missing_ok=True)
        done = self.run(LDPROOF, command, "-o", saved, *arguments, **options)
        assert saved.exists(), f"exit status {done.returncode}: {done.stderr}"
        report = json.loads(saved.read_text())
        if validate:
            report_validator().validate(report)
        return Answer(done, report)
