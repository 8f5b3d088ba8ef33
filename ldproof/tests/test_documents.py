"""--format html, markdown and dot, each read by the real program that users read it with."""

import html
import re
import shutil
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
    return dom[dom.index("<h1>") :]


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
    assert "warning[library-shadowed]" in body and "<td>2.22.3</td>" in body
    assert [label.strip() for label in re.findall("<text[^>]*>(.*?)</text>", body)] == [
        "libnccl.so.2 2.22.3",
        "job",
    ]


@pytest.mark.full
def test_the_page_of_a_cluster_has_a_cell_for_each_rank(reports):
    body = in_chromium(reports, reports.run(LDPROOF, "diff", "--format", "html", "out").stdout)
    assert re.findall('<button class="(.*?)"', body) == ["usual", "odd", "usual", "absent"]
