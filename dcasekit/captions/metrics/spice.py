"""SPICE 1.0.

Parsing is nearly all of its time, and the jar can keep its parses in an LMDB file. Each run works
on a copy of that file, because LMDB is not safe on the network disks where caches often lie.
"""

import json
import os
import platform
from collections.abc import Sequence
from statistics import fmean

from dcasekit.captions.metrics.cache import recall, remember
from dcasekit.captions.metrics.jars import spice_jars
from dcasekit.captions.metrics.java import java_version, packaged, run_java, scratch_folder
from dcasekit.captions.metrics.scores import Clip, Score, Unavailable
from dcasekit.files import digest

FIRST_JAVA_WITH_MODULES = 9
FIRST_JAVA_WITHOUT_JAVASCRIPT = 15  # SPICE formats its output with a script

# The serializer of the parses reads private fields in these packages.
_OPENED = ("io", "lang", "math", "net", "text", "util", "util.concurrent")


def spice(clips: Sequence[Clip]) -> dict[str, Score]:
    version = java_version()
    jars = spice_jars(with_javascript=version >= FIRST_JAVA_WITHOUT_JAVASCRIPT)
    class_path = os.pathsep.join(map(str, [*jars, packaged("spice/spice-1.0.jar")]))
    # Clotho evaluation keeps under 1 GB alive. Given pycocoevalcap's 8 GB, Java takes 6.
    arguments = ["-Xmx3G", "-cp", class_path]
    if version >= FIRST_JAVA_WITH_MODULES:
        arguments += [f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in _OPENED]
    arguments += ["edu.anu.spice.SpiceScorer", "clips.json", "-out", "scores.json", "-silent"]
    if platform.machine() == "x86_64":  # the only processor that the jar has LMDB for
        arguments += ["-cache", "."]

    references = sorted({reference for clip in clips for reference in clip.references})
    parser = [jar.stat().st_size for jar in jars if "corenlp" in jar.name]
    entry = f"spice/{digest([parser, references])}"
    items = [
        {"image_id": number, "test": clip.hypothesis, "refs": clip.references}
        for number, clip in enumerate(clips)
    ]
    with scratch_folder() as scratch:
        parses = scratch / "data.mdb"
        if earlier := recall(entry):
            parses.write_bytes(earlier)
        (scratch / "clips.json").write_text(json.dumps(items), "ascii")
        run_java(arguments, scratch, sum(1 + len(clip.references) for clip in clips))
        try:
            results = json.loads((scratch / "scores.json").read_bytes())
            by_number = {result["image_id"]: result["scores"]["All"]["f"] for result in results}
            each = [float(by_number[number]) for number in range(len(clips))]
        except (OSError, ValueError, KeyError):
            raise Unavailable("SPICE ended without a score for every clip") from None
        if parses.exists():
            remember(entry, parses.read_bytes())
    return {"spice": Score(fmean(each), each)}
