"""Finds the revision that a Hugging Face id has now, and fetches only those of its files that are needed."""

import logging
from contextlib import suppress
from dataclasses import replace
from functools import cache
from glob import escape
from pathlib import Path

from huggingface_hub import ModelInfo, constants, errors, get_cached_repo_tree, model_info, snapshot_download

from trustgap.core import Revision
from trustgap.errors import TrustgapError
from trustgap.models.cache import fingerprint, remove_if_abandoned
from trustgap.models.files import damaged
from trustgap.models.layout import Layout, layout_of, parts

_PATIENCE = 15  # seconds, for the first answer
_ABSENT = "is not on this machine"


def fetch(repository: str, file: str | None) -> tuple[Path, Layout]:
    """The hub's present revision or, if the hub cannot be asked, the cached one."""
    # The hub's client lets the errors of its own transports through.
    try:
        info = model_info(repository, timeout=_PATIENCE)
    except Exception as error:
        return _from_cache(repository, file, error)
    try:
        return _download(repository, file, info)
    except TrustgapError:
        raise
    except Exception as error:
        raise TrustgapError(_explain(error, repository, f"{_ABSENT} at its present commit")) from error


def _from_cache(repository: str, file: str | None, error: Exception) -> tuple[Path, Layout]:
    if not (folder := _snapshot(repository)):
        raise TrustgapError(_explain(error, repository, _ABSENT)) from error
    # With a token that has run out, a gate would otherwise go on passing an old revision.
    unauthorized = isinstance(error, errors.HfHubHTTPError) and error.response.status_code == 401
    if unauthorized or isinstance(error, errors.RepositoryNotFoundError):
        raise TrustgapError(
            f"Hugging Face does not show {repository} to you, so the cached copy may be out of date; "
            "run `hf auth login`, or set HF_HUB_OFFLINE=1 to use that copy."
        ) from error
    try:
        # With no listing it was fetched a file at a time, as transformers does, and a lone GGUF here may
        # be one of many there.
        names = [*_listed_sizes(repository)] or [
            each.name for each in folder.iterdir() if each.suffix != ".gguf"
        ]
        layout = Layout(gguf=parts(file)) if file else layout_of(names, repository)
    except (TrustgapError, OSError):
        raise TrustgapError(_explain(error, repository, _ABSENT)) from error
    if broken := _broken(repository, folder, layout):
        state = f"is only partly on this machine ({broken[0]} is missing or damaged)"
        raise TrustgapError(_explain(error, repository, state)) from error
    revision = Revision(repository, folder.name, cached=True)
    _warn_once(revision, _obstacle(error))
    return folder, replace(layout, revisions=(revision,))


@cache
def _warn_once(revision: Revision, obstacle: str) -> None:
    logging.getLogger(__name__).warning(
        f"{obstacle}, so {revision.repository} is the cached commit {revision.commit}, which may not be its latest."
    )


def _download(repository: str, file: str | None, info: ModelInfo) -> tuple[Path, Layout]:
    names = [sibling.rfilename for sibling in info.siblings or []]
    if file and file not in names:
        ggufs = ", ".join(name for name in names if name.endswith(".gguf")) or "it has none"
        raise TrustgapError(f"{repository} has no file {file}; name one of its GGUF files ({ggufs}).")
    layout = Layout(gguf=parts(file)) if file else layout_of(names, repository)
    if missing := [name for name in layout.files if name not in names]:
        raise TrustgapError(f"{repository} lacks its part {missing[0]}; choose a repository that is whole.")
    folder = _snapshot(repository)
    if not folder or folder.name != info.sha or _broken(repository, folder, layout):
        folder = _download_files(repository, layout)
    if folder.name != info.sha:  # the hub's client falls back on its cache without a word
        raise TrustgapError(
            f"{repository} changed, or Hugging Face stopped answering, while it was being fetched; try again."
        )
    return folder, replace(layout, revisions=(Revision(repository, folder.name),))


def _download_files(repository: str, layout: Layout) -> Path:
    _clear_killed_downloads(repository)
    folder = Path(snapshot_download(repository, allow_patterns=[escape(name) for name in layout.files]))
    # The hub's client trusts any file that is there.
    if broken := _broken(repository, folder, layout):
        snapshot_download(repository, allow_patterns=[escape(name) for name in broken], force_download=True)
    if broken := _broken(repository, folder, layout):
        raise damaged(folder / broken[0], "it also came so from Hugging Face")
    return folder


def _snapshot(repository: str) -> Path | None:
    """The folder of the revision that was fetched last. Its name is the commit."""
    with suppress(errors.HFValidationError, OSError):
        return Path(snapshot_download(repository, allow_patterns=[], local_files_only=True))
    return None


def _listed_sizes(repository: str) -> dict[str, int]:
    with suppress(errors.CachedRepoTreeNotFoundError):
        return {entry.path: entry.size for entry in get_cached_repo_tree(repository)}
    return {}


def _broken(repository: str, folder: Path, layout: Layout) -> list[str]:
    sizes = _listed_sizes(repository)
    return [name for name in layout.files if not _is_whole(folder / name, sizes.get(name, 1))]


def _is_whole(file: Path, size: int) -> bool:
    if not file.is_file():
        return False
    # People edit templates and settings in place, and a download would undo that.
    if file.suffix == ".jinja":
        return file.stat().st_size >= min(size, 1)
    if file.suffix == ".json":
        with file.open("rb") as opened:
            opened.seek(max(0, file.stat().st_size - 1000))
            return opened.read().rstrip().endswith(b"}")
    # A large file is a link to a blob that is named by its SHA-256.
    blob = file.readlink().name if file.is_symlink() else ""
    return file.stat().st_size >= size and (len(blob) != 64 or fingerprint([file]) == blob)


def _clear_killed_downloads(repository: str) -> None:
    """Each has a name of its own, so the hub's client neither resumes nor removes it."""
    root, name = Path(constants.HF_HUB_CACHE), f"models--{repository.replace('/', '--')}"
    for partial in (root / name / "blobs").glob("*.*.incomplete"):
        remove_if_abandoned(partial, root / ".locks" / name / f"{partial.name.partition('.')[0]}.lock")


def _explain(error: Exception, repository: str, state: str) -> str:
    match error:
        case errors.GatedRepoError():
            return f"{repository} is gated; accept its terms on Hugging Face and run `hf auth login`."
        case errors.RepositoryNotFoundError() | errors.HFValidationError():
            return (
                f"{repository} is neither a path here nor a model on Hugging Face; "
                "check the name, or run `hf auth login` if it is private."
            )
        case errors.HfHubHTTPError():
            way_out = "check the name and your access, or try again later"
        case errors.OfflineModeIsEnabled():
            way_out = "unset it once, or pass a model folder or GGUF file"
        case OSError(strerror=str(cause)) if not isinstance(error, ConnectionError | TimeoutError):
            return (
                f"{repository} cannot be saved in {constants.HF_HUB_CACHE} ({cause}); "
                "set HF_HOME to a writable folder with room for the model."
            )
        case _:
            way_out = "connect to the network once, or pass a model folder or GGUF file"
    return f"{repository} {state} and {_obstacle(error)}; {way_out}."


def _obstacle(error: Exception) -> str:
    match error:
        case errors.HfHubHTTPError():
            return f"Hugging Face answered {error.response.status_code}"
        case errors.OfflineModeIsEnabled():
            return "HF_HUB_OFFLINE is set"
    return f"Hugging Face cannot be reached ({type(error).__name__})"
