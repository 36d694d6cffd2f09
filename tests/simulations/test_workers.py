import json
import socket
import sys

import pytest
from joblib import parallel_config

from geomfsl import InputError
from geomfsl.shell import cluster as clusters
from geomfsl.shell.cluster import cluster
from simulations import classifiers

SETTINGS = classifiers.Settings(classes=3, dimension=8, shots=(1, 2, 4), trials=20, seed=5)


def alone(settings=SETTINGS):
    with parallel_config(n_jobs=1):
        return classifiers.simulate(settings)


def loopback_cluster(workers):
    distributed = pytest.importorskip("distributed")
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


def test_the_seed_alone_fixes_the_numbers():
    with parallel_config(n_jobs=2), cluster(None):
        assert classifiers.simulate(SETTINGS) == alone()
    assert alone(classifiers.Settings(**vars(SETTINGS) | {"seed": 6}))["records"] != alone()["records"]


def test_two_dask_workers_give_the_same_numbers(tmp_path):
    with loopback_cluster(workers=2) as dask:
        options = [
            "--classes",
            "3",
            "--dimension",
            "8",
            "--shots",
            "1",
            "--shots",
            "2",
            "--shots",
            "4",
            "--trials",
            "20",
            "--seed",
            "5",
            "--json",
        ]
        classifiers.app(
            [*options, "--out", str(tmp_path), "--scheduler", dask.scheduler_address], standalone_mode=False
        )
        with dask.get_client() as client:
            tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(tasks) == 2 and min(tasks.values()) > 0
    assert json.loads((tmp_path / "classifiers.json").read_text()) == alone()


def test_a_scheduler_without_workers_is_refused(monkeypatch):
    monkeypatch.setattr(clusters, "PATIENCE", 2)
    with loopback_cluster(workers=0) as dask, pytest.raises(InputError, match="no workers"):
        cluster(dask.scheduler_address).__enter__()


def test_an_address_where_nothing_listens_is_refused(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(clusters, "PATIENCE", 0.3)
    with socket.socket() as reserved, pytest.raises(InputError, match="No Dask scheduler answers"):
        reserved.bind(("127.0.0.1", 0))
        cluster(f"tcp://127.0.0.1:{reserved.getsockname()[1]}").__enter__()


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r'pip install "\.\[dask\]'):
        cluster("unused").__enter__()
