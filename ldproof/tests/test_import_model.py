"""sys.path, the accepted suffixes and the init function, each held to the real interpreter."""

import json
import random
import sys

import pytest
from workshop import DEV_CACHE, PYTHON, needs

RELEASES = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t", "3.15"]
FACTS = """import importlib.machinery, json, sys
print(json.dumps([sys.path[1:], sorted(importlib.machinery.EXTENSION_SUFFIXES)]))"""


@pytest.fixture(params=["own", *(pytest.param(release, marks=pytest.mark.full) for release in RELEASES)])
def python(request):
    if request.param == "own":
        return PYTHON
    return str(needs(DEV_CACHE / f"conda/python-{request.param}/bin/python"))


def ask(w, python, expression):
    return w.must(python, "-c", f"import os, site, sysconfig; print({expression})").strip()


def write_path_files(w, chance, site, folders):
    for name in chance.sample(["a.pth", "B.pth", "m.pth", "z.pth", "notes.txt"], chance.randint(0, 3)):
        lines = [*folders, "# a comment", "", "import os", "absent", "../relative", folders[0] + "/ "]
        ending = chance.choice(["\n", "\r\n"])
        w.write(f"{site}/{name}", ending.join(chance.choices(lines, k=chance.randint(1, 5))) + ending)
    w.write(f"{site}/../relative/keep", "")


def make_random_environment(w, python, seed):
    """Returns an interpreter, and the variables to run it with."""
    chance, top = random.Random(seed), f"case{seed}"
    folders = [w.path(f"{top}/{name}") for name in ("src", "with space", "deep/er", "plugins")]
    for folder in folders:
        w.write(f"{folder}/keep", "")
    (w.root / top / "linked").symlink_to("src")
    folders.append(w.path(f"{top}/linked"))
    env = {"HOME": w.path(f"{top}/home")}
    if chance.random() < 0.3:
        env["PYTHONUSERBASE"] = w.path(f"{top}/base")
    if chance.random() < 0.8:
        user_site = w.must(python, "-c", "import site; print(site.getusersitepackages())", env=env).strip()
        write_path_files(w, chance, user_site, folders)
    if chance.random() < 0.4:
        env["PYTHONNOUSERSITE"] = chance.choice(["1", "yes", ""])
    if chance.random() < 0.6:
        entries = [*folders, f"{top}/src/../plugins", "absent", "", folders[0] + "/"]
        env["PYTHONPATH"] = ":".join(chance.choices(entries, k=chance.randint(1, 4)))
    if chance.random() < 0.2:
        return python, env
    flags = chance.choice([[], ["--system-site-packages"]])
    w.must(python, "-m", "venv", "--without-pip", *flags, f"{top}/env")
    inner = w.path(f"{top}/env/bin/{chance.choice(['python', 'python3'])}")
    write_path_files(w, chance, ask(w, inner, "sysconfig.get_paths()['purelib']"), folders)
    settings = w.root / top / "env/pyvenv.cfg"
    text = settings.read_text()
    settings.write_text(chance.choice([text, text.replace("= true", "=True"), text.replace("\n", "\r\n")]))
    return inner, env


def test_sys_path_and_suffixes_are_the_interpreters(w, python):
    library = w.library("libany.so", "int any;")
    for seed in range(12):
        interpreter, env = make_random_environment(w, python, seed)
        path, suffixes = json.loads(w.must(interpreter, "-c", FACTS, env=env))
        found = w.ldproof("check", "--python", interpreter, library, env=env).report["python"]
        assert (found["path"], found["suffixes"]) == (path, suffixes), (seed, env)


def install(w, python, file, source, statement="from . import _core"):
    """A package of one module, in a virtualenv of this Python."""
    w.must(python, "-m", "venv", "--without-pip", "env")
    site = ask(w, "env/bin/python", "sysconfig.get_paths()['purelib']")
    include = "-I" + ask(w, python, "sysconfig.get_paths()['include']")
    module = w.program(f"{site}/pack/{file}", "#include <Python.h>\n" + source, "-shared", include)
    w.write(f"{site}/pack/__init__.py", statement + "\n")
    w.record_wheel(site, "pack", "1.0", module)
    return module


