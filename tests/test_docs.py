"""The examples in the docs run, and print what the docs say."""

import inspect
import re
import shlex
from dataclasses import fields
from pathlib import Path

import pytest

import treewright as tw
from treewright.cli.main import run
from treewright.settings import DECLARED, ClassSettings
from treewright.settings.declaring import declared_in
from treewright.settings.ensembles import EXTRA
from treewright.settings.hybrids import DisjunctSettings, RefinedSettings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_and_links_of_a_page(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    monkeypatch.setattr("webbrowser.open", lambda _: None)
    tw.example("credit").write_csv("credit.csv")
    text, names, printed = page.read_text(encoding="utf-8"), {}, ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.S):
        if language == "text":
            assert block in printed
        elif language == "python":
            exec(block, names)
        for line in block.splitlines():
            if language == "sh" and line.startswith("treewright "):
                assert run(shlex.split(line)[1:]) == 0
        printed = capsys.readouterr().out
    for link in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / link).exists()


def test_every_setting_is_documented():
    text = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert [field.name for field in fields(ClassSettings) if f"`{field.name}" not in text] == []


def test_every_setting_of_an_ensemble_or_a_hybrid_is_documented():
    text = (ROOT / "docs/ensembles.md").read_text(encoding="utf-8")
    names = {*EXTRA, *declared_in(RefinedSettings), *declared_in(DisjunctSettings)} - {*DECLARED}
    assert [name for name in names if f"`{name}" not in text] == []


def test_every_public_name_is_in_the_reference():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    public = [*tw.__all__, *(name for name in dir(tw.Tree) if not name.startswith("_"))]
    assert [name for name in public if f"`{name}" not in text] == []


@pytest.mark.parametrize("name", tw.__all__)
def test_every_public_function_can_show_its_signature(name):
    public = getattr(tw, name)
    functions = [own for _, own in inspect.getmembers(public, inspect.isfunction)]
    for function in [public] if inspect.isfunction(public) else functions:
        if function.__module__.startswith("treewright"):
            assert str(inspect.signature(function)).startswith("(")
