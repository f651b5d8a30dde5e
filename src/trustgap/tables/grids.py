"""Tables that are a grid of cells under a header: delimited text and xlsx."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from statistics import mode

from trustgap.tables.rows import MAX_BYTES, Needs, Row, UnreadableError, as_text, check_columns, check_size

_HEAD = 50  # rows in which to look for the header, below titles and notes
_SEPARATORS = "\x1f,;\t|"  # the first stands for none: a lone column may hold any of the others unquoted

_Line = tuple[int, list[str]]  # a row's number, and its cells


def read_delimited(text: str, needs: Needs) -> list[Row]:
    csv.field_size_limit(MAX_BYTES)

    def fit(separator: str) -> tuple[int, int]:
        head: list[_Line] = []
        with suppress(UnreadableError):  # quotes look broken under the wrong separator
            head.extend(islice(split(text, separator), _HEAD))
        header = _header(head, needs)[1]
        return needs.found(header), len(header)

    return _rows(list(split(text, max(_SEPARATORS, key=fit))), needs, padded=False)


def split(text: str, separator: str) -> Iterator[_Line]:
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True
    )
    number = 1
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        raise UnreadableError(
            f"has a stray quotation mark in row {number}: quote the whole cell and double the marks inside it"
        ) from error


def read_workbook(data: bytes, needs: Needs) -> list[Row]:
    import openpyxl  # slow to import, and seldom needed

    try:
        check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        sheets: dict[str, list[_Line]] = {}
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs state too few rows
                cells = ([as_text(cell.value, cell.number_format) for cell in row] for row in sheet.rows)
                sheets[sheet.title] = [(n, row if any(row) else []) for n, row in enumerate(cells, 1)]
    except UnreadableError:
        raise
    except Exception as error:  # a damaged workbook fails in many ways
        raise UnreadableError("is not a readable xlsx workbook: save it again, with no password") from error
    headers = {name: _header(lines, needs)[1] for name, lines in sheets.items()}
    tables = [name for name, header in headers.items() if header and not needs.missing(header)]
    if len(tables) > 1:
        raise UnreadableError(f"has a table on several sheets ({', '.join(map(repr, tables))}): keep one")
    return _rows(sheets[tables[0]] if tables else next(iter(sheets.values()), []), needs, padded=True)


def _header(lines: Sequence[_Line], needs: Needs) -> _Line:
    """The row that names most of the needed columns or, failing that, the first that is as wide as most."""
    head = [(n, [cell.casefold() for cell in cells]) for n, cells in lines[:_HEAD] if any(cells)]
    if not head:
        return 0, []
    usual = mode(_width(cells) for _, cells in reversed(head))
    return max(head, key=lambda line: (needs.found(line[1]), _width(line[1]) >= usual))


def _width(cells: Sequence[str]) -> int:
    return max(place for place, cell in enumerate(cells, 1) if cell)


def _rows(lines: Sequence[_Line], needs: Needs, padded: bool) -> list[Row]:
    """With `padded`, a short row is whole: a sheet leaves out the empty cells at its end."""
    start, header = _header(lines, needs)
    if not header:
        return []
    names = [name for name in header if name]
    check_columns(names, needs, start)
    width = _width(header)
    end = max(number for number, cells in lines if cells)
    rows = []
    for number, cells in lines:
        if not start < number <= end:
            continue
        if len(names) == 1 and not cells:
            what = "cell" if needs.private else names[0]
            raise UnreadableError(
                f"has one column, so blank row {number} may be an empty {what} or a gap: "
                "delete the row, or add a column of ids"
            )
        if not (any(cells) or len(cells) == len(header) == 1):
            continue
        if not padded and (len(cells) < width or any(cells[len(header) :])):
            raise UnreadableError(
                f"has {len(cells)} cell(s) in row {number} under {width} column(s): "
                "give each column a cell, and quote those that hold a separator or a line break"
            )
        if len(names) == 1 or [cell.casefold() for cell in cells] != header:  # joined files repeat it
            rows.append(
                Row(number, {name: "".join(cells[i : i + 1]) for i, name in enumerate(header) if name})
            )
    return rows
