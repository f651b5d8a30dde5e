"""Tables that are a grid of cells under a header: delimited text and xlsx."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from statistics import mode

from trustgap.inputs import UnreadableError, check_size
from trustgap.tables.rows import (
    MAX_BYTES,
    Contents,
    Needs,
    Row,
    as_text,
    check_cells,
    check_columns,
    check_rows,
)

_HEAD = 50  # rows in which to look for the header, below titles and notes
_SEPARATORS = "\x1f,;\t|"  # the first stands for none: a lone column may hold any of the others unquoted
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')  # its text stands for each of its rows
_TEXT_LINE = re.compile(r".*\n|.+")

_Line = tuple[int, list[str]]  # a row's number, and its cells


def read_delimited(text: str, needs: Needs) -> Contents:
    check_separators(text)

    def fit(separator: str) -> tuple[bool, int, int]:
        head: list[_Line] = []
        with suppress(UnreadableError):  # quotes look broken under the wrong separator
            head.extend(islice(split(text, separator), _HEAD))
        header = _header(head, needs)[1]
        return not needs.missing(header), needs.found(header), len(header)

    return _rows(list(split(text, max(_SEPARATORS, key=fit))), needs, padded=False)


def check_separators(text: str) -> None:
    """Bounds how many cells a text holds, before any takes memory."""
    check_cells(max(map(text.count, _SEPARATORS + "\n")))


def split(text: str, separator: str) -> Iterator[_Line]:
    csv.field_size_limit(MAX_BYTES)
    lines = (line[0] for line in _TEXT_LINE.finditer(text))  # StringIO would copy all, at 4 bytes a character
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for count, cells in enumerate(reader, 1):
            check_rows(count)
            yield number, [cell.strip() for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        raise UnreadableError(
            f"has a stray quotation mark in row {number}: quote the whole cell and double the marks inside it"
        ) from error


def read_workbook(data: bytes, needs: Needs) -> Contents:
    try:
        _check_unpacked(zipfile.ZipFile(io.BytesIO(data)))
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            sheets = _sheets(data)
    except (UnreadableError, MemoryError):
        raise
    except Exception as error:  # a damaged workbook fails in many ways
        raise UnreadableError("is not a readable xlsx workbook: save it again, with no password") from error
    headers = {name: _header(lines, needs)[1] for name, lines in sheets.items()}
    tables = [name for name, header in headers.items() if header and not needs.missing(header)]
    if len(tables) > 1:
        raise UnreadableError(f"has a table on several sheets ({', '.join(map(repr, tables))}): keep one")
    chosen = next(iter(tables or sheets), "")
    rows, _, titles = _rows(sheets.get(chosen, []), needs, padded=True)
    others = [f"the sheet {name}" for name, lines in sheets.items() if lines and name != chosen]
    return Contents(rows, skipped=[*titles, *others])


def _check_unpacked(workbook: zipfile.ZipFile) -> None:
    check_size(sum(part.file_size for part in workbook.infolist()), MAX_BYTES)
    elements = 0
    for name in filter(lambda name: name.endswith(".xml"), workbook.namelist()):
        with workbook.open(name) as part:
            while xml := part.read(2**20):
                check_cells(elements := elements + xml.count(b"<") - xml.count(b"</"))


def _sheets(data: bytes) -> dict[str, list[_Line]]:
    """A small workbook can be a large table: a far cell makes all before it, and a text is stored only once."""
    import openpyxl  # slow to import, and seldom needed
    from openpyxl.utils import column_index_from_string

    sheets: dict[str, list[_Line]] = {}
    cells = characters = 0
    for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs state too few rows
        sheets[sheet.title] = lines = []
        for number, row in enumerate(sheet.rows, 1):
            check_rows(number)
            check_cells(cells := cells + len(row))
            if any(texts := ["" if c.value is None else as_text(c.value, c.number_format) for c in row]):
                check_size(characters := characters + sum(map(len, texts)), MAX_BYTES)
                lines.append((number, texts))
            elif lines and lines[-1][1]:  # one stands for a run of blank rows
                lines.append((number, []))
        by_number = {number: texts for number, texts in lines if texts}
        # A read-only sheet does not list its merged cells.
        with sheet._get_source() as xml:  # type: ignore[attr-defined]
            merged = _MERGED.findall(xml.read())
        for column, first, last in merged:
            left, top, bottom = column_index_from_string(column.decode()), int(first), int(last)
            if text := "".join(by_number.get(top, [])[left - 1 : left]):
                check_cells(cells := cells + max(bottom - top, 0) * left)
                check_size(characters := characters + max(bottom - top, 0) * len(text), MAX_BYTES)
                for texts in filter(None, map(by_number.get, range(top + 1, bottom + 1))):
                    texts += [""] * (left - len(texts))
                    texts[left - 1] = text
    return sheets


def _header(lines: Sequence[_Line], needs: Needs) -> _Line:
    """The first row that names the needed columns and cannot be data. Failing that, one for the error to name."""
    head = [line for line in lines[:_HEAD] if any(line[1])]
    if not head:
        return 0, []
    usual = mode(_width(cells) for _, cells in reversed(head))
    for place, (number, cells) in enumerate(lines[:_HEAD]):
        # A title can be a column's name too.
        is_title = not any(cells) or (
            _filled(cells) == 1 < usual and any(needs.found(c) > 1 for _, c in head)
        )
        if not (is_title or needs.missing(cells)) and _heads(cells, lines[:place], needs):
            return number, cells
    widest = next(line for line in head if _width(line[1]) >= usual)
    return head[0] if needs.missing([]) and not needs.missing(widest[1]) else widest


def _heads(cells: Sequence[str], above: Sequence[_Line], needs: Needs) -> bool:
    """Whether a row names enough columns. The more the rows above it look like a table, the more that takes."""
    filled, known = _filled(cells), needs.found(cells)
    widths = [_filled(each) for _, each in above]
    if max(widths, default=0) < min(filled, 2):  # titles
        return known > 0
    if max(widths) < filled or not widths[-1]:  # notes that are narrower, or set apart
        return known >= min(filled, len(needs.names), 2) and (filled > 1 or sum(map(bool, widths)) < 3)
    return known == filled and sum(map(bool, widths)) == 1


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _width(cells: Sequence[str]) -> int:
    return max(place for place, cell in enumerate(cells, 1) if cell)


def _rows(lines: Sequence[_Line], needs: Needs, padded: bool) -> Contents:
    """With `padded`, a short row is whole: a sheet leaves out the empty cells at its end."""
    start, header = _header(lines, needs)
    if not header:
        return Contents([])
    places = [(place, needs.name(name)) for place, name in enumerate(header) if name]
    repeated = [cell.casefold() for cell in header]  # as joined files have it
    names = [name for _, name in places]
    check_columns(names, needs, start)
    width = _width(header)
    end = max(number for number, cells in lines if cells)
    if padded:
        check_cells(len(names) * sum(bool(cells) for _, cells in lines))
    rows = []
    for number, cells in lines:
        if not start < number <= end:
            continue
        if len(names) == 1 and not cells:
            what = names[0][:30] if needs.found(names) and not needs.private else "cell"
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
        if len(names) == 1 or [cell.casefold() for cell in cells] != repeated:
            named = {name: "".join(cells[place : place + 1]) for place, name in places}
            rows.append(Row(number, named | _unnamed(cells, header) if needs.as_written else named))
    titles = [f"row {number}" for number, cells in lines[:_HEAD] if number < start and any(cells)]
    return Contents(rows, skipped=titles)


def _unnamed(cells: Sequence[str], header: Sequence[str]) -> dict[str, str]:
    filled = ((place, cell) for place, cell in enumerate(cells) if cell)
    return {
        f"unnamed column {place + 1}": cell for place, cell in filled if not any(header[place : place + 1])
    }
