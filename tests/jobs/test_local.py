import os
import shutil
import signal
import subprocess
import sys

import pytest
from jobs.launching import TRAINER, alive, children, wait_until
from support import ROOT

# Records how many tasks are running, once as many as $1 have started.
CROWD = """
touch running.$$ started.$$
until [ "$(ls started.* | wc -l)" -ge "$1" ]; do sleep 0.02; done
sleep 0.1
ls | grep -c running >>crowds
rm running.$$
"""


def test_scheduler_options_are_ignored(local):
    local("--mem", "4G", "--time=1:00", "--config", "none", "--nodes", 2, "x.log", "echo", "ran")
    assert local.output("x.log") == ["ran"]


def test_max_jobs_run(local):
    local("--max-jobs-run", 3, "JOB=1:7", "x.JOB.log", "bash", local.write("crowd.sh", CROWD), 3)
    assert max(map(int, local.read("crowds").split())) == 3


def test_by_default_tasks_share_the_cores(local):
    threads = len(os.sched_getaffinity(0))
    script = local.write("crowd.sh", CROWD)
    local("--num-threads", threads, "JOB=1:3", "x.JOB.log", "bash", script, 1)
    assert local.read("crowds").split() == ["1"] * 3


def test_a_killed_task_is_explained(local):
    assert "code 137 (SIGKILL)" in local("x.log", "kill", "-9", "$$", fails=True)


def test_a_full_disk_is_explained(local):
    assert "/dev/full: No space left on device" in local("/dev/full", "true", fails=True)


def test_what_a_task_leaves_behind_may_finish_but_not_stay(local):
    local("x.log", "eval", "sleep 600 & echo $! >pid; echo late > >(sleep 0.2; cat >out)")
    assert local.read("out") == "late\n"
    assert not alive(local.read("pid").strip())


def test_a_killed_supervisor_takes_its_task_along(local):
    process = local.start("x.log", "eval", "sleep 600 & echo $! $$; echo ready; wait")
    local.wait_for("x.log", "ready")
    os.kill(*children(process.pid), signal.SIGKILL)
    assert "lost its supervisor" in local.finish(1)
    assert not any(map(alive, local.output("x.log")[0].split()))


def test_ctrl_c_lets_a_task_in_a_pipe_save(local):
    process = local.start("x.log", "true", "|", "bash", local.write("train.sh", TRAINER), 1)
    local.wait_for("x.log", "training")
    process.send_signal(signal.SIGINT)
    local.finish(-signal.SIGINT)
    assert "saving" in local.output("x.log")


def test_a_second_ctrl_c_kills_a_stubborn_task(local):
    script = "trap 'echo ignored' TERM; echo $$ >pid; echo ready; while :; do sleep 0.1; done"
    process = local.start("x.log", "eval", script)
    for line in ("ready", "ignored"):
        local.wait_for("x.log", line)
        process.send_signal(signal.SIGINT)
    local.finish(-signal.SIGINT)
    assert not alive(local.read("pid").strip())


def test_nested_launchers_share_the_stop_file_and_die_together(local):
    inner = [*local.command, "inner.log", "printenv", "DCASEKIT_STOP_FILE"]
    local("outer.log", *inner, "&&", *inner[-2:])
    assert local.output("inner.log") == local.output("outer.log")

    process, pids = local.start_family("outer.log", *inner[:-2])
    process.kill()
    wait_until(lambda: not any(map(alive, pids)))


def test_inside_a_requeued_job_the_log_is_kept(local):
    local("x.log", "echo", "first")
    local.environment["SLURM_RESTART_COUNT"] = "1"
    local("x.log", "echo", "second")
    assert local.output("x.log") == ["first", "second"]


@pytest.mark.parametrize("is_array", [False, True])
def test_a_single_task_can_draw_on_the_terminal(local, is_array):
    screen, terminal = os.openpty()
    arguments = ["JOB=1:1"] * is_array + ["x.log", "echo", "bar", ">${DCASEKIT_TERMINAL:-none}"]
    subprocess.run([*local.command, *arguments], cwd=local.folder, stderr=terminal, check=True)
    os.write(terminal, b"end")
    drawn = b""
    while not drawn.endswith(b"end"):
        drawn += os.read(screen, 100)
    os.close(screen)
    os.close(terminal)
    assert drawn == (b"end" if is_array else b"bar\r\nend")


@pytest.mark.parametrize("program", ["run.py", "slurm.py"])
def test_a_checkout_needs_only_the_standard_library(local, program):
    assert os.access(ROOT / "utils" / program, os.X_OK)
    local.run(sys.executable, "-I", "-S", ROOT / "utils" / program, "--help")


def test_a_copy_uses_the_installed_package(local):
    copy = shutil.copy(ROOT / "utils/run.py", local.folder)
    local.run(sys.executable, copy, "x.log", "true")
    assert "path.sh" in local.run(sys.executable, "-I", "-S", copy, "--help", fails=True).stderr


def test_the_module_behaves_as_run_py(local):
    result = local.run(sys.executable, "-m", "dcasekit.jobs.local", "x.log", "false", fails=True)
    assert "ended with code 1" in result.stderr
