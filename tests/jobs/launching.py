"""Runs the launchers as a user would, in the foreground or beside a test."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

from support import ROOT, run

PATIENCE = 300  # seconds; only a broken launcher comes near it

# Notes its pid and sleeps, as do a child and a grandchild that has left the session.
FAMILY = """
sleep 600 & echo $! >>pids
(setsid sleep 600 & echo $! >>pids)
echo $$ >>pids
sleep 600
"""

# Behaves as the trainer does: saves and exits on request, and finishes once it has $1 saves.
TRAINER = """
save() { echo saving; echo >>saves; exit "${STOP_CODE:-75}"; }
trap 'sleep 0.5; save' TERM
touch saves
if [ "$(wc -l <saves)" -ge "$1" ]; then echo finished; exit; fi
echo training
until [ -e "$DCASEKIT_STOP_FILE" ]; do sleep 0.1; done
save
"""


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def children(pid):
    listed = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True)
    return list(map(int, listed.stdout.split()))


class Launcher:
    """run.py or slurm.py, with a working folder and an environment."""

    def __init__(self, program, folder, environment):
        self.command = [sys.executable, ROOT / "utils" / program]
        self.folder, self.environment = folder, dict(environment)
        self.started = []

    def __call__(self, *arguments, fails=False, **options):
        """Run to the end, and return standard error."""
        return self.run(*self.command, *arguments, fails=fails, **options).stderr

    def run(self, *command, **options):
        return run(*command, cwd=self.folder, env=self.environment, **options)

    def start(self, *arguments):
        with (self.folder / "stderr").open("w") as stderr:
            process = subprocess.Popen(
                [*self.command, *map(str, arguments)],
                cwd=self.folder,
                env=self.environment,
                stderr=stderr,
                start_new_session=True,
            )
        self.started.append(process)
        return process

    def finish(self, code):
        """Wait for the launcher that was started last, and return its standard error."""
        ended = self.started[-1].wait(PATIENCE)
        stderr = self.read("stderr")
        assert ended == code and "Traceback" not in stderr, stderr
        return stderr

    def close(self):
        for process in self.started:
            process.terminate()
            process.wait(PATIENCE)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
        return name

    def read(self, name):
        path = self.folder / name
        return os.fsdecode(path.read_bytes()) if path.exists() else ""

    def output(self, log):
        return [line for line in self.read(log).splitlines() if not line.startswith("#")]

    def wait_for(self, name, line, times=1):
        wait_until(lambda: self.read(name).splitlines().count(line) >= times)

    def job_id(self, nth=1):
        """The id of the nth job that slurm.py has queued."""
        return wait_until(lambda: re.findall(r"as job (\d+)\n", self.read("stderr"))[nth - 1 :])[0]

    def queue(self):
        return self.run("squeue", "--noheader", "--format=%i").stdout.split()

    def start_family(self, *arguments, tasks=1):
        """Start FAMILY, and return the launcher's process with the pids of the family."""
        process = self.start(*arguments, "bash", self.write("family.sh", FAMILY))
        wait_until(lambda: len(self.read("pids").split()) == 3 * tasks)
        pids = self.read("pids").split()
        assert all(map(alive, pids))
        return process, pids
