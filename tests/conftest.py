import os
from pathlib import Path

import pytest
import runtimes
from browsing import Bench, Server, chromium_path, launch
from playwright.sync_api import expect, sync_playwright
from runtimes import needs

expect.set_options(timeout=20_000)

REFERENCE = Path(
    os.environ.get("TREEWRIGHT_REFERENCE", Path(__file__).parents[2] / "shared/reference")
)


@pytest.fixture
def reference():
    if not REFERENCE.is_dir():
        if os.environ.get("TREEWRIGHT_REQUIRE_REFERENCE"):
            pytest.fail(f"The reference data is required, and {REFERENCE} is absent.")
        pytest.skip("The reference data is absent; TREEWRIGHT_REFERENCE names its folder.")
    return REFERENCE


def pytest_collection_modifyitems(items):
    for item in items:
        if "reference" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.reference)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the user's own saved work."""
    monkeypatch.setenv("TREEWRIGHT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="module")
def browser():
    needs(chromium_path(), "Chromium, on the PATH or in TREEWRIGHT_CHROMIUM,")
    with sync_playwright() as playwright:
        browser = launch(playwright)
        yield browser
        browser.close()


@pytest.fixture
def opened(browser, home):
    """Start servers with a page on each. At the end, no page has had an error or left the host."""
    started = []

    def start(*arguments, verb="open", **options):
        server = Server(home, *arguments, verb=verb)
        started.append(server)
        server.bench = Bench(browser, server.address, **options)
        server.bench.server = server
        return server.bench

    yield start
    for server in started:
        server.bench.page.close()
        server.kill()
        assert server.bench.faults == []


@pytest.fixture(scope="session")
def postgres():
    with runtimes.postgres_server() as db:
        yield db


@pytest.fixture(scope="session")
def mysql():
    with runtimes.mysql_server() as db:
        yield db


@pytest.fixture(scope="session")
def spark():
    with runtimes.spark_server() as db:
        yield db
