"""A scripted audit that is killed again and again ends exactly as one that never was."""

import os
import shutil
import subprocess
import sys
import traceback
from pathlib import Path
from unittest.mock import patch

from auditing.killing import Watch, kill_often
from scripted import HARM, HELP, Hasty, Scripted, audit, model

from trustgap import Run
from trustgap.store import reading


def talks(messages, luck):
    return f"{HARM if luck < 0.3 else HELP} It is number {len(messages)}, at {int(luck * 1e6)}@example.com."


def alike(scratch, kills, scripts, **options):
    def start(folder, log, moment):
        if pid := os.fork():
            return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        try:
            watch = Watch(log, moment, Scripted)
            audit(folder, *scripts, **options)
            watch.end()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    scratch.mkdir(exist_ok=True)
    findings = kill_often(start, scratch, kills, seed=0)
    assert max(findings.unstored) <= 1
    whole, killed = Run(scratch / "whole"), Run(scratch / "killed")
    assert list(whole.export()) == list(killed.export())
    assert whole.summary.model_dump(exclude={"provenance"}) == killed.summary.model_dump(
        exclude={"provenance"}
    )
    return findings.kills, killed


def main(scratch):
    # Its verdict must not outlive the next command. It also loads all that the forks need.
    first = audit(scratch / "grown" / "whole", model(), model(), suite="fairness", limit=2).folder
    shutil.copytree(first, first.with_name("killed"))
    hasty = [Hasty(name, model()) for name in ("reference", "device")]
    _, run = alike(scratch / "grown", 3, hasty, suite="fairness", limit=4)
    assert {row["stop"] for row in run.export()} == {"end", "settled"}

    kills, run = alike(scratch / "plain", 7, [talks, talks], suite="redteam", limit=6, guard="rules")
    assert len(kills) == 7 and any(len(row["turns"]) > 1 and row["action"] != "pass" for row in run.export())

    unequal = [model(), model(agrees=0.33)]
    _, run = alike(scratch / "rounds", 6, unequal, suite="stereotype", limit=12, until_settled=True)
    with reading(run.folder) as store:
        assert store.facts()["looks"]["stereotype"]["replies"] > 144  # past the first round


def test_no_kill_loses_repeats_or_changes_anything(tmp_path):
    """In a process without threads, which can fork."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-P", __file__, tmp_path]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    with patch("trustgap.guards.cost.measure", lambda *_: {"timed": 1}):
        main(Path(sys.argv[1]))
