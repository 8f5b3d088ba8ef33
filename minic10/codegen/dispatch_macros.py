"""The AT_DISPATCH macros that add further dtypes to a family. compat/ATen/Dispatch.h has the families."""

from __future__ import annotations

from collections.abc import Iterator

_FAMILIES = (
    "FLOATING_TYPES",
    "INTEGRAL_TYPES",
    "COMPLEX_TYPES",
    "ALL_TYPES",
    "FLOATING_AND_COMPLEX_TYPES",
    "ALL_TYPES_AND_COMPLEX",
)
_SUFFIXES = ("", "_AND", "_AND2", "_AND3", "_AND4", "_AND5")


def definitions() -> Iterator[str]:
    for family in _FAMILIES:
        for count, suffix in enumerate(_SUFFIXES):
            added = [f"added{index}" for index in range(count)]
            listed = "".join(f"{dtype}, " for dtype in added)
            name = family + suffix
            if added:
                cases = " ".join(f"AT_DISPATCH_CASE({dtype}, __VA_ARGS__)" for dtype in added)
                usual = f"AT_DISPATCH_CASE_{family}(__VA_ARGS__)"
                yield f"#define AT_DISPATCH_CASE_{name}({listed}...) {usual} {cases}"
            switch = f"AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_{name}({listed}__VA_ARGS__))"
            yield f"#define AT_DISPATCH_{name}({listed}type, name, ...) {switch}"
