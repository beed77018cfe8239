"""The server's guards, and the session behind it."""

import base64
import datetime as dt
import http.client
import json
import threading
from urllib.parse import urlsplit

import polars as pl
import pytest
from browsing import Server

import treewright as tw
from treewright import progress
from treewright.building.table import Source
from treewright.cli.main import run
from treewright.workbench import handing
from treewright.workbench.commands import COMMANDS
from treewright.workbench.desk import Desk
from treewright.workbench.session import Commands, Session


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    server = Server(home, "--example", "iris")
    address = urlsplit(server.address)

    def request(path, body=None, token=address.query, **headers):
        connection = http.client.HTTPConnection(address.netloc, timeout=60)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        joiner = "&" if "?" in path else "?"
        connection.request("GET" if body is None else "POST", path + joiner + token, body, headers)
        with connection.getresponse() as response:
            answer = response.status, response.read().decode(), response.headers
        connection.close()
        return answer

    request.home, request.address = home, address
    yield request
    server.kill()


@pytest.mark.parametrize(
    ("path", "body"),
    [("/", None), ("/workbench.js", None), ("/call/state", "{}"), ("/upload", "a")],
)
def test_only_the_page_with_the_token_is_answered(ask, path, body):
    assert ask.address.hostname == "127.0.0.1"
    assert ask(path, body, Origin=f"http://{ask.address.netloc}")[0] == 200
    for token in ("", "token=", "token=wrong", "token=%C3%A9"):
        assert ask(path, body, token)[0] == 403
    assert ask(path, body, Host="example.com")[0] == 403
    assert ask(path, body, Host="127.0.0.1.example.com")[0] == 403
    for origin in ("http://example.com", "http://127.0.0.1:1", "null"):
        assert ask(path, body, Origin=origin)[0] == 403


def test_the_page_may_load_nothing_from_elsewhere(ask):
    assert "default-src 'none'" in ask("/")[2]["Content-Security-Policy"]


def test_only_named_commands_with_sound_arguments_run(ask):
    assert "no command '__init__'" in ask("/call/__init__", "{}")[1]
    assert "unknown field" in ask("/call/state", '{"code": 1}')[1]
    assert "Expected `str`" in ask("/call/node", '{"at": 3}')[1]
    assert ask("/call/state", "{")[0] == 400


def test_uploads_are_limited_and_stay_on_the_shelf(ask):
    assert ask("/upload?name=a.csv", "", Content_Length=str(3 << 30))[0] == 413
    assert ask("/call/state", "", Content_Length=str(17 << 20))[0] == 413
    assert ask("/upload?name=../../../out.csv", "a,b\n1,2\n")[0] == 200
    (kept,) = ask.home.rglob("*out.csv")
    assert kept.parent.parent == ask.home / "tables"
    assert not (ask.home.parent / "out.csv").exists()


def call(session, command, **arguments):
    reply = json.loads(session.handle(command, {"revision": session.revision, **arguments}))
    while "job" in reply:
        reply = json.loads(session.handle("wait", {"job": reply["job"]}))
    return reply


def test_a_stale_edit_is_refused():
    b = tw.Builder(tw.example("iris"), "species")
    session = Session(COMMANDS, b)
    seen = session.revision
    b.split("petal_width")
    assert call(session, "prune", at="", revision=seen)["stale"]
    assert b.tree.n_leaves == 2


def test_a_long_job_reports_and_can_be_cancelled():
    commands, go_on = Commands(), threading.Event()

    @commands.changes
    def slow(session: Session) -> None:
        progress.report(0.4)
        go_on.wait(30)
        progress.report(0.8)

    session = Session(commands)
    reply = json.loads(session.handle("slow", {"revision": 0}))
    assert reply["progress"] == 0.4
    session.handle("wait", {"job": reply["job"], "cancel": True})
    go_on.set()
    assert call(session, "wait", job=reply["job"])["cancelled"]


def test_sealed_rows_are_never_sent():
    b = tw.Builder(tw.example("iris"), "species", test=range(50))
    session = Session(COMMANDS, b)
    assert call(session, "rows", at="")["result"]["rows"][0]["row"] == 50
    assert "sealed" in call(session, "rows", at="", role="test")["error"]
    assert "sealed" in call(session, "path", row=3)["error"]


@pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")
@pytest.mark.parametrize("target", [[1], [1, 1, 1], ["a", "b", None], [0.5, 1e9, -3]])
def test_every_view_of_odd_tables(target):
    count = len(target)
    columns = {
        "none": [None] * 3,
        "far": [1e308, float("inf"), -1e308],
        "same": [2, 2, 2],
        "day": [dt.date(2024, 1, 1), None, dt.date(1900, 1, 1)],
        "flag": [True, None, False],
    }
    table = {name: values[:count] for name, values in columns.items()}
    session = Session(COMMANDS, tw.Builder(table | {"y": target}, "y", holdout=0))
    for _ in range(2):
        looks = [
            (name, {}) for name in ("state", "tree", "score", "performance", "segments", "history")
        ]
        looks += [
            (name, {"at": ""}) for name in ("node", "candidates", "stability", "pairs", "rows")
        ]
        looks += [("editor", {"at": "", "column": name}) for name in columns]
        looks += [("scatter", {"at": "", "x": "far", "y": y}) for y in ("same", "none")]
        for command, arguments in [*looks, ("grow", {"at": "", "levels": 2})]:
            assert call(session, command, **arguments).get("error") is None, (command, arguments)


def test_two_runs_on_one_table_lose_nothing(home):
    one, two = Desk(), Desk()
    for desk in (one, two):
        desk.open(None, Source(example="iris"), {}, fresh=False)
    one.work.split("petal_width")
    two.work.split("sepal_width")
    saved = {tw.Builder.load(file).tree for file in home.glob("work/*.json")}
    assert {one.work.tree, two.work.tree} <= saved
    other = Desk()
    other.open(None, Source(example="iris"), {"holdout": 0.5}, fresh=False)
    assert other.work.tree.n_leaves == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "no file"),
        (["--example", "credit", "--target", "clas"], "Did you mean 'class'"),
        (["--example", "irish"], "Did you mean 'iris'"),
        (["--target", "y"], "Give DATA"),
        (["--example", "iris", "--holdout", "2"], "must be a share"),
    ],
)
def test_open_names_what_is_wrong(arguments, message, capsys):
    assert run(["open", "--no-browser", *arguments]) != 0
    assert message in capsys.readouterr().err


def test_a_port_in_use(ask, capsys):
    assert run(["open", "--no-browser", "--port", str(ask.address.port)]) == 2
    assert "Choose another --port" in capsys.readouterr().err


def test_changing_the_columns_keeps_everything_else_and_is_resumed():
    desk, wanted = Desk(), {"test": 0.2}
    desk.open(None, Source(example="credit"), wanted, fresh=False)
    b = desk.work
    b.ban("checking_status")
    b.split("duration")
    b.positive = "good"
    b.open_test()
    call(desk, "set_up", again=True)
    setup = {"target": "class", "task": "classification", "holdout": 0.3, "test": 0.2}
    assert "prune" in call(desk, "begin", setup=setup | {"drop": ["duration"]})["error"]
    assert "error" not in call(desk, "begin", setup=setup | {"drop": ["age"]})
    again = Desk()
    again.open(None, Source(example="credit"), wanted, fresh=False)
    for new in (desk.work, again.work):
        assert "age" not in new.tree.schema.names
        assert (new.banned, new.positive, new.caveats) == (b.banned, "good", [])
        assert new.history().equals(b.history())
        assert new.performance().equals(b.performance())


def set_up_anew(desk, **changes):
    call(desk, "set_up", again=True)
    setup = {"target": "class", "task": "classification", "holdout": 0.3, "test": 0.2} | changes
    assert "error" not in call(desk, "begin", setup=setup)
    return desk.work


def desk_on_credit(**wanted):
    desk = Desk()
    desk.open(None, Source(example="credit"), wanted, fresh=False)
    return desk


