"""--resolve, with the real pip and uv and a folder of wheels as their index."""

import socket

import pytest
from small_wheels import companion_wheel, imports, install, installed, offline, torch_wheel
from workshop import LDPROOF

both_installers = pytest.mark.parametrize("installer", ["pip", "uv"])


def misfit(w, installer, *later_builds):
    """sprout 1.0 beside a torch that it does not fit. No release of it declares which torch it needs."""
    torch_wheel(w, "2.5.0")
    for number, built_for in enumerate(["2.2", *later_builds], 1):
        companion_wheel(w, "sprout", f"{number}.0", built_for)
    install(w, installer, "torch", "sprout==1.0")


def resolve(w, **variables):
    (w.root / "tmp").mkdir(exist_ok=True)
    return w.ldproof(
        "doctor", "--resolve", "--python", "env", env={**offline(w), "TMPDIR": w.path("tmp"), **variables}
    )


def files_of(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*") if not path.is_dir()}


def paste(w, plan):
    w.must("sh", "-ec", "\n".join(plan["commands"]), env=offline(w))


@both_installers
def test_it_passes_over_a_release_that_does_not_fit_and_changes_nothing(w, installer):
    misfit(w, installer, "2.5", "2.9")
    before = files_of(w.root / "env")
    answer = resolve(w)
    assert files_of(w.root / "env") == before and not list((w.root / "tmp").iterdir())
    assert "sprout 3.0: does not fit" in answer.stderr and "sprout 2.0: fits" in answer.stderr
    assert answer.only("signature-changed")["fixes"][0]["verified"] and answer.report["plan"]["verified"]
    assert "sprout==2.0" in answer.report["plan"]["commands"][0]
    paste(w, answer.report["plan"])
    assert imports(w, "sprout") and installed(w) == ["sprout-2.0", "torch-2.5.0"]


@both_installers
def test_torch_moves_only_when_no_release_fits_it(w, installer):
    misfit(w, installer, "2.9")
    torch_wheel(w, "2.2.0")
    paste(w, resolve(w).report["plan"])
    assert imports(w, "sprout") and installed(w) == ["sprout-1.0", "torch-2.2.0"]


def test_two_misfits_are_checked_together(w):
    misfit(w, "uv", "2.5")
    companion_wheel(w, "twig", "1.0", "2.5")
    companion_wheel(w, "twig", "2.0", "2.9")
    install(w, "uv", "twig==2.0")
    plan = resolve(w).report["plan"]
    assert plan["verified"]
    paste(w, plan)
    assert imports(w, "sprout, twig") and "torch-2.5.0" in installed(w)


@both_installers
def test_no_candidate(w, installer):
    misfit(w, installer)
    answer = resolve(w)
    assert "finds no such release" in str(answer.only("signature-changed")["evidence"])
    assert answer.report["plan"] is None and "an environment of its own" in answer.stdout


def test_it_stops_after_eight_releases(w):
    misfit(w, "uv", *["2.9"] * 9)
    assert resolve(w).stderr.count("does not fit") == 8


def test_an_absent_installer(w):
    misfit(w, "uv", "2.5")
    fix = resolve(w, PATH=w.path("nowhere")).only("signature-changed")["fixes"][0]
    assert "is not installed" in fix["text"] and not fix["verified"]


@both_installers
def test_an_index_that_does_not_answer(w, installer):
    misfit(w, installer, "2.5")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        index = f"http://127.0.0.1:{deaf.getsockname()[1]}/simple"
        unset = dict.fromkeys(["PIP_NO_INDEX", "PIP_FIND_LINKS", "UV_OFFLINE", "UV_FIND_LINKS"])
        answer = resolve(
            w,
            **unset,
            PIP_INDEX_URL=index,
            PIP_RETRIES=1,
            PIP_CONFIG_FILE="/dev/null",
            UV_DEFAULT_INDEX=index,
            UV_HTTP_RETRIES=0,
            UV_NO_CONFIG=1,
        )
    assert "cannot reach its index" in answer.only("signature-changed")["fixes"][0]["text"]


@pytest.mark.static
def test_without_the_flag_nothing_is_started_and_no_socket_opened(w):
    misfit(w, "uv", "2.5")
    w.run("strace", "-f", "-o", "calls", "-e", "trace=execve,%network", LDPROOF, "doctor", "--python", "env")
    calls = [line for line in (w.root / "calls").read_text().splitlines() if "(" in line]
    assert len(calls) == 1 and "execve" in calls[0]


def test_it_refuses_an_image(w):
    done = w.run(LDPROOF, "check", "--resolve", "--root", "/usr", "/bin")
    assert done.returncode == 2 and "--root" in done.stderr
