"""What is worth keeping between runs, in the user's cache folder."""

import gzip
import zlib
from contextlib import suppress

from dcasekit.files import cache_folder, replacing


def recall(name: str) -> bytes | None:
    """An entry, or None if it is absent or damaged. Java would score with half of one."""
    try:
        return gzip.decompress((cache_folder() / f"{name}.gz").read_bytes()) or None
    except (OSError, EOFError, zlib.error):
        return None


def remember(name: str, content: bytes) -> None:
    """Store an entry if that is possible: a full or read-only cache only costs time."""
    with suppress(OSError), replacing(cache_folder() / f"{name}.gz") as draft:
        draft.write_bytes(gzip.compress(content, compresslevel=1))
