"""The workbench in Chromium, by real clicks, drags and keys."""

import re

import numpy as np
import polars as pl
from browsing import middle
from playwright.sync_api import expect

import treewright as tw


def exported(bench):
    return tw.load(bench.download("Export", "Model"))


def test_a_doubtful_file_is_read_again_with_an_option(opened, tmp_path):
    (tmp_path / "t.csv").write_text("day;y\n" + "01/02/2024;a\n03/04/2024;b\n" * 9)
    bench = opened()
    bench.page.locator("input[type=file]").set_input_files(tmp_path / "t.csv")
    expect(bench.page.get_by_role("alert")).to_contain_text("the day or the month comes first")
    bench.field("dates").select_option("mdy")
    bench.button("Read again").click()
    expect(bench.page.locator(".reading")).to_contain_text("Read 18 rows")
    expect(bench.page.locator(".app")).to_contain_text("2024-03-04")
    bench.press("Start")
    expect(bench.page.locator(".candidate")).to_contain_text("day")


def test_the_marketing_tree_from_the_start_screen(opened):
    bench = opened()
    bench.page.get_by_role("button", name="marketing").click()
    bench.field("Role of Date").select_option("leave out")
    bench.press("Start")
    expect(bench.page.locator(".facts")).to_contain_text("entropy0.940")
    best = bench.page.locator(".candidate").first
    expect(best).to_contain_text(re.compile(r"District.*0\.2467"))
    best.hover()
    expect(bench.page.locator(".peek")).to_contain_text("Suburban3 of 5")
    bench.press("Split by District")
    bench.select("1")
    expect(bench.page.locator(".rule")).to_have_text("District = Suburban")
    expect(bench.node("1")).to_contain_text("3 of 5")
    expect(bench.page.locator("tr.marked td:nth-child(2)")).to_have_text(["1", "2", "8", "9", "11"])
    bench.press("Split by Income")
    bench.select("2")
    bench.press("Split by Previous Customer")
    expect(bench.page.locator(".headline")).to_contain_text("training 100% 14 ✓ 0 ✗")
    bench.page.locator(".rows tbody tr").nth(3).click()
    expect(bench.page.locator(".on-path .label")).to_contain_text(
        ["All rows", "District = Urban", "Previous Customer = No"]
    )
    table = tw.example("marketing").drop("Date")
    id3 = tw.TreeClassifier(algorithm="id3").fit(table.drop("Outcome"), table["Outcome"])
    assert str(exported(bench)) == str(id3.tree_)


def on_plot(bench, x, y):
    return bench.place(".plane", "x", x), bench.place(".plane", "y", y)


def test_the_iris_rectangle_then_c45(opened):
    bench = opened("--example", "iris", "--holdout", 0)
    bench.tab("Scatter")
    bench.choose("x", "petal_length")
    bench.choose("y", "petal_width")
    bench.drag(on_plot(bench, 2.5, 0.75), on_plot(bench, 4, 1.75))
    expect(bench.page.locator(".trial .branch").first).to_contain_text("16of 16")
    bench.drag(middle(bench.page.locator(".corner").last), on_plot(bench, 5.05, 1.75))
    expect(bench.page.locator(".trial .branch")).to_contain_text(["48 2of 50", "50 48 2of 100"])
    bench.press("Make the split")
    bench.button("Grow").click()
    bench.field("algorithm").select_option("c45")
    bench.press("Grow the whole tree")
    nodes = exported(bench).to_table()
    counts = nodes.filter(depth=1).select("n_setosa", "n_versicolor", "n_virginica")
    assert counts.rows() == [(0, 48, 2), (50, 2, 48)]
    assert nodes["made_by"].drop_nulls().to_list() == ["hand", "c45"]


def test_the_best_subtree_from_here(opened):
    bench = opened("--example", "iris", "--holdout", 0)
    bench.button("Grow").click()
    bench.page.get_by_role("button", name="Best subtree from here").click()
    expect(bench.page.locator(".toasts")).to_contain_text("Errors: 1. It is proven", timeout=90_000)
    assert exported(bench).depth == 3


