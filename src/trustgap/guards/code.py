"""A guard's code decides what it does as much as its weights or rules, so its hash covers both."""

from pathlib import Path

_TEXT = Path(__file__).parents[1] / "text"


def code_beside(file: str) -> bytes:
    """The modules of the package that a file is in, and the modules and tables by which guards read text."""
    files = [*Path(file).parent.glob("*.py"), *_TEXT.glob("*.py"), *_TEXT.glob("*.txt")]
    return "".join(each.read_text("utf-8") for each in sorted(files)).encode()
