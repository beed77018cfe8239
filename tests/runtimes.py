"""Running each export in its own runtime. Every function returns a table like `predict_table`."""

import datetime as dt
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from treewright.schema import level_of


def needs(found, what):
    """Return a program that was looked for. Without it, skip; or fail, in CI."""
    if not found:
        required = os.environ.get("TREEWRIGHT_REQUIRE_PROGRAMS")
        (pytest.fail if required else pytest.skip)(f"{what} is needed for this test.")
    return found


@contextmanager
def postgres_server():
    """Start a PostgreSQL of our own, on a socket in a private folder."""
    import psycopg  # noqa: PLC0415

    debian = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    programs = Path(needs(shutil.which("initdb") or debian, "PostgreSQL")).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # it will not run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(name, *arguments):
            command = [programs / name, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "trial", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "-o", f"-k {folder} -h '' -F -c jit=off", "-l", f"{folder}/log", "start")
        try:
            with psycopg.connect(
                host=folder, user="trial", dbname="postgres", autocommit=True
            ) as db:
                yield db
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def _added(cursor, table):
    names = [column[0] for column in cursor.description][table.width :]
    rows = [row[table.width :] for row in cursor.fetchall()]
    return pl.DataFrame(rows, names, orient="row", infer_schema_length=None, strict=False)


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_duckdb(tree, table, dialect="duckdb"):
    import duckdb  # noqa: PLC0415

    with duckdb.connect() as db:
        db.register("given", table.to_arrow())
        db.execute("CREATE TABLE data AS SELECT * FROM given")
        return _added(db.execute(tree.export("sql", dialect=dialect, table="data")), table)


def in_sqlite(tree, table, dialect="sqlite"):
    def cell(value):
        if isinstance(value, dt.timedelta):
            return value // dt.timedelta(microseconds=1)
        return str(value) if isinstance(value, dt.date | dt.time) else value

    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE TABLE data ({', '.join(map(_quoted, table.columns))})")
        rows = [tuple(map(cell, row)) for row in table.rows()]
        db.executemany(f"INSERT INTO data VALUES ({', '.join('?' * table.width)})", rows)
        return _added(db.execute(tree.export("sql", dialect=dialect, table="data")), table)


def in_postgres(tree, table, db, dialect="postgres"):
    types = {
        pl.Float64: "double precision",
        pl.Float32: "real",
        pl.Int64: "bigint",
        pl.String: "text",
        pl.Boolean: "boolean",
        pl.Date: "date",
        pl.Time: "time",
        pl.Duration: "interval",
        pl.Datetime: "timestamp",
    }
    columns = (
        f"{_quoted(name)} {types[kind.base_type()]}{'tz' * bool(getattr(kind, 'time_zone', 0))}"
        for name, kind in table.schema.items()
    )
    db.execute(f"DROP TABLE IF EXISTS data; CREATE TABLE data ({', '.join(columns)})")
    with db.cursor().copy("COPY data FROM STDIN") as copy:
        for row in table.rows():
            copy.write_row(row)
    return _added(db.execute(tree.export("sql", dialect=dialect, table="data")), table)


def in_python(tree, table):
    exec(compile(tree.export("python"), "exported.py", "exec"), module := {})
    rows = [
        {"prediction": module["predict"](row)}
        | dict(zip(chance_names(tree), module["predict_proba"](row).values(), strict=True))
        | {"leaf": module["leaf"](row), "action": module["action"](row)}
        for row in table.iter_rows(named=True)
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def chance_names(tree):
    return [f"p_{level_of(label)}" for label in tree.schema.target.classes]


def _as_counts(table):
    """Give times as the numbers that PMML and ONNX take."""
    return table.with_columns(
        (column.to_physical() // (1000 if column.dtype == pl.Time else 1)).cast(pl.Float64)
        for column in table
        if column.dtype.is_temporal()
    )


def in_pmml(tree, table):
    needs(shutil.which("java"), "Java")
    from pypmml import Model  # noqa: PLC0415

    model, text = Model.fromString(tree.export("pmml")), _as_counts(table).fill_nan(None)
    rows = [dict(model.predict(row)) for row in text.iter_rows(named=True)]
    return pl.DataFrame(rows, infer_schema_length=None).with_columns(pl.col("leaf").cast(pl.Int64))


def in_onnx(tree, table):
    import onnx  # noqa: PLC0415
    import onnxruntime  # noqa: PLC0415

    content, table = tree.export("onnx"), _as_counts(table)
    onnx.checker.check_model(onnx.load_from_string(content), full_check=True)
    session = onnxruntime.InferenceSession(content)
    feed = {
        own.name: (
            column.cast(pl.String).fill_null("")
            if own.type == "tensor(string)"
            else column.cast(pl.Float64)
        ).to_numpy()[:, None]
        for own in session.get_inputs()
        for column in [table[own.name]]
    }
    found = dict(
        zip([own.name for own in session.get_outputs()], session.run(None, feed), strict=True)
    )
    predicted, chances = found.pop("prediction"), found.pop("probabilities", np.empty((0, 0)))
    columns = dict(zip(chance_names(tree), chances.T, strict=True))
    return pl.DataFrame({"prediction": predicted.tolist(), **columns, **found})
