"""Helpers that tests of several packages use."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def needs(available, reason):
    """Skip a test that cannot run on this machine. In CI everything must run."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def run(*command, fails=False, **options):
    """Run a command as a user would. It must end as expected, and never with a traceback."""
    result = subprocess.run(
        list(map(str, command)), capture_output=True, encoding="utf-8", timeout=900, **options
    )
    output = result.stdout + result.stderr
    assert "Traceback" not in output, output
    assert (result.returncode != 0) == fails, output
    return result


def dcasekit(*arguments, **options):
    return run(sys.executable, "-m", "dcasekit", *arguments, **options)
