"""What a binary was built for: the torch release by its symbols, the CUDA major, the string ABI."""

import re
import sys
from importlib import metadata
from pathlib import Path

import pytest
from small_wheels import SET_DEVICE, SITE, companion_wheel, install, torch_wheel
from workshop import DEV_CACHE, LDPROOF, MODULE_SUFFIX, needs

TORCH = Path(sys.prefix) / SITE / "torch"
CHECK_FAIL = """#include <string>
    namespace c10::detail { void torchCheckFail(const char*, const char*, unsigned, const std::string&); }
    void fail() { c10::detail::torchCheckFail("", "", 0, "x"); }"""


def built_for(w, path):
    return w.ldproof("identify", path).report["processes"][0]["objects"][0]["built_for"]


def needing(w, *symbols):
    source = "".join(f"extern char {symbol}; void *use{i} = &{symbol};\n" for i, symbol in enumerate(symbols))
    return w.library("libops.so", source)


def holds(dated, version):
    def minor(text):
        return tuple(map(int, text.split(".")[:2]))

    return minor(dated["min"] or version) <= minor(version) <= minor(dated["max"] or version)


@pytest.mark.parametrize(
    ("symbols", "dated"),
    [
        ([SET_DEVICE["2.2"]], {"min": "2.1", "max": "2.2"}),
        ([SET_DEVICE["2.5"]], {"min": "2.3", "max": "2.7"}),
        ([SET_DEVICE["2.9"]], {"min": "2.8", "max": None}),
        ([SET_DEVICE["2.9"], "torch_library_impl"], {"min": "2.10", "max": None}),
        ([SET_DEVICE["2.5"], "_ZN3c108InventedEv"], {"min": "2.3", "max": "2.7"}),
        ([SET_DEVICE["2.2"], SET_DEVICE["2.9"]], None),
        (["_ZN3c108InventedEv", "puts"], None),
    ],
)
def test_the_releases_that_have_every_symbol(w, symbols, dated):
    assert built_for(w, needing(w, *symbols))["torch"] == dated


def test_a_weak_reference_rules_no_release_out(w):
    source = f"extern char {SET_DEVICE['2.2']} __attribute__((weak)); void *use = &{SET_DEVICE['2.2']};"
    assert built_for(w, w.library("libops.so", source))["torch"] is None


@pytest.mark.parametrize("is_new", [False, True])
def test_both_string_abis_get_the_same_date(w, is_new):
    built = built_for(w, w.library("libops.so", CHECK_FAIL, f"-D_GLIBCXX_USE_CXX11_ABI={is_new:d}", cxx=True))
    assert (built["torch"], built["cxx11_abi"]) == ({"min": None, "max": None}, is_new)


@pytest.mark.parametrize(
    ("soname", "major"),
    [
        ("libcudart.so.12", 12),
        ("libcudart-1a2b3c4d.so.11.0", 11),
        ("libcufft.so.12", 13),
        ("libcurand.so.10", None),
    ],
)
def test_the_cuda_major_by_what_is_linked(w, soname, major):
    assert built_for(w, w.library("libops.so", "int op;", w.library(soname, "int gpu;")))["cuda"] == major


def assert_table_agrees_with(w, folder, version):
    """Whatever a torch exports, the table must date to a range that holds it."""
    symbols = []
    for name in ("libc10.so", "libtorch_cpu.so"):
        symbols += re.findall(r"^(\w+) [TDB] ", w.must("nm", "-DP", "--defined-only", folder / name), re.M)
    dated = built_for(w, needing(w, *symbols))["torch"]
    assert holds(dated, version) and dated["min"] == dated["max"], dated


def test_the_table_agrees_with_the_installed_torch(w):
    assert_table_agrees_with(w, TORCH / "lib", metadata.version("torch"))


@pytest.mark.full
def test_and_with_a_build_that_it_was_not_made_from(w):
    assert_table_agrees_with(w, needs(DEV_CACHE / "conda/torch-cpu/lib"), "2.14.1")


def test_the_installed_torch_outranks_the_table(w):
    torch_wheel(w, "2.9.0", SET_DEVICE["2.5"])
    companion_wheel(w, "sprout", "1.0", "2.5")
    install(w, "uv", "torch", "sprout")
    w.must("env/bin/python", "-c", "import sprout")
    w.ldproof("check", "env").assert_silent()
    assert holds(built_for(w, f"env/{SITE}/sprout/_ops{MODULE_SUFFIX}")["torch"], "2.9.0")


def test_a_wheel_is_dated_before_it_is_installed(w):
    torch_wheel(w, "2.9.0")
    install(w, "uv", "torch")
    wheel = companion_wheel(w, "sprout", "1.0", "2.5", ["torch"])
    answer = w.ldproof("check", wheel, "--python", "env")
    assert answer.only("signature-changed")["message"] == (
        "sprout 1.0 was built for torch 2.3 to 2.7; this environment has torch 2.9.0"
    )


def test_identify_says_it_in_words(w):
    assert "torch 2.3 to 2.7" in w.must(LDPROOF, "identify", needing(w, SET_DEVICE["2.5"]))


def test_one_pasted_symbol_dates_the_extension(w):
    line = f"ImportError: /srv/lib/site-packages/sprout/_C.so: undefined symbol: {SET_DEVICE['2.2']}\n"
    [finding] = w.ldproof("explain", input=line).serious
    assert finding["message"].startswith("sprout was built for torch 2.1 to 2.2")
