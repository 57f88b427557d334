import hashlib
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from dcasekit.captions.metrics import fetch_spice_jars
from dcasekit.captions.metrics import jars as module
from dcasekit.captions.metrics.jars import Jar, spice_jars
from dcasekit.data.download import Download
from dcasekit.errors import UserError

NAMES = ["code.jar", "models.jar", "script.jar"]
# Its last two arguments are -Dartifact=NAME and -DoutputDirectory=FOLDER.
MAVEN = 'shift $(($# - 2)); echo "$1" >> "$0.log"; printf %s "{content}" > "${{2#*=}}/${{1#*=}}"'


def sha256(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


@pytest.fixture(autouse=True)
def release(tmp_path, monkeypatch, programs, cache):
    """Stand-ins for the jars, which hold their own names, in a release served on loopback."""
    path = tmp_path / "release.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for name in [*NAMES, "unwanted.jar"]:
            archive.writestr(f"release/lib/{name}", name)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/{path.name}"
        download = Download(url, path.name, sha256(path.read_bytes()))
        jars = [Jar(name, name, sha256(name.encode()), download) for name in NAMES]
        monkeypatch.setattr(module, "CORENLP", jars[:2])
        monkeypatch.setattr(module, "JAVASCRIPT", jars[2:])
        monkeypatch.delenv("DCASEKIT_CORENLP")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield path
        server.shutdown()


def jars_below(folder):
    return {path.name: path.read_text() for path in folder.rglob("*.jar")}


def test_maven_fetches_each_jar_once_for_two_runs(programs, cache, tmp_path):
    programs("mvn", MAVEN.format(content="${1#*=}"))
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(fetch_spice_jars) for _ in range(2)]
    assert [run.result() for run in runs] == [cache / "corenlp"] * 2
    assert jars_below(cache) == {name: name for name in NAMES}
    assert len((tmp_path / "bin/mvn.log").read_text().split()) == len(NAMES)


def test_without_maven_the_release_is_downloaded_once(cache, capsys):
    assert fetch_spice_jars() == fetch_spice_jars() == cache / "corenlp"
    assert jars_below(cache) == {name: name for name in NAMES}
    assert not list(cache.rglob("*.zip"))
    assert capsys.readouterr().err.count("GET /release.zip") == 1


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (MAVEN.format(content="tampered"), "does not have the checksum"),
        ("echo '[ERROR] No network'; echo '[ERROR] See the help'; exit 1", "No network"),
        (None, "does not have the checksum"),
    ],
    ids=["wrong from Maven", "Maven fails", "wrong release"],
)
def test_a_failed_fetch_keeps_nothing(programs, release, cache, script, message):
    release.write_bytes(b"tampered")
    if script:
        programs("mvn", script)
    with pytest.raises(UserError, match=f"{message}.*DCASEKIT_CORENLP"):
        fetch_spice_jars()
    assert jars_below(cache) == {}


def test_a_named_folder_is_only_read(monkeypatch, tmp_path, cache):
    monkeypatch.setenv("DCASEKIT_CORENLP", str(tmp_path))
    for name in NAMES[:2]:
        (tmp_path / name).touch()
    assert spice_jars(with_javascript=False) == [tmp_path / name for name in NAMES[:2]]
    with pytest.raises(UserError, match=r"which lacks script\.jar"):
        fetch_spice_jars()
    assert not cache.exists()
