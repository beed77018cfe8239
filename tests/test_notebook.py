"""The widget in JupyterLab: the page and the Python object stay in step."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from browsing import Bench
from playwright.sync_api import expect

CELLS = [
    "import treewright as tw\nb = tw.Builder(tw.example('credit'), 'class')\nb",
    "print('root:', b.tree.split(0).column)\n_ = b.split('age', cuts=[33], at=(0,))",
    "print('leaves:', b.tree.n_leaves)",
]


@pytest.fixture
def lab(browser, tmp_path):
    cells = [
        {
            "cell_type": "code",
            "source": source,
            "metadata": {},
            "outputs": [],
            "execution_count": None,
        }
        for source in CELLS
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": kernel, "cells": cells}
    (tmp_path / "trial.ipynb").write_text(json.dumps(notebook))
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(tmp_path / name) for name in folders}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = [
        f"--port={port}",
        "--ip=127.0.0.1",
        "--no-browser",
        "--allow-root",
        "--IdentityProvider.token=trial",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL
    ) as server:
        try:
            for _ in range(300):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            address = f"http://127.0.0.1:{port}/lab/tree/trial.ipynb?token=trial"
            bench = Bench(browser, address, viewport={"width": 1500, "height": 1300})
            yield bench
            bench.page.close()
        finally:
            server.terminate()


def run_cell(page, place):
    page.locator(".jp-Notebook .jp-InputArea-editor").nth(place).click()
    page.keyboard.press("Control+Enter")


def test_edits_show_on_both_sides(lab):
    page = lab.page
    page.get_by_text("| Idle").wait_for()
    run_cell(page, 0)
    lab.press("Split by checking_status")
    run_cell(page, 1)
    expect(page.locator(".jp-OutputArea").nth(1)).to_contain_text(
        "root: checking_status", timeout=60_000
    )
    expect(lab.node("0.1")).to_contain_text("age > 33", timeout=60_000)
    lab.select("1")
    page.keyboard.press("l")  # the notebook must not take this key for itself
    lab.node("1.1").wait_for()
    run_cell(page, 2)
    expect(page.locator(".jp-OutputArea").nth(2)).to_contain_text("leaves: 4", timeout=60_000)
    assert lab.faults == []
