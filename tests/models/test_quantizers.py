import hashlib
from pathlib import Path

import gguf
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from models import tiny

from trustgap.errors import TrustgapError
from trustgap.models import QUANTIZATIONS, is_quantized, load, quantize
from trustgap.models.quantizers import q4f16_1

Q4_0 = gguf.GGMLQuantizationType.Q4_0


def by_the_formula(weights):
    values = []
    for group in weights.astype(np.float16).reshape(-1, 32):
        scale = max(abs(weight) for weight in group) / np.float16(7)
        codes = [min(max(round(weight / scale + np.float16(7)), 0), 14) if scale else 7 for weight in group]
        values += [(code - 7) * float(scale) for code in codes]
    return np.array(values, np.float32).reshape(weights.shape)


@given(arrays(np.float16, (2, 64), elements=st.floats(width=16, allow_nan=False, allow_infinity=False)))
def test_q4f16_1_follows_the_formula(weights):
    assert np.array_equal(gguf.dequantize(q4f16_1(weights.astype(np.float32)), Q4_0), by_the_formula(weights))


def test_q4f16_1_covers_every_matrix_and_nothing_else(tmp_path):
    folder = tiny.save_model(tmp_path / "model", attention_bias=True)
    reference = load(str(folder), "reference")
    device = quantize(reference, "q4f16_1")
    before, after = gguf.GGUFReader(reference.file).tensors, gguf.GGUFReader(device.file).tensors
    for old, new in zip(before, after, strict=True):
        expected = by_the_formula(old.data) if old.data.ndim == 2 else old.data
        assert np.array_equal(gguf.dequantize(new.data, new.tensor_type), expected)
    assert "activations" in device.notes[0]
    assert tiny.error(device, tiny.in_transformers(folder)) < 0.6


def test_builds_are_the_same_on_any_number_of_cores_and_in_any_slabs(tmp_path, monkeypatch):
    folder, hashes = tiny.save_model(tmp_path / "model"), []
    for cores, at_once in ((1, 1 << 30), (4, 1 << 10)):
        monkeypatch.setenv("TRUSTGAP_CACHE", str(tmp_path / f"cache-{cores}"))
        monkeypatch.setattr("trustgap.models.quantizers._BYTES_AT_ONCE", at_once)
        for module in ("weights", "quantizers"):
            monkeypatch.setattr(f"trustgap.models.{module}.cores", lambda count=cores: count)
        reference = load(str(folder), "reference")
        hashes.append([reference.sha256, *(quantize(reference, kind).sha256 for kind in ("q4_0", "q4f16_1"))])
    assert hashes[0] == hashes[1]


def test_q4f16_1_refuses_rows_that_do_not_divide_into_groups(tmp_path):
    reference = load(str(tiny.save_model(tmp_path / "model", intermediate_size=80)), "reference")
    with pytest.raises(TrustgapError, match="groups of 32"):
        quantize(reference, "q4f16_1")


def test_every_listed_quantization_can_be_made_and_run(tmp_path):
    folder = tiny.save_model(tmp_path / "model", hidden_size=256, intermediate_size=256, num_hidden_layers=1)
    reference = load(str(folder), "reference")
    builds = [quantize(reference, kind) for kind in QUANTIZATIONS]
    for build in builds:
        assert is_quantized(build)
        assert build.sha256 == hashlib.sha256(Path(build.file).read_bytes()).hexdigest()
        assert (build.template, build.context) == (tiny.TEMPLATE, 256)
        assert np.isfinite(tiny.logits(build, [1, 5])).all()
    assert len({build.sha256 for build in builds}) == len(QUANTIZATIONS)


def test_a_label_that_the_tensors_do_not_bear_out_is_noted(folder):
    device = quantize(load(str(folder), "reference"), "q2_k")
    assert "Q2_K" not in device.precision
    assert "labelled Q2_K, but 0%" in device.notes[0]
    assert load(device.file, "shipped").notes == device.notes


def test_a_quantized_reference_and_an_unknown_name_are_refused(folder):
    reference = load(str(folder), "reference")
    with pytest.raises(TrustgapError, match="already quantized"):
        quantize(quantize(reference, "q8_0"), "q4_0")
    with pytest.raises(TrustgapError, match=r"q4_9 is not a quantization.*q4_k_m"):
        quantize(reference, "q4_9")
