import os
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from models import tiny

from trustgap.errors import TrustgapError
from trustgap.models import cache as caching
from trustgap.models import load, quantize
from trustgap.models.cache import cached, fingerprint


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_a_killed_build_is_made_again(cache):
    killed = python(
        "import os; from trustgap.models.cache import cached\n"
        "cached('x.gguf', [], lambda path: (path.write_text('half'), os.kill(os.getpid(), 9)))"
    )
    assert killed.returncode == -9
    assert not list(cache.rglob("*.gguf"))
    assert cached("x.gguf", [], lambda path: path.write_text("whole")).read_text() == "whole"
    assert not list(cache.rglob("*.partial"))


def test_an_interrupted_build_leaves_nothing(cache):
    def interrupted(path):
        path.write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("x.gguf", [], interrupted)
    assert {path.suffix for path in cache.rglob("*.*")} <= {".lock"}


def test_rivals_make_a_build_once():
    made = []

    def slowly(path):
        made.append(path)
        time.sleep(0.1)
        path.write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: cached("x.gguf", [], slowly).read_text(), range(4))) == {"whole"}
    assert len(made) == 1


def test_a_warm_build_needs_no_converter(folder):
    device = quantize(load(str(folder), "reference"), "q4_0")
    warm = python(
        "import sys; from trustgap.models import load, quantize\n"
        f"print(quantize(load({str(folder)!r}, 'reference'), 'q4_0').sha256)\n"
        "print(*{'gguf', 'llama_cpp', 'huggingface_hub', 'torch'} & set(sys.modules))"
    )
    assert warm.stdout.split() == [device.sha256]


def test_a_changed_source_or_converter_is_not_served_a_stale_build(folder, monkeypatch):
    first = load(str(folder), "reference")
    tiny.edit(folder / "config.json", rms_norm_eps=1e-3)
    second = load(str(folder), "reference")
    assert quantize(second, "q4_0").sha256 != quantize(first, "q4_0").sha256
    monkeypatch.setattr(caching, "_converter", lambda: "newer")
    third = load(str(folder), "reference")
    assert (third.file != second.file, third.sha256) == (True, second.sha256)


def test_a_large_file_rewritten_with_its_old_size_and_date_is_hashed_again(tmp_path):
    file = tmp_path / "weights"
    file.write_bytes(bytes(5 << 20))
    before, stat = fingerprint([file]), file.stat()
    time.sleep(0.02)
    file.write_bytes(b"1" * (5 << 20))
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert fingerprint([file]) != before


def test_an_unwritable_cache_is_one_sentence(folder, cache):
    cache.write_text("a file where the folder should be")
    with pytest.raises(TrustgapError, match=r"cannot be written.*TRUSTGAP_CACHE"):
        load(str(folder), "reference")


def test_what_any_killed_build_left_is_cleared_but_not_what_is_being_made(cache):
    def beside_another(path):
        path.write_text("whole")
        (left := path.with_name("other.gguf.partial")).touch()
        cached("y.gguf", [], lambda path: path.touch())
        assert not left.exists()

    assert cached("x.gguf", [], beside_another).read_text() == "whole"


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-9] + b"123456789"])
def test_nothing_damaged_in_the_cache_is_trusted(folder, cache, damage):
    def built():
        build = quantize(load(str(folder), "reference"), "q4_0")
        return build, Path(build.file).read_bytes()

    expected = built()
    for pattern in ("*.gguf", "*.json", "*.sha256"):
        for file in cache.rglob(pattern):
            file.write_bytes(damage(file.read_bytes()))
        assert built() == expected


@pytest.mark.parametrize("kind", ["q4_0", "q4f16_1"])
def test_a_full_disk_is_one_sentence_and_leaves_nothing(folder, cache, kind):
    reference = load(str(folder), "reference")
    whole = Path(quantize(reference, kind).file)
    size, limits = whole.stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    whole.unlink()
    for room in (100, size // 2, size - 1):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(TrustgapError, match="room"):
                quantize(reference, kind)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert not whole.exists() and not list(cache.rglob("*.partial"))
