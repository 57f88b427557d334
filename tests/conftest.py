import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from support import ROOT, needs

# One thread a process: the tests run side by side, and results don't depend on the machine.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["DCASEKIT_PYTHON"] = sys.executable

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared() -> Path:
    """Official lists and real recordings, which are not ours to distribute."""
    folder = ROOT.parent / "shared" / "data"
    needs(folder.is_dir(), f"the reference data is not in {folder}")
    return folder
