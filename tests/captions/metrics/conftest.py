import csv
import os
import shutil
from types import SimpleNamespace

import pytest
from support import needs

from dcasekit.captions.metrics import fetch_spice_jars
from dcasekit.errors import UserError
from dcasekit.files import cache_folder


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache, and no jars unless the test asks for them: nothing starts a download."""
    monkeypatch.setenv("DCASEKIT_CACHE", str(tmp_path / "the caché"))
    monkeypatch.setenv("DCASEKIT_CORENLP", str(tmp_path / "no jars"))
    return tmp_path / "the caché"


@pytest.fixture(scope="session")
def java():
    needs(shutil.which("java"), "there is no java on PATH")


@pytest.fixture(scope="session")
def jar_folder(java):
    """The user's own jars. Being of session scope, this runs before `cache` hides them."""
    at_hand = os.environ.get("DCASEKIT_CORENLP") or (cache_folder() / "corenlp").is_dir()
    needs(at_hand or shutil.which("mvn"), "SPICE's jars are not fetched, and there is no mvn")
    try:
        return fetch_spice_jars()
    except UserError as error:
        needs(False, str(error))


@pytest.fixture
def jars(jar_folder, cache, monkeypatch):
    monkeypatch.setenv("DCASEKIT_CORENLP", str(jar_folder))


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Empties PATH, and gives a function that puts a shell script on it."""
    folder, path = tmp_path / "bin", os.environ["PATH"]
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def add(name, script):
        (folder / name).write_text(f"#!/bin/sh\nPATH='{path}'\n{script}\n")
        (folder / name).chmod(0o755)

    return add


@pytest.fixture
def references():
    return {
        "dog.wav": ["A dog barks twice in a yard.", "Two small dogs bark at a passing car."],
        "rain.wav": ["Heavy rain falls on a tin roof.", "Rain drums on metal.", "It's pouring!"],
        " bell.wav": ["A church bell rings, and pigeons fly away."],
    }


@pytest.fixture
def hypotheses():
    return {
        " bell.wav": "a large bell rings",
        "dog.wav": "a small dog barks in a yard",
        "rain.wav": "rain falls on a roof",
    }


@pytest.fixture(scope="session")
def conette(shared):
    """CoNeTTE's captions for Clotho evaluation, with its published scores."""

    def rows(suffix):
        path = shared / "outputs" / f"conette_clotho_eval{suffix}.csv"
        with path.open(encoding="utf-8", newline="") as file:
            return {row.pop("file_name"): row for row in csv.DictReader(file)}

    return SimpleNamespace(
        references={name: list(row.values()) for name, row in rows("_references").items()},
        hypotheses={name: row["caption_predicted"] for name, row in rows("").items()},
        published={
            name: {metric: float(value) for metric, value in row.items()}
            for name, row in rows("_scores").items()
        },
    )
