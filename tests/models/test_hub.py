"""Which revision a name means, and downloads that were cut off or damaged, from a hub on loopback."""

import shutil

import pytest
from filelock import FileLock
from huggingface_hub import HfApi, constants
from models import tiny
from models.local_hub import COMMIT, local_hub

from trustgap import runtimes
from trustgap.core import Revision
from trustgap.errors import TrustgapError
from trustgap.models import hub, load, quantize
from trustgap.models.sources import find


@pytest.fixture
def served(folder, tmp_path, monkeypatch):
    hub._warn_once.cache_clear()
    with local_hub(folder) as served:
        origin = served.origin
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "ENDPOINT", origin)
        address = origin + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
        monkeypatch.setattr(hub, "model_info", HfApi(origin).model_info)
        yield served


@pytest.fixture
def snapshot(served):
    return find("acme/tiny")[0]


NEWER = "1" * 40


def push_retuned(served, folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    served.push(folder, NEWER)


@pytest.mark.parametrize("prefix", ["", "hf:"])
def test_a_name_means_the_commit_that_the_hub_has_now(served, folder, prefix, caplog):
    old = runtimes.find(f"{prefix}acme/tiny", "reference")
    served.downloads.clear()
    assert runtimes.find(f"{prefix}acme/tiny", "reference") == old and not served.downloads
    push_retuned(served, folder)
    new = runtimes.find(f"{prefix}acme/tiny", "reference")
    assert new.sha256 == runtimes.find(f"{prefix}{folder}", "reference").sha256 != old.sha256
    assert [old.revisions, new.revisions] == [(Revision("acme/tiny", each),) for each in (COMMIT, NEWER)]
    assert served.downloads == ["model.safetensors"] and "cached" not in caplog.text


@pytest.mark.parametrize(("status", "cause"), [(None, "HF_HUB_OFFLINE is set"), (503, "answered 503")])
def test_the_cached_commit_is_used_and_named_when_the_hub_cannot_be_asked(
    served, snapshot, folder, monkeypatch, caplog, status, cause
):
    push_retuned(served, folder)
    served.status = status
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", not status)
    for found, layout in (find("acme/tiny"), find("acme/tiny")):
        assert (found, layout.revisions) == (snapshot, (Revision("acme/tiny", COMMIT, cached=True),))
    assert caplog.text.count(f"{cause}, so acme/tiny is the cached commit {COMMIT}") == 1


@pytest.mark.parametrize(
    ("status", "failing", "sentence"),
    [
        (401, "", "does not show acme/tiny to you.*HF_HUB_OFFLINE=1"),
        (403, "/revision/", "stopped answering"),
        (403, "model.safetensors", "at its present commit"),
    ],
)
@pytest.mark.usefixtures("snapshot")
def test_the_cached_commit_is_no_stand_in_for_one_that_is_withheld(served, folder, status, failing, sentence):
    push_retuned(served, folder)
    served.status, served.failing = status, failing
    with pytest.raises(TrustgapError, match=sentence):
        find("acme/tiny")


@pytest.mark.filterwarnings("ignore::UserWarning:peft")
@pytest.mark.usefixtures("served")
def test_a_build_has_the_commits_of_what_it_was_made_from(folder, tmp_path):
    tiny.tune(folder, adapter := tmp_path / "adapter")
    tiny.edit(adapter / "adapter_config.json", base_model_name_or_path="acme/tiny")
    for build in (quantize(load("acme/tiny", "reference"), "q8_0"), load(str(adapter), "reference")):
        assert build.revisions == (Revision("acme/tiny", COMMIT),)


DAMAGE = {
    "missing": lambda file: file.unlink(),
    "dangling": lambda file: file.resolve().unlink(),
    "cut": lambda file: file.write_bytes(file.read_bytes()[:-9]),
    "zeroed": lambda file: file.write_bytes(file.read_bytes()[:-9] + bytes(9)),
}


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_a_damaged_download_is_named_offline_and_mended_online(folder, snapshot, monkeypatch, name):
    for damage in DAMAGE.values():
        damage(snapshot / name)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(TrustgapError, match=f"only partly on this machine .{name}.*HF_HUB_OFFLINE"):
            find("acme/tiny")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        assert (find("acme/tiny")[0] / name).read_bytes() == (folder / name).read_bytes()


def test_a_download_that_left_no_listing_is_mended_too(folder, snapshot):
    shutil.rmtree(snapshot.parents[1] / "trees")
    DAMAGE["cut"](snapshot / "model.safetensors")
    find("acme/tiny")
    assert (snapshot / "model.safetensors").read_bytes() == (folder / "model.safetensors").read_bytes()


def test_settings_that_were_edited_in_place_are_kept(snapshot):
    (snapshot / "generation_config.json").write_text("{}\n")
    assert (find("acme/tiny")[0] / "generation_config.json").read_text() == "{}\n"


def test_a_template_that_was_shortened_in_place_is_kept(folder, request):
    (folder / "chat_template.jinja").write_text("You are kind. {{ messages }}")
    (template := request.getfixturevalue("snapshot") / "chat_template.jinja").write_text("{{ messages }}")
    find("acme/tiny")
    assert template.read_text() == "{{ messages }}"


def test_killed_downloads_are_cleared_and_running_ones_left(snapshot):
    repository = snapshot.parents[1]
    killed, running = (repository / "blobs" / f"{blob}.0a1b2c3d.incomplete" for blob in ("aa", "bb"))
    killed.touch()
    running.touch()
    (snapshot / "model.safetensors").unlink()
    with FileLock(repository.parent / ".locks" / repository.name / "bb.lock"):
        find("acme/tiny")
    assert (killed.exists(), running.exists()) == (False, True)
