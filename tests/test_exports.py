"""Every export, run in its own runtime, says what `predict` says."""

import datetime as dt
from functools import partial

import numpy as np
import polars as pl
import pytest
import runtimes
import sqlglot
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tables import POLICIES, plain, random_table

import treewright as tw
from treewright.export.formats import DIALECTS, FORMATS

pytestmark = pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")

RUNTIMES = ["duckdb", "sqlite", *runtimes.SERVERS, "python", "pmml", "onnx"]
AWKWARD = ["a,b", "it's", 'q"x', "größe", "<b>", "=1+1", "back\\slash", " pad ", "100%", "a\nb"]


@pytest.fixture(params=RUNTIMES)
def agrees(request):
    """Check one runtime. Where its format must refuse, check that, then the remedy."""
    name, run = request.param, runtimes.runner(request.param, request)

    def check(tree, table, **options):
        if name in ("pmml", "onnx") and tree.nodes.spreads:
            with pytest.raises(
                tw.TreewrightError, match=r"cannot express node \d+ .* tree.unspread"
            ):
                tree.export(name)
            tree = tree.unspread()
        if name == "pmml" and tree.nodes.terms:
            with pytest.raises(tw.TreewrightError, match=r"node \d+ .* has an equation"):
                tree.export(name)
            return
        table = runtimes.storable(name, table)
        expected, found = tree.predict_table(table), run(tree, table, **options)
        for column in (
            expected.drop("action", strict=False) if name in ("pmml", "onnx") else expected
        ):
            own = found[column.name].to_list()
            assert own == (
                pytest.approx(column.to_list(), 1e-12, 1e-12)
                if column.dtype.is_float()
                else column.to_list()
            )

    check.name = name
    return check


def hard_rows(tree, rows=40):
    """Return rows with blanks, unseen levels, every cut and its two neighbours, and odd numbers."""
    new = random_table(99, rows, levels=7, blanks=0.4)[0]
    keys = np.unique(tree.nodes.keys)
    edges = np.concatenate(
        [keys, np.nextafter(keys[keys != 0], 9), np.nextafter(keys[keys != 0], -9)]
    )
    edges = np.append(edges, [np.nan, np.inf, -np.inf])
    on_cuts = random_table(98, len(edges), levels=7)[0]
    empty = new[:6].with_columns(level=pl.lit(""))
    return pl.concat(
        [new, empty, on_cuts.with_columns(real=edges), on_cuts.with_columns(whole=edges)]
    )


@pytest.mark.parametrize("classes", [0, 4])
@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize(
    "splits", ["binary", "multiway,three_way", "intervals", "merged", "linear"]
)
def test_split_kinds_by_policies_by_tasks(agrees, splits, missing, classes):
    table, y, w = random_table(POLICIES.index(missing), 200, classes)
    if splits == "linear":
        y = y + (table["real"] + table["whole"] > 2.5).fill_null(False).to_numpy() * (y * 0 + 3)
        y = y // 2 if classes else y
    kinds = {"level": [f"v{i:03}" for i in range(6)]} if splits == "intervals" else None
    tree = (
        plain(classes, splits=splits, missing=missing, kinds=kinds, max_depth=3)
        .fit(table, y, w)
        .tree_
    )
    assert splits != "linear" or tree.nodes.records["n_terms"].any()
    agrees(tree, hard_rows(tree))


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("blank", [0, "branch", "fractional"])
def test_polygons_lines_decisions_and_costs(agrees, blank, classes):
    X, y, _ = random_table(4, 300, classes, blanks=0.3)
    b, plane = tw.Builder(X.with_columns(y=y), "y", holdout=0), ("real", "whole")
    inside, outside, *_ = b.split(
        plane, polygon=[(-1, 0), (1.2, 1), (0.1, 2), (1, 5), (-1.3, 3)], blank=blank
    )
    b.split(plane, rectangle=[(-0.5, 1), (0.3, 3)], at=inside, blank=blank)
    b.split(plane, line=[(-1, 0), (0.7, 5)], at=outside, blank=blank)
    b.decide(1, at=(0, 0), action="it's \\ 100%")
    if classes:
        b.set_costs({0: {1: 2.5}})
    grid = pl.DataFrame(
        {"real": np.arange(-14, 15).repeat(6) / 10, "whole": np.tile(np.arange(6.0), 29)}
    )
    agrees(b.tree, pl.concat([hard_rows(b.tree), grid], how="diagonal"))


