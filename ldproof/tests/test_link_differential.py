"""Random small links with one planted fault, given to each real linker."""

import random

import pytest
from link_story import LINKERS, archive, link, unit, use
from workshop import DEV_CACHE, needs

FAULTS = {
    "omitted": "library-not-linked",
    "undefined": "symbol-missing",
    "hidden": "symbol-hidden",
    "c-linkage": "linkage-mismatch",
    "signature": "signature-changed",
    "string-abi": "abi-mismatch",
    "twice": "multiple-definition",
    "absent": "library-missing",
    "cut-short": "library-invalid",
    "not-pic": "not-position-independent",
    "static-left-on": "library-missing",
    "order": "link-order",
}
NEWER_LLDS = [15, 16, 19]
# As much of std::string as its mangled name needs.
STD = "namespace std { template <class> struct char_traits; template <class> struct allocator; %s }"
STRING = "template <class C, class = char_traits<C>, class = allocator<C>> struct basic_string;"
OLD_STRING, NEW_STRING = STD % STRING, STD % f"inline namespace __cxx11 {{ {STRING} }}"


def broken_link(w, fault, chance):
    """A chain in which each part calls the next. Returns the command's arguments."""
    count = chance.randint(2, 4)
    victim = chance.randrange(1, count)
    kinds = [chance.choice(["object", "archive", "shared"]) for _ in range(count)]
    kinds[victim - 1] = "archive" if fault == "order" else chance.choice(["object", "archive"])
    kinds[victim] = {
        "hidden": "shared",
        "twice": "object",
        "absent": "archive",
        "cut-short": "shared",
        "not-pic": "archive",
        "order": "archive",
    }.get(fault, kinds[victim])
    kinds[: victim - 1] = ["object"] * (victim - 1)
    parameter = "std::basic_string<char>*"
    words = []
    for number, kind in enumerate(kinds):
        mine = fault if number == victim else None
        call = f"step{number + 1}(0)" if number + 1 < count else "0"
        start = {"hidden": '__attribute__((visibility("hidden")))', "c-linkage": 'extern "C"'}.get(mine, "")
        name = "other" if mine == "undefined" else f"step{number}"
        source = f"""{OLD_STRING if mine == "string-abi" else NEW_STRING}
            int step{number + 1}({parameter}); static int table{number}[9];
            {start} int {name}({"long" if mine == "signature" else parameter})
            {{ return {call} + table{number}[table{number}[0]]; }}"""
        part = unit(w, f"part{number}.o", source, *(["-fno-pic"] if mine == "not-pic" else []))
        if kind == "archive":
            archive(w, f"libpart{number}.a", part)
        if kind == "shared":
            w.must("g++", "-shared", part, "-o", f"libpart{number}.so")
        if kind != "object":
            (w.root / part).unlink()
        words.append(part if kind == "object" else f"-lpart{number}")
    if fault == "omitted":
        del words[victim]
    if fault == "order":
        words[victim - 1], words[victim] = words[victim], words[victim - 1]
    if fault == "twice":
        words.append(w.write("again.o", (w.root / words[victim]).read_bytes()))
    if fault == "absent":
        (w.root / f"libpart{victim}.a").unlink()
    if fault == "cut-short":
        w.write(f"libpart{victim}.so", (w.root / f"libpart{victim}.so").read_bytes()[:900])
    if fault == "static-left-on":
        words.append("-Wl,-Bstatic")
    main = unit(w, "main.o", f"{NEW_STRING} int step0({parameter}); int main() {{ return step0(0); }}")
    noise = chance.sample(
        [["-Wl,--gc-sections"], ["-Wl,-z,now"], ["-Wl,-O,1"], ["-Wl,--hash-style,gnu"], ["-Wl,--as-needed"]],
        2,
    )
    # With it, mold lets a definition stand twice.
    if fault == "twice":
        words.append("-Wl,--no-gc-sections")
    return [*noise[0], *noise[1], main, "-L.", *words, "-pie", "-o", "app"]


def assert_planted_cause(w, fault, seed, linkers, env=None):
    arguments = broken_link(w, fault, random.Random(f"{fault} {seed}"))
    for choice in linkers:
        answer = link(w, "g++", *choice, *arguments, env=env)
        if fault == "order" and choice[-1].endswith(("lld", "mold")):
            assert (answer.status, answer.serious) == (0, [])
        else:
            # An object of the other string ABI misfits its caller, and also what it calls.
            allowed = [[FAULTS[fault]] * count for count in ((1, 2) if fault == "string-abi" else (1,))]
            assert answer.status and [f["code"] for f in answer.serious] in allowed, (choice, answer.stderr)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in (1, 2, 3))])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_planted_cause_is_named(w, fault, seed):
    assert_planted_cause(w, fault, seed, [[use(linker)] for linker in LINKERS])


@pytest.mark.full
@pytest.mark.parametrize("fault", FAULTS)
def test_and_with_newer_linkers(w, fault):
    linkers = [
        [f"-B{needs(f'/usr/lib/llvm-{release}/bin/ld.lld').parent}", "-fuse-ld=lld"] for release in NEWER_LLDS
    ]
    newest = needs(DEV_CACHE / "conda/linkers/bin")
    (w.root / "newest").mkdir()
    [gnu] = newest.glob("*-conda-linux-gnu-ld")
    for name, program in {"ld.bfd": gnu, "ld.mold": newest / "mold"}.items():
        (w.root / "newest" / name).symlink_to(program)
    assert_planted_cause(
        w,
        fault,
        4,
        [*linkers, *(["-Bnewest", "-Wl,--sysroot=/", f"-fuse-ld={name}"] for name in ("bfd", "mold"))],
    )
