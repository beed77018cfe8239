"""Running each export in its own runtime. Every function returns a table like `predict_table`."""

import datetime as dt
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from functools import partial
from importlib.util import find_spec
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


@contextmanager
def mysql_server():
    """Start a MySQL of our own, on a socket in a private folder."""
    import pymysql  # noqa: PLC0415

    program = os.environ.get("TREEWRIGHT_MYSQLD") or pytest.skip("TREEWRIGHT_MYSQLD is not set.")
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "--no-defaults", f"--datadir={folder}/data", "--user=root"]
        command += [f"--log-error={folder}/log", "--innodb-flush-log-at-trx-commit=0"]
        subprocess.run([*command, "--initialize-insecure"], check=True)
        command += ["--skip-networking", "--mysqlx=OFF", "--skip-log-bin", f"--socket={folder}/s"]
        with subprocess.Popen(command) as server:
            try:
                while not Path(folder, "s").exists() and server.poll() is None:
                    time.sleep(0.1)
                with pymysql.connect(unix_socket=f"{folder}/s", user="root") as db:
                    for line in ("CREATE DATABASE trial", "USE trial", "SET time_zone = '+00:00'"):
                        db.query(line)
                    yield db
            finally:
                server.kill()


@contextmanager
def spark_server():
    """Start a Spark of our own, in one process."""
    session = pytest.importorskip("pyspark.sql").SparkSession.builder.master("local[1]")
    with tempfile.TemporaryDirectory() as folder:
        for name, value in {
            "driver.host": "127.0.0.1",
            "driver.bindAddress": "127.0.0.1",
            "ui.enabled": "false",
            "sql.warehouse.dir": folder,
            "sql.codegen.wholeStage": "false",
        }.items():
            session = session.config(f"spark.{name}", value)
        with session.getOrCreate() as db:
            yield db


SERVERS = ("postgres", "mysql", "spark")


def runner(name, request):
    """Return the function that runs a model in a runtime, with any server that it needs."""
    run = globals()[f"in_{name}"]
    return partial(run, db=request.getfixturevalue(name)) if name in SERVERS else run


def storable(name, table):
    """Return the rows that a runtime can hold. MySQL has no infinities."""
    endless = pl.any_horizontal(False, pl.col(pl.Float64).is_infinite()).fill_null(False)
    return table.filter(~endless) if name == "mysql" else table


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


def _durations_as_counts(table):
    return table.with_columns(c.to_physical() for c in table if c.dtype == pl.Duration)


def in_mysql(tree, table, db):
    """MySQL has no NaN, so that goes in as NULL."""
    types = {
        pl.Float64: "double",
        pl.Float32: "float",
        pl.Int64: "bigint",
        pl.String: "text",
        pl.Boolean: "boolean",
        pl.Date: "date",
        pl.Time: "time(6)",
        pl.Datetime: "datetime(6)",
    }
    table = _durations_as_counts(table).fill_nan(None)
    table = table.with_columns(pl.selectors.datetime(time_zone="*").dt.convert_time_zone("UTC"))
    columns = (
        f"`{name.replace('`', '``')}` {types[kind.base_type()]}"
        for name, kind in table.schema.items()
    )
    db.query("DROP TEMPORARY TABLE IF EXISTS data")
    db.query(f"CREATE TEMPORARY TABLE data ({', '.join(columns)})")
    with db.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO data VALUES ({', '.join(['%s'] * table.width)})", table.rows()
        )
        cursor.execute(tree.export("sql", dialect="mysql", table="data"))
        return _added(cursor, table)


def in_spark(tree, table, db):
    """Spark has no type for times of day, so they are text."""
    table = _durations_as_counts(table).cast({pl.Time: pl.String})
    with tempfile.TemporaryDirectory() as folder:
        table.write_parquet(f"{folder}/t.parquet")
        db.read.parquet(f"{folder}/t.parquet").createOrReplaceTempView("data")
        found = db.sql(tree.export("sql", dialect="spark", table="data"))
        return pl.from_arrow(found.select(found.columns[table.width :]).toArrow())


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
    needs(find_spec("onnxruntime"), "onnxruntime")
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