@pytest.mark.parametrize("missing", ["learn", "fractional"])
def test_equations(agrees, missing):
    X, y, _ = random_table(2, 400, 0)
    y = y + 3 * X["real"].fill_null(0).to_numpy()
    tree = (
        tw.TreeRegressor(algorithm="m5", missing=missing, pruning="none", max_depth=3)
        .fit(X, y)
        .tree_
    )
    assert {bool(term.levels) for term in tree.nodes.terms} == {False, True}
    agrees(tree, hard_rows(tree))


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
@pytest.mark.parametrize("splits", ["threshold", "three_way"])
@pytest.mark.parametrize(
    "values",
    [
        [dt.date(2024, 2, 27) + dt.timedelta(i) for i in range(8)],
        [dt.datetime(2024, 3, 1, 23, 59, 57) + dt.timedelta(seconds=i / 2) for i in range(8)],
        pl.Series([dt.datetime(2024, 3, 31, i) for i in range(8)])
        .dt.replace_time_zone("UTC")
        .dt.convert_time_zone("Europe/Berlin"),
        [dt.time(9, 10 * (i % 6), i) for i in range(8)],
        [dt.timedelta(hours=7 * i - 9) for i in range(8)],
        pl.Series(np.arange(8) / 10, dtype=pl.Float32),
        [1_700_000_000 + i for i in range(8)],
        [1e-9 * (i + 1) for i in range(8)],
        [True, True, False, False] * 2,
        AWKWARD[:8],
        AWKWARD[2:],
    ],
    ids=[
        "date",
        "datetime",
        "zoned",
        "time",
        "duration",
        "float32",
        "large",
        "tiny",
        "boolean",
        "text",
        "more text",
    ],
)
def test_kinds_of_column_and_awkward_names(agrees, values, splits, algorithm):
    name, labels = 'size, "net" [kg] \\ %s `é`', np.array(AWKWARD[1:4], object)
    table = pl.Series(name, values).to_frame()
    y = labels[[0, 0, 1, 1, 2, 0, 1, 2] * 3]
    model = tw.TreeClassifier(algorithm=algorithm, pruning="none", splits=splits).fit(
        pl.concat([table] * 3), y
    )
    assert model.tree_.n_leaves > 1
    agrees(model.tree_, table.vstack(table.clear(1)))


@pytest.mark.parametrize("y", [[True, False], [3, 7], [2.0, 4.0], ["a", "a"], [0.1, 0.1]], ids=str)
def test_kinds_of_target_and_a_single_leaf(agrees, y):
    table = pl.DataFrame({"x": [1.0, 2.0], "flag": [True, False]})
    agrees(plain(y != [0.1, 0.1]).fit(table, y).tree_, table)


def test_a_tie_between_blended_leaves(agrees):
    table = pl.DataFrame({"x": [1.0] * 10 + [2.0] * 30 + [3.0] * 20})
    y = ["c"] * 10 + ["b"] * 20 + ["a"] * 30
    agrees(plain(missing="fractional").fit(table, y[::-1]).tree_, table.clear(1))


def test_300_levels(agrees):
    table = pl.DataFrame({"code": [f"c{i}" for i in range(300)] * 2})
    y = np.tile(np.random.default_rng(0).integers(3, size=300), 2)
    for algorithm in ("cart", "id3"):
        agrees(
            plain(algorithm=algorithm).fit(table, y).tree_,
            pl.DataFrame({"code": [*table["code"][:300], "new", None]}),
        )


@pytest.mark.parametrize("runtime", ["sqlite", "python", "onnx"])
def test_2000_leaves_and_depth_1499(runtime):
    rng, run = np.random.default_rng(0), getattr(runtimes, f"in_{runtime}")
    table = pl.DataFrame(rng.normal(size=(9000, 6)))
    chain = pl.DataFrame({"x": np.arange(1500.0)})
    wide = plain(max_leaf_nodes=2000).fit(table, rng.integers(2, size=9000)).tree_
    deep = plain().fit(chain, np.arange(1500) % 2).tree_
    assert (wide.n_leaves, deep.depth) == (2000, 1499)
    for tree, rows in ((wide, table[:500]), (deep, chain)):
        assert run(tree, rows)["leaf"].to_list() == tree.apply(rows).tolist()


def test_a_deep_fractional_tree_stays_small_and_runs_in_sqlite():
    table = pl.DataFrame({"x": np.arange(55.0)})
    tree = plain(missing="fractional").fit(table, np.arange(55) % 2).tree_
    assert tree.depth == 54
    assert len(tree.export("sql")) < 400 * tree.n_nodes
    rows = table.vstack(table.clear(1))
    assert runtimes.in_sqlite(tree, rows)["prediction"].to_list() == tree.predict(rows).tolist()


