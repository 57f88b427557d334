"""A real Slurm of two nodes, n1 and n2, with four CPUs each."""

import os
import shutil
import tempfile
from contextlib import contextmanager

from support import ROOT, needs, run

SLURM_UP = ROOT / "utils" / "slurm-up.sh"


@contextmanager
def slurm_cluster(extra=""):
    """Yield the environment that reaches a new cluster. `extra` is added to Slurm's settings."""
    path = f"{os.environ['PATH']}:/usr/sbin"
    programs = ("sbatch", "slurmctld", "slurmd", "munged")
    needs(all(shutil.which(name, path=path) for name in programs), "needs slurm-wlm and munge")
    needs(os.geteuid() == 0, "starting Slurm needs root")
    # Tests that run inside someone's Slurm job must not reach or inherit from that one.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SLURM", "SBATCH_", "SRUN_", "SQUEUE_", "SCANCEL_", "SINFO_"))
    }
    # munged refuses a socket below a private folder, which pytest's are.
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as folder:
        run(SLURM_UP, "start", folder, 2, env=environment | {"SLURM_UP_EXTRA": extra})
        try:
            yield environment | {"SLURM_CONF": f"{folder}/slurm.conf"}
        finally:
            run(SLURM_UP, "stop", folder, env=environment)
