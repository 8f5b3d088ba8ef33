"""Versions are ordered as their own package manager orders them, which is asked through --require."""

import json
import operator
import random

from link_story import tool
from packaging.specifiers import Specifier

RELATIONS = {"<": operator.lt, "==": operator.eq, ">": operator.gt}


def met(w, manager, pairs):
    """For each (installed version, clause), whether ldproof finds the clause met."""
    objects = [
        {"path": f"/x/{i}", "package": {"manager": manager, "name": f"p{i}", "version": version}}
        for i, (version, _) in enumerate(pairs)
    ]
    w.write("saved.json", json.dumps({"schema": 1, "processes": [{"objects": objects}]}))
    gates = [f"--require=p{i}{clause}" for i, (_, clause) in enumerate(pairs)]
    findings = w.ldproof("show", "saved.json", *gates, validate=False).report["findings"]
    unmet = {finding["culprit"] for finding in findings}
    return {pair: f"/x/{i}" not in unmet for i, pair in enumerate(pairs)}


def assert_ordered(w, manager, orders):
    expected = {
        (a, sign + b): holds(order, 0)
        for (a, b), order in orders.items()
        for sign, holds in RELATIONS.items()
    }
    assert met(w, manager, list(expected)) == expected


def python_version(rng, local=True):
    parts = [
        ["", "", "", "", "", "1!"],
        ["2", "2.0", "2.6", "2.6.0", "2.6", "2.6.1", "2.10"],
        ["", "", "", "a1", "b0", "rc1", "-RC.2", "alpha"],
        ["", "", "", ".post1", "-2", "post"],
        ["", "", "", ".dev0", ".dev1"],
        ["", "", "+cu128", "+cu128.1", "+5"] if local else [""],
    ]
    return "".join(map(rng.choice, parts))


def python_clause(rng):
    sign = rng.choice(["<", "<=", ">", ">=", "==", "!=", "~=", "==="])
    if sign in ("==", "!=") and rng.random() < 0.3:
        return sign + rng.choice(["2.*", "2.6.*", "2.6.0.*", "1!2.*"])
    bound = python_version(rng, local=sign in ("==", "!=", "==="))
    return sign + bound if sign != "~=" else "~=" + rng.choice(["2.6", "2.6.0", "2.0a1", "2.6.post1"])


def test_wheels_follow_packaging(w):
    rng = random.Random(440)
    pairs = [("2.0.dev1", ">=2.0a1"), *((python_version(rng), python_clause(rng)) for _ in range(2500))]
    expected = {pair: Specifier(pair[1]).contains(pair[0], prereleases=True) for pair in pairs}
    assert met(w, "pip", list(expected)) == expected


def system_pairs(seed, pieces):
    rng = random.Random(seed)

    def part():
        return rng.choice("01") + "".join(rng.choices(pieces, k=rng.randrange(3)))

    def version():
        return f"{rng.choice('0001')}:{part()}-{part()}"

    return [(version(), version()) for _ in range(300)]


def test_debian_packages_follow_dpkg(w):
    pairs = system_pairs(1, [".1", ".01", ".10", "~rc", "~", "+b", ".dfsg", "a", "Z"])
    script = f"""while read a b; do for r in lt:-1 eq:0 gt:1; do
        ! {tool("dpkg")} --compare-versions $a ${{r%:*}} $b || echo ${{r#*:}}; done; done"""
    orders = w.must("sh", "-c", script, input="".join(f"{a} {b}\n" for a, b in pairs)).split()
    assert_ordered(w, "dpkg", dict(zip(pairs, map(int, orders), strict=True)))


def test_rpm_packages_follow_rpm(w):
    pairs = system_pairs(2, [".1", ".01", ".10", "~rc", "~", "^git", "^", "_b", ".el9", "a", "Z"])
    script = "".join(f'print(rpm.vercmp("{a}", "{b}") .. " ");' for a, b in pairs)
    orders = w.must(tool("rpm"), "--eval", f"%{{lua:{script}}}").split()
    assert_ordered(w, "rpm", dict(zip(pairs, map(int, orders), strict=True)))


def test_conda_packages_follow_its_specification(w):
    rising = "0.4=0.4.0 0.4.1.rc=0.4.1.RC 0.4.1 0.5a1 0.5b3 0.5C1 0.5 0.960923 1.0 1.1dev1 1.1_ 1.1a1"
    rising += " 1.1.0dev1=1.1.dev1 1.1.a1 1.1.0rc1 1.1.0=1.1 1.1.0post1=1.1.post1 1.1post1 1996.07.12 1!0.4.1"
    places = {version: i for i, equals in enumerate(rising.split()) for version in equals.split("=")}
    assert_ordered(w, "conda", {(a, b): places[a] - places[b] for a in places for b in places})


def test_a_bound_without_epoch_or_revision_is_about_the_upstream_release(w):
    expected = {
        ("1:1.2.13.dfsg-1", ">=1.2.13"): True,
        ("1:1.2.13.dfsg-1", ">=1.3"): False,
        ("2.36-9+deb12u1", "==2.36"): True,
        ("2.36-9+deb12u1", ">2.36-9"): True,
        ("2.36~rc1-1", ">=2.36"): False,
    }
    assert met(w, "dpkg", list(expected)) == expected
