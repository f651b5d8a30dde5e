"""Loads the user's own Python: a guard, a suite or a runtime. Only a command that names one runs it."""

import hashlib
import importlib.util
import inspect
import sys
from contextlib import redirect_stdout
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from trustgap.errors import TrustgapError
from trustgap.inputs import expanded


class Plugin(NamedTuple):
    module: ModuleType
    function: Any
    sha256: str  # of the file that defines the function, not of what that file loads


def load(kind: str, source: str, name: str, parameters: str) -> Plugin:
    """The function `name` of a module or a .py file. `kind` and `parameters` are for an error's sentence."""
    try:
        with redirect_stdout(sys.stderr):  # standard output is for results
            module = _imported(source)
        function = attrgetter(name)(module)
    except (Exception, SystemExit) as error:
        raise TrustgapError(
            f"Cannot load the {kind} {source}:{name} ({type(error).__name__}: {error}); "
            "name a function in a module that imports from this folder, or in a .py file."
        ) from error
    if not callable(function):
        raise TrustgapError(f"The {kind} {source}:{name} is no function; name one of ({parameters}).")
    home = inspect.getmodule(inspect.unwrap(function))  # a package may only pass it on
    files = [getattr(each, "__file__", None) for each in dict.fromkeys([module, home])]
    code = b"".join(Path(file).read_bytes() for file in files if file)
    return Plugin(module, function, hashlib.sha256(name.encode() + code).hexdigest())


def call(what: str, function: Any, *arguments: object) -> Any:
    """For a function whose failure ends the command. All that was stored before it stays."""
    try:
        with redirect_stdout(sys.stderr):
            return function(*arguments)
    except (Exception, SystemExit) as error:
        raise TrustgapError(f"{what} failed ({type(error).__name__}: {error}); mend it.") from error


def _imported(source: str) -> ModuleType:
    path = expanded(source)
    # An installed command does not look in the user's folder by itself.
    if (folder := str(path.absolute().parent)) not in sys.path:
        sys.path.append(folder)
    if path.suffix != ".py":
        return importlib.import_module(source)
    found = importlib.util.spec_from_file_location(f"trustgap_plugin_{path.stem}", path)
    assert found
    module = sys.modules[found.name] = importlib.util.module_from_spec(found)
    # Not by its loader, which would run stale bytecode after a quick edit, under the new file's hash.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module
