"""Doubtful, broken and oversized files get a message with the cause and the remedy."""

import gzip
import random
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest
from runtimes import needs
from test_reading import CLEAN, NAMES, WRITERS, text

import treewright as tw
from treewright.cli.main import run


@pytest.fixture
def read(tmp_path):
    def call(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tw.read_table(tmp_path / name, **options)

    return call


def column(cells):
    return "x|y\n" + "".join(f"{cell}|a\n" for cell in cells)


@pytest.mark.parametrize(
    ("doubtful", "telling", "option", "value"),
    [
        ("01/02/2024", "13/02/2024", {"dates": "dmy"}, "2024-02-01"),
        ("01/02/2024", "02/13/2024", {"dates": "mdy"}, "2024-01-02"),
        ("1,234", "1,5", {"decimal": ","}, "1.234"),
        ("1,234", "1,234,567", {"decimal": "."}, "1234"),
    ],
)
def test_doubt_is_settled_by_any_row_or_else_by_an_option(read, doubtful, telling, option, value):
    cells = [doubtful] * 5000
    assert str(read(column([*cells, telling]))["x"][0]) == value
    with pytest.raises(tw.DataError, match=f"'x' holds '{doubtful}'.* --{next(iter(option))} "):
        read(column(cells))
    assert str(read(column(cells), **option)["x"][0]) == value


def test_a_stray_word_is_named_with_its_line(read):
    content = column([*range(5000), "refused", 7])
    with pytest.raises(tw.DataError, match=r"'x' holds 'refused' on line 5,002.*--blanks.*--text"):
        read(content)
    assert read(content, blanks=["refused"])["x"][-2:].to_list() == [None, 7]
    assert read(content, text="x")["x"][-2:].to_list() == ["refused", "7"]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("1,2,3", "row on line 42 has 3 cells, where the header has 2"),
        ("1", "row on line 42 has 1 cell, where the header has 2"),
        ('1,"open', "quote on line 42 is not closed"),
    ],
)
def test_a_broken_row_is_named_with_its_line(read, row, words):
    rows = "5,b\n" * 40
    with pytest.raises(tw.FileError, match=words):
        read(f"x,y\n{rows}{row}\n{rows}")


@pytest.mark.parametrize("label", ["Total", "Grand total:", ""])
def test_totals_are_left_out_aloud(read, label):
    content = f"{text()}{label},{CLEAN['income'].sum():.2f},{CLEAN['share'].sum():.1f},,,,\n"
    with pytest.warns(tw.TreewrightWarning, match="totals on line 122"):
        assert read(content).equals(CLEAN)
    assert read(content, footer_rows=0).height == 121


def test_case_that_carries_meaning_stays(read):
    assert read(column(["AA", "Aa", "aa"] * 20))["x"].n_unique() == 3
    strays = column(["Yes"] * 30 + ["YES"])
    assert (read(strays)["x"].n_unique(), read(strays, spellings="keep")["x"].n_unique()) == (1, 2)


def test_names_are_made_distinct(read):
    assert read("a,a,,a_2\n1,2,3,4\n").columns == ["a", "a_3", "column_3", "a_2"]


def test_every_decision_can_be_overridden(read):
    content = "junk:x\nmore:y\nnamn:del\nŁódź:5%\nLund:7%\nnote:x\n".encode("cp1250")
    options = {"encoding": "cp1250", "delimiter": ":", "header_row": 3, "footer_rows": 1}
    table = read(content, "t.parquet", format="csv", percent="fraction", **options)
    assert table.to_dict(as_series=False) == {"namn": ["Łódź", "Lund"], "del": [0.05, 0.07]}
    with pytest.raises(tw.FileError, match=r"looks like data.*--header-row 0"):
        read("1.5,a\n2.5,b\n")
    assert read("1.5,a\n2.5,b\n", header_row=0).shape == (2, 2)
    with pytest.raises(tw.SettingError, match="Did you mean 'delimiter'"):
        read("a\n1\n", delimeter=",")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (b",,\n,,\n", "no cells"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(32)) * 50, "not text"),
        (",".join(f"c{i}" for i in range(50_001)), "limit is 50,000"),
        ("a,b\n1," + "x" * 10_000_001, "limit of 10,000,000"),
    ],
    ids=range(6),
)
def test_files_that_hold_no_table(read, content, words):
    with pytest.raises(tw.FileError, match=words):
        read(content)


