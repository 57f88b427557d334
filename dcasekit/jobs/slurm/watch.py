"""Keeps a launch's tasks in Slurm's queue until each has succeeded or failed for good."""

import time
from collections import Counter
from dataclasses import dataclass

from dcasekit.errors import note
from dcasekit.jobs.launcher import Failures, Interrupted
from dcasekit.jobs.processes import Signals
from dcasekit.jobs.request import Request
from dcasekit.jobs.slurm import verdict
from dcasekit.jobs.slurm.batch import batch_script
from dcasekit.jobs.slurm.client import ENDED_STATES, Client, Job, SlurmError
from dcasekit.jobs.slurm.config import Settings
from dcasekit.jobs.slurm.mailbox import Mailbox
from dcasekit.jobs.slurm.verdict import Verdict
from dcasekit.jobs.task import Outcome

# Seconds between looks, which grow from the first to the second while nothing happens.
MAILBOX_INTERVALS = (0.1, 1.0)
SQUEUE_INTERVALS = (1.0, 10.0)


@dataclass
class Queued:
    """What is known of one task's current job."""

    number: int
    seen: float  # when Slurm last showed it as unfinished
    restarts: int = 0
    job: Job | None = None
    outcome: Outcome | None = None
    judge_at: float | None = None  # once it has ended: how long its status may take to appear


