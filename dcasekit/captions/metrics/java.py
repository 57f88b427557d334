"""Runs Java programs from start to end, so that there is no dialogue to hang in."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

from dcasekit.captions.metrics.scores import Unavailable

# Far above what a busy machine needs: the limit is there for a Java that has stalled.
BASE_SECONDS = 300.0
SECONDS_PER_CAPTION = 0.25

# The jars' default is to compile for a long life, which a run of seconds does not repay.
SHORT_RUN = ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")


def packaged(name: str) -> Path:
    """A file that pycocoevalcap ships."""
    return Path(str(resources.files("pycocoevalcap") / name))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="dcasekit-") as folder:
        yield Path(folder).absolute()


def as_lines(texts: Iterable[str]) -> str:
    return "".join(f"{text}\n" for text in texts)


def java_version() -> int:
    """The major version: 8 for 1.8.0."""
    with scratch_folder() as scratch:
        answer = run_tool([_java(), "-version"], scratch, BASE_SECONDS).stderr
    found = re.search(r'version "(?:1\.)?(\d+)', answer)
    if not found:
        raise Unavailable(f"`java -version` names no version: {answer.strip()[:200]!r}")
    return int(found[1])


def run_java(
    arguments: Sequence[str | Path], scratch: Path, captions: int, text: str = ""
) -> list[str]:
    """The lines that Java prints when given `text`. Whatever it writes stays in `scratch`."""
    options = [
        f"-Djava.io.tmpdir={scratch}",
        "-Dfile.encoding=UTF-8",
        "-Dstdout.encoding=UTF-8",
        "-Duser.language=en",  # in Turkish, the lower case of I is not i
        "-Duser.country=US",
        "-XX:-UsePerfData",  # in containers its shared file causes warnings on standard output
    ]
    limit = BASE_SECONDS + SECONDS_PER_CAPTION * captions
    output = run_tool([_java(), *options, *arguments], scratch, limit, text).stdout
    return output.split("\n")[:-1]


def run_tool(
    command: Sequence[str | Path], folder: Path, seconds: float, text: str = ""
) -> subprocess.CompletedProcess[str]:
    """Run Java, or a program written in it. Any failure makes the metric unavailable."""
    name = Path(command[0]).name
    try:
        result = subprocess.run(
            command,
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            cwd=folder,
            env=os.environ | {"LC_ALL": "C.UTF-8"},  # in plain C, Java opens only ASCII paths
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"{name} was stopped, having not finished in {seconds:.0f} s") from None
    except OSError as error:
        raise Unavailable(f"{name} could not be started: {error}") from None
    if result.returncode:
        cause = _cause(result.stderr + "\n" + result.stdout)
        raise Unavailable(f"{name} failed with status {result.returncode}: {cause}")
    return result


def _java() -> str:
    found = shutil.which("java")
    if not found:
        raise Unavailable("there is no java on PATH; install Java 8 or later")
    return str(Path(found).absolute())


def _cause(output: str) -> str:
    """The one line of a log that says most about a failure."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"\w(Exception|Error)\b|^\[ERROR\]", line)]
    return (errors or lines[-1:] or ["no message"])[0][:300]
