"""The commands' sets of options, each loaded only when its command is called, so that the rest start at once.

A command names its set in a quoted annotation, and is registered through `command`.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from cyclopts import App

from trustgap.cli.help import PlainHelp
from trustgap.deferred import on_first_use

if TYPE_CHECKING:
    from trustgap.attacking.settings import AttackSettings
    from trustgap.explaining.settings import ExplainSettings
    from trustgap.hardening.settings import HardenSettings
    from trustgap.selecting.options import Options
    from trustgap.settings import Settings
else:
    _HOMES = {
        "AttackSettings": "attacking.settings",
        "ExplainSettings": "explaining.settings",
        "HardenSettings": "hardening.settings",
        "Options": "selecting.options",
        "Settings": "settings",
    }
    __getattr__ = on_first_use(__name__, _HOMES)


__all__ = ["AttackSettings", "ExplainSettings", "HardenSettings", "Options", "Settings", "command"]


def command(function: Callable[..., object], help_formatter: PlainHelp | None = None) -> App:
    """`App.command` would read the function's annotations at once."""
    return App(name=function.__name__, default_command=function, help_formatter=help_formatter)
