import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from conftest import SMALL, command, refusal, views, zsl
from test_cache import entries, wait_for_entries

from zsl_app import Features

# Even with the dashboard and usage statistics off, Ray's API server asks cloud metadata addresses where it is running.
# It is not needed here, so it is never started.
HEAD = """
import sys, ray, ray._private.node
ray._private.node.Node.start_api_server = lambda *args, **kwargs: None
context = ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False, _node_ip_address="127.0.0.1",
                   _temp_dir=sys.argv[1], object_store_memory=200_000_000)
print(context["gcs_address"], flush=True)
sys.stdin.read()
"""


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # loopback only, on every system
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [sys.executable, "-c", HEAD, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as head,
    ):
        address = head.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        yield address, head.pid


def test_a_cluster_that_loses_a_worker_exports_what_a_plain_run_does(cluster):
    import ray  # noqa: F401, I001 (makes its own psutil importable)
    import psutil

    folder = views("cat", Path("many"), 400)
    (folder / os.fsdecode(b"\xff.jpg")).write_bytes((folder / "cat 0-0.jpg").read_bytes() + b"\0")
    expected = Features(SMALL, cache=False).extract(folder)[1]
    arguments = command("cache", folder, "--extractor", SMALL, "--ray", cluster[0], "--export", "ray.npz")
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        wait_for_entries(process)
        workers = [
            child
            for child in psutil.Process(cluster[1]).children(recursive=True)
            if "MapWorker" in " ".join(child.cmdline())
        ]
        workers[0].send_signal(signal.SIGKILL)
        assert entries() < 400
        assert "401 computed" in process.communicate(timeout=240)[1]
    np.testing.assert_array_equal(np.load("ray.npz")["features"], expected)


def test_a_cluster_fills_what_predict_needs(cluster, photos):
    assert "5 computed" in zsl("cache", photos, "--ray", cluster[0]).stderr
    assert not any(batch.computed for batch in Features("siglip2+convnext_tiny.fb_in22k", fast=True).stream(photos))


@pytest.mark.parametrize("address", ["127.0.0.1:1", "local"])
def test_a_wrong_address_is_refused_at_once(photos, address):
    assert "No Ray cluster" in refusal("cache", photos, "--extractor", SMALL, "--ray", address)
