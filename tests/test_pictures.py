"""Pictures, sheets and the report: everything is there, as text, and nothing overlaps."""

import io
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import openpyxl
import polars as pl
import pytest
from runtimes import needs
from tables import plain
from test_exports import AWKWARD

import treewright as tw

CREDIT = tw.example("credit")
X, Y = CREDIT.drop("class"), CREDIT["class"]
HOSTILE = '<script>alert(1)</script> & "x" =1+1'

FAULTS = """() => {
  const faults = [], box = (e) => e.getBoundingClientRect();
  const within = (a, b) => a.left >= b.left - 0.5 && a.right <= b.right + 0.5
    && a.top >= b.top - 0.5 && a.bottom <= b.bottom + 0.5;
  const meet = (a, b) => a.left < b.right && b.left < a.right
    && a.top < b.bottom && b.top < a.bottom;
  for (const svg of document.querySelectorAll("svg")) {
    const cards = [...svg.querySelectorAll(".node")].map((g) => box(g.querySelector("rect")));
    cards.forEach((a, i) => cards.slice(0, i).some((b) => meet(a, b)) && faults.push(`card ${i}`));
    for (const text of svg.querySelectorAll("text")) {
      const frame = text.closest(".node")?.querySelector("rect") ?? svg;
      const fits = within(box(text), box(frame)) && within(box(frame), box(svg));
      if (!fits) faults.push(text.textContent);
    }
  }
  return faults;
}"""


def odd_tree():
    levels = [*AWKWARD, HOSTILE, "W" * 60, "漢字" * 20, "@SUM(A1)"]
    table = {HOSTILE: levels * 4, "y": [levels[i % 3 + 4] for i in range(len(levels))] * 4}
    b = tw.Builder(table, "y", holdout=0)
    b.grow(algorithm="cart", pruning="none")
    b.note(HOSTILE)
    b.decide(at=b.segments()["at"][0], action="=cmd|' /C calc'!A0")
    return b.tree


TREES = {
    "5 leaves": lambda: plain(max_leaf_nodes=5).fit(X, Y).tree_,
    "60 leaves": lambda: plain(max_leaf_nodes=60).fit(X, Y).tree_,
    "equations": lambda: tw.TreeRegressor(algorithm="m5").fit(X.drop("age"), X["age"]).tree_,
    "odd": odd_tree,
}


@pytest.mark.parametrize("name", TREES)
def test_nothing_overlaps_or_is_cut_off(browser, name):
    tree, page, requests = (
        TREES[name](),
        browser.new_page(viewport={"width": 720, "height": 900}),
        [],
    )
    page.on("request", lambda request: requests.append(request.url))
    ElementTree.fromstring(tree.export("svg"))
    for content in (tree.export("svg"), tree.report()):
        page.set_content(content)
        assert page.evaluate(FAULTS) == []
        assert page.locator(".node", has_text="→").count() == tree.n_leaves
        assert (page.locator("script").count(), requests) == (0, [])
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 720
    page.close()


@pytest.mark.parametrize("name", TREES)
def test_graphviz_draws_the_same_words(name):
    tree, command = TREES[name](), [needs(shutil.which("dot"), "Graphviz"), "-Tsvg"]
    drawn = subprocess.run(
        command, input=tree.export("dot").encode(), capture_output=True, check=True
    )
    text = "".join("".join(ElementTree.fromstring(drawn.stdout).itertext()).split())
    assert text.count("leaf") >= tree.n_leaves
    assert name != "odd" or "".join(HOSTILE.split()) in text


def test_mermaid_holds_no_markup():
    text = odd_tree().export("mermaid").replace("<br>", "").replace("-->", "")
    assert not set("<>&`|") & set(text)
    assert all(line.count('"') in (0, 2) for line in text.splitlines())


def test_sheets_hold_no_formula():
    tree = odd_tree()
    sheet = openpyxl.load_workbook(io.BytesIO(tree.export("xlsx"))).active
    cells = [cell for row in sheet.iter_rows() for cell in row]
    assert "=cmd|' /C calc'!A0" in [cell.value for cell in cells]
    assert "f" not in {cell.data_type for cell in cells}
    table = pl.read_csv(tree.export("csv").encode())
    assert table["rows"].to_list() == tree.segments()["rows"].to_list()
    assert not any(column.str.contains("^[=@]").any() for column in table.select(pl.col(pl.String)))


def test_the_report_has_its_parts_and_no_rows():
    table = CREDIT.with_columns(name=pl.Series([f"Customer {i}" for i in range(1000)]))
    b = tw.Builder(table, "class", costs={"bad": {"good": 5}})
    _, high = b.split("duration", cuts=[24])
    b.note("The policy limit", at=high)
    b.grow(algorithm="c45", max_depth=2)
    report = b.report(title="Loans")
    for words in (
        "<h1>Loans",
        "Segments",
        "The policy limit",
        "A person",
        "Algorithm c45",
        "holdout set",
        "cost of predicting good for bad",
        b.tree.rules()[0].split('"')[0],
    ):
        assert words in report
    assert "Customer" not in report


def test_the_report_says_when_its_rows_are_the_training_rows():
    tree = plain(max_depth=2).fit(X[:500], Y[:500]).tree_
    assert "learned from" in tree.report(X[:500], Y[:500])
    assert "learned from" not in tree.report(X[500:], Y[500:])
    assert "<td>max_depth</td><td>2</td>" in tw.Tree.from_json(tree.to_json()).report()


def test_a_notebook_gets_the_top_of_a_large_tree():
    rng = np.random.default_rng(0)
    tree = plain().fit(rng.normal(size=(3000, 3)), rng.integers(2, size=3000)).tree_
    assert 50 < tree._repr_svg_().count('class="node"') <= 200 < tree.n_nodes
