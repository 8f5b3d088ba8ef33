"""Copies pybind11's headers so that their long functions can be compiled once: split_pybind11.py FROM TO.

pybind11 is header-only, and over half the time of a typical extension's build goes to the same non-template
functions. In the copy, MINIC10_PYBIND11_PREBUILT leaves only their declarations, and libminic10_pybind11.a
supplies the code. That archive is linked into each extension, so it acts as one more of its source files.
Without the macro the headers define everything, as before.
"""

from __future__ import annotations

import re
import sys
from pathlib import Path

# The headers that every extension includes, whose functions the archive therefore has.
HEADERS = [
    "pybind11.h",
    "pytypes.h",
    "attr.h",
    "cast.h",
    "detail/class.h",
    "detail/internals.h",
    "detail/type_caster_base.h",
]
SHORTEST_BODY = 6  # lines; shorter functions are left for inlining

PRELUDE = """\
#ifndef MINIC10_PYBIND11_KEEP
#  define MINIC10_PYBIND11_KEEP
// These change pybind11's types, so the prebuilt code would not fit.
#  if defined(PYBIND11_SIMPLE_GIL_MANAGEMENT) || defined(PYBIND11_INTERNALS_VERSION) \\
      || defined(PYBIND11_HAS_SUBINTERPRETER_SUPPORT) || defined(PYBIND11_STR_LEGACY_PERMISSIVE) \\
      || defined(PYBIND11_NAMESPACE)
#    undef MINIC10_PYBIND11_PREBUILT
#  endif
#endif
"""

# pybind11 is formatted by clang-format, so indentation shows where a definition starts and ends.
_FUNCTION = re.compile(
    r"""(?:(?<=\n\n)|(?<=\*/\n)|^(?:[ ]*//|PYBIND11_NAMESPACE_|public:|protected:|private:).*\n)
        (?P<head>(?P<indent>|[ ]{4})(?=\w)(?!PYBIND11_(?!NOINLINE))[^;{}\#/]*?\)(?:[ ]const)?)[ ]
        (?P<body>\{\n(?:(?:(?P=indent)[ ].*|\#.*)?\n)*?(?P=indent)\})$""",
    re.MULTILINE | re.VERBOSE,
)
_CLASS = re.compile(r"^(template .*\n)?(?:class|struct) [^;]*?\{", re.MULTILINE)


def _can_be_prebuilt(function: re.Match[str]) -> bool:
    if function["body"].count("\n") < SHORTEST_BODY or re.search(
        r"\b(template|constexpr|auto)\b|\)\s*:", function["head"]
    ):
        return False
    before = function.string[: function.start()]
    # A comment may stand between a template's parameters and the rest of its head.
    if re.sub(r"//.*|(?s:/\*.*?\*/)", "", before[-2000:]).rstrip().endswith(">"):
        return False
    # Under an #if, the archive might have another variant than the one that an extension asks for.
    if len(re.findall(r"^# *if", before, re.MULTILINE)) != len(
        re.findall(r"^# *endif", before, re.MULTILINE)
    ):
        return False
    if not function["indent"]:
        return (
            bool(re.search(r"\binline\b|PYBIND11_NOINLINE", function["head"]))
            and "static " not in function["head"]
        )
    classes = list(_CLASS.finditer(before))
    # A member of a plain class, and not a statement inside something else.
    inside_class = bool(classes) and not classes[-1][1] and "\n}" not in before[classes[-1].end() :]
    return inside_class and not re.match(r"\s*(if|for|while|switch)\b", function["head"])


def _split(function: re.Match[str]) -> str:
    if not _can_be_prebuilt(function):
        return function[0]
    comment = function.string[function.start() : function.start("head")]
    kept = re.sub(r'^\s*(extern "C" )?', r"\g<0>MINIC10_PYBIND11_KEEP ", function["head"], count=1)
    declared_in_its_class = not function["indent"] and re.match(r"[^(]*::\w+\(", function["head"])
    declared = (
        "" if declared_in_its_class else re.sub(r"\binline |PYBIND11_NOINLINE", "", function["head"]) + ";"
    )
    macro = "MINIC10_PYBIND11_PREBUILT"
    return f"{comment}#ifdef {macro}\n{declared}\n#else\n{kept} {function['body']}\n#endif // {macro}"


def main(original: Path, copy: Path) -> None:
    for header in original.rglob("*.h"):
        name, text = str(header.relative_to(original)), header.read_text()
        if name in HEADERS:
            # As a system header it draws no warning about inline functions that are defined elsewhere.
            text = "#pragma GCC system_header\n" + _FUNCTION.sub(_split, text)
        elif name == "detail/common.h":
            text = text.replace("#pragma once\n", "#pragma once\n" + PRELUDE, 1)
        target = copy / name
        if not target.exists() or target.read_text() != text:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