def init_function(name):
    return f"""static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "{name}"}};
        PyMODINIT_FUNC PyInit_{name}(void) {{ return PyModuleDef_Init(&definition); }}"""


@pytest.mark.parametrize("tag", ["own", "", ".abi3", ".cpython-38-x86_64-linux-gnu", "other threading"])
def test_a_suffix_is_an_error_exactly_where_the_import_fails(w, python, tag):
    own = ask(w, python, "sysconfig.get_config_var('EXT_SUFFIX')").removesuffix(".so")
    other = (
        own.replace("t-", "-", 1) if "t-" in own else own.replace("-x86", "t-x86").replace("-aar", "t-aar")
    )
    install(
        w,
        python,
        "_core" + {"own": own, "other threading": other}.get(tag, tag) + ".so",
        init_function("_core"),
    )
    answer = w.ldproof("check", "env")
    if w.run("env/bin/python", "-c", "import pack").returncode == 0:
        answer.assert_silent()
    else:
        answer.only("python-abi-mismatch")


def test_the_export_hook_counts_only_where_python_calls_it(w, python):
    has_hook = w.run(python, "-c", "import sys; sys.exit(sys.version_info < (3, 15))").returncode == 0
    source = 'void* PyModExport__core(void) { PyErr_SetString(PyExc_KeyError, "called"); return 0; }'
    install(w, python, "_core.so", source)
    assert ("called" in w.run("env/bin/python", "-c", "import pack").stderr) == has_hook
    answer = w.ldproof("check", "env")
    if has_hook:
        answer.assert_silent()
    else:
        assert "export hook" in answer.only("python-abi-mismatch")["message"]


def test_a_module_may_take_its_name_from_the_import_spec(w):
    suffix = ask(w, PYTHON, "sysconfig.get_config_var('EXT_SUFFIX')")
    by_path = f"""import importlib.util as util
spec = util.spec_from_file_location("engine", __path__[0] + "/engine.avx2{suffix}")
engine = util.module_from_spec(spec)"""
    install(w, PYTHON, f"engine.avx2{suffix}", init_function("engine"), by_path)
    w.must("env/bin/python", "-c", "import pack")
    w.ldproof("check", "env").assert_silent()
    w.ldproof("run", "--", "env/bin/python", "-c", "import pack").assert_silent()


@pytest.mark.parametrize("kind", ["folder", "finder"])
def test_an_editable_install_is_part_of_its_environment(w, kind):
    site = w.virtualenv()
    helper = w.library("gone/libhelper.so", "int help(void) { return 0; }")
    w.extension("checkout/tool/_fast", helper, calls="help")
    w.write("checkout/tool/__init__.py", "from . import _fast\n")
    if kind == "folder":
        w.write(f"{site}/tool.pth", w.path("checkout") + "\n")
    else:
        w.write(f"{site}/tool.pth", "import tool_finder\n")
        w.write(
            f"{site}/tool_finder.py",
            f"import os, sys\nMAPPING = {{'tool': {w.path('checkout/tool')!r}}}\n"
            "sys.path.append(os.path.dirname(MAPPING['tool']))\n",
        )
    w.must("env/bin/python", "-c", "import tool", env={"LD_LIBRARY_PATH": "gone"})
    w.ldproof("check", "env", env={"LD_LIBRARY_PATH": "gone"}).assert_silent()
    assert "libhelper.so" in w.run("env/bin/python", "-c", "import tool").stderr
    assert "libhelper.so" in w.ldproof("check", "env").only("library-missing")["message"]


def test_the_report_names_the_version(w):
    w.virtualenv()
    assert w.ldproof("check", "env").report["python"]["version"] == "{}.{}".format(*sys.version_info)
