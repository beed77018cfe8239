"""The course in Chromium: each exercise is solved by clicks, after a wrong answer is refused."""

import re

import pytest
from playwright.sync_api import expect


@pytest.fixture
def course(opened):
    def start(title, *arguments, **options):
        bench = opened(*arguments, verb="learn", **options)
        bench.page.get_by_role("button", name=title).click()
        bench.settle()
        return bench

    return start


def refused(bench, words, button="Check"):
    before = bench.page.locator(".goals .met").count()
    bench.press(button)
    expect(bench.page.locator(".verdict.wrong")).to_contain_text(words)
    assert bench.page.locator(".goals .met").count() == before


def accepted(bench, button="Check"):
    before = bench.page.locator(".goals .met").count()
    bench.press(button)
    expect(bench.page.locator(".goals .met")).to_have_count(before + 1)


def solved(bench, button="Check"):
    accepted(bench, button)
    expect(bench.page.locator(".solved")).to_be_visible()


def build(bench, *splits):
    for at, column in splits:
        bench.select(at)
        bench.press(f"Split by {column}")


def table(bench, where):
    rows = bench.page.locator(f"{where} tbody tr").all()
    return [
        [own for own in row.locator("th, td").all_inner_texts() if own != "Split"] for row in rows
    ]


SMALL = [("", "District"), ("1", "Income"), ("2", "Previous Customer")]


def test_fit_the_table_then_find_the_smallest_tree(course, opened):
    bench = course("Fit the table")
    refused(bench, "5 training rows wrong")
    bench.press("Hint")
    expect(bench.page.locator(".advice")).to_contain_text("still mixed")
    build(bench, ("", "Income"), ("0", "District"), ("1", "District"))
    bench.select("0")
    expect(bench.node("0").locator(".flow")).to_have_text("7 of 14")
    expect(bench.page.locator("tr.marked")).to_have_count(7)
    build(bench, ("0.2", "Previous Customer"), ("1.2", "Previous Customer"))
    accepted(bench)
    refused(bench, "Your tree has 13 nodes, and 8 are enough")

    bench.page.reload()
    expect(bench.page.locator(".goals .met")).to_have_count(1)
    bench.server.kill()
    bench.page.goto("about:blank")
    bench.faults.clear()
    bench = opened(verb="learn")
    expect(bench.page.locator(".node")).to_have_count(13)
    bench.press("Prune to a leaf")
    build(bench, *SMALL)
    solved(bench)
    bench.press("Reset")
    expect(bench.page.locator(".goals .met")).to_have_count(0)
    expect(bench.page.locator(".node")).to_have_count(1)


def test_be_id3(course):
    bench = course("Be ID3")
    expect(bench.node("")).to_contain_text("entropy 0.9403")
    assert [row[1] for row in table(bench, ".choices")] == ["0.2467", "0.0500", "0.1518", "0.0481"]
    bench.press("Split by Income")
    refused(bench, "At the root, another column has a higher gain than Income")
    bench.press("Undo", "Split by District")
    accepted(bench)
    expect(bench.node("1")).to_contain_text("entropy 0.9710")
    refused(bench, "4 training rows wrong")
    build(bench, *SMALL[1:])
    solved(bench)


def test_gain_chooses_the_date(course):
    bench = course("Fall into the trap")
    bench.press("Split by District")
    refused(bench, "higher gain than District")
    bench.press("Undo", "Split by Date")
    accepted(bench)
    bench.choose("Date", "a new value")
    expect(bench.page.locator(".node[aria-selected=true]")).to_contain_text("3/10/03")
    refused(bench, "That is not it", "District")
    solved(bench, "none of them")


def test_gain_ratio_still_picks_the_date_and_p_values_do_not(course):
    bench = course("Does gain ratio save us?")
    refused(bench, "That is not it", "District")
    accepted(bench, "Date")
    refused(bench, "That is not it", "Date")
    solved(bench, "Income")


