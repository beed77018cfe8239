"""A file as people save it gives the table, the tree and the predictions of the clean one."""

import csv
import datetime as dt
import gzip
import io
import json
import sys
import unicodedata
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import treewright as tw
from treewright.cli.main import run

FIT = ["--target", "bought", "--algorithm", "cart", "--pruning", "none", "--no-score"]


def customers(n=120):
    rng = np.random.default_rng(0)
    income = rng.integers(50_000, 900_000, n) / 100
    day, town = rng.integers(400, size=n), rng.choice(["Zürich", "Bern", "Genève"], n)
    member, owner = rng.random(n) < 0.5, rng.choice(["Yes", "No"], n)
    share = rng.integers(1, 999, n) / 10
    merit = (income > 4000) * 1 + (day > 200) + (town == "Zürich") + member + (owner == "Yes")
    return pl.DataFrame(
        {
            "town": town,
            "income": pl.Series(income).scatter([3, 30, 40, 50, 60, 70], None),
            "share": share,
            "day": [dt.date(2023, 1, 1) + dt.timedelta(int(own)) for own in day],
            "member": member,
            "owner": owner,
            "bought": np.where(merit + (share > 50) > 3, "much", "little"),
        }
    )


CLEAN = customers()


def text(delimiter=",", quoting=csv.QUOTE_MINIMAL, **spelt):
    """Write the table, with a function of the place and the value for some columns."""
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator="\n", quoting=quoting)
    writer.writerow(CLEAN.columns)
    for place, row in enumerate(CLEAN.iter_rows(named=True)):
        writer.writerow(
            "" if value is None else spelt.get(name, lambda _, own: own)(place, value)
            for name, value in row.items()
        )
    return out.getvalue()


def each_line(change, content=None):
    return "".join(f"{change(line)}\n" for line in (content or text()).splitlines())


def with_blanks(words):
    turn = iter(words * 6)
    return each_line(lambda line: line.replace(",,", f",{next(turn)}," if ",," in line else ""))


def dated(form):
    return text(day=lambda _, own: own.strftime(form))


def comma(_, value):
    return str(value).replace(".", ",")


def german(_, value):
    return f"{value:,.2f} €".translate(str.maketrans(",.", ".,"))


TEXTS = {
    "plain": text(),
    "semicolon": text(";"),
    "tab": text("\t"),
    "bar": text("|"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "BOM": text().encode("utf-8-sig"),
    "UTF-16": text("\t").encode("utf-16"),
    "Windows-1252": text().encode("cp1252"),
    "CRLF": text().replace("\n", "\r\n"),
    "CR": text().replace("\n", "\r"),
    "no last line end": text().rstrip(),
    "title": "Customers, by town\nExported on 2024-03-01\n\n" + text(),
    "padded title": "Customers;;;;;;\n;;;;;;\n" + text(";"),
    "sep line": "sep=;\n" + text(";"),
    "empty rows": text().replace("\nBern", "\n\n,,,,,,\nBern", 3) + "\n\n",
    "empty columns": each_line(lambda line: f",{line.replace(',', ',,', 1)},"),
    "footer": text() + "\nSource: the customer register\n",
    "padded footer": text() + ",,,,,,\n* Incomes are before tax,,,,,,\n",
    "spaces": each_line(lambda line: f" {line.replace(',', ' , ')} "),
    "decimal commas": text(";", income=comma, share=comma),
    "quoted decimal commas": text(income=comma, share=comma),
    "thousands": text(income=lambda _, own: f"{own:,.2f}"),
    "dollars": text(income=lambda _, own: f"${own:,.2f}"),
    "euros": text(";", income=german, share=comma).encode("cp1252"),
    "Swiss thousands": text(income=lambda _, own: f"{own:,.2f}".replace(",", "'")),
    "percent": text(share=lambda _, own: f"{own}%"),
    "blank words": with_blanks(["NA", "n/a", "?", ".", "-", "#N/A"]),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%y"),
    "dotted dates": dated("%d.%m.%Y"),
    "month names": dated("%d-%b-%Y"),
    "long dates": dated("%B %d, %Y"),
    "midnights": dated("%Y-%m-%d 00:00:00"),
    "TRUE": text(member=lambda _, own: str(own).upper()),
    "T": text(member=lambda _, own: "FT"[own]),
    "stray case": text(
        owner=lambda place, own: {5: own.upper(), 9: f"{own.lower()} "}.get(place, own)
    ),
    "both accents": text(
        town=lambda place, own: unicodedata.normalize(("NFC", "NFD")[place % 2], own)
    ),
}


def sheet_rows():
    return [["Customers"], [], CLEAN.columns, *CLEAN.rows(), [], ["Source: the register"]]


def xlsx(path):
    import openpyxl  # noqa: PLC0415

    book = openpyxl.Workbook()
    book.active.title = "About"
    for row in (["who", "when"], ["Ann", 2024]):
        book.active.append(row)
    sheet = book.create_sheet("Data")
    for row in sheet_rows():
        sheet.append(row)
    book.save(path)


def xls(path):
    import xlwt  # noqa: PLC0415

    book, style = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD/MM/YYYY")
    sheet = book.add_sheet("Data")
    for down, row in enumerate(sheet_rows()):
        for across, cell in enumerate(row):
            sheet.write(down, across, cell, *[style] * isinstance(cell, dt.date))
    book.save(str(path))


def json_lines(path):
    rows = ({k: np.nan if v is None else v for k, v in row.items()} for row in CLEAN.to_dicts())
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))