def test_sqlite_reads_every_long_cut_exactly():
    table = pl.DataFrame({"x": np.random.default_rng(1).normal(size=1800).repeat(2)})
    b = tw.Builder(table.with_columns(y=np.arange(3600) % 2), "y", holdout=0)
    for cuts in np.split(table["x"].to_numpy()[::2], 2):
        b.split("x", cuts=cuts)
        assert runtimes.in_sqlite(b.tree, table)["leaf"].to_list() == b.tree.apply(table).tolist()


def test_the_standard_dialect_runs_in_all_three(postgres):
    credit = tw.example("credit")
    tree = (
        tw.TreeClassifier(algorithm="c45", max_depth=3)
        .fit(credit.drop("class"), credit["class"])
        .tree_.unspread()
    )
    for run in (runtimes.in_duckdb, runtimes.in_sqlite, partial(runtimes.in_postgres, db=postgres)):
        assert (
            run(tree, credit, dialect="standard")["prediction"].to_list()
            == tree.predict(credit).tolist()
        )


@pytest.mark.parametrize("dialect", DIALECTS[1:])
def test_every_dialect_parses_with_its_names_and_text_intact(dialect):
    name = 'size, "net" [kg] `x`'
    table = pl.DataFrame(
        {name: AWKWARD * 4, "day": [dt.date(2024, 1, 1 + i // 2) for i in range(40)]}
    )
    tree = plain(missing="fractional").fit(table, [i % 5 if i < 30 else 0 for i in range(40)]).tree_
    query = sqlglot.parse_one(tree.export("sql", dialect=dialect, table="main.my table"), dialect)
    assert {column.name for column in query.find_all(sqlglot.exp.Column)} == {name, "day"}
    texts = {own.name for own in query.find_all(sqlglot.exp.Literal, sqlglot.exp.National)}
    assert texts >= set(AWKWARD)


def test_the_python_module_reads_values_as_predict_does():
    table = {
        "answer": ["no", "yes"] * 6,
        "code": [1, 1, 2, 2] * 3,
        "day": [dt.date(2024, 1, 1 + i) for i in range(12)],
    }
    tree = plain(kinds={"code": "nominal"}).fit(table, [0, 1, 2, 3] * 2 + [4] * 4).tree_
    rows = pl.DataFrame(
        {
            "answer": ["YES ", "No", " ", "maybe"],
            "code": ["2.0", "1", "NA", "3"],
            "day": ["2024-01-02", "2024-01-03 23:00", "", "2024-02-01"],
        }
    )
    assert runtimes.in_python(tree, rows)["leaf"].to_list() == tree.apply(rows).tolist()
    assert "treewright" not in tree.export("python")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"format": "sgl"}, "Did you mean"),
        ({"format": "sql", "dialect": "oracle"}, "must be one of"),
        ({"format": "sql", "label": "rose"}, "no class 'rose'"),
        ({"format": "sql", "output": "probability"}, "whose probability"),
        ({"format": "svg", "dialect": "duckdb"}, "no option 'dialect'"),
    ],
)
def test_a_wrong_format_or_option(arguments, message):
    iris = tw.example("iris")
    with pytest.raises(tw.SettingError, match=message):
        plain().fit(iris[:, :4], iris["species"]).tree_.export(**arguments)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_takes_a_single_row_and_a_great_depth(name, tmp_path):
    plain().fit([[1.0]], ["a"]).tree_.export(name, tmp_path / "one")
    assert (tmp_path / "one").stat().st_size > 0
    deep = plain().fit(np.arange(1500.0)[:, None], np.arange(1500) % 2).tree_
    if name == "pmml":
        with pytest.raises(tw.TreewrightError, match="levels down"):
            deep.export(name)
    else:
        assert len(deep.export(name)) > 10_000


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("blanks", [0, 0.2])
def test_from_sklearn_predicts_the_same_even_beside_a_cut(blanks, classes):
    rng = np.random.default_rng(classes)
    X = rng.normal(size=(400, 3))
    y = rng.integers(classes, size=400) if classes else X[:, 0] + rng.normal(size=400)
    X[rng.random(X.shape) < blanks] = np.nan
    kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
    model = kind(max_depth=7, random_state=0).fit(X, y, rng.choice([0.1, 0.2, 0.3], 400))
    tree = tw.from_sklearn(model)
    cuts = np.append(tree.nodes.keys, model.tree_.threshold[np.isfinite(model.tree_.threshold)])
    values = np.concatenate([cuts, np.nextafter(cuts, 9), np.nextafter(cuts, -9), [np.nan] * 30])
    rows = np.vstack([X, rng.choice(values, (30_000, 3))])
    assert (tree.predict(rows) == model.predict(rows)).all()
    assert not classes or (tree.predict_proba(rows) == model.predict_proba(rows)).all()
    assert tw.Tree.from_json(tree.to_json()) == tree


