"""Checked downloads that survive being killed.

A file gets its name only once it is whole and checked, and a receipt in the folder's `.downloads`
only once it is unpacked. So a rerun starts from the last step that finished.
"""

import os
import shutil
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlsplit

from dcasekit.data.unpack import (
    BadArchive,
    format_size,
    is_archive,
    require_space,
    stays_inside,
    unpack,
)
from dcasekit.errors import UserError, note
from dcasekit.files import digest, locked, read_json, write_json

STALL_SECONDS = 60
SECONDS_BETWEEN_LOG_LINES = 30
_STATE = ".downloads"


@dataclass(frozen=True)
class Download:
    url: str
    name: str  # a path relative to the folder
    checksum: str | None = None  # "md5:..." or "sha256:..."
    size: int | None = None  # in bytes


def fetch(downloads: Sequence[Download], folder: Path) -> None:
    """Bring what is still missing into `folder`. Archives are unpacked there, and then deleted.

    A file that is already in its place is used if its checksum is right. DCASEKIT_MIRROR replaces
    the scheme and the host of every URL.
    """
    for download in downloads:
        if not stays_inside(download.name):
            raise UserError(f"the download {download.name!r} would lie outside {folder}")
    # Asked before locking too, so that a finished folder may be read-only.
    if _unfinished(downloads, folder):
        try:
            with locked(folder / _STATE):
                _fetch_unfinished(downloads, folder)
        except OSError as error:
            raise UserError(f"cannot download into {folder}: {error}") from None
    note(f"Every download is in {folder}")


def download_file(download: Download, path: Path) -> None:
    """Write one URL to `path`, showing progress, and verify it. The caller discards a failure."""
    import pooch
    import requests

    with path.open("wb") as file, _Progress(download, file, path.parent) as progress:
        downloader = pooch.HTTPDownloader(
            chunk_size=2**16, timeout=STALL_SECONDS, hooks={"response": progress.start}
        )
        try:
            downloader(download.url, progress, None)
        except requests.HTTPError as error:
            answer = error.response
            status = error if answer is None else f"{answer.status_code} {answer.reason}"
            raise UserError(f"cannot download {download.url}: the server says {status}") from None
        except requests.RequestException as error:
            raise UserError(
                f"cannot download {download.url}: the connection failed ({type(error).__name__}). "
                "Is this machine offline? Run again to go on from this file"
            ) from None
    if not has_checksum(path, download.checksum):
        raise UserError(
            f"{download.url} does not have the checksum {download.checksum}: it was damaged on "
            "the way, or has changed on the server. Run again to retry"
        )


def has_checksum(path: Path, checksum: str | None) -> bool:
    if checksum is None:
        return True
    import pooch

    algorithm, _, expected = checksum.partition(":")
    return bool(pooch.file_hash(str(path), algorithm) == expected.lower())


def _fetch_unfinished(downloads: Sequence[Download], folder: Path) -> None:
    scratch = folder / _STATE / "scratch"
    _empty(scratch)  # a killed run may have left gigabytes here
    unfinished = _unfinished(downloads, folder)
    absent = {each.name: _mirrored(each) for each in unfinished if not _is_in_place(each, folder)}
    if absent:
        _announce(list(absent.values()), folder)
        require_space(folder, _least_space(list(absent.values())), "downloading")
    for download in unfinished:
        try:
            if download.name in absent:
                download_file(absent[download.name], scratch / "download")
                (folder / download.name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / "download").replace(folder / download.name)
            _finish(download, folder, scratch)
        finally:
            _empty(scratch)


def _empty(scratch: Path) -> None:
    scratch.mkdir(exist_ok=True)
    shutil.rmtree(scratch)
    scratch.mkdir()


