"""Time the workbench on a million rows in Chromium: python benchmarks/workbench.py

A time in the page runs from the pointer's event to the first frame with every part up to date.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
import tables
from playwright.sync_api import sync_playwright

import treewright as tw

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import Bench, Server, launch, middle

WATCH = """(app, event) => {
  const waiting = "[aria-busy=true], [data-fresh=false], [data-settled=false], .late";
  window.took = new Promise((resolve) => addEventListener(event, ({ timeStamp }) => {
    let began = false;
    new MutationObserver((_, observer) => {
      if (app.querySelector(waiting)) began = true;
      else if (began) {
        observer.disconnect();
        requestAnimationFrame(() => resolve(performance.now() - timeStamp));
      }
    }).observe(app, { subtree: true, childList: true, attributes: true });
  }, { once: true, capture: true }));
}"""


def show(name, times):
    """Print the median and the worst of some milliseconds."""
    print(f"  {name}: {statistics.median(times):.0f} ms, at worst {max(times):.0f} ms", flush=True)


def timed(bench, event, act):
    """Return the milliseconds from an event to the repaint."""
    bench.page.locator(".app").evaluate(WATCH, event)
    act()
    took = bench.page.evaluate("window.took")
    bench.settle()
    return took


def in_python(table):
    """Time the root's candidates, each time on a new builder."""
    times = {"a new builder": [], "candidates at the root": []}
    for _ in range(6):
        start = time.perf_counter()
        builder = tw.Builder(table, "y")
        made = time.perf_counter()
        builder.candidates()
        times["a new builder"].append((made - start) * 1000)
        times["candidates at the root"].append((time.perf_counter() - made) * 1000)
    for name, own in times.items():
        show(name, own[1:])


def in_the_page(bench, column):
    """Time dragging a cut at the root, making splits, and clicking nodes for the first time."""
    bench.settle()
    bench.press(f"Edit a split by {column}")
    mouse, (x, y) = bench.page.mouse, middle(bench.page.locator(".handle circle"))
    mouse.move(x, y)
    mouse.down()
    moves = [
        timed(bench, "pointermove", lambda i=i: mouse.move(x + 5 * i, y)) for i in range(1, 16)
    ]
    mouse.up()
    show("a dragged cut's preview", moves)
    bench.tab("Candidates")
    clicks, splits = [], []
    for at in ("", "0", "1", "0.0", "0.1", "1.0", "1.1"):
        if at:
            clicks.append(timed(bench, "click", bench.node(at).locator(".label").click))
        best = bench.page.get_by_role("button", name="Split by ").filter(has_text="Split").first
        splits.append(timed(bench, "click", best.click))
    show("a click on a node", clicks)
    show("a split", splits)


def while_compiling():
    """Time the parts of the page from the command, with nothing compiled yet."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ["NUMBA_CACHE_DIR"], browser = folder, launch(playwright)
        start, server = time.perf_counter(), Server(folder, "--example", "credit")
        try:
            page = Bench(browser, server.address).page
            for name, part in {
                "tree": ".node",
                "rows": ".rows",
                "candidates": ".candidate",
            }.items():
                page.locator(part).first.wait_for()
                print(f"first run ever, {name}: {time.perf_counter() - start:.1f} s")
        finally:
            server.kill()


def main():
    """Print the times for a numeric and for a mixed table."""
    (X, y), (mixed, z) = tables.numeric(1_000_000), tables.mixed(1_000_000)
    made = {"x0": pl.DataFrame(X, [f"x{i}" for i in range(20)]).with_columns(y=y)}
    made["n0"] = pl.from_pandas(mixed).with_columns(y=z)
    for column, table in made.items():
        print("numeric" if column == "x0" else "half nominal, 10% blank")
        in_python(table)
        with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
            table.write_parquet(file := Path(folder, "table.parquet"))
            server = Server(folder, file, "--target", "y")
            try:
                in_the_page(Bench(launch(playwright), server.address), column)
            finally:
                server.kill()
    while_compiling()


if __name__ == "__main__":
    main()
