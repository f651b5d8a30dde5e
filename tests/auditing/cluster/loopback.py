"""A real Ray cluster on loopback: a head without CPUs, and workers that each have one CPU and a cache of their own."""

import json
import os
import secrets
import select
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Loopback(NamedTuple):
    address: str
    client: str  # a ray:// address, if one was asked for
    environment: dict[str, str]  # for a driver
    keeper: psutil.Process  # all of the cluster descends from it
    workers: list[psutil.Process]  # each node's raylet
    caches: list[Path]


@contextmanager
def loopback(workers=2, client=False):
    folder = Path(tempfile.mkdtemp(prefix="ray"))  # short, since it holds Unix sockets
    environment = os.environ | {
        "RAY_TMPDIR": str(folder),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this keeps Ray to 127.0.0.1
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
        "HF_HUB_OFFLINE": "1",
        "ORT_DISABLE_TELEMETRY": "1",
    }
    command = [sys.executable, __file__, str(workers), str(_free_port() if client else 0)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, cwd=folder, **pipes) as keeper:
        try:
            assert select.select([keeper.stdout], [], [], 120)[0], "Ray did not start"
            address, raylets = json.loads(keeper.stdout.readline())
            yield Loopback(
                address,
                f"ray://127.0.0.1:{command[-1]}",
                environment,
                psutil.Process(keeper.pid),
                [psutil.Process(pid) for pid in raylets],
                [folder / f"cache-{number}" for number in range(workers)],
            )
        finally:
            kill(psutil.Process(keeper.pid))
            shutil.rmtree(folder, ignore_errors=True)


def kill(root):
    """With all that it started, and no warning, as when a machine loses power."""
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def _keep(workers, client_port):
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    # Even without dashboard and usage statistics, this server would ask the clouds' metadata addresses
    # where it runs, and tell Ray's makers that statistics are off.
    Node.start_api_server = lambda *_, **__: None
    common = {"node_ip_address": "127.0.0.1", "include_dashboard": False, "include_log_monitor": False}
    # To miss a dead node sooner, and not to starve beside other work: Ray lowers its workers' priority.
    config = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000, "worker_niceness": 0}
    cluster = Cluster()
    cluster.add_node(
        num_cpus=0,
        no_monitor=True,
        ray_client_server_port=client_port or None,
        _system_config=config,
        **common,
    )
    raylets = []
    for number in range(workers):
        os.environ["TRUSTGAP_CACHE"] = str(Path(f"cache-{number}").absolute())
        raylets.append(cluster.add_node(num_cpus=1, **common).all_processes["raylet"][0].process.pid)
    print(json.dumps([cluster.address, raylets]), file=answer, flush=True)
    sys.stdin.read()  # ends if the caller dies, and Ray then stops its nodes


if __name__ == "__main__":
    _keep(*map(int, sys.argv[1:]))
