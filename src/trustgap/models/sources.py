"""Turns what the user named into files on this machine."""

import re
from pathlib import Path

from trustgap.errors import TrustgapError
from trustgap.inputs import expanded
from trustgap.models.kinds import unknown_quantization
from trustgap.models.layout import Layout, layout_of, parts

_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*(?<!\.gguf))(/(?P<file>.+\.gguf))?", re.IGNORECASE)
_LIKE_A_QUANTIZATION = re.compile(r"([it]?q|b?fp?|int)\d\w*", re.IGNORECASE)


def find(source: str) -> tuple[Path, Layout]:
    """A folder, and the files in it that make up `source`."""
    if "://" in source:  # and it is not repeated, as it may hold a password
        raise TrustgapError(
            "A server can be an arm, but no judge, moderator or adapter; name a model's files."
        )
    path = expanded(source).absolute()
    try:
        if source and path.is_dir():
            return path, layout_of([file.name for file in path.iterdir()], source)
        if path.is_file():
            return path.parent, Layout(gguf=parts(path.name))
        # `models/tuned` is a mistyped path, not an id, where there is a folder called `models`.
        name = None if Path(source.partition("/")[0]).is_dir() else _HUB_NAME.fullmatch(source)
    except OSError as error:
        raise TrustgapError(f"{source} cannot be read ({error.strerror}); check the path.") from error
    if name:
        from trustgap.models import hub

        return hub.fetch(name["repository"], name["file"])
    if _LIKE_A_QUANTIZATION.fullmatch(source):
        raise unknown_quantization(source)
    raise TrustgapError(
        f"There is no file or folder called '{source}'; "
        "check the path, or name a model as owner/name or owner/name/file.gguf."
    )