def test_a_file_that_unpacks_too_far(read, monkeypatch):
    monkeypatch.setattr("treewright.reading.stream.FREE_TO_UNPACK", 1 << 20)
    with pytest.raises(tw.FileError, match="unpacks to over"):
        read(gzip.compress(b"a,b\n" * 1_000_000), "t.csv.gz")


@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet", "t.jsonl", "t.xlsx", "t.xls", "t.ods"])
def test_a_file_that_is_cut_short(read, tmp_path, name):
    WRITERS[name](tmp_path / name)
    content = (tmp_path / name).read_bytes()
    with pytest.raises(tw.FileError, match=r"cut short|not a JSON object"):
        read(content[: len(content) // 2 + 3], name)


@pytest.mark.parametrize("command", ["fit t.csv -t bought", "predict m.json t.csv"])
def test_no_command_overwrites_its_input(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    CLEAN.write_csv("t.csv")
    Path("link.csv").symlink_to("t.csv")
    assert run(["fit", "t.csv", "-t", "bought", "--no-score", "-o", "m.json"]) == 0
    assert [run([*command.split(), "-o", name]) for name in ("./t.csv", "link.csv")] == [1, 1]
    assert Path("t.csv").read_text("utf-8") == CLEAN.write_csv()


def test_every_arff_of_weka_loads():
    files = needs(sorted(Path("/usr/share/doc/weka/examples").glob("*.arff*")), "Debian's weka")
    for file in files:
        lines = [line.strip().lower() for line in file.read_text("latin-1").splitlines()]
        rows = [line for line in lines[lines.index("@data") + 1 :] if line and line[0] != "%"]
        width = sum(line.startswith("@attribute") for line in lines)
        assert tw.read_table(file).shape == (len(rows), width), file.name


def mutated(content, rng):
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(content) + 1)
        piece = rng.choice([*',:.|\\\n\r"; \t?\x00é', "", "continuous", "1e999", "ignore", "Total"])
        content = content[:at] + piece + content[at + rng.choice([0, 0, 1, 3, 40]) :]
    return content


@pytest.mark.filterwarnings("ignore::treewright.TreewrightWarning")
@pytest.mark.parametrize("part", ["t.names", "t.data", "t.csv"])
def test_fuzzing_raises_only_our_errors(tmp_path, part):
    rng, loaded = random.Random(1), 0
    rows = CLEAN[:8].write_csv(include_header=False, null_value="?")
    files = {"t.names": NAMES, "t.data": rows, "t.csv": CLEAN[:8].write_csv()}
    for _ in range(300):
        for name, content in files.items():
            (tmp_path / name).write_text(
                mutated(content, rng) if name == part else content, "utf-8"
            )
        with suppress(tw.TreewrightError):
            loaded += isinstance(tw.read_table(tmp_path / part), pl.DataFrame)
    assert 0 < loaded < 300


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("x,y\n" + "−5,a\n7,b\n" * 500, -5),
        ("x,y\n" + "≥65,a\n≤30,b\n" * 500, "≥65"),
        ("x,y\n£10,a\n£20,b\n", 10),
        ("x,y\n89441000301234567891,a\n89441000301234567892,b\n", "89441000301234567891"),
        ("x,y\n192.168.100.200,a\n192.168.100.201,b\n", "192.168.100.200"),
        (",,x,y\n" + "north,shop,red,yes\nsouth,web,blue,no\n" * 50, "red"),
        ("x,age,town,y\n" + "rang twice,3,Bern,a\n" * 9 + "not seen yet,,,\n", "rang twice"),
        ("x,n,y\n" + "Good,1,a\nPoor,2,b\n" * 25 + "Average,99,b\n", "Good"),
        ("x,n\n" + "Good,1\nPoor,2\n" * 25 + "Average,99\n", "Good"),
        ("x,comment,y\n" + "good,nice,1\naverage,,0\naverage,late,0\n" * 10, "good"),
        ("x,y\n20-00-55,a\n11-01-62,b\n20-11-74,a\n40-47-84,b\n60-16-13,a\n", "20-00-55"),
    ],
    ids=range(11),
)
def test_what_only_looks_untidy_stays_whole(read, content, first):
    table = read(content)
    assert (table["x"][0], table.height) == (first, content.count("\n") - 1)


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize(
    "content",
    [
        "x,n,y\n{rows}x,n,y\n{rows}",
        "x,n,y\n{rows}N Total,9,\n{rows}S Total,9,\nGrand Total,18,\n",
        "x,n,y\n{rows}{rows}Average,1.5,-\n",
        "x,n,y\n" + "N,1,a\nS,2,b\nN,1,a\nS,2,b\nTotal,6,\nAverage,1.5,\n" * 3,
        "Report,Sales,\nOwner,Bob,\n,,\nx,n,y\n{rows}{rows}",
    ],
)
@pytest.mark.parametrize("one", ["1", "1.0"])
def test_rows_that_are_not_data(read, content, one):
    rows = f"N,{one},a\nS,2,b\n" * 3
    assert read(content.format(rows=rows)).rows() == [("N", 1, "a"), ("S", 2, "b")] * 6


