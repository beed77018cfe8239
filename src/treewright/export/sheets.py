"""A table as a file for a spreadsheet, in which text stays text."""

import io

import polars as pl

_FORMULA = r"^(\s*[=@]|\s*[+-].*[(|!]|[\t\r])"


def defused(column: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return column.str.replace(_FORMULA, "'${1}") if column.dtype == pl.String else column


def as_csv(table: pl.DataFrame) -> str:
    """Return a table as CSV."""
    return pl.DataFrame(list(map(defused, table))).write_csv()


def as_xlsx(table: pl.DataFrame) -> bytes:
    """Return a table as a workbook."""
    from xlsxwriter import Workbook  # noqa: PLC0415

    content = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with Workbook(content, options) as book:
        sheet, wrap = (
            book.add_worksheet("Segments"),
            book.add_format({"text_wrap": True, "valign": "top"}),
        )
        shares = book.add_format({"num_format": "0.0%", "valign": "top"})
        plain = book.add_format({"valign": "top"})
        sheet.write_row(0, 0, table.columns, book.add_format({"bold": True, "bottom": 1}))
        for place, column in enumerate(table):
            is_share = (
                any(word in column.name for word in ("rate", "share", "gain"))
                and " of " not in column.name
            )
            style = wrap if column.dtype == pl.String else shares if is_share else plain
            sheet.set_column(
                place, place, 70 if column.name == "rule" else max(len(column.name) + 2, 10)
            )
            for row, cell in enumerate(column, 1):
                (sheet.write_string if isinstance(cell, str) else sheet.write)(
                    row, place, cell, style
                )
        sheet.freeze_panes(1, 0)
    return content.getvalue()
