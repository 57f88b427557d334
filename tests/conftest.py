import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from support import ROOT, needs

from dcasekit.corpora.synthetic.miniature import synthesise

# One thread a process: the tests run side by side, and results don't depend on the machine.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["DCASEKIT_PYTHON"] = sys.executable

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared() -> Path:
    """Official lists and real recordings, which are not ours to distribute."""
    folder = ROOT.parent / "shared" / "data"
    needs(folder.is_dir(), f"the reference data is not in {folder}")
    return folder


@pytest.fixture(scope="session")
def corpora(tmp_path_factory) -> Path:
    """The miniature corpora, under a path that needs quoting. Tests only read them."""
    folder = tmp_path_factory.mktemp("corpora") / "my $corpora (1)"
    for name in "task1a", "task1b", "task4", "clotho", "esc50":
        synthesise(name, folder)
    return folder


@pytest.fixture(scope="session")
def small_ast(tmp_path_factory) -> Path:
    """An Audio Spectrogram Transformer of width 16, with random weights and AST's patches."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("ast")
    torch.manual_seed(0)
    config = transformers.ASTConfig(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=1, intermediate_size=16
    )
    transformers.ASTForAudioClassification(config).save_pretrained(folder)
    transformers.ASTFeatureExtractor().save_pretrained(folder)
    return folder
