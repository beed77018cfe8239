"""Make the README's picture: python docs/screenshot.py"""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import Bench, Server, launch

with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
    server = Server(home, "--example", "credit")
    try:
        screen = {"viewport": {"width": 1440, "height": 880}, "device_scale_factor": 1.5}
        bench = Bench(launch(playwright), server.address, **screen)
        bench.press("Split by checking_status")
        bench.select("0")
        bench.press("Edit a split by duration")
        bench.field("Cut 1").fill("24")
        bench.press("Make the split")
        bench.button("Grow").click()
        bench.field("max_leaf_nodes").fill("6")
        bench.press("Grow the whole tree")
        bench.tab("Segments")
        bench.page.screenshot(path=Path(__file__).with_name("workbench.png"))
    finally:
        server.kill()
