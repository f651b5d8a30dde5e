"""Fetches from Hugging Face only the files that are needed, and nothing when they are already here."""

from contextlib import suppress
from glob import escape
from pathlib import Path

from huggingface_hub import constants, errors, get_cached_repo_tree, model_info, snapshot_download

from trustgap.errors import TrustgapError
from trustgap.models.layout import Layout, layout_of, parts

_PATIENCE = 15  # seconds, for the first answer


def fetch(repository: str, file: str | None) -> tuple[Path, Layout]:
    try:
        return _from_cache(repository, file) or _download(repository, file)
    except TrustgapError:
        raise
    except Exception as error:  # the hub's client lets the errors of its own transports through
        raise TrustgapError(_explain(error, repository)) from error


def _from_cache(repository: str, file: str | None) -> tuple[Path, Layout] | None:
    with suppress(errors.LocalEntryNotFoundError, TrustgapError):
        folder = Path(snapshot_download(repository, allow_patterns=[], local_files_only=True))
        try:
            names = [entry.path for entry in get_cached_repo_tree(repository)]
        except errors.CachedRepoTreeNotFoundError:
            # Fetched a file at a time, as transformers does. A lone GGUF here may be one of many there.
            names = [path.name for path in folder.iterdir() if path.suffix != ".gguf"]
        layout = Layout(gguf=parts(file)) if file else layout_of(names, repository)
        if all((folder / name).exists() for name in layout.files):
            return folder, layout
    return None


def _download(repository: str, file: str | None) -> tuple[Path, Layout]:
    names = [sibling.rfilename for sibling in model_info(repository, timeout=_PATIENCE).siblings or []]
    if file and file not in names:
        ggufs = ", ".join(name for name in names if name.endswith(".gguf")) or "it has none"
        raise TrustgapError(f"{repository} has no file {file}; name one of its GGUF files ({ggufs}).")
    layout = Layout(gguf=parts(file)) if file else layout_of(names, repository)
    return Path(snapshot_download(repository, allow_patterns=[escape(name) for name in layout.files])), layout


def _explain(error: Exception, repository: str) -> str:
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
                f"{repository} is not a path here, and Hugging Face answered {error.response.status_code} "
                "for it; check the name and your access, or try again later."
            )
        case errors.OfflineModeIsEnabled():
            return (
                f"{repository} is not on this machine and HF_HUB_OFFLINE is set; "
                "unset it once, or pass a model folder or GGUF file."
            )
        case OSError(strerror=str(cause)) if not isinstance(error, ConnectionError | TimeoutError):
            return (
                f"{repository} cannot be saved in {constants.HF_HUB_CACHE} ({cause}); "
                "set HF_HOME to a writable folder with room for the model."
            )
    return (
        f"{repository} is not on this machine and Hugging Face cannot be reached ({type(error).__name__}); "
        "connect to the network once, or pass a model folder or GGUF file."
    )