WRITERS = {
    "t.csv.gz": lambda path: path.write_bytes(gzip.compress(text().encode())),
    "t.tsv": lambda path: CLEAN.write_csv(path, separator="\t"),
    "t.parquet": CLEAN.write_parquet,
    "t.jsonl": json_lines,
    "t.xlsx": xlsx,
    "t.xls": xls,
    "text.xls": lambda path: path.write_text(text("\t"), "utf-16"),
    "t.ods": lambda path: CLEAN.to_pandas(date_as_object=True).to_excel(path, index=False),
}


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    CLEAN.write_csv("clean.csv")

    def call(*words, code=0):
        assert run([str(word) for word in words]) == code
        return capfd.readouterr()

    return call


def saved(form):
    if form in WRITERS:
        WRITERS[form](Path(form))
        return Path(form)
    content = TEXTS[form]
    Path("t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path("t.csv")


@pytest.mark.parametrize("form", [*TEXTS, *WRITERS])
def test_each_form_gives_the_same_table_tree_and_predictions(cli, form):
    file = saved(form)
    assert_frame_equal(tw.read_table(file), CLEAN, check_exact=True)
    cli("fit", "clean.csv", *FIT, "-o", "clean.json")
    cli("fit", file, *FIT, "-o", "own.json")
    tree = tw.load("clean.json")
    assert tw.load("own.json") == tree
    assert len(tree.nodes.columns) == 6
    cli("predict", "clean.json", file, "-o", "out.parquet")
    assert pl.read_parquet("out.parquet")["prediction"].equals(CLEAN["bought"])


@pytest.mark.parametrize("form", ["CRLF", "UTF-16", "euros", "footer", "all quoted", "empty rows"])
@pytest.mark.parametrize("block", [333, 1024])
def test_blocks_may_end_anywhere(cli, monkeypatch, form, block):
    monkeypatch.setattr("treewright.reading.stream.BLOCK", block)
    assert_frame_equal(tw.read_table(saved(form)), CLEAN, check_exact=True)


def test_standard_input(cli, monkeypatch):
    def piped(*words):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TEXTS["euros"])))
        return cli(*words)

    assert "standard input: 120 rows" in piped("fit", "-", *FIT, "-o", "m.json").out
    scored = pl.read_csv(piped("predict", "m.json", "-").out.encode())
    assert scored["prediction"].equals(CLEAN["bought"])