class Watch:
    def __init__(
        self, request: Request, settings: Settings, client: Client, mailbox: Mailbox
    ) -> None:
        self.request, self.settings, self.client, self.mailbox = request, settings, client, mailbox
        self.waiting = list(request.numbers)
        self.queued: dict[str, Queued] = {}
        self.unwanted: list[str] = []  # failed for good, but still in the queue
        self.failures: Failures = {}
        self.requeues: Counter[int] = Counter()
        self.said: set[str] = set()
        self.last_event = self.last_poll = time.monotonic()

    def run(self, signals: Signals) -> Failures:
        while self.waiting or self.queued:
            # Slurm throttles each array on its own, so a limit allows one array at a time.
            submitting = self.waiting and not (self.settings.max_jobs_run and self.queued)
            if received := signals.wait(0 if submitting else self._interval(*MAILBOX_INTERVALS)):
                raise Interrupted(min(received))
            if submitting:
                self._submit()
                continue
            self._read_mailbox()
            is_due = time.monotonic() - self.last_poll >= self._interval(*SQUEUE_INTERVALS)
            if self.queued and is_due:
                self._poll()
            self._judge_ended()
        self.client.cancel(self.unwanted)
        return self.failures

    def _interval(self, shortest: float, longest: float) -> float:
        return min(longest, shortest * max(1, (time.monotonic() - self.last_event) / 3))

    def _submit(self) -> None:
        """Queue as many of the waiting tasks as one array can hold."""
        self.waiting.sort()
        numbers, offset = self.waiting[:1], self.waiting[0]
        if len(self.waiting) > 1:
            size = max(1, self.client.limit("MaxArraySize", 1001))
            most = max(1, self.client.limit("max_array_tasks", size))
            # Where they fit, Slurm's indices are the tasks' own numbers.
            base = 0 if self.waiting[-1] < size else offset
            numbers = [number for number in self.waiting[:most] if number - base < size]
            offset = base if len(numbers) > 1 else offset
        ids = self.client.submit(
            self.settings.sbatch,
            batch_script(self.request, self.settings, self.mailbox, offset),
            [number - offset for number in numbers],
            self.settings.max_jobs_run,
        )
        del self.waiting[: len(numbers)]
        self.last_event = self.last_poll = time.monotonic()
        for job_id, number in zip(ids, numbers, strict=True):
            self.queued[job_id] = Queued(number, self.last_event)
        what = f"{len(ids)} tasks" if len(ids) > 1 else self.request.name(numbers[0])
        note(f"slurm.py: queued {what} as job {ids[0].partition('_')[0]}")

    def _read_mailbox(self) -> None:
        awaited = {id_: entry.restarts for id_, entry in self.queued.items() if not entry.outcome}
        for job_id, outcome in self.mailbox.read_outcomes(awaited).items():
            if outcome.code == 0:
                del self.queued[job_id]
            else:  # only Slurm knows whether it was cancelled, pre-empted or out of time
                self.queued[job_id].outcome = outcome
                self.last_event = time.monotonic()

    def _poll(self) -> None:
        try:
            jobs = self.client.jobs()
            for job_id, entry in list(self.queued.items()):
                if entry.judge_at is None:
                    self._update(job_id, entry, jobs.get(job_id))
            self.client.cancel(self.unwanted)
            self.unwanted.clear()
        except SlurmError as error:  # jobs run on while a controller restarts
            self._say_once("unreachable", f"still waiting, although {error}")
        self.last_poll = time.monotonic()

    def _update(self, job_id: str, entry: Queued, job: Job | None) -> None:
        now = time.monotonic()
        if job is None:
            # Slurm keeps a finished job on record for MinJobAge, but keeps no record of an
            # array's task that was cancelled while it waited.
            kept = self.client.limit("MinJobAge", 300)
            entry.job, entry.judge_at = None, now + self.settings.file_wait
            if "_" in job_id and (kept == 0 or now - entry.seen < kept):
                self._fail(job_id, "was cancelled before it started")
        elif job.state in ENDED_STATES:
            if job.restarts > entry.restarts:
                entry.restarts, entry.outcome = job.restarts, None
            entry.job = job
            entry.judge_at = now + (self.settings.file_wait if verdict.wrote_status(job) else 0)
        elif job.restarts > entry.restarts:
            self._follow_restart(job_id, entry, job)
        elif cause := verdict.never_starts(job):
            self._fail(job_id, cause, cancel=True)
        else:
            entry.seen = now
            if verdict.waits_unusually(job):
                self._say_once(job.reason, f"job {job_id} is waiting: {job.reason}")

    def _follow_restart(self, job_id: str, entry: Queued, job: Job) -> None:
        """Slurm has put a job back in the queue by itself, or at someone's request."""
        nodes = self.mailbox.read_nodes(job_id, entry.restarts)
        down = self.client.down_nodes(nodes) if nodes else []
        entry.restarts, entry.outcome, entry.seen = job.restarts, None, time.monotonic()
        if down:
            result = verdict.node_failure(",".join(down))
        else:
            result = Verdict("was pre-empted or requeued by Slurm", requeue=True)
        self._carry_out(job_id, result, still_queued=True)

    def _judge_ended(self) -> None:
        for job_id, entry in list(self.queued.items()):
            if entry.judge_at is not None and (entry.outcome or time.monotonic() >= entry.judge_at):
                result = verdict.judge(entry.job, entry.outcome, self.mailbox)
                self._carry_out(job_id, result, still_queued=False)

    def _carry_out(self, job_id: str, result: Verdict, still_queued: bool) -> None:
        number, most = self.queued[job_id].number, self.settings.max_requeues
        if not result.requeue:
            self._fail(job_id, result.cause, cancel=still_queued)
        elif self.requeues[number] >= most:
            cause = f"{result.cause}, and has used up --max-requeues {most}"
            self._fail(job_id, cause, cancel=still_queued)
        else:
            self.requeues[number] += 1
            count = f"requeue {self.requeues[number]} of at most {most}"
            note(f"slurm.py: {self.request.name(number)} {result.cause}; {count}")
            if not still_queued:
                # A new job, unlike `scontrol requeue`, starts at once and works on every site.
                self.waiting.append(self.queued.pop(job_id).number)

    def _fail(self, job_id: str, cause: str, cancel: bool = False) -> None:
        number = self.queued.pop(job_id).number
        self.failures[number] = f"(job {job_id}) {cause}"
        if cancel:
            self.unwanted.append(job_id)
        if self.queued or self.waiting:  # the full report may be hours away
            self._say_once("failure", f"{self.request.name(number)} {self.failures[number]}")

    def _say_once(self, topic: str, message: str) -> None:
        if topic not in self.said:
            self.said.add(topic)
            note(f"slurm.py: {message}")
