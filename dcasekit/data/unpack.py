"""Zip and 7z archives, unpacked so that no file is ever seen half written."""

import lzma
import shutil
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from dcasekit.errors import UserError


class BadArchive(UserError):
    """The archive itself is at fault, so unpacking it again would not help."""


def is_archive(name: str) -> bool:
    return name.endswith((".zip", ".7z"))


def stays_inside(name: str) -> bool:
    """Whether `name`, joined to a folder, is still in that folder."""
    path = PurePosixPath(name)
    return not path.is_absolute() and ".." not in path.parts


def format_size(size: int) -> str:
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} bytes"


def require_space(folder: Path, size: int, purpose: str) -> None:
    free = shutil.disk_usage(folder).free
    if free < size:
        raise UserError(
            f"not enough disk space in {folder}: {purpose} needs {format_size(size)}, "
            f"and {format_size(free)} is free"
        )


def unpack(archive: Path, folder: Path, scratch: Path) -> list[str]:
    """Add the archive's files to `folder`, and return their paths relative to it.

    They are written to `scratch` first, an empty folder on the same file system.
    """
    extract = _extract_7z if archive.suffix == ".7z" else _extract_zip
    extract(archive, scratch)
    files = []
    for path in sorted(scratch.rglob("*")):
        name = path.relative_to(scratch)
        if path.is_dir():
            (folder / name).mkdir(exist_ok=True)
        else:
            path.replace(folder / name)
            files.append(str(name))
    return files


def _extract_zip(archive: Path, target: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as opened:
            size = sum(member.file_size for member in opened.infolist())
            _check_members(archive, opened.namelist(), size)
            opened.extractall(target)  # writes a link as a plain file
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise BadArchive(f"{archive}: not a readable zip archive ({error})") from None


def _extract_7z(archive: Path, target: Path) -> None:
    import py7zr
    from py7zr.exceptions import ArchiveError, PasswordRequired

    try:
        # Given a file instead of a path, py7zr starts no threads, and so loses none of its errors.
        with archive.open("rb") as file, py7zr.SevenZipFile(file) as opened:
            for member in opened.files:
                if member.is_symlink or member.is_junction:
                    raise BadArchive(f"{archive}: refused, because {member.filename!r} is a link")
            size = sum(member.uncompressed for member in opened.list())
            _check_members(archive, opened.getnames(), size)
            opened.extractall(target)
    except (ArchiveError, PasswordRequired, lzma.LZMAError, EOFError) as error:
        raise BadArchive(f"{archive}: not a readable 7z archive ({error})") from None


def _check_members(archive: Path, names: Iterable[str], size: int) -> None:
    for name in names:
        if not stays_inside(name):
            raise BadArchive(f"{archive}: refused, because {name!r} lies outside its folder")
    require_space(archive.parent, size, f"unpacking {archive.name}")