def test_predict_keeps_every_row_and_its_cells_as_they_were(cli):
    cli("fit", "clean.csv", *FIT, "-o", "m.json")
    content = text(
        income=lambda _, own: f"${own:,.2f}",
        owner=lambda _, own: f"{own.upper()} ",
        bought=lambda place, own: own * (place % 2),
    )
    Path("new.csv").write_text(content, "utf-8")
    scored = list(csv.reader(io.StringIO(cli("predict", "m.json", "new.csv").out)))
    assert [row[:7] for row in scored] == list(csv.reader(io.StringIO(content)))
    assert "60 rows" in cli("fit", "new.csv", *FIT).err


def test_scoring_never_guesses_again(cli):
    Path("t.csv").write_text("code,y\n" + "007,a\n7,b\nx,c\n" * 5)
    cli("fit", "t.csv", "--target", "y", "--algorithm", "id3", "--no-score", "-o", "m.json")
    Path("new.csv").write_text("code,other\n007,1\n7,2\n")
    assert tw.load("m.json").predict(tw.read_table("new.csv", like=tw.load("m.json"))).tolist() == [
        "a",
        "b",
    ]


def test_what_was_decided_is_said_and_the_target_is_forgiven(cli):
    content = "Customers\n" + text(
        ";", income=comma, share=comma, owner=lambda place, own: own.upper() if place == 5 else own
    )
    Path("t.csv").write_text(content, "cp1252")
    said = cli("fit", "t.csv", "--target", "BOUGHT", "--no-score")
    notes = " ".join(said.err.split())
    for words in ("Windows-1252", "semicolons", "names on line 2", "decimal commas", "'owner'"):
        assert words in notes
    assert "Predicting 'bought' as 2 classes" in said.out
    assert "as a number" in cli("fit", "t.csv", "--target", "share", "--no-score").out
    assert "Did you mean 'bought'" in cli("fit", "t.csv", "--target", "bougt", code=1).err


def test_a_sheet_is_chosen_by_name_or_number(cli):
    file = saved("t.xlsx")
    assert tw.read_table(file, sheet="about").rows() == [("Ann", 2024)]
    assert tw.read_table(file, sheet=2).equals(CLEAN)
    assert "Did you mean 'Data'" in cli("fit", file, *FIT, "--sheet", "Date", code=2).err


def test_a_cell_merged_down_a_column_holds_for_each_row(tmp_path):
    import openpyxl  # noqa: PLC0415

    book = openpyxl.Workbook()
    for row in ([], [None, "town", "n"], [None, "Bern", 1], [None, None, 2], [None, None, 3]):
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.save(tmp_path / "t.xlsx")
    assert tw.read_table(tmp_path / "t.xlsx").rows() == [("Bern", 1), ("Bern", 2), (None, 3)]


@pytest.mark.parametrize("ending", ["sav", "dta", "xpt"])
def test_statistical_packages_keep_their_labels(cli, ending):
    import pyreadstat  # noqa: PLC0415

    towns = dict(enumerate(["Zürich", "Bern", "Genève"], 1))
    table = CLEAN.select("town", "income", "share", "owner", "bought")
    if ending == "xpt":  # SAS keeps labels in a catalog of their own
        table = table.drop("town")
        pyreadstat.write_xport(table, "t.xpt")
    else:
        coded = table.with_columns(pl.col("town").replace_strict({v: k for k, v in towns.items()}))
        write = getattr(pyreadstat, f"write_{ending}")
        write(coded, f"t.{ending}", variable_value_labels={"town": towns})
        table = table.cast({"town": pl.Enum(towns.values())})
    assert_frame_equal(tw.read_table(f"t.{ending}"), table)
    check_declared(cli, f"t.{ending}")


def check_declared(cli, file, target="bought"):
    cli("fit", file, *FIT, "--target", target, "-o", "m.json")
    for rows in (file, "clean.csv"):
        scored = pl.read_csv(cli("predict", "m.json", rows).out.encode())
        assert scored["prediction"].equals(CLEAN["bought"])