def test_a_polygon_and_a_line(opened):
    bench = opened("--example", "iris", "--holdout", 0)
    bench.tab("Scatter")
    bench.choose("x", "petal_length")
    bench.choose("y", "petal_width")
    bench.press("polygon")
    for corner in [(0.7, 0), (3, 0), (1, 1.6), (0.7, 0)]:
        bench.page.mouse.click(*on_plot(bench, *corner))
    bench.press("Make the split")
    bench.select("1")
    bench.choose("x", "petal_length")
    bench.choose("y", "petal_width")
    bench.press("line")
    bench.drag(on_plot(bench, 4, 2.1), on_plot(bench, 6, 1.1))
    bench.press("Make the split")
    tree, iris = exported(bench), tw.example("iris")
    assert (len(tree.split(0).corners), len(tree.split(2).terms)) == (3, 2)
    assert (tree.predict(iris) == iris["species"].to_numpy()).mean() > 0.94


def test_credit_by_hand_survives_a_killed_server(opened):
    bench = opened("--example", "credit")
    page = bench.page
    bench.press("Edit a split by duration")
    handle = middle(page.locator(".handle circle"))
    bench.drag(handle, (bench.place(".histogram", "x", 24), handle[1]))
    expect(bench.field("Cut 1")).to_have_value("24")
    expect(page.locator(".trial")).to_contain_text("Gives up")
    bench.press("Make the split")
    bench.select("0")
    bench.choose("Column", "purpose")
    groups, chip = page.locator(".group"), page.locator(".level", has_text="used car")
    bench.drag(middle(chip), middle(groups.last))
    bench.drag(middle(page.locator(".level", has_text="business")), middle(groups.nth(2)))
    bench.press("Make the split")
    expect(bench.node("0.2")).to_contain_text("purpose in {business, used car}")
    bench.tab("Decide")
    page.get_by_label("Note").fill("<b>Policy</b> =1+1")
    bench.select("1")
    bench.press("Grow from here")
    grown = exported(bench)
    assert grown.n_leaves > 4
    bench.press("Prune to a leaf")
    assert exported(bench).n_leaves == 4
    page.keyboard.press("Control+z")
    bench.settle()
    assert exported(bench) == grown
    assert bench.faults == []
    bench.server.kill()
    expect(page.get_by_role("alert")).to_contain_text("has stopped")
    bench.faults.clear()  # the browser logs the refused connection

    again = opened("--example", "credit")
    again.settle()
    assert exported(again) == grown
    assert "<b>Policy</b> =1+1" in grown.to_table()["note"]
    again.tab("History")
    exec(again.page.locator(".script pre").text_content(), names := {})
    assert names["b"].tree == grown
    again.press("Redo")
    assert tw.Builder.load(again.download("Save")).tree.n_leaves == 4


def test_performance_costs_and_the_test_set(opened):
    bench = opened("--example", "credit", "--test", 0.2)
    page = bench.page
    bench.press("Grow from here")
    bench.tab("Performance")
    for place in (-2, 1):  # a second pick may be larger than the first
        point = page.locator(".pick").nth(place)
        leaves = int(point.get_attribute("aria-label").split()[0])
        point.click()
        bench.settle()
        assert exported(bench).n_leaves == leaves
    expect(page.locator("p.caveat")).to_contain_text("may be too good")
    price = page.get_by_role("region", name="Price of readability")
    expect(price.locator("thead th")).to_have_text(["tree", "forest", "boosting"], timeout=60_000)
    expect(price.locator("tbody tr").last).to_contain_text(f"leaves{leaves}")
    bench.field("Cost of predicting good for bad").fill("5")
    bench.press("Apply costs")
    assert exported(bench).schema.target.costs == ((0, 5), (1, 0))
    page.once("dialog", lambda dialog: dialog.accept())
    bench.press("Open the test set of 200 rows")
    expect(page.locator(".headline")).to_contain_text("test")
    bench.tab("Segments")
    bench.choose("Add a sum", "credit_amount")
    page.locator(".segments tbody tr").first.click()
    expect(page.locator(".rule")).to_have_text(page.locator(".wraps").first.text_content())


