"""Driving the workbench in a real browser."""

import os
import re
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PATIENCE = 90_000  # milliseconds: the first run compiles


def chromium_path():
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("TREEWRIGHT_CHROMIUM") or next(
        filter(None, map(shutil.which, names)), None
    )


def launch(playwright):
    return playwright.chromium.launch(executable_path=chromium_path(), args=QUIET)


class Server:
    """`treewright open`, or `learn`, in a process of its own."""

    def __init__(self, home, *arguments, verb="open"):
        command = [sys.executable, "-m", "treewright", verb, "--no-browser", *map(str, arguments)]
        environment = {**os.environ, "TREEWRIGHT_HOME": str(home)}
        self.process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
        self.address = re.search(r"http\S+", self.process.stdout.readline())[0]

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


class Bench:
    """A page, with every console error and every request to another host in `faults`."""

    def __init__(self, browser, address, **options):
        self.page = browser.new_page(**{"viewport": {"width": 1280, "height": 720}, **options})
        self.page.set_default_timeout(PATIENCE)
        self.faults, host = [], urlsplit(address).netloc
        self.page.on("console", lambda said: said.type == "error" and self.faults.append(said.text))
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on(
            "request",
            lambda request: (
                urlsplit(request.url.removeprefix("blob:")).netloc == host
                or self.faults.append(request.url)
            ),
        )
        self.page.goto(address)

    def settle(self):
        self.page.locator(".bench[data-settled=true]").wait_for()
        waiting = ".app [aria-busy=true], .app .late, .app [data-fresh=false]"
        for _ in range(2):  # one answer may prompt another question
            self.page.locator(waiting).first.wait_for(state="detached")
            self.page.wait_for_timeout(40)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, *names):
        for name in names:
            self.button(name).click()
        self.settle()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()
        self.settle()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def choose(self, label, value):
        self.field(label).select_option(value)
        self.settle()

    def node(self, at):
        return self.page.locator(f'.node[data-at="{at}"]')

    def select(self, at):
        self.node(at).locator(".label").click()
        self.settle()

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=6)
        self.page.mouse.up()
        self.settle()

    def place(self, chart, axis, value):
        """Return where a value lies on a chart, going by its tick marks as a person would."""
        ticks = {}
        for tick in self.page.locator(f"{chart} .axes > g").all():
            box = tick.locator("line").evaluate("line => line.getBoundingClientRect().toJSON()")
            if (box["width"] < 2) == (axis == "x"):
                ticks[float(tick.text_content().replace(",", ""))] = box[axis]
        low, high = min(ticks), max(ticks)
        return ticks[low] + (ticks[high] - ticks[low]) * (value - low) / (high - low)

    def download(self, *buttons):
        with self.page.expect_download() as download:
            for name in buttons:
                self.page.get_by_role("button", name=re.compile(f"^{name}")).click()
        return download.value.path()


def middle(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
