"""The scikit-learn protocol, and tables from every library."""

import datetime as dt
import decimal
import pickle
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import plain

import treewright as tw
from treewright.kernels.jit import source_digest
from treewright.settings import ALGORITHMS


@pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")
@parametrize_with_checks(
    [
        kind(algorithm=a)
        for kind in (tw.TreeClassifier, tw.TreeRegressor)
        for a in ALGORITHMS
        if (kind, a) != (tw.TreeClassifier, "m5") and a != "smallest"
    ]
    + [tw.IncrementalTreeClassifier(), tw.DisjunctClassifier(population=20, generations=5)]
    + [
        kind(n_estimators=10)
        for kind in (tw.ForestClassifier, tw.ForestRegressor, tw.AdaBoostClassifier)
    ]
    + [
        kind(n_estimators=20)
        for kind in (tw.GradientBoostingClassifier, tw.GradientBoostingRegressor)
    ]
    + [
        kind(algorithm="cart", max_iter=20)
        for kind in (tw.EntropyNetClassifier, tw.FuzzyTreeClassifier)
    ],
    expected_failed_checks=lambda model: (
        {"check_class_weight_classifiers": "It sets a minimum leaf, which the search refuses."}
        if model.algorithm == "optimal"
        else {}
    ),
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")
def test_a_pipeline_in_a_grid_search_on_raw_text():
    table = tw.example("credit").to_pandas()
    X, y = table.drop(columns="class"), table["class"]
    grid = {"treeclassifier__max_depth": [0, 3]}
    search = GridSearchCV(
        make_pipeline(FunctionTransformer(), plain()), grid, scoring="roc_auc"
    ).fit(X, y)
    assert search.best_params_ == {"treeclassifier__max_depth": 3}
    assert search.best_score_ > 0.68
    assert (pickle.loads(pickle.dumps(search)).predict(X) == search.predict(X)).all()
    assert search.best_estimator_[-1].feature_names_in_.tolist() == list(X)


def every_kind(rows=120):
    rng = np.random.default_rng(0)
    draws = rng.integers(0, 9, (8, rows)).tolist()
    makers = {
        "real": lambda i: i / 4,
        "whole": int,
        "text": "abcdefghi".__getitem__,
        "flag": lambda i: i > 3,
        "day": lambda i: dt.date(2024, 1, 1 + i),
        "moment": lambda i: dt.datetime(2024, 1, 1, i),
        "clock": dt.time,
        "span": lambda i: dt.timedelta(minutes=i),
    }
    columns = {
        name: [make(i) if i else None for i in draw]
        for (name, make), draw in zip(makers.items(), draws, strict=True)
    }
    return pl.DataFrame(columns), rng.integers(0, 3, rows)


FORMS = {
    "dict": lambda table: table.to_dict(as_series=False),
    "rows": pl.DataFrame.to_dicts,
    "lazy": pl.DataFrame.lazy,
    "chunks": lambda table: pl.concat([table[:7], table[7:]], rechunk=False),
    "narrow": lambda table: table.cast(
        {"real": pl.Float32, "whole": pl.UInt8, "text": pl.Categorical}
    ),
    "decimal": lambda table: table.cast({"real": pl.Decimal(6, 2), "moment": pl.Datetime("ns")}),
    "arrow": pl.DataFrame.to_arrow,
    "batch": lambda table: table.to_arrow().to_batches()[0],
    "pandas": lambda table: pd.DataFrame(table.to_dict(as_series=False)),
    "objects": lambda table: pd.DataFrame(table.to_dict(as_series=False), dtype=object),
    "nullable": lambda table: pd.DataFrame(table.to_dict(as_series=False)).convert_dtypes(),
    "arrow in pandas": lambda table: table.to_pandas(use_pyarrow_extension_array=True),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_library_gives_the_same_tree(form):
    table, y = every_kind()
    tree = plain().fit(table, y).tree_
    kinds = ["numeric", "numeric", "nominal", "boolean", "date", "datetime", "time", "duration"]
    assert [column.kind for column in tree.schema.columns] == kinds
    assert len(tree.nodes.columns) >= 7
    assert plain().fit(FORMS[form](table), y).tree_ == tree
    assert (tree.predict(FORMS[form](table)) == tree.predict(table)).all()
    assert tree.predict(table.row(3, named=True)) == tree.predict(table)[3]
    assert (tree.predict(np.array(table.rows(), object)) == tree.predict(table)).all()


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        lambda X: X.astype("f4"),
        lambda X: X.astype("f2"),
        lambda X: X.astype(">f8"),
        lambda X: X.astype("i2"),
        lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
        np.ma.array,
        np.ndarray.tolist,
        pd.DataFrame,
    ],
)
def test_every_array_layout_gives_the_same_tree(layout):
    rng = np.random.default_rng(0)
    X, y = rng.integers(-50, 50, (200, 4)).astype(float), rng.integers(0, 2, 200)
    tree = plain().fit(X, y).tree_
    assert plain().fit(layout(X), y).tree_ == tree
    assert (tree.predict(layout(X)) == y).all()


