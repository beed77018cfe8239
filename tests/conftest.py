import os
from pathlib import Path

import pytest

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
