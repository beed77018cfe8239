"""Time reading and typing a CSV file, beside Polars and pandas: python benchmarks/reading.py."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import tables

READERS = {
    "Treewright": ("treewright", "treewright.read_table"),
    "Polars": ("polars", "polars.read_csv"),
    "pandas": ("pandas", "pandas.read_csv"),
    "pandas, told the date": ("pandas", "lambda file: pandas.read_csv(file, parse_dates=['n6'])"),
}
TIMED = """
import re, sys, time, {}
read, times = ({}), []
def memory(name):
    return int(re.search(name + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) // 1000
before = memory("VmRSS")
for _ in range(5):
    start = time.perf_counter()
    read(sys.argv[1])
    times.append(time.perf_counter() - start)
    peak = memory("VmHWM") - before if len(times) == 1 else peak
print(min(times), peak)
"""


def timed(name, file):
    """Return the best of five times, and the megabytes that the first took, in a new process."""
    script = TIMED.format(*READERS[name])
    done = subprocess.run([sys.executable, "-c", script, file], capture_output=True, check=True)
    return tuple(map(float, done.stdout.split()))


def business(rows):
    """Return ten columns of text, six of amounts, three of counts and a date, with blanks."""
    table = pl.from_pandas(tables.mixed(rows)[0]).cast({pl.Categorical: pl.String})
    return table.with_columns(
        (pl.col(pl.Float64) * 3000).round(2),
    ).with_columns(
        pl.col("n0", "n2", "n4").cast(pl.Int64),
        (pl.col("n6") / 30 + 19_000).cast(pl.Int32).cast(pl.Date),
    )


def write_untidy(table, file):
    """Write a table as a German spreadsheet might, with a title, a note and words for blanks."""
    amounts = pl.col(pl.Float64).cast(pl.String).str.replace(".", ",", literal=True)
    table = table.with_columns(
        amounts.str.replace(r"(\d)(\d{3}),", "${1}.${2},").fill_null("n/a"),
        pl.col(pl.Date).dt.strftime("%d.%m.%Y"),
    ).with_columns(pl.col("n8").replace("n/a", None) + " €", pl.col("c1") + " ")
    text = f"Kunden\n\n{table.write_csv(separator=';')}\nSource: the register\n"
    file.write_bytes(text.replace("\n", "\r\n").encode("cp1252"))


def compare(title, table, file, count):
    """Print how long the first few readers take over a table."""
    table.write_csv(file)
    figures = {name: timed(name, file) for name in list(READERS)[:count]}
    listed = (f"{name} {took:.2f} s, {mb:.0f} MB" for name, (took, mb) in figures.items())
    print(f"{title}: {'; '.join(listed)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "t.csv")
        compare(
            "300 rows of 2,000 mixed columns", pl.from_pandas(tables.mixed(300, 2000)[0]), file, 3
        )
        for rows in (100_000, 1_000_000):
            numbers = pl.DataFrame(np.round(tables.numeric(rows)[0], 6))
            for title, table in (("numbers", numbers), ("mixed", business(rows))):
                compare(f"{rows:,} rows, {title}", table, file, 3 + ("n6" in table))
            write_untidy(table, file)
            took, mb = timed("Treewright", file)
            print(f"{rows:,} rows, mixed and untidy: Treewright {took:.2f} s, {mb:.0f} MB")
