"""Fetches from Hugging Face only the files that are needed, and nothing when they are already here whole."""

from contextlib import suppress
from glob import escape
from pathlib import Path

from huggingface_hub import constants, errors, get_cached_repo_tree, model_info, snapshot_download

from trustgap.errors import TrustgapError
from trustgap.models.cache import fingerprint, remove_if_abandoned
from trustgap.models.files import damaged
from trustgap.models.layout import Layout, layout_of, parts

_PATIENCE = 15  # seconds, for the first answer


def fetch(repository: str, file: str | None) -> tuple[Path, Layout]:
    state = "is not on this machine"
    try:
        if found := _from_cache(repository, file):
            if not (broken := _broken(repository, *found)):
                return found
            state = f"is only partly on this machine ({broken[0]} is missing or damaged)"
        return _download(repository, file)
    except TrustgapError:
        raise
    except Exception as error:  # the hub's client lets the errors of its own transports through
        raise TrustgapError(_explain(error, repository, state)) from error


def _from_cache(repository: str, file: str | None) -> tuple[Path, Layout] | None:
    with suppress(errors.LocalEntryNotFoundError, TrustgapError):
        folder = Path(snapshot_download(repository, allow_patterns=[], local_files_only=True))
        # With no listing it was fetched a file at a time, as transformers does, and a lone GGUF here may
        # be one of many there.
        names = [*_listed_sizes(repository)] or [
            each.name for each in folder.iterdir() if each.suffix != ".gguf"
        ]
        return folder, Layout(gguf=parts(file)) if file else layout_of(names, repository)
    return None


def _download(repository: str, file: str | None) -> tuple[Path, Layout]:
    names = [sibling.rfilename for sibling in model_info(repository, timeout=_PATIENCE).siblings or []]
    if file and file not in names:
        ggufs = ", ".join(name for name in names if name.endswith(".gguf")) or "it has none"
        raise TrustgapError(f"{repository} has no file {file}; name one of its GGUF files ({ggufs}).")
    layout = Layout(gguf=parts(file)) if file else layout_of(names, repository)
    if missing := [name for name in layout.files if name not in names]:
        raise TrustgapError(f"{repository} lacks its part {missing[0]}; choose a repository that is whole.")
    _clear_killed_downloads(repository)
    folder = Path(snapshot_download(repository, allow_patterns=[escape(name) for name in layout.files]))
    # The hub's client trusts any file that is there.
    if broken := _broken(repository, folder, layout):
        snapshot_download(repository, allow_patterns=[escape(name) for name in broken], force_download=True)
    if broken := _broken(repository, folder, layout):
        raise damaged(folder / broken[0], "it also came so from Hugging Face")
    return folder, layout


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
    cache, name = Path(constants.HF_HUB_CACHE), f"models--{repository.replace('/', '--')}"
    for partial in (cache / name / "blobs").glob("*.*.incomplete"):
        remove_if_abandoned(partial, cache / ".locks" / name / f"{partial.name.partition('.')[0]}.lock")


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
            return (
                f"{repository} {state}, and Hugging Face answered {error.response.status_code} "
                "for it; check the name and your access, or try again later."
            )
        case errors.OfflineModeIsEnabled():
            return (
                f"{repository} {state} and HF_HUB_OFFLINE is set; "
                "unset it once, or pass a model folder or GGUF file."
            )
        case OSError(strerror=str(cause)) if not isinstance(error, ConnectionError | TimeoutError):
            return (
                f"{repository} cannot be saved in {constants.HF_HUB_CACHE} ({cause}); "
                "set HF_HOME to a writable folder with room for the model."
            )
    return (
        f"{repository} {state} and Hugging Face cannot be reached ({type(error).__name__}); "
        "connect to the network once, or pass a model folder or GGUF file."
    )