def test_the_figures_on_screen_are_the_textbooks(course):
    bench = course("Other ways to score a split")
    assert [row[:7] for row in table(bench, ".choices")] == [
        ["Date", "0.6007", "0.1807", "0.2925", "8.9185", "0.5399", "1.0000"],
        ["District", "0.2467", "0.1564", "0.1163", "3.5467", "0.1698", "0.3007"],
        ["House Type", "0.0500", "0.0317", "0.0306", "0.9333", "0.6271", "0.8002"],
        ["Income", "0.1518", "0.1518", "0.0918", "2.8000", "0.0943", "0.2657"],
        ["Previous Customer", "0.0481", "0.0488", "0.0306", "0.9333", "0.3340", "0.5804"],
    ]
    bench.press("Show the working for District")
    assert table(bench, ".working")[-1] == ["total", "5", "9", "14"]
    figures = {
        "Information gain": ["0.9403", "0.2467"],
        "Gain ratio": ["1.5774", "0.1564"],
        "Gini decrease": ["0.4592", "0.1163"],
        "Chi-squared": ["3.5467", "0.1698", "4.4000"],
    }
    for topic, results in figures.items():
        bench.tab(topic)
        sums = bench.page.locator(".working math")
        expect(sums).to_contain_text([re.compile(f"{own}$") for own in results])
        assert sums.locator("mfrac").count() > 0
    bench.press("Close")
    expect(bench.page.locator(".working")).to_have_count(0)


def test_hold_rows_out(course):
    bench = course("Hold rows out")
    bench.press("Move row 2", "Move row 5")
    refused(bench, "has 2 rows")
    bench.press("Move row 7", "Move row 11")
    accepted(bench)
    build(bench, ("", "Previous Customer"), ("0", "House Type"), ("1", "House Type"))
    refused(bench, "wrong")
    build(bench, ("0.0", "District"), ("0.2", "Income"), ("1.2", "District"))
    accepted(bench)
    expect(bench.page.locator(".rows tbody tr").nth(6).locator(".wrong")).to_have_count(1)
    refused(bench, "Build another")
    bench.select("")
    bench.press("Prune to a leaf")
    build(bench, *SMALL)
    accepted(bench)
    small, large = table(bench, ".readout")[1:]
    assert small == ["fitted", "8", "10", "0", "4", "0"]
    assert large[2:4] == ["10", "0"]
    refused(bench, "That is not it", "the larger")
    solved(bench, "the smaller")


def test_prune_by_hand_and_then_by_reduced_error(course):
    bench = course("Prune by hand")
    bench.press("Prune to a leaf")
    refused(bench, "gets 90 holdout rows wrong")
    bench.press("Undo")
    bench.select("0.1.1")
    bench.press("Prune to a leaf")
    accepted(bench)
    bench.press("Next step")
    expect(bench.page.locator(".goals .verdict")).to_contain_text("Step 1 of 7")
    refused(bench, "6 nodes left")
    for _ in range(6):
        bench.press("Next step")
    solved(bench)
    before, after = table(bench, ".readout")
    assert int(after[-1]) < int(before[-1])


def test_draw_the_boundary(course):
    bench = course("Draw the boundary")

    def rectangle(*corners):
        bench.drag(
            *(
                [bench.place(".plane", a, v) for a, v in zip("xy", own, strict=True)]
                for own in corners
            )
        )
        bench.press("Make the split")

    refused(bench, "no drawn split")
    rectangle((2.5, 0.75), (5.05, 1.75))
    refused(bench, "of the training rows right")
    bench.select("1")
    bench.choose("x", "petal_length")
    bench.choose("y", "petal_width")
    rectangle((3.5, 1.0), (7, 2.55))
    accepted(bench)
    mine, theirs = (int(row[-1]) for row in table(bench, ".readout"))
    answers = ["they tie", "the algorithm's", "mine"]
    right = answers.pop((mine > theirs) - (mine < theirs))
    refused(bench, "That is not it", answers[0])
    solved(bench, right)


@pytest.mark.parametrize("size", [(1280, 720), (1920, 1080)])
def test_every_page_fits_the_screen(course, size):
    bench = course("What a tree is", viewport={"width": size[0], "height": size[1]})
    spare = "part => [part.scrollWidth - part.clientWidth, part.scrollHeight - part.clientHeight]"
    while not bench.button("Finish").count():
        bench.press("Next")
        assert bench.page.locator(".guide .text").evaluate(spare) == [0, 0]
        assert not re.search(r"[\\$*]|\[\[", bench.page.locator(".guide").inner_text())
