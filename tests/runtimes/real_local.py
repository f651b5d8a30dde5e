"""ONNX Runtime GenAI builds, made by that package's own builder."""

import os
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from trustgap.models.sources import find


def onnx_build(model_id):
    """The source of a model's int4 build, which is kept between test runs."""
    name = f"{model_id.replace('/', '--')}-int4-{version('onnxruntime-genai')}"
    target = user_cache_path("trustgap-tests", ensure_exists=True) / name
    with FileLock(f"{target}.lock"):
        if not target.exists():
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                options = ["-i", find(model_id)[0], "-o", "made", "-p", "int4", "-e", "cpu"]
                options += ["--extra_options", "hf_token=false", "hf_remote=false"]
                builder = subprocess.run(
                    [sys.executable, "-m", "onnxruntime_genai.models.builder", *options],
                    cwd=scratch,
                    env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"},
                    capture_output=True,
                    text=True,
                )
                assert builder.returncode == 0, builder.stderr[-2000:]
                Path(scratch, "made").rename(target)
    return f"onnx:{target}"
