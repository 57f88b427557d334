"""Queueing, and the ways in which a job can fail, on a real Slurm."""

import os
import re
import shutil
import signal
import time
from contextlib import closing
from pathlib import Path

import pytest
from jobs.cluster import slurm_cluster
from jobs.launching import Launcher, children, wait_until

SLURM_SETTINGS = """
MaxArraySize=4
PartitionName=short Nodes=ALL MaxTime=10
"""

HELD = "command sbatch --hold"


def test_an_array_beyond_the_largest_index_and_size(slurm):
    stderr = slurm("JOB=1001:1009", "x.JOB.log", "echo", "JOB", ">>", "ran")
    assert sorted(map(int, slurm.read("ran").split())) == list(range(1001, 1010))
    assert stderr.count("queued") == 3


def test_max_jobs_run_holds_across_arrays(slurm):
    alone = "mkdir busy && sleep 0.3 && rmdir busy && echo JOB >>ran"
    slurm("--max-jobs-run", 1, "JOB=1:5", "x.JOB.log", "eval", alone)
    assert slurm.read("ran").split() == list("12345")


def test_several_nodes_start_the_command_once(slurm):
    rank = "echo $SLURMD_NODENAME $SLURM_CPUS_PER_TASK $OMP_NUM_THREADS"
    options = ["--nodes=2", "--gpu=0", "--num-threads=2", "--mem=100M", "--time=5"]
    slurm(*options, "x.log", "echo", "once", "&&", "srun", "bash", "-c", rank)
    assert sorted(slurm.output("x.log")) == ["n1 2 2", "n2 2 2", "once"]


def test_a_kaldi_configuration_that_exports_only_the_path(slurm):
    lines = [
        "command sbatch --export=PATH",
        "option num_threads=* --cpus-per-task $0",
        "option gpu=0 -p short",
        "option gpu=* -p absent",
    ]
    slurm.write("conf/slurm.conf", "\n".join(lines))
    slurm.write("path.sh", "export FROM_PATH_SH=sourced")
    slurm.environment |= {"DCASEKIT_PYTHON": "chosen", "PRIVATE": "leaked"}
    shown = "echo $SLURM_JOB_PARTITION $OMP_NUM_THREADS $FROM_PATH_SH $DCASEKIT_PYTHON $PRIVATE"
    slurm("--gpu", 0, "--num-threads", 2, "x.log", "srun", "bash", "-c", shown)
    assert slurm.output("x.log") == ["short 2 sourced chosen"]


def test_a_job_can_queue_jobs_of_another_shape(slurm):
    shown = "echo $SLURM_ARRAY_TASK_ID $SLURM_MEM_PER_NODE $SLURM_CPUS_PER_TASK ran"
    inner = [*slurm.command, "inner.JOB.log", "srun", "bash", "-c", shown]
    slurm("--num-threads=2", "--mem=100M", "JOB=1:2", "outer.JOB.log", *inner)
    assert slurm.output("inner.1.log") == slurm.output("inner.2.log") == ["ran"]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("-c 64", "can never start: no node has the CPUs"),
        ("-N 3", "can never start: the partition cannot give it that number of nodes"),
        ("-p short -t 20", "can never start: it asks for more time"),
        ("--mem 900G", "Memory specification can not be satisfied"),
    ],
)
def test_impossible_requests(slurm, option, cause):
    slurm.write("conf/slurm.conf", f"command sbatch {option}")
    assert cause in slurm("JOB=1:2", "x.JOB.log", "true", fails=True)
    wait_until(lambda: slurm.queue() == [])


def test_without_slurm_or_its_configuration(slurm):
    assert "absent.conf: No such file" in slurm("--config=absent.conf", "x.log", "true", fails=True)
    slurm.environment["PATH"] = str(slurm.folder)
    assert "sbatch is not on PATH" in slurm("x.log", "true", fails=True)


