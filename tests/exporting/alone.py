"""Runs an export's own code."""

import subprocess
import sys

# Runs `python -m reference` where nothing else can be imported.
ALONE = """
import runpy, sys

class Only:
    def find_spec(self, name, path=None, target=None):
        if name.partition(".")[0] not in {*sys.stdlib_module_names, "reference", *libraries}:
            raise ModuleNotFoundError(name)

import sysconfig; sysconfig.get_config_vars()  # its data's module is on no list
libraries, sys.argv[1:] = sys.argv[1:], []
sys.meta_path.insert(0, Only())
sys.path.insert(0, ".")
runpy.run_module("reference", run_name="__main__")
"""


def run_alone(folder, *libraries):
    command = [sys.executable, "-I", "-B", "-c", ALONE, *libraries]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120, check=False)
