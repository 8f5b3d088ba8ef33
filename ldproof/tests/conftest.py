import re
from pathlib import Path

import pytest

pytest.register_assert_rewrite("story", "workshop")

from workshop import Workshop  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run what is slow or large")
    parser.addoption("--sanitized", action="store_true", help="LDPROOF is the dynamic, sanitized build")
    parser.addoption("--record", type=Path, help="a new folder for a transcript of each test's commands")
    parser.addoption("--renew", action="store_true", help="rewrite the expected outputs in whole_output/")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "native: its fixtures need this machine's own Python, shell or compilers"
    )
    config.addinivalue_line("markers", "full: runs only under --full")
    config.addinivalue_line("markers", "static: needs the static binary, which loader variables cannot reach")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("full") and not config.getoption("--full"):
            item.add_marker(pytest.mark.skip(reason="slow or large: run ./dev test --full"))
        if item.get_closest_marker("static") and config.getoption("--sanitized"):
            item.add_marker(pytest.mark.skip(reason="needs the static binary"))


@pytest.fixture
def w(tmp_path, request):
    folder = request.config.getoption("--record")
    if not folder:
        return Workshop(tmp_path)
    folder.mkdir(parents=True, exist_ok=True)
    return Workshop(tmp_path, folder / re.sub(r"\W", "_", request.node.nodeid.split("/")[-1])[:200])
