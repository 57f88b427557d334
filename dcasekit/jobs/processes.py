"""Signals and process families, so that nothing outlives the launcher that started it."""

import ctypes
import os
import select
import signal
import sys
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

STOP_SIGNALS = frozenset({signal.SIGINT, signal.SIGTERM})

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


class Signals:
    """Turns signals into events to wait for, so that none cuts a step in half."""

    def __init__(self, *numbers: int) -> None:
        self._inbox, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        for number in numbers:
            signal.signal(number, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)

    def wait(self, seconds: float | None = None, lifeline: "Lifeline | None" = None) -> set[int]:
        """The signals that have arrived. Ends early if there are any, or if `lifeline` is cut."""
        watched = [self._inbox, lifeline.reader] if lifeline else [self._inbox]
        if self._inbox in _readable(watched, seconds):
            return set(os.read(self._inbox, 65536))
        return set()


class Lifeline:
    """A pipe whose closing tells helpers that the launcher is gone, even after kill -9."""

    def __init__(self) -> None:
        self.reader, self._writer = os.pipe()

    def cut(self) -> None:
        os.close(self._writer)

    def is_cut(self) -> bool:
        return bool(_readable([self.reader], 0))

    def wait(self) -> None:
        _readable([self.reader], None)

    def fork(self, helper: Callable[[], int]) -> int:
        """Run `helper` in a session of its own, which a kill of the launcher's group spares.

        Stop signals stay blocked in it until it makes its own `Signals`.
        """
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        if pid := os.fork():
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            return pid
        code = 1
        try:
            signal.set_wakeup_fd(-1)
            self.cut()
            os.setsid()
            code = helper()
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(code)


def _readable(descriptors: list[int], seconds: float | None) -> list[int]:
    return select.select(descriptors, [], [], None if seconds is None else max(seconds, 0))[0]


def adopt_orphans() -> None:
    """Stay the ancestor of every descendant, also of those that detach themselves."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def reap() -> tuple[dict[int, int], bool]:
    """The exit codes of children that have ended (-N for signal N), and whether any remain."""
    codes = {}
    try:
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            codes[child[0]] = os.waitstatus_to_exitcode(child[1])
    except ChildProcessError:
        return codes, False
    return codes, True


def signal_family(head: int, number: int, spared: Collection[str] = ()) -> bool:
    """Signal what descends from `head` or is in its session. False if nothing of that is left.

    Programs named in `spared` are passed over, with their own descendants.
    """
    children = defaultdict(list)
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):  # it ended meanwhile
            start, _, end = (entry / "stat").read_bytes().rpartition(b")")
            state, parent, _, session = end.split()[:4]
            pid, program = int(entry.name), os.fsdecode(start.partition(b"(")[2])
            if pid != head and state != b"Z" and program not in spared:
                children[head if int(session) == head else int(parent)].append(pid)
    family = children.pop(head, [])
    for pid in family:
        family += children.pop(pid, [])
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)
    return bool(family)


def kill_family(head: int) -> None:
    # Repeated, because one may fork meanwhile; bounded, because one may hang in the kernel.
    for _ in range(500):
        if not signal_family(head, signal.SIGKILL):
            return
        time.sleep(0.01)
