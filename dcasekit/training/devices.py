"""Where training runs: the device, its precision, and the other processes if there are any."""

import os
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from torch import distributed, nn

from dcasekit.errors import UserError
from dcasekit.memory import reuse_freed_memory


def open_device(gpu: bool, index: int = 0) -> torch.device:
    reuse_freed_memory()
    torch.set_flush_denormal(True)  # tiny gradients otherwise slow a CPU down many times
    if not gpu:
        return torch.device("cpu")
    if index >= torch.cuda.device_count():
        raise UserError(f"torch sees {torch.cuda.device_count()} GPUs here; lower --ngpu")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def job_device(gpu: bool, job: int) -> torch.device:
    """Jobs on one machine take its GPUs in turn."""
    return open_device(gpu, (job - 1) % max(1, torch.cuda.device_count()) if gpu else 0)


def is_rank() -> bool:
    """Whether this is one of several processes that torchrun or srun started to train together."""
    tasks = int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))
    return distributed.is_torchelastic_launched() or tasks > 1


@dataclass(frozen=True)
class World:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """The leader alone validates, logs and writes."""
        return self.rank == 0

    def synchronised(self, module: nn.Module) -> nn.Module:
        if self.size == 1:
            return module
        return nn.parallel.DistributedDataParallel(module, find_unused_parameters=True)

    def from_leader(self, value: Any) -> Any:
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]


@contextmanager
def joined_world(gpu: bool, folder: Path) -> Iterator[World]:
    """This process alone, or all ranks. Those that srun started meet through a file in `folder`."""
    if not is_rank():
        yield World(open_device(gpu))
        return
    meeting: dict[str, Any] = {}
    if distributed.is_torchelastic_launched():
        index = int(os.environ["LOCAL_RANK"])
    else:
        names = "LOCALID", "PROCID", "STEP_NUM_TASKS", "JOB_ID", "STEP_ID"
        index, rank, size, job, step = (int(os.environ[f"SLURM_{name}"]) for name in names)
        index %= max(1, torch.cuda.device_count())  # srun may show a task its own GPU alone
        folder.mkdir(parents=True, exist_ok=True)
        file = folder / f".ranks.{job}.{step}.{os.environ.get('SLURM_RESTART_COUNT', 0)}"
        store = distributed.FileStore(str(file), size)  # type: ignore[attr-defined]
        meeting = {"store": store, "rank": rank, "world_size": size}
    device = open_device(gpu, index)
    # The others wait while the leader validates.
    distributed.init_process_group("nccl" if gpu else "gloo", timeout=timedelta(hours=2), **meeting)
    try:
        yield World(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


def torchrun_command(arguments: Sequence[str], gpus: int, nodes: int) -> list[str]:
    """The command that runs `dcasekit ARGUMENTS` once for each GPU, or each node without GPUs."""
    torchrun = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={max(gpus, 1)}"]
    program = ["--no-python", sys.executable, "-P", "-m", "dcasekit", *arguments]
    if nodes == 1:
        return [*torchrun, "--standalone", *program]
    if "SLURM_JOB_ID" not in os.environ:
        raise UserError("--nodes needs a Slurm allocation: use --cmd slurm.py, or run torchrun")
    with socket.create_server(("", 0)) as probe:
        meeting = f"{socket.gethostname()}:{probe.getsockname()[1]}"
    srun = ["srun", f"--nodes={nodes}", f"--ntasks={nodes}", "--kill-on-bad-exit"]
    rendezvous = [f"--nnodes={nodes}", "--rdzv-backend=c10d", f"--rdzv-endpoint={meeting}"]
    return [*srun, *torchrun, *rendezvous, *program]
