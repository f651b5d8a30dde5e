"""Prints the help. As Markdown it would look the same, and load a parser and a highlighter first."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from cyclopts.help import DefaultFormatter, HelpPanel

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions

AUDIT_SECTIONS = {
    "Main options": ("--device", "--suite", "--preset", "--gate", "--out", "--guard", "--json"),
    "The verdict": ("--until-settled", "--margin", "--max", "--waive", "--judge"),
    "Your app": ("--system-prompt", "--temperature", "--top-k", "--top-p", "--max-tokens"),
    "Builds": ("--adapter", "--template", "--device-adapter", "--device-template"),
}


class PlainHelp(DefaultFormatter):
    """Fills each description's lines, and prints the options that `sections` names before the others."""

    def __init__(self, sections: Mapping[str, Sequence[str]] | None = None) -> None:
        super().__init__()
        self._sections = sections or {}

    def __call__(self, console: "Console", options: "ConsoleOptions", panel: HelpPanel) -> None:
        for entry in panel.entries:
            text = entry.description.primary_renderable
            text.plain = " ".join(text.plain.split())
        sections = {
            title: [entry for name in names for entry in panel.entries if name in entry.names]
            for title, names in self._sections.items()
        }
        placed = list(chain(*sections.values()))
        sections["Other options" if placed else str(panel.title)] = [
            each for each in panel.entries if each not in placed
        ]
        for title, entries in sections.items():
            if entries:
                super().__call__(
                    console, options, HelpPanel(format=panel.format, title=title, entries=entries)
                )
