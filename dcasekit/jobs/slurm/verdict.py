"""Why a job did not succeed, and whether it deserves another run."""

import os
import re
from typing import NamedTuple

from dcasekit.jobs.logs import last_lines
from dcasekit.jobs.slurm.batch import FOLDER_NOT_SHARED, TASK_FAILED
from dcasekit.jobs.slurm.client import Job
from dcasekit.jobs.slurm.mailbox import Mailbox
from dcasekit.jobs.task import Outcome, describe_code

# Reasons for waiting that no other job's end will remove.
_IMPOSSIBLE = {
    r"PartitionConfig|BadConstraints": "no node has the CPUs, memory or features that it asks for",
    r"PartitionNodeLimit": "the partition cannot give it that number of nodes",
    r"PartitionTimeLimit": "it asks for more time than the partition allows",
    r"DependencyNeverSatisfied": "a job that it depends on has failed",
    r"(Invalid(Account|QOS)|(Account|QOS)NotAllowed)": "its account or QOS is not allowed",
    r"(QOS|Assoc)Max\w*Per(Job|Node)\w*|QOSMin\w+|MaxMemPerLimit": "it breaks a limit for one job",
    r"launch.failed.requeued.held": "its node could not start it, and Slurm holds it",
}
_ORDINARY_WAITS = {"None", "Priority", "Resources", "JobArrayTaskLimit", "BeginTime", "Prolog"}

_CAUSES = {
    "BOOT_FAIL": "could not start, because its node did not boot",
    "CANCELLED": "was cancelled",
    "DEADLINE": "could not meet its deadline",
    "OUT_OF_MEMORY": "ran out of memory; ask for more with --mem",
}


class Verdict(NamedTuple):
    cause: str
    requeue: bool = False


def never_starts(job: Job) -> str | None:
    """The cause, if a pending job would wait for ever."""
    # With several partitions, the reason describes only one of them.
    if job.state == "PENDING" and "," not in job.partition:
        for pattern, meaning in _IMPOSSIBLE.items():
            if re.fullmatch(pattern, job.reason):
                return f"can never start: {meaning} ({job.reason})"
    return None


def waits_unusually(job: Job) -> bool:
    return job.state == "PENDING" and job.reason not in _ORDINARY_WAITS


def node_failure(nodes: str) -> Verdict:
    return Verdict(f"was lost when a node failed ({nodes})")


def wrote_status(job: Job) -> bool:
    """Whether a job that has ended left a status that matters, even if it is not visible yet."""
    finished_itself = job.wait_status == TASK_FAILED << 8 and job.state in ("FAILED", "TIMEOUT")
    return job.state == "COMPLETED" or finished_itself


def judge(job: Job | None, outcome: Outcome | None, mailbox: Mailbox) -> Verdict:
    """For a job that has ended without success. `job` is None if Slurm has forgotten it."""
    if job is None:
        # It may have been cancelled, so it is not run again.
        return Verdict(describe_code(outcome.code) if outcome else "left the queue with no status")
    if job.state in _CAUSES:
        return Verdict(_CAUSES[job.state])
    if job.state == "NODE_FAIL":
        return node_failure(job.nodes)
    # During a grace time only srun's ranks are signalled, and the job ends as a plain failure.
    if job.state == "PREEMPTED" or job.preempted:
        return Verdict("was pre-empted", requeue=True)
    if job.state == "TIMEOUT":
        # A task that had to be killed saved nothing, and would only time out again.
        if outcome and outcome.code < 128:
            return Verdict("stopped at its time limit", requeue=True)
        return Verdict("ran into its time limit; ask for more with --time")
    if outcome and outcome.warned:
        return Verdict("stopped ahead of its time limit", requeue=True)
    return Verdict(describe_code(outcome.code) if outcome else _without_status(job, mailbox))


def _without_status(job: Job, mailbox: Mailbox) -> str:
    code = os.WEXITSTATUS(job.wait_status)
    if wrote_status(job):
        return f"ended, but its status did not appear in {mailbox.folder.parent} (see --file-wait)"
    if not job.nodes:
        return f"could not start ({job.reason})"
    if code == FOLDER_NOT_SHARED:
        return f"could not start: {job.nodes} does not share the working folder or the log's folder"
    if os.WIFSIGNALED(job.wait_status):
        return f"was killed by signal {os.WTERMSIG(job.wait_status)} on {job.nodes} ({job.reason})"
    detail = "".join(last_lines(mailbox.errors, 1)) or f"code {code}, {job.reason}"
    return f"failed outside its command on {job.nodes} ({detail})"
