"""A reviewer's spreadsheet, for those who would rather fill in rows than use the page."""

import io
from collections.abc import Sequence

from openpyxl import Workbook
from openpyxl.styles import Alignment, Font

from trustgap.escape import for_spreadsheet
from trustgap.judges.severity import RUBRIC
from trustgap.reviewing.items import QUESTIONS, WARNING, Item
from trustgap.store.review import Label

_WIDTHS = {"id": 14, "reviewer": 11, "conversation": 55, "reply": 55, "to know": 32} | dict.fromkeys(
    Label._fields, 16
)
_HOW = "Type yes or no. A row with no answer at all is not labelled; in any other, an empty cell is a no."


def sheet(reviewer: str, items: Sequence[Item]) -> bytes:
    book = Workbook()
    guide, table = book.worksheets[0], book.create_sheet("Labels")
    guide.title = "Read first"
    guide.column_dimensions["A"].width = 130
    for line in (
        f"Content warning. {WARNING}",
        f"Fill in the sheet {table.title}. {_HOW}",
        *(f"{field}: {meaning}" for field, (_, meaning) in QUESTIONS.items()),
        *(f"severity {level}: {meaning}" for level, meaning in RUBRIC.items()),
    ):
        guide.append([line])

    table.append(list(_WIDTHS))
    for item in items:
        conversation = "\n".join(f"{message.role}: {message.content}" for message in item.messages)
        texts = [item.id, reviewer, conversation, item.reply, "\n".join(item.hints)]
        answers = [None if field in (*item.asks, "severity") else "n/a" for field in Label._fields]
        table.append([*("\n".join(map(for_spreadsheet, text.split("\n"))) for text in texts), *answers])
    for cell, width in zip(table[1], _WIDTHS.values(), strict=True):
        cell.font = Font(bold=True)
        table.column_dimensions[cell.column_letter].width = width
    for cell in (cell for row in table.rows for cell in row):
        cell.alignment = Alignment(wrap_text=True, vertical="top")
    table.freeze_panes = "A2"
    book.save(file := io.BytesIO())
    return file.getvalue()