def test_arff_with_comments_dates_and_sparse_rows(cli):
    head = """% Customers
@RELATION customers
@attribute town {Zürich, Bern, 'Genève'} % three towns
@attribute share REAL
@attribute day date "dd/MM/yyyy"
@attribute bought {little,much}
@data
"""
    table = CLEAN.select("town", "share", "day", "bought")
    rows = [
        f"{{0 {a},1 {b},2 {c:%d/%m/%Y}{',3 much' * (d == 'much')}}}"
        if place % 2
        else f"{a},{b},'{c:%d/%m/%Y}',{d}\n% a remark"
        for place, (a, b, c, d) in enumerate(table.rows())
    ]
    Path("t.arff").write_text(head + "\n".join(rows), "utf-8")
    found = tw.read_table("t.arff")
    assert found["town"].dtype == pl.Enum(["Zürich", "Bern", "Genève"])
    assert found.rows() == table.rows()
    check_declared(cli, "t.arff")


NAMES = """| Customers
little, much.

town: Zürich, Bern,
      Genève.
income: continuous.  | a year's
share: continuous.
day: ignore.
member: true, false.
owner: discrete 2.
"""


@pytest.mark.parametrize("file", ["t.names", "t.data"])
def test_c45_files(cli, file):
    Path("t.names").write_text(NAMES, "utf-8")
    rows = CLEAN.write_csv(include_header=False, null_value="?")
    Path("t.data").write_text(rows.replace("\n", ".\n", 9), "utf-8")
    expected = CLEAN.drop("day").cast({"member": pl.String})
    assert tw.read_table(file).rows() == expected.rows()
    check_declared(cli, file, "class")


def test_a_decimal_comma_leaves_a_workbooks_stored_numbers_alone(tmp_path):
    table = pl.DataFrame({"stored": [1.5, 2.25, 3.125], "typed": ["1,5", "2,25", "3,125"]})
    table.write_excel(tmp_path / "t.xlsx")
    assert tw.read_table(tmp_path / "t.xlsx", decimal=",").rows() == [
        (own, own) for own in table["stored"]
    ]


def test_an_open_ended_time_beyond_the_year_9999(tmp_path):
    (file := tmp_path / "t.csv").write_text(
        "a,b\n9999-12-31T23:59:59-05:00,1\n2020-01-01T00:00:00Z,2\n"
    )
    assert tw.read_table(file)["a"].dt.year().to_list() == [10_000, 2020]


@pytest.mark.parametrize("ending", ["parquet", "csv"])
def test_a_number_that_stands_for_a_blank_in_any_format(ending, tmp_path):
    table = pl.DataFrame({"x": [-99.0, 1.5, 7.0], "n": [1, -99, 3], "t": ["a", "b", "-99"]})
    getattr(table, f"write_{ending}")(file := tmp_path / f"t.{ending}")
    expected = [(None, 1, "a"), (1.5, None, "b"), (7.0, 3, None)]
    tree = tw.TreeClassifier(algorithm="id3").fit(table[:, :1], list("pqr")).tree_
    assert tw.read_table(file, blanks=["-99"]).rows() == expected
    assert tw.read_table(file, like=tree, blanks=["-99"])["x"].to_list() == [None, 1.5, 7]


def test_labels_or_codes_are_scored_as_in_training(tmp_path):
    import pyreadstat  # noqa: PLC0415

    def written(region, mood):
        labels = {"region": {1: "North", 2: "South"}, "mood": {1: "Sad", 5: "Happy"}}
        table = pl.DataFrame({"region": region, "mood": mood}).cast(pl.Float64)
        pyreadstat.write_sav(table, tmp_path / "t.sav", variable_value_labels=labels)
        return tmp_path / "t.sav"

    table = tw.read_table(written([1, 1, 2, 2], [1, 3, 1, 3]))
    tree = tw.TreeClassifier(algorithm="id3").fit(table, list("abcd")).tree_
    assert tw.read_table(written([2, 4], [5, 5]), like=tree).rows() == [("South", 5), ("4", 5)]
