"""What stood for a blank in training is one wherever the model runs."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
import runtimes
import sqlglot

import treewright as tw
from treewright.building.table import Source
from treewright.cli.main import run
from treewright.export.formats import DIALECTS

pytestmark = pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")

NEVER = dt.date(9999, 12, 31)
WORDS = ["-99", "Not known", str(NEVER)]
MARKERS = {"x": -99.0, "n": -99, "code": -99, "town": "Not known", "day": NEVER}
RUNTIMES = ["duckdb", "sqlite", *runtimes.SERVERS, "python", "pmml", "onnx"]


def tables(seed, rows):
    """Return a table with blanks that matter, the same with markers for them, and a number."""
    rng = np.random.default_rng(seed)
    full = pl.DataFrame(
        {
            "x": rng.normal(size=rows).round(2),
            "n": rng.integers(0, 9, rows),
            "code": rng.choice([1, 2, 3], rows, p=[0.7, 0.15, 0.15]),
            "town": rng.choice(["Ayr", "Bath", "Cork"], rows, p=[0.7, 0.15, 0.15]),
            "day": pl.Series(rng.integers(19_000, 19_100, rows)).cast(pl.Date),
        }
    )
    gaps = rng.random((full.width, rows)) < 0.2
    y = gaps.T @ [9, 9, 8, 8, -9] + (full["x"] + full["n"] / 3).to_numpy() * ~gaps[:2].any(axis=0)
    clean = pl.DataFrame(
        own.scatter(gap.nonzero()[0], None) for own, gap in zip(full, gaps, strict=True)
    )
    return clean, clean.with_columns(clean[n].fill_null(own) for n, own in MARKERS.items()), y


CLEAN, MARKED, Y = tables(1, 150)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("markers")
    _, marked, y = tables(0, 1500)
    marked.with_columns(y=y).write_csv(file := str(folder / "t.csv"))
    common = ["fit", file, "-t", "y", "--blanks", ",".join(WORDS), "--text", "code"]
    found = {}
    for name, flags in {
        "tree": "--algorithm cart --max-depth 6",
        "equations": "--algorithm m5",
        "forest": "--ensemble forest --n-estimators 3 --max-depth 5",
    }.items():
        assert run([*common, *flags.split(), "-o", str(folder / f"{name}.json")]) == 0
        found[name] = tw.load(folder / f"{name}.json")
    assert len(found["tree"].nodes.columns) == len(MARKERS)
    b = tw.Builder(Source(file, reading={"blanks": WORDS}), "y")
    inside, outside, *_ = b.split(("x", "n"), polygon=[(-1, 0), (2, 1), (0, 8)], blank=0)
    b.split(("x", "n"), line=[(-1, 0), (1, 8)], at=outside, blank="branch")
    b.split(("x", "n"), rectangle=[(-0.5, 1), (0.3, 3)], at=inside, blank="branch")
    assert b.export("sql") == b.tree.export("sql")
    return found | {"shapes": b.tree}


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("name", ["tree", "equations", "forest", "shapes"])
def test_an_export_reads_markers_as_blanks(models, name, runtime, request):
    model, execute = models[name], runtimes.runner(runtime, request)
    if (name, runtime) in [("forest", "python"), ("forest", "pmml"), ("equations", "pmml")]:
        with pytest.raises(tw.TreewrightError, match=r"ensemble exports as|has an equation"):
            model.export(runtime)
        return
    expected = pytest.approx(model.predict(CLEAN), 1e-10)
    for rows in (CLEAN, MARKED, MARKED.cast({"code": pl.String})):
        assert execute(model, rows)["prediction"].to_numpy() == expected


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_parses(models, dialect):
    text = models["tree"].export("sql", dialect=dialect, table="t")
    assert "Not known" in text
    assert sqlglot.parse_one(text, None if dialect == "standard" else dialect).key == "select"


@pytest.mark.parametrize("name", ["tree", "equations", "forest", "shapes"])
def test_tables_in_memory_are_read_the_same_way(models, name):
    model = models[name]
    for rows in (MARKED, MARKED.to_pandas(), MARKED.cast(pl.String), MARKED.cast({"code": float})):
        assert (model.predict(rows) == model.predict(CLEAN)).all()


def test_what_is_made_from_a_tree_reads_them_too(models):
    tree = models["tree"]
    assert tree.recount(MARKED, Y) == tree.recount(CLEAN, Y)
    assert tree.drift(MARKED).equals(tree.drift(CLEAN))
    assert str(tw.evaluate(tree, MARKED, Y)) == str(tw.evaluate(tree, CLEAN, Y))
    for made in (tree.rules(), tree.prune("mdl"), tw.Tree.from_json(tree.to_json())):
        assert (made.predict(MARKED) == made.predict(CLEAN)).all()


def test_a_matrix_and_pruned_rules(tmp_path):
    (file := tmp_path / "t.csv").write_text("x,y\n" + "-99,a\n1,b\n5,a\n" * 30)
    assert run(["fit", str(file), "-t", "y", "--blanks", "-99", "-o", f"{file}.json"]) == 0
    tree, table = tw.load(f"{file}.json"), pl.read_csv(file)
    rules = tree.rules().prune(table, table["y"])
    for model in (tree, rules, rules.to_tree(table, table["y"])):
        assert model.predict(np.array([[-99.0], [0], [6]])).tolist() == [*"aba"]


def test_a_typed_date_is_blanked_on_reading(tmp_path):
    MARKED.write_parquet(tmp_path / "t.parquet")
    assert tw.read_table(tmp_path / "t.parquet", blanks=WORDS)["day"].equals(CLEAN["day"])