def test_from_sklearn_keeps_names_and_refuses_other_models():
    iris = tw.example("iris").to_pandas()
    model = DecisionTreeClassifier(max_depth=1).fit(iris[["petal_width"]], iris["species"])
    assert tw.from_sklearn(model).rules()[0].endswith("then setosa")
    for other in (
        DecisionTreeClassifier(),
        RandomForestClassifier(2).fit([[0], [1]], [0, 1]),
        None,
    ):
        with pytest.raises(tw.SettingError, match="takes a fitted"):
            tw.from_sklearn(other)


def test_from_sklearn_with_dummies(agrees):
    X = pl.DataFrame({"b": [True, False, True, None] * 10, "x": np.arange(40.0)})
    y = ["p", "q", "p", "q"] * 9 + ["r"] * 4
    model = DecisionTreeClassifier().fit(X.cast(pl.Float64), y)
    tree = tw.from_sklearn(model, X)
    assert tree.predict(X).tolist() == y
    assert "b = true" in str(tree.rules())
    agrees(tree, X)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.String])
def test_levels_that_are_numbers_match_however_they_are_stored(agrees, dtype):
    X = pl.DataFrame({"z": [1, 2, 3, None, 4] * 10})
    tree = plain(2, kinds={"z": "nominal"}).fit(X, list("abcba") * 10).tree_
    agrees(tree, pl.DataFrame({"z": [1, 2, 3, 4, 5, None]}).cast(dtype))


def test_sql_takes_yes_and_no_as_truths_and_some_levels_as_numbers():
    table = pl.DataFrame({"answer": ["yes", "no"] * 6, "size": ["1", "2", "more"] * 4})
    tree = tw.TreeClassifier(algorithm="id3").fit(table, list(range(6)) * 2).tree_
    new = pl.DataFrame({"answer": [True, False], "size": ["1", "2"]})
    assert runtimes.in_duckdb(tree, new)["prediction"].to_list() == [0, 1]
    new = pl.DataFrame({"answer": ["yes", "no"], "size": [1.0, 2.0]})
    assert runtimes.in_sqlite(tree, new)["prediction"].to_list() == [0, 1]


@pytest.mark.parametrize(
    "levels",
    [["Sao", "São", "Rio"], ["ss", "ß", "1"], ["は", "ば", "ハ"], ["a", "a ", "b"]],
    ids=str,
)
def test_levels_that_a_collation_would_confuse(agrees, levels):
    table = pl.DataFrame({"x": levels * 4})
    new = pl.DataFrame({"x": [*levels, "Río", "ぱ", "new", None]})
    agrees(plain().fit(table, list("pqr") * 4).tree_, new)


def test_stray_spellings_go_where_predict_sends_them(agrees):
    answers, towns = ["Yes", "No"] * 30, ["Köln", "Évry", "new York"] * 20
    table = pl.DataFrame({"answer": answers, "town": towns, "code": ["AA", "Aa", "aa"] * 20})
    y = [f"{answer} {town}" for answer, town in zip(answers, towns, strict=True)]
    new = pl.DataFrame({"answer": ["YES", "yes ", " no", "Y", "true", "n", "maybe", "", None]})
    new = new.join(pl.DataFrame({"town": ["köln ", "Évry", "NEW YORK", "Rome"]}), how="cross")
    new = new.join(table.select("code").unique(maintain_order=True), how="cross")
    for dropped in ("code", "town"):
        agrees(tw.TreeClassifier(algorithm="id3").fit(table.drop(dropped), y).tree_, new)


def test_codes_that_are_one_number_stay_apart(agrees):
    table = pl.DataFrame({"code": ["250.1", "250.10", "401.9"] * 4})
    agrees(plain().fit(table, list("abc") * 4).tree_, table)


def test_sqlite_reads_numbers_as_an_import_leaves_them():
    table = pl.DataFrame({"x": [9.0, 99.0, 140.0, 1000.0, None] * 4})
    tree = plain().fit(table, list("abcdb") * 4).tree_
    for blank in ("", "NA"):
        text = table.cast(pl.String).fill_null(blank)
        assert runtimes.in_sqlite(tree, text)["leaf"].to_list() == tree.apply(table).tolist()
