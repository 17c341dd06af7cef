"""`detect --scheduler`, on clusters that the tests start on this machine."""

import subprocess
import sys

from distributed import Client, LocalCluster

from earmark.api import cluster as cluster_module
from tests.conftest import EARMARK, free_port, wait_until
from tests.test_result_folder import archive as archive

LOCAL = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}


def wait_for_work(process, client):
    """Until every worker has a file of this run."""

    def is_working():
        assert process.poll() is None, "the run has ended already"
        return all("detect" in str(keys) for keys in client.processing().values())

    wait_until(is_working)


def test_a_cluster_gives_the_local_result_though_a_worker_dies(spawn, archive):
    local = subprocess.check_output([*EARMARK, "detect", archive])
    with LocalCluster(n_workers=2, **LOCAL) as cluster, Client(cluster) as client:
        process = spawn(*EARMARK, "detect", archive, "--scheduler", cluster.scheduler_address, stdout=subprocess.PIPE)
        wait_for_work(process, client)
        cluster.workers[0].process.process._process.kill()
        assert (process.communicate(timeout=120)[0], process.returncode) == (local, 0)


def test_no_worker_and_another_version_are_one_line_each(cli, siren_file, monkeypatch):
    monkeypatch.setattr(cluster_module, "WORKER_TIMEOUT_S", 0.3)
    with LocalCluster(n_workers=0, processes=False, protocol="tcp", **LOCAL) as cluster:
        command = "detect", siren_file, "--scheduler", cluster.scheduler_address
        cli(*command).refused("no worker")
        cluster.scale(1)
        cluster.wait_for_workers(1)
        monkeypatch.setattr(cluster_module, "__version__", "0.0.1")
        cli(*command).refused("earmark 0.0.1", "install the same")
        monkeypatch.setattr(cluster_module, "version", lambda _: "2020.1")
        cli(*command).refused("distributed 2020.1", "install the same")


def test_a_scheduler_that_dies_is_one_line(spawn, archive, tmp_path):
    address, quiet = f"tcp://127.0.0.1:{free_port()}", {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    dask = sys.executable, "-m", "dask"
    scheduler = spawn(
        *dask, "scheduler", "--host", address, "--no-dashboard", "--dashboard-address", "127.0.0.1:0", **quiet
    )
    spawn(*dask, "worker", address, "--no-nanny", "--nthreads", 1, "--no-dashboard", "--host", "127.0.0.1", **quiet)
    with Client(address, timeout=60) as client:
        client.wait_for_workers(1)
        process = spawn(*EARMARK, "detect", archive, "--scheduler", address, stderr=subprocess.PIPE, text=True)
        wait_for_work(process, client)
    scheduler.kill()
    errors = process.communicate(timeout=120)[1]
    assert (process.returncode, errors.count("\n"), "no longer answers" in errors) == (1, 1, True), errors