def test_other_sets_keep_the_present_costs_and_an_open_test():
    desk = desk_on_credit(test=0.2, costs={"bad": {"good": 5}})
    desk.work.set_costs({"bad": {"good": 2}})
    assert set_up_anew(desk, holdout=0.2).tree.schema.target.costs == ((0, 2), (1, 0))
    desk.work.split("duration")
    desk.work.open_test()
    desk.work.note("A note changes no score.")
    b = set_up_anew(desk, holdout=0.25)
    assert b.performance()["set"].to_list() == ["training", "holdout", "test"]
    assert b.caveats[1:] == ["The test score may be too good: 1 edit came after it."]


def test_a_test_set_of_former_training_rows_is_doubted():
    desk = desk_on_credit(holdout=0)
    desk.work.grow(algorithm="cart", pruning="none")
    b = set_up_anew(desk, holdout=0)
    assert [own.partition(".")[0] for own in b.caveats] == ["The test score may be too good"]
    assert "too good" in b.open_test().method


def test_leaving_out_a_column_that_was_banned_or_tested():
    desk = desk_on_credit(test=0.2)
    desk.work.ban("personal_status")
    for column in ("age", "duration", "purpose", "age"):
        desk.work.split(column)
    desk.work.undo()
    b = set_up_anew(desk, drop=["personal_status", "age"])
    assert b.history()["edit"].str.split(" ").list.last().to_list() == ["duration", "purpose"]
    assert "history" in desk.notice
    b.undo()
    exec(b.script(), names := {})
    assert names["b"].tree == b.tree


def test_a_command_resumes_no_work_on_another_target():
    desk = desk_on_credit(target="class")
    desk.work.split("duration")
    set_up_anew(desk, target="housing")
    assert desk_on_credit(target="class").work.tree.n_leaves == 2


def test_every_download_is_of_the_unspread_tree():
    b = tw.Builder(tw.example("credit").with_columns(age=pl.col("age").replace(30, None)), "class")
    b.split("age", blank="fractional")
    reply = call(Session(handing.COMMANDS, b), "download", what="model", unspread=True)
    content = base64.b64decode(reply["result"]["content"])
    assert tw.Tree.from_json(content.decode()) == b.tree.unspread() != b.tree
    reply = call(Session(handing.COMMANDS, b), "download", what="csv", unspread=True)
    assert b"holdout_rate" in base64.b64decode(reply["result"]["content"])


def test_a_stray_cell_in_a_dropped_column_stops_nothing(tmp_path):
    rows = "".join(f"{i},{i}.5,{'ab'[i > 20]}\n" for i in range(40))
    (file := tmp_path / "t.csv").write_text(f"x,odd,y\n{rows}40,oops,b\n")
    for leaves in (1, 2):  # the second time, the work is resumed
        desk = Desk()
        desk.open(None, Source(str(file)), {"target": "y", "drop": ["odd"]}, fresh=False)
        assert (desk.work.tree.schema.names, desk.work.tree.n_leaves) == (["x"], leaves)
        desk.work.split("x")


def test_a_ban_and_the_sets_outlast_a_trial_of_other_columns(tmp_path):
    table = tw.example("credit").with_columns(on=pl.int_range(1000) % 2, zip=pl.int_range(1000) % 5)
    table.write_csv(file := tmp_path / "t.csv")
    desk = Desk()
    desk.open(None, Source(str(file)), {"target": "class", "test": 0.2}, fresh=False)
    desk.work.ban("age")
    desk.work.split("zip")
    desk.work.split("duration")
    desk.work.open_test()
    sets = desk.work.sets
    set_up_anew(desk, weight="on", drop=["age"]).ban("job")
    set_up_anew(desk, weight="on")
    b = set_up_anew(desk, settings={"kinds": {"zip": "nominal"}})
    assert (b.sets.equals(sets), b.banned) == (True, ("job", "age"))
    b.jump(0)
    assert b.caveats == ["The test score may be too good: 4 edits came after it."]


def test_a_model_settles_the_doubt_in_its_own_file(tmp_path):
    (file := tmp_path / "t.csv").write_text("x,y\n" + '"1,500",a\n"2,500",b\n' * 20)
    assert run(["fit", str(file), "-t", "y", "--decimal", ",", "-o", str(tmp_path / "m.json")]) == 0
    desk = Desk()
    desk.open(tmp_path / "m.json", Source(str(file)), {}, fresh=False)
    assert desk.work.performance()["accuracy"].to_list() == [1, 1]
