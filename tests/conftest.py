import os
from pathlib import Path

import pytest
from browsing import chromium_path, launch
from playwright.sync_api import sync_playwright
from runtimes import needs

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
