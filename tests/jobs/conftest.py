import os
from contextlib import closing

import pytest
from jobs.cluster import slurm_cluster
from jobs.launching import Launcher


@pytest.fixture(scope="module")
def cluster(request):
    """One cluster for each test file, with that file's SLURM_SETTINGS."""
    with slurm_cluster(getattr(request.module, "SLURM_SETTINGS", "")) as environment:
        yield environment


@pytest.fixture
def local(tmp_path):
    with closing(Launcher("run.py", tmp_path, os.environ)) as launcher:
        yield launcher


@pytest.fixture
def slurm(tmp_path, cluster):
    with closing(Launcher("slurm.py", tmp_path, cluster)) as launcher:
        yield launcher