def test_a_dropped_file_a_bad_edit_and_moved_rows(opened, tmp_path):
    hostile = '<img src=x onerror="alert(1)">'
    columns = {hostile: ["a", "<b>", None, "a"] * 20, "zip": [1, 2, 3, 4] * 20, "y": [0, 1] * 40}
    pl.DataFrame(columns).write_csv(tmp_path / "odd.csv")
    bench = opened()
    page = bench.page
    bench.field("Choose a file").set_input_files(tmp_path / "odd.csv")
    expect(page.locator(".columns tbody tr").first).to_contain_text(f"{hostile}")
    expect(page.locator(".columns tbody tr").first).to_contain_text("20 (25%)")
    bench.press("Start", "Edit a split by zip")
    bench.field("Cut 1").fill("99")
    bench.press("Make the split")
    expect(page.get_by_role("alert")).to_contain_text("down one branch")
    expect(page.locator(".node")).to_have_count(1)
    bench.choose("Column", hostile)
    page.locator(".level", has_text="blank").press("ArrowDown")
    bench.press("Make the split")
    bench.choose("Set", "holdout")
    page.locator(".rows input").first.check()
    bench.press("Move 1 to training")
    assert exported(bench).nodes.stats[0, 0] == 57
    bench.page.get_by_role("button", name="target y").click()
    bench.field("Kind of zip").select_option("nominal")
    bench.press("Start")
    tree = exported(bench)
    assert (tree.schema.columns[1].kind, tree.split(0).column) == ("nominal", hostile)
    assert tree.nodes.stats[0, 0] == 57


def test_a_changed_file_is_noticed(opened, tmp_path):
    credit = tw.example("credit")
    credit[:500].write_csv(tmp_path / "credit.csv")
    bench = opened(tmp_path / "credit.csv", "--target", "class", "--holdout", 0)
    bench.press("Split by duration")
    credit.write_csv(tmp_path / "credit.csv")
    expect(bench.page.locator(".notice")).to_contain_text("recounted")
    expect(bench.node("")).to_contain_text("700 of 1,000")
    expect(bench.page.locator(".node")).to_have_count(3)


def test_a_model_without_rows(opened, tmp_path):
    concrete = tw.example("concrete")
    model = tw.TreeRegressor(max_leaf_nodes=4).fit(concrete.drop("strength"), concrete["strength"])
    model.tree_.save(tmp_path / "m.json")
    concrete.write_csv(tmp_path / "concrete.csv")
    bench = opened(tmp_path / "m.json")
    bench.select("1")
    expect(bench.page.locator(".node")).to_have_count(7)
    bench.field("Choose a file").set_input_files(tmp_path / "concrete.csv")
    expect(bench.page.locator(".headline")).to_contain_text("RMSE")
    assert exported(bench).split(0) == model.tree_.split(0)


CUT_OFF = """app => {
  const scrolls = (e) => e !== app
    && (/auto|scroll/.test(getComputedStyle(e).overflow) || scrolls(e.parentElement));
  const outside = ({ left, right, bottom }) => left < 0 || right > 1280 || bottom > 720;
  return [...app.querySelectorAll("button, select, input, h2, dd, .headline")]
    .filter((e) => !e.closest(".surface") && !scrolls(e.parentElement))
    .filter((e) => outside(e.getBoundingClientRect()))
    .map((e) => e.outerHTML.slice(0, 80));
}"""