def test_a_task_cancelled_while_pending_is_no_success(slurm):
    slurm("JOB=1:3", "x.JOB.log", "echo", "stale")
    slurm.environment["SQUEUE_PARTITION"] = "short"
    slurm.start("--config", slurm.write("held.conf", HELD), "JOB=1:3", "x.JOB.log", "true")
    job = slurm.job_id()
    slurm.run("scancel", f"{job}_2")
    slurm.run("scontrol", "release", job)
    stderr = slurm.finish(1)
    assert f"JOB=2 (job {job}_2) was cancelled" in stderr and "1 of 3 tasks failed" in stderr
    assert "stale" not in stderr


def test_a_killed_wrapper_is_noticed(slurm):
    assert "was killed by signal 9 on n" in slurm("x.log", "kill", "-9", "$PPID", fails=True)


def test_a_wrapper_that_cannot_start_is_explained(slurm):
    slurm.write("conf/slurm.conf", "command sbatch --export=PATH")
    slurm.write("path.sh", "echo no such module; exit 3")
    assert "no such module" in slurm("x.log", "true", fails=True)


def test_the_controller_gets_at_most_one_question_a_second(slurm):
    slurm.run("sdiag", "--reset")
    started = time.monotonic()
    slurm("JOB=0:3", "x.JOB.log", "sleep", "2")
    seconds = time.monotonic() - started
    counts = re.findall(r"REQUEST_JOB_\w*INFO\w* .* count:(\d+)", slurm.run("sdiag").stdout)
    assert 1 <= sum(map(int, counts)) <= seconds


@pytest.fixture
def lagging(slurm):
    """A held job whose node and launcher find different folders under the same log path."""
    node_view = slurm.folder / "work"
    launcher_view = slurm.folder / "work.launcher"
    slurm.folder = node_view
    slurm.write("conf/slurm.conf", HELD)

    def start(*options):
        slurm.start(*options, "/proc/self/cwd/x.log", "true")
        job = slurm.job_id()
        slurm.folder = node_view.rename(launcher_view)
        node_view.mkdir()
        return job, node_view, launcher_view

    return start


def test_a_slow_file_system_is_waited_for(slurm, lagging):
    job, node_view, launcher_view = lagging()
    slurm.run("scontrol", "release", job)
    wait_until(lambda: "RUNNING" in slurm.run("squeue", "-j", job, "-o", "%T").stdout)
    (mailbox,) = launcher_view.glob(".slurm-*")
    (node_view / mailbox.name).mkdir()
    wait_until(lambda: slurm.queue() == [])
    time.sleep(3)  # for the launcher to learn that the job has ended
    (status,) = node_view.glob("*/*.status")
    status.rename(mailbox / status.name)
    slurm.finish(0)


@pytest.mark.parametrize(
    ("folder_arrives", "cause"), [(True, "its status did not appear"), (False, "does not share")]
)
def test_a_file_system_that_never_catches_up(slurm, lagging, folder_arrives, cause):
    job, node_view, launcher_view = lagging("--file-wait=1")
    if folder_arrives:
        shutil.copytree(launcher_view, node_view, dirs_exist_ok=True)
    slurm.run("scontrol", "release", job)
    assert cause in slurm.finish(1)


@pytest.mark.parametrize("policy", ["--requeue", "--no-requeue"])
def test_a_killed_node_is_named(tmp_path, policy):
    with slurm_cluster() as cluster, closing(Launcher("slurm.py", tmp_path, cluster)) as slurm:
        slurm.write("conf/slurm.conf", f"command sbatch {policy} --nodelist=n2")
        slurm.start("x.log", "eval", "echo $PPID; echo ready; exec sleep 600")
        slurm.wait_for("x.log", "ready")
        wrapper = int(slurm.output("x.log")[0])
        stepd = int(Path(f"/proc/{wrapper}/stat").read_text().rpartition(")")[2].split()[1])
        slurmd = int(
            Path(cluster["SLURM_CONF"]).with_name("pids").joinpath("slurmd-n2").read_text()
        )
        assert wrapper in children(stepd)
        for pid in (slurmd, stepd, wrapper):
            os.kill(pid, signal.SIGKILL)
        # The controller would do this by itself after SlurmdTimeout.
        slurm.run("scontrol", "update", "NodeName=n2", "State=DOWN", "Reason=Not responding")
        assert "was lost when a node failed (n2)" in slurm.finish(1)
        assert slurm.queue() == []
