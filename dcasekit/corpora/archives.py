"""The official files of the corpora on Zenodo, listed in archives.tsv."""

import csv
from importlib import resources

from dcasekit.data.download import Download
from dcasekit.errors import UserError, suggestion


def zenodo_downloads(corpus: str) -> list[Download]:
    """Every file of `corpus`, such as "clotho-v2.1"."""
    table = resources.files("dcasekit.corpora").joinpath("archives.tsv").read_text("utf-8")
    rows = list(csv.DictReader(table.splitlines(), delimiter="\t"))
    known = {row["corpus"] for row in rows}
    if corpus not in known:
        raise UserError(f"no download is known for {corpus!r}; {suggestion(corpus, known)}")
    return [
        Download(
            url=f"https://zenodo.org/records/{row['zenodo_record']}/files/{row['file']}?download=1",
            name=row["file"],
            checksum=f"md5:{row['md5']}",
            size=int(row["bytes"]) if row["bytes"] else None,
        )
        for row in rows
        if row["corpus"] == corpus
    ]
