"""--format html, markdown and dot, each read by the real program that users read it with."""

import html
import platform
import re
import shutil
import sys
import xml.etree.ElementTree as ET

import pytest
from jobs import job, nccl
from workshop import LDPROOF, needs

AWKWARD = 'a|b `c` "d" \\N &lt <img src=x> <script>document.title=1<'  # the folder's slash follows
FOLDER = AWKWARD + "/script> [x](y)"


@pytest.fixture
def reports(w):
    job(w)
    nccl(w, FOLDER, 22203)
    for rank in range(3):
        env = {"RANK": rank, "WORLD_SIZE": 4, "LD_LIBRARY_PATH": w.path(FOLDER) if rank == 1 else None}
        w.must(LDPROOF, "run", "-o", "out/{rank}.json", "--", "./job", env=env)
    return w


def tool(name):
    return needs(shutil.which(name) or name)


def in_chromium(w, page, script=""):
    """The page's body after its script and ours have run, without the scripts."""
    w.write("page.html", page + f"<script>{script}</script>")
    dom = w.must(
        tool("chromium"),
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--dump-dom",
        w.path("page.html"),
        env={"HOME": w.root},
    )
    assert "<title>ldproof report</title>" in dom
    return dom[dom.index("<h1") :]


def test_no_path_can_end_the_pages_script(reports):
    page = reports.must(LDPROOF, "show", "--format", "html", "out/1.json")
    assert page.count("</script>") == 2 and "<img" not in page


def test_markdown_keeps_paths_in_code(reports):
    text = reports.must(LDPROOF, "show", "--format", "markdown", "out/1.json")
    prose = re.sub(r"(`+).+?\1", "", text, flags=re.DOTALL)
    assert "warning[library-shadowed]" in text and "img" in text and "img" not in prose


@pytest.mark.full
def test_markdown_as_github_renders_it(reports):
    text = reports.must(LDPROOF, "show", "--format", "markdown", "out/1.json")
    page = reports.must(tool("cmark-gfm"), "--unsafe", "-e", "table", input=text)
    assert reports.path(FOLDER) in [
        html.unescape(cell) for cell in re.findall("<td><code>(.*?)</code></td>", page)
    ]
    assert "<img" not in page and "<a " not in page


@pytest.mark.full
def test_dot_as_graphviz_renders_it(reports):
    w = reports
    library = w.library('lib "q" \\N &lt; <b>.so', "int x;", w.library("off/libgone.so", "int y;"))
    svg = w.must(tool("dot"), "-Tsvg", input=w.run(LDPROOF, "tree", "--format", "dot", library).stdout)
    labels = [node.text for node in ET.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]
    assert {'lib "q" \\N &lt; <b>.so', "libgone.so", "not found"} <= set(labels)


@pytest.mark.full
def test_the_page_shows_paths_as_text_and_searches_the_graph(reports):
    page = reports.must(LDPROOF, "show", "--format", "html", "out/1.json")
    body = in_chromium(
        reports, page, "const box = document.querySelector('input'); box.value = 'NCCL'; box.oninput()"
    )
    assert "<img" not in body and reports.path(FOLDER) in html.unescape(body)
    assert "warning[library-shadowed]" in body and "<td>2.22.3 in effect</td>" in body
    assert [label.strip() for label in re.findall("<text[^>]*>(.*?)</text>", body)] == [
        "libnccl.so.2 2.22.3",
        "job",
    ]


@pytest.mark.full
def test_the_page_of_a_cluster_has_a_cell_for_each_rank(reports):
    body = in_chromium(reports, reports.run(LDPROOF, "diff", "--format", "html", "out").stdout)
    assert re.findall('<button class="(.*?)"', body) == ["usual", "odd", "usual", "absent"]


@pytest.mark.parametrize("form", ["text", "markdown", "html", "junit", "github"])
def test_each_format_tells_the_verdict_the_command_and_where_it_ran(w, form):
    w.run(LDPROOF, "run", "-o", "saved.json", "--", "timeout", "0.2", "sleep", "5")
    text = w.must(LDPROOF, "show", "--format", form, "saved.json")
    opening = text[text.find("<body>") + 1 :][:900]
    system, version = platform.freedesktop_os_release()["ID"], w.must(LDPROOF, "--version").strip()
    for part in ("he command failed", "timeout ", "exit status 124", version, f"({system}"):
        assert part in opening


def test_junit_as_an_xml_parser_reads_it(reports):
    def suite(*arguments):
        return ET.fromstring(reports.run(LDPROOF, *arguments, "--format", "junit").stdout)[0]

    assert [suite("show", f"out/{rank}.json", "--strict").get("failures") for rank in (0, 1)] == ["0", "1"]
    assert suite("show", "out/1.json").get("failures") == "0"
    assert reports.path(FOLDER) in suite("diff", "out").find("testcase/failure").text
    assert suite("check", "absent\x1b\udcff").get("errors") == "1"


def test_github_gets_one_line_for_each_finding(reports):
    lines = reports.run(LDPROOF, "diff", "out", "--format", "github").stdout.splitlines()
    assert [line.split("::")[1] for line in lines] == [
        "error title=ldproof rank-mismatch",
        "warning title=ldproof not-checked",
        "notice title=ldproof diff",
    ]
    done = reports.run(LDPROOF, "check", "a\n::error::100%", "--format", "github")
    assert len(done.stdout.splitlines()) == 2 and "100%25" in done.stdout


def test_quiet_prints_errors_and_warnings_alone(reports):
    done = reports.run(LDPROOF, "run", "--quiet", "--", "./job", "absent")
    assert (done.returncode, done.stderr) == (9, "")
    assert reports.must(LDPROOF, "show", "-q", "out/1.json").startswith("warning[library-shadowed]")


@pytest.mark.native
@pytest.mark.parametrize("command", ["run", "versions"])
def test_at_80_columns_a_table_keeps_its_columns(w, command):
    done = w.run(LDPROOF, command, "--", sys.executable, "-c", "import torch", env={"COLUMNS": 80})
    lines = (done.stdout + done.stderr).splitlines()
    assert [line for line in lines if len(line) > 80 and len(line.split()) > 1] == []
    if command == "run":
        heading = next(line for line in lines if "COMPONENT" in line)
        rows = [line for line in lines[lines.index(heading) :] if re.match(r"  [a-z]\S*  ", line)]
        starts = [heading.index(name) for name in ("VERSION", "PACKAGE", "FOUND BY")]
        assert len(rows) > 5 and all(row[at - 1] == " " != row[at] for row in rows for at in starts)
