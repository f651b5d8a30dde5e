"""Downloads that were cut off or damaged, from a hub on loopback."""

import shutil

import pytest
from filelock import FileLock
from huggingface_hub import HfApi, constants
from models.local_hub import local_hub

from trustgap.errors import TrustgapError
from trustgap.models import hub
from trustgap.models.sources import find


@pytest.fixture
def snapshot(folder, tmp_path, monkeypatch):
    with local_hub(folder) as origin:
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "ENDPOINT", origin)
        address = origin + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
        monkeypatch.setattr(hub, "model_info", HfApi(origin).model_info)
        yield find("acme/tiny")[0]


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