def test_a_rating_of_average_is_no_summary(read):
    with pytest.warns(tw.TreewrightWarning, match="kept as data"):
        assert read("x,comment,y\n" + "good,nice,1\naverage,,0\npoor,late,0\n" * 10).height == 30


def test_years_on_both_sides_of_the_pivot(read):
    with pytest.raises(tw.DataError, match=r"'13/02/55' and '15/03/70'.*four digits"):
        read(column(["13/02/55", "15/03/70"]))
    assert read(column(["13/02/2055", "15/03/70", "15/03/21"])).height == 3


def test_two_ways_in_one_column(read):
    with pytest.raises(
        tw.DataError, match="both '13/01/2024' on line 2 and '01/14/2024' on line 3"
    ):
        read(column(["13/01/2024", "01/14/2024"]))
    with pytest.raises(tw.DataError, match=r"percentages, and also '0\.15'"):
        read(column(["12%", "0.15"]))


def test_a_workbooks_percentages_are_not_scored_on_another_scale(read, tmp_path):
    table = read("x,y\n" + "".join(f"{own}%,{own >= 50}\n" for own in range(100)))
    tree = tw.TreeClassifier().fit(table.drop("y"), table["y"]).tree_
    pl.DataFrame({"x": [0.9, 0.2]}).write_excel(tmp_path / "t.xlsx")
    with pytest.raises(tw.DataError, match="--percent number"):
        tw.read_table(tmp_path / "t.xlsx", like=tree)
    assert tw.read_table(tmp_path / "t.xlsx", like=tree, percent="number")["x"].to_list() == [
        90,
        20,
    ]


def test_thousands_of_columns(read):
    names = [f"c{i}" for i in range(2500)]
    rows = [names, ["1", "a"] * 1250, ["2.5", "b"] * 1250]
    table = read("".join(",".join(row) + "\n" for row in rows))
    assert (table.columns, table.row(1)) == (names, (2.5, "b") * 1250)


def test_a_full_width_digit_among_whole_numbers(read):
    assert read(column(["\uff16", "48", "12"])).to_series().to_list() == [6, 48, 12]
