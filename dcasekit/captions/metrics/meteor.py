"""METEOR 1.5.

The jar spends most of its time loading five million paraphrases. A pair can match only if one of
its phrases is in a reference, so it gets those pairs alone, and they are kept for the next system.
"""

import gzip
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dcasekit.captions.metrics.cache import recall, remember
from dcasekit.captions.metrics.java import SHORT_RUN, as_lines, packaged, run_java, scratch_folder
from dcasekit.captions.metrics.scores import Clip, Score, Unavailable
from dcasekit.files import digest

_JAR = "meteor/meteor-1.5.jar"
_WHOLE_TABLE = "meteor/data/paraphrase-en.gz"


def meteor(clips: Sequence[Clip]) -> dict[str, Score]:
    references = sorted({reference for clip in clips for reference in clip.references})
    # The jar wants equally many references for each clip. It takes the best, so repeats are free.
    most = max(len(clip.references) for clip in clips)
    padded = [each for clip in clips for each in (clip.references * most)[:most]]
    with scratch_folder() as scratch:
        (scratch / "hypotheses").write_text(as_lines(clip.hypothesis for clip in clips), "utf-8")
        (scratch / "references").write_text(as_lines(padded), "utf-8")
        table = _paraphrases(references, scratch)
        arguments = [*SHORT_RUN, "-Xmx2G", "-jar", str(packaged(_JAR)), "hypotheses", "references"]
        arguments += ["-l", "en", "-norm", "-r", str(most), "-a", str(table)]
        output = "\n".join(run_java(arguments, scratch, len(padded)))
    each = re.findall(r"^Segment \d+ score:\s+(\S+)$", output, re.MULTILINE)
    final = re.search(r"^Final score:\s+(\S+)$", output, re.MULTILINE)
    if len(each) != len(clips) or not final:
        raise Unavailable(f"METEOR ended early, after {len(each)} of {len(clips)} clips")
    return {"meteor": Score(float(final[1]), list(map(float, each)))}


def _paraphrases(references: Sequence[str], scratch: Path) -> Path:
    """A table with every pair that can match."""
    # The filter is blind to symbols, and these are the ones that the table holds, as in "2 ° c".
    if any(re.search(r"[^ -~]|\?", reference) for reference in references):
        return packaged(_WHOLE_TABLE)
    entry = f"meteor/{digest(references)}"
    table = recall(entry)
    if table is None:
        table = _filtered_table(references, scratch)
        remember(entry, table)
    (scratch / "table.gz").write_bytes(gzip.compress(table, compresslevel=0))
    return scratch / "table.gz"


def _filtered_table(references: Sequence[str], scratch: Path) -> bytes:
    (scratch / "phrases").write_text(as_lines(references), "utf-8")
    program = ["FilterParaphrase", str(packaged(_WHOLE_TABLE)), "filtered.gz", "phrases"]
    run_java(["-XX:+UseSerialGC", "-cp", packaged(_JAR), *program], scratch, len(references))
    # The filter ignores errors in writing, so a full disk leaves a short or an empty file.
    with suppress(OSError, EOFError):
        if packed := (scratch / "filtered.gz").read_bytes():
            return gzip.decompress(packed)
    raise Unavailable(f"METEOR ended without its paraphrases; is {scratch.parent} full?")