def _finish(download: Download, folder: Path, scratch: Path) -> None:
    path = folder / download.name
    if not is_archive(download.name):
        write_json(_receipt(download, folder), [download.name])
        return
    note(f"Unpacking {download.name}")
    try:
        files = unpack(path, folder, scratch)
    except BadArchive:
        path.unlink()  # without a checksum, it would pass for a finished download for ever
        raise
    write_json(_receipt(download, folder), files)
    path.unlink()


def _receipt(download: Download, folder: Path) -> Path:
    """The list of the files that a download brought. Another checksum is another download."""
    version = digest([download.name, download.checksum])
    return folder / _STATE / f"{Path(download.name).name}.{version}.json"


def _unfinished(downloads: Sequence[Download], folder: Path) -> list[Download]:
    def is_finished(download: Download) -> bool:
        receipt = _receipt(download, folder)
        if not receipt.exists():
            return False
        if is_archive(download.name) and (folder / download.name).exists():
            return False
        return all((folder / name).exists() for name in read_json(receipt))

    return [download for download in dict.fromkeys(downloads) if not is_finished(download)]


def _is_in_place(download: Download, folder: Path) -> bool:
    path = folder / download.name
    return path.is_file() and has_checksum(path, download.checksum)


def _mirrored(download: Download) -> Download:
    mirror = os.environ.get("DCASEKIT_MIRROR")
    if not mirror:
        return download
    if not mirror.startswith(("http://", "https://")):
        raise UserError(f"DCASEKIT_MIRROR is {mirror!r}, but must start with http:// or https://")
    rest = urlsplit(download.url)._replace(scheme="", netloc="").geturl()
    return replace(download, url=mirror.rstrip("/") + rest)


def _announce(downloads: Sequence[Download], folder: Path) -> None:
    sizes = [download.size for download in downloads if download.size is not None]
    total = format_size(sum(sizes)) if sizes else "size unknown"
    if 0 < len(sizes) < len(downloads):
        total = f"more than {total}"
    count = f"{len(downloads)} files" if len(downloads) > 1 else "1 file"
    note(f"Downloading {count} ({total}) into {folder}:")
    for download in downloads:
        size = "" if download.size is None else f" ({format_size(download.size)})"
        note(f"  {download.url}{size}")


def _least_space(downloads: Sequence[Download]) -> int:
    """Everything once, and the largest archive again while it lies beside its contents."""
    archives = [download.size or 0 for download in downloads if is_archive(download.name)]
    return sum(download.size or 0 for download in downloads) + max(archives, default=0)


class _Progress:
    """A file that shows how much was written: as a bar on a terminal, and as lines in a log.

    pooch's own bar counts chunks instead of bytes, and would fill a log with carriage returns.
    """

    def __init__(self, download: Download, file: BinaryIO, folder: Path) -> None:
        from tqdm import tqdm

        self.name, self.size, self.file, self.folder = download.name, download.size, file, folder
        self.on_terminal = sys.stderr.isatty()
        self.bar = tqdm(desc=self.name, unit="B", unit_scale=True, disable=not self.on_terminal)
        self.logged_at = time.monotonic()

    def __enter__(self) -> "_Progress":
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        self.bar.close()
        if failure is None:
            self._log()

    def start(self, response: Any, **options: object) -> None:
        """Learn the size from the server: for some corpora this is the first word of it."""
        if response.status_code == 200:
            length = response.headers.get("content-length", "")
            self.size = int(length) if length.isdecimal() else self.size
            require_space(self.folder, self.size or 0, f"downloading {self.name}")
            self.bar.reset(self.size)

    def write(self, chunk: bytes) -> None:
        self.file.write(chunk)
        self.bar.update(len(chunk))
        if time.monotonic() - self.logged_at >= SECONDS_BETWEEN_LOG_LINES:
            self._log()

    def flush(self) -> None:
        self.file.flush()

    def _log(self) -> None:
        self.logged_at = time.monotonic()
        if not self.on_terminal:
            whole = f" of {format_size(self.size)}" if self.size else ""
            note(f"{self.name}: {format_size(self.file.tell())}{whole}")
