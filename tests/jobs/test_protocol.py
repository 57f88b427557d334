"""What run.py and slurm.py must do alike."""

import os
import re
import signal

import pytest
from jobs.launching import alive, wait_until


@pytest.fixture(params=["local", "slurm"])
def cmd(request):
    return request.getfixturevalue(request.param)


def test_an_array_with_a_pipe_and_its_logs(cmd):
    cmd.write("log/3/x.log", "from an earlier run\n")
    words = ["echo", "ali_JOB", "N_JOBS", "$HOME 'JOB'", "", "|", "tr", "-d", r"'\n'"]
    cmd("--gpu", 0, "JOB=2:3", "--num-threads", 2, "log/JOB/x.log", *words)
    for number in (2, 3):
        lines = cmd.read(f"log/{number}/x.log").splitlines()
        assert lines[0].startswith(f"# echo ali_{number} N_JOBS ")
        assert lines[1].startswith("# Started at ")
        assert cmd.output(f"log/{number}/x.log") == [f"ali_{number} N_JOBS $HOME '{number}' "]
        assert re.fullmatch(r"# Accounting: time=\d+ threads=2", lines[-2])
        assert lines[-1].startswith("# Ended (code 0) at ")
    assert sorted(path.name for path in cmd.folder.rglob("*")) == ["2", "3", "log", *["x.log"] * 2]


def test_a_failure_in_a_pipe_is_reported_while_other_tasks_finish(cmd):
    script = cmd.write("step.sh", "seq 100; echo task $1 says so; exit $(($1 == 2 ? 75 : 0))")
    stderr = cmd("JOB=1:3", "x.JOB.log", "bash", script, "JOB", "|", "cat", fails=True)
    log = re.escape(str(cmd.folder / "x.2.log"))
    assert re.search(rf"JOB=2 .*ended with code 75; see {log}\n", stderr)
    assert "task 2 says so" in stderr and "\n    50\n" not in stderr
    assert "1 of 3 tasks failed" in stderr and "requeue" not in stderr
    assert "# Ended (code 0)" in cmd.read("x.3.log")


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_any_character_in_folders_logs_and_arguments(cmd, locale):
    odd = "a b%j\\'\"$(x)é\r\n" + os.fsdecode(b"\xff")
    cmd.folder /= odd
    cmd.folder.mkdir()
    cmd.environment |= {"LC_ALL": locale, "PYTHONUTF8": "0"}
    stderr = cmd(f"{odd}/{odd}", "printf", "%s", odd, ";", "false", fails=True, errors="replace")
    assert f"#\n{odd}\n# Accounting" in cmd.read(f"{odd}/{odd}")
    assert "ended with code 1" in stderr and "$(x)é" in stderr


@pytest.mark.parametrize(
    ("arguments", "threads"), [([], "5 6"), (["JOB=1:1"], "1 1"), (["--num-threads=2"], "2 2")]
)
def test_thread_counts(cmd, arguments, threads):
    cmd.environment |= {"OMP_NUM_THREADS": "5", "MKL_NUM_THREADS": "6"}
    cmd(*arguments, "x.log", "echo", "$OMP_NUM_THREADS", "$MKL_NUM_THREADS")
    assert cmd.output("x.log") == [threads]


def test_a_task_inherits_no_input_descriptor_or_terminal(cmd):
    script = """
    cat
    ls /proc/$$/fd
    echo "${DCASEKIT_TERMINAL-unset}"
    [ -d "$(dirname "${DCASEKIT_STOP_FILE:?}")" ] && [ ! -e "$DCASEKIT_STOP_FILE" ]
    """
    cmd.environment["DCASEKIT_TERMINAL"] = "/dev/pts/99"
    with (cmd.folder / "lock").open("w") as lock:
        cmd("x.log", "bash", "-c", script, input="typed\n", pass_fds=[lock.fileno()])
    assert cmd.output("x.log") == ["0", "1", "2", "unset"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_tasks_end_with_their_launcher(cmd, number):
    process, pids = cmd.start_family("--max-jobs-run=2", "JOB=1:3", "x.JOB.log", tasks=2)
    os.killpg(process.pid, number)
    cmd.finish(-number)
    if number == signal.SIGKILL:  # it had no chance to wait for them
        wait_until(lambda: not any(map(alive, pids)) and not list(cmd.folder.glob(".slurm*")))
    assert not any(map(alive, pids))
    assert cmd.read("x.3.log") == ""
    assert "SLURM_CONF" not in cmd.environment or cmd.queue() == []


def test_a_log_that_cannot_be_written(cmd):
    cmd.write("file", "")
    assert f"{cmd.folder}/file" in cmd("file/x.log", "touch", "ran", fails=True)
    assert not (cmd.folder / "ran").exists()


def test_help(cmd):
    assert "--max-jobs-run" in cmd.run(*cmd.command, "--help").stdout