def test_500_leaves_20_classes_and_long_names_by_keyboard(opened, tmp_path):
    rng, long = np.random.default_rng(0), "a name that goes on for far longer than it should"
    X = rng.normal(size=(7000, 4))
    y = [f"{long} {k:02}" for k in (X[:, 0] * 3 + X[:, 1] + 10).clip(0, 19).astype(int)]
    columns = {f"{long} {i}": X[:, i] for i in range(4)} | {"kind": y[::-1], long: y}
    pl.DataFrame(columns).write_parquet(tmp_path / f"{long}.parquet")
    bench = opened(tmp_path / f"{long}.parquet", "--target", long, color_scheme="dark")
    page = bench.page
    bench.button("Grow").click()
    bench.field("max_leaf_nodes").fill("500")
    page.get_by_text("More settings").click()
    bench.field("pruning").select_option("none")
    bench.press("Grow the whole tree")
    expect(page.locator(".size")).to_contain_text("500 leaves")
    for tab in ("Edit split", "Scatter", "Candidates", "Segments", "Performance", "History"):
        bench.tab(tab)
        assert page.locator(".app").evaluate(CUT_OFF) == []
    assert page.locator(".node").count() < 20
    bench.press("Unfold all")
    bench.press("Fit to screen")
    expect(page.locator(".edges rect")).to_have_count(999)
    bench.field("Search the tree").fill("leaf 437")
    expect(page.locator(".facts")).to_contain_text("leaf 437")
    expect(page.locator(".node[aria-selected=true]")).to_be_in_viewport()
    expect(page.locator(".overview")).to_be_visible()
    for key in ("Home", "ArrowDown", " ", "ArrowRight", " ", "f"):
        page.get_by_role("tree").press(key)
        bench.settle()
    expect(page.locator(".node")).to_have_count(3)
    expect(page.locator(".overview")).to_have_count(0)
    page.get_by_role("tree").press("Delete")
    expect(bench.node("1")).to_have_class(re.compile("leaf"))


def test_rules_are_linked_to_the_tree_and_the_rows(opened):
    bench = opened("--example", "credit")
    page = bench.page
    bench.press("Grow from here")
    bench.tab("Rules")
    page.locator(".rows tbody tr").nth(2).click()
    expect(page.locator(".facts")).to_contain_text("leaf 3")
    bench.choose("Which rules", "order")
    page.locator(".rows tbody tr").first.click()
    expect(page.locator(".node.found").first).to_be_visible()
    bench.press("Edit as text")
    bench.field("Your rules").fill("if age <= 25 then bad\nif duration > oops then bad")
    bench.press("Score")
    expect(page.locator(".rule-list")).to_contain_text("Line 2")
    bench.field("Your rules").fill("if age <= 25 then bad\nif duration < 12 then good")
    bench.press("Score", "Rows of rule 1")
    credit = tw.example("credit")
    expect(page.locator(".dock")).to_contain_text(f"of {(credit['age'] <= 25).sum()}")
    bench.tab("Rules")
    bench.press("Make it the tree")
    assert exported(bench).rules()[0] == "if age ≤ 25 then bad"
    bench.button("Export").click()
    bench.field("SQL dialect").select_option("mysql")
    assert "WHEN `age` <= 25 THEN 'bad'" in bench.download("SQL").read_text()
    assert bench.download("Export", "Segments, Excel").read_bytes()[:2] == b"PK"
    assert "Use given rules" in bench.download("Export", "Report").read_text()


def test_an_unreadable_cut_is_not_made_and_a_note_is_kept_as_it_is_typed(opened):
    bench = opened("--example", "credit")
    bench.press("Edit a split by credit_amount")
    bench.field("Cut 1").fill("three")
    bench.press("Make the split")
    expect(bench.page.locator(".node")).to_have_count(1)
    bench.field("Cut 1").fill("3,000")
    bench.press("Make the split")
    expect(bench.node("0")).to_contain_text("credit_amount ≤ 3000")
    bench.tab("Decide")
    for words in ("Agreed", " on Monday"):
        bench.page.get_by_label("Note").press_sequentially(words)
        expect(bench.page.locator(".noted")).to_have_attribute("title", re.compile(f"{words}$"))
    bench.page.reload()
    saved = tw.Builder.load(bench.download("Save"))
    assert (len(saved.history()), saved.tree.to_table()["note"][0]) == (3, "Agreed on Monday")


def test_the_setup_keeps_a_kind_that_the_command_gave(opened, tmp_path):
    (tmp_path / "t.csv").write_text("zip,y\n" + "1000,a\n2000,b\n3000,a\n" * 20)
    bench = opened(tmp_path / "t.csv", "-t", "y", "--kinds", "zip=nominal")
    bench.page.get_by_role("button", name="target").click()
    bench.press("Start")
    expect(bench.page.locator(".candidate")).to_contain_text("1000 | 2000 | 3000")
