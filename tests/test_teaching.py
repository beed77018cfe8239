"""The working of a split, stepping through an algorithm, and the course without its page."""

import json

import pytest
from tables import POLICIES, random_table

import treewright as tw
from treewright.cli.main import run
from treewright.workbench.course.pages import all_pages
from treewright.workbench.course.session import Course
from treewright.workbench.course.tables import Tables

pytestmark = pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")

MARKETING = tw.example("marketing")


def weighted(classes):
    X, y, w = random_table(1, 200, classes, blanks=0.2)
    return X.with_columns(y=y, w=w)


def builder(classes, **settings):
    return tw.Builder(weighted(classes), "y", weight="w", **settings)


def test_the_working_of_the_marketing_table():
    b = tw.Builder(MARKETING, "Outcome", holdout=0, algorithm="id3")
    columns = ["Date", "District", "House Type", "Previous Customer"]
    worked = [b.working(column) for column in columns]
    found = [round(own["χ² against equal class shares"], 4) for own in worked]
    assert found == [9.3333, 4.4, 2.0, 2.0]
    assert [round(own["Split information"], 4) for own in worked] == [
        3.3249,
        1.5774,
        1.5774,
        0.9852,
    ]
    assert worked[1].table.row(1) == ("Suburban", 3, 2, 5)
    assert "Entropy of the node: -5/14 log₂ 5/14 - 9/14 log₂ 9/14 = 0.9403" in str(worked[1])
    assert r"$-\frac{5}{14}" in worked[1]._repr_markdown_()


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_the_working_ends_at_the_engines_scores(classes, missing):
    b = builder(classes, missing=missing, splits="multiway")
    at = b.split("real", cuts=[0])[1]
    for scores in b.candidates(at).to_dicts():
        worked = b.working(scores["column"], at)
        names = {"gain": "Information gain" if classes else "Variance decrease"}
        if classes:
            names |= {"gain_ratio": "Gain ratio", "gini": "Gini decrease", "chi2": "Pearson's χ²"}
        assert {own: worked[name] for own, name in names.items()} == pytest.approx(
            {own: scores[own] for own in names}
        )
    assert b.working().title == "All rows, split by real"


@pytest.mark.parametrize("algorithm", ["auto", "cart", "c45", "id3", "chaid", "m5"])
def test_steps_add_one_split_each_and_end_at_the_grown_tree(algorithm):
    b, whole = (builder(3 * (algorithm != "m5"), algorithm=algorithm, max_depth=3) for _ in "ab")
    for own in (b, whole):
        own.split("whole", cuts=[2])
    whole.grow()
    splits = 1
    while (at := b.step()) is not None:
        splits += 1
        assert b.tree.n_nodes - b.tree.n_leaves == splits
        assert b.tree.nodes.children(b.tree.nodes.index_of(at))
    assert b.tree == whole.tree
    exec(b.script(), names := {"table": weighted(len(b.tree.classes))})
    assert names["b"].tree == whole.tree


def ask(course, command, **arguments):
    reply = json.loads(course.handle(command, {"revision": course.revision, **arguments}))
    while "job" in reply:
        reply = json.loads(course.handle("wait", {"job": reply["job"]}))
    assert "error" not in reply
    return reply["result"]


@pytest.mark.parametrize("page", [own for own in all_pages() if not own.goals], ids=lambda p: p.id)
def test_each_lesson_has_something_to_try_and_types_no_figure(page):
    course, trees = Course(Tables()), set()
    ask(course, "turn", page=page.id)
    for place in range(len(page.tries)):
        ask(course, "try_out", place=place)
        trees.add(course.tree.to_json())
    assert bool(ask(course, "readout")) == bool(page.readout)
    assert len(trees) == len(page.tries)
    assert page.task
    prose = "".join(page.text.split("$")[::2])
    for name in ("ID3", "C4.5", "M5"):
        prose = prose.replace(name, "")
    assert not any(letter.isdigit() for letter in prose)


def test_the_two_rules_come_back():
    course = Course(Tables())
    ask(course, "turn", page="rules")
    assert (course.tree.n_nodes, course.tree.n_leaves) == (13, 7)
    listed = ask(course, "rules", choice={"kind": "order"}, plain=True)["rules"]
    assert {own["conditions"] for own in listed if own["prediction"] == "true"} == {
        "a = true and b = true",
        "c = true and d = true",
    }


def test_the_steps_of_pruning_end_where_the_engine_does():
    course = Course(Tables())
    ask(course, "turn", page="prune")
    for _ in range(course.tree.n_nodes - course.tree.n_leaves):
        ask(course, "visit")
    whole = course.started(course.page)
    whole.prune(method="reduced_error")
    assert course.tree == whole.tree


@pytest.mark.parametrize("name", ["iris", "credit", "mixed"])
def test_every_exercise_runs_on_a_teachers_table(name):
    X, y, _ = random_table(5, 30, 3)
    table = X.with_columns(y=y) if name == "mixed" else tw.example(name).gather_every(7)[:25]
    course = Course(Tables(table))
    assert len(course.pages) == 7
    for page in course.pages.values():
        ask(course, "turn", page=page.id)
        for reached, goal in enumerate(page.goals):
            course.attempt.record.reached = reached
            options = ask(course, "state")["course"]["page"]["goals"][reached]["options"]
            faults = []
            for answer in options or [""]:
                faults.append(ask(course, "check", answer=answer)["fault"])
                course.attempt.record.reached = reached
            assert any(faults) or goal.check == "visited"
            assert not options or not all(faults)
            ask(course, "readout")
    ask(course, "turn", page="gain")
    ask(course, "reset")
    ask(course, "grow", at="")
    assert [ask(course, "check")["fault"] for _ in range(2)] == ["", ""]


@pytest.mark.parametrize(
    ("target", "rows", "words"), [("age", 99, "2 to 12 classes"), ("class", 3, "6 to 2,000 rows")]
)
def test_a_table_that_does_not_suit_the_exercises(tmp_path, capfd, target, rows, words):
    tw.example("credit")[:rows].write_csv(tmp_path / "t.csv")
    assert run(["learn", str(tmp_path / "t.csv"), "-t", target, "--no-browser"]) == 1
    assert words in capfd.readouterr().err