def test_masked_cells_and_decimals():
    masked = np.ma.array([[1.0]] * 4, mask=[[0], [0], [1], [1]])
    assert "x0 is blank" in str(plain().fit(masked, [0, 0, 1, 1]).tree_)
    assert "x ≤ 1.5" in str(plain().fit({"x": [decimal.Decimal(1), 2]}, [0, 1]).tree_)


def test_arrow_dictionaries_keep_their_order():
    column = pa.DictionaryArray.from_arrays([0, 1, 2, None], ["S", "M", "L"], ordered=True)
    schema = plain().fit(pa.table({"x": column}), pa.array([0, 1, 1, 0])).tree_.schema
    assert (schema.columns[0].kind, schema.columns[0].levels) == ("ordered", ("S", "M", "L"))


def test_time_zones_dates_and_text_are_read_by_the_trained_kind():
    zone = ZoneInfo("Asia/Tokyo")
    moments = [dt.datetime(2024, 1, 1, hour, tzinfo=zone) for hour in (9, 11)]
    aware = plain().fit(pd.DataFrame({"t": moments}), [0, 1]).tree_
    assert "t ≤ 2024-01-01 01:00:00 UTC" in str(aware)
    assert aware.predict({"t": [m.astimezone(dt.UTC) for m in moments]}).tolist() == [0, 1]
    assert aware.predict({"t": [m.replace(tzinfo=None) for m in moments]}).tolist() == [0, 1]
    assert aware.predict({"t": ["2024-01-01T00:30:00Z", "2024-01-01 03:30+02:00"]}).tolist() == [
        0,
        1,
    ]
    daily = plain().fit({"t": [dt.date(2024, 1, 1), dt.date(2024, 1, 2)]}, [0, 1]).tree_
    assert daily.predict({"t": ["2024-01-01 23:00", "2024-01-02"]}).tolist() == [0, 1]
    assert daily.predict({"t": moments}).tolist() == [0, 0]
    with pytest.raises(tw.DataError, match="'t' holds numeric values"):
        daily.predict({"t": [3]})
    with pytest.raises(tw.DataError, match="'t' holds 'soon'"):
        daily.predict({"t": ["soon"]})


def test_rows_without_a_target_are_left_out_and_counted():
    with pytest.warns(tw.TreewrightWarning, match="Left out 1 row"):
        model = plain().fit({"x": [1, 2, 3]}, ["a", None, "b"])
    assert model.tree_ == plain().fit({"x": [1, 3]}, ["a", "b"]).tree_


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algorithm": "c4.5"}, "algorithm must be one of 'auto', .* not 'c4.5'"),
        ({"max_depth": 2.5}, "max_depth must be a whole number of at least 0, not 2.5"),
        ({"splits": "binary,triple"}, "splits must be one or more of"),
        ({"criterion": "variance"}, "for a numeric target"),
        ({"kinds": {"Size": "nominal"}}, "no column 'Size'. Did you mean 'size'"),
        ({"kinds": {"colour": ["red"]}}, "leaves out 'blue'"),
        ({"kinds": {"colour": "ordered"}}, "list the levels"),
        ({"monotonic_cst": {"colour": 1}}, "'colour' has no order"),
        ({"monotonic_cst": [1]}, "1 entries for 2 columns"),
    ],
)
def test_a_wrong_setting_names_itself_and_the_choices(settings, message):
    with pytest.raises(tw.SettingError, match=message):
        tw.TreeClassifier(**settings).fit({"size": [1, 2], "colour": ["red", "blue"]}, [0, 1])


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ({"x": [1, 2]}, [0], "2 rows but 1 targets"),
        ({"x": [1, 2]}, [0.5, 1.5], "TreeRegressor"),
        ({"x": range(2000)}, range(2000), "2,000 classes"),
        (pl.DataFrame({"x": [[1], [2]]}), [0, 1], "'x' holds List"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], "More than one column is named 'a'"),
        ("data.csv", [0], "read_table"),
    ],
)
def test_unusable_data_is_refused_with_the_cause(X, y, message):
    with pytest.raises(tw.DataError, match=message):
        tw.TreeClassifier().fit(X, y)


def test_editing_any_kernel_file_retires_the_compiled_code(tmp_path):
    from treewright.kernels import jit, route  # noqa: PLC0415

    assert route.descend.py_func.__qualname__.endswith(jit._DIGEST)
    files = [tmp_path / "caller.py", tmp_path / "callee.py"]
    for file in files:
        file.write_text("1")
    before = source_digest(files)
    files[1].write_text("2")
    assert source_digest(files) != before


def test_numbered_pandas_columns_match_by_their_numbers():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)))
    assert plain().fit(table, table[0] > 0).score(table[[2, 1, 0]], table[0] > 0) == 1
