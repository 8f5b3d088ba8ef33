"""Runs the commands of the guide. A line either succeeds, or prints what its comment says."""

import os
import re

from workshop import LDPROOF, REPOSITORY, needs


def test_the_guide_from_source_to_process(w):
    build = needs(REPOSITORY / "build/minic10/lib/libminic10.so", "minic10 is not built").parents[1]
    w.must("cmake", "--install", build, "--component", "cpp", "--prefix", w.path("prefix"))
    os.mkdir(w.path("work"))
    path = f"{os.path.dirname(LDPROOF)}:{os.environ['PATH']}"
    env = {"CHECKOUT": REPOSITORY, "PREFIX": w.path("prefix"), "PATH": path}
    guide = (REPOSITORY / "docs/from-source-to-process.md").read_text()
    lines = "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)).splitlines()
    assert len(lines) > 10
    for line in lines:
        done = w.run("bash", "-c", line, env=env, cwd=w.path("work"))
        _, has_comment, expected = line.partition("# prints: ")
        output = done.stdout + done.stderr
        assert expected in output if has_comment else done.returncode == 0, f"{line}\n{output}"
