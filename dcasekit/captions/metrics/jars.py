"""The jars that SPICE needs and pycocoevalcap does not ship."""

import os
import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dcasekit.captions.metrics.java import run_tool
from dcasekit.captions.metrics.scores import Unavailable
from dcasekit.data.download import Download, download_file, has_checksum
from dcasekit.errors import UserError, note
from dcasekit.files import cache_folder, locked

MAVEN_SECONDS = 3600


@dataclass(frozen=True)
class Jar:
    name: str
    artifact: str  # its Maven coordinates
    checksum: str  # of the Maven artifact
    release: Download  # its makers' own archive, which has a checksum of its own


_STANFORD = Download(
    "https://nlp.stanford.edu/software/stanford-corenlp-full-2015-12-09.zip",
    "stanford-corenlp-full-2015-12-09.zip",
    "sha1:55c9d653eb30ace7d5a60eb3138e424f9442e539",
)
_MOZILLA = Download(
    "https://github.com/mozilla/rhino/releases/download/Rhino1_7_14_Release/rhino-1.7.14.zip",
    "rhino-1.7.14.zip",
    "sha256:bf4d2d0c5ff8889fd494486db09291cb7965f0bf2f93ef005d3b08070a5a4f5c",
)
CORENLP = (
    Jar(
        "stanford-corenlp-3.6.0.jar",
        "edu.stanford.nlp:stanford-corenlp:3.6.0",
        "sha256:d341d5863276f55782c5ef73212222d6b3b48e02ae1951ab6de7618d28b12742",
        _STANFORD,
    ),
    Jar(
        "stanford-corenlp-3.6.0-models.jar",
        "edu.stanford.nlp:stanford-corenlp:3.6.0:jar:models",
        "sha256:d285157bd7887ee3018094b5dbae092e49088b023361ccdb550ee1daf9b2c9bd",
        _STANFORD,
    ),
)
JAVASCRIPT = (
    Jar(
        "rhino-1.7.14.jar",
        "org.mozilla:rhino:1.7.14",
        "sha256:c9290b0d801bf0dbbbc44338e0f769b7650a0c5d04e6bb1aeb85775c0211b003",
        _MOZILLA,
    ),
    Jar(
        "rhino-engine-1.7.14.jar",
        "org.mozilla:rhino-engine:1.7.14",
        "sha256:961ed9bb342419d6cbf9a2064508c359e9a25cd636182030584b1b742c3f9928",
        _MOZILLA,
    ),
)


def fetch_spice_jars() -> Path:
    """The folder with all that SPICE needs on any Java, which is fetched if it is not there."""
    return spice_jars(with_javascript=True)[0].parent


def spice_jars(with_javascript: bool) -> list[Path]:
    jars = [*CORENLP, *JAVASCRIPT] if with_javascript else [*CORENLP]
    if named := os.environ.get("DCASEKIT_CORENLP"):
        folder = Path(named).expanduser().absolute()
        if missing := _missing(jars, folder):
            names = ", ".join(jar.name for jar in missing)
            raise Unavailable(f"DCASEKIT_CORENLP names {folder}, which lacks {names}")
    else:
        folder = cache_folder() / "corenlp"
        if _missing(jars, folder):
            try:
                with locked(folder):
                    _fetch(_missing(jars, folder), folder)
            except (OSError, UserError) as error:
                raise Unavailable(
                    f"SPICE's jars could not be fetched into {folder}: {error} "
                    "(DCASEKIT_CORENLP can name a folder that has them)"
                ) from None
    return [folder / jar.name for jar in jars]


def _missing(jars: Sequence[Jar], folder: Path) -> list[Jar]:
    return [jar for jar in jars if not (folder / jar.name).is_file()]


def _fetch(jars: Sequence[Jar], folder: Path) -> None:
    """A jar enters `folder` only after its check, so being there is proof enough later."""
    maven = shutil.which("mvn")
    scratch = folder / ".scratch"
    shutil.rmtree(scratch, ignore_errors=True)  # of a killed run
    scratch.mkdir()
    try:
        for jar in jars:
            source = "with Maven" if maven else f"from {jar.release.url}"
            note(f"Fetching {jar.name} {source} into {folder}")
            found = _from_maven(jar, maven, scratch) if maven else _from_release(jar, scratch)
            found.replace(folder / jar.name)
    finally:
        shutil.rmtree(scratch)


def _from_maven(jar: Jar, maven: str, scratch: Path) -> Path:
    command = [maven, "--batch-mode", "--quiet", "-Dstyle.color=never", "dependency:copy"]
    command += [f"-Dartifact={jar.artifact}", f"-DoutputDirectory={scratch}"]
    run_tool(command, scratch, MAVEN_SECONDS)
    if not has_checksum(scratch / jar.name, jar.checksum):
        raise UserError(f"Maven's {jar.name} does not have the checksum {jar.checksum}")
    return scratch / jar.name


def _from_release(jar: Jar, scratch: Path) -> Path:
    archive = scratch / jar.release.name
    if not archive.exists():
        download_file(jar.release, archive)
    with zipfile.ZipFile(archive) as opened:
        for member in opened.namelist():
            if Path(member).name == jar.name:
                return Path(opened.extract(member, scratch))
    raise UserError(f"{jar.release.url} holds no {jar.name}")
