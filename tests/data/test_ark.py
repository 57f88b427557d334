import pickle

import kaldiio
import numpy as np
import pytest
from support import write

from dcasekit.data.ark import read_ark, read_entry, writing_ark
from dcasekit.errors import UserError

MATRIX = np.random.default_rng(0).normal(size=(20, 6)).astype(np.float32)


@pytest.mark.parametrize(
    "options", [{}, {"text": True}, *({"compression_method": n} for n in (2, 3, 5))]
)
def test_plain_text_and_compressed_matrices_read_as_kaldiio_reads_them(tmp_path, options):
    scp = tmp_path / "feats.scp"
    kaldiio.save_ark(str(tmp_path / "a.ark"), {"a": MATRIX, "b": -MATRIX}, scp=str(scp), **options)
    entry = scp.read_text().split()[-1]
    np.testing.assert_allclose(read_entry(entry), kaldiio.load_mat(entry), atol=1e-6)
    np.testing.assert_allclose(read_entry(f"{entry}[2:4,1:2]"), -MATRIX[2:5, 1:3], atol=0.05)


def test_what_we_write_is_read_by_kaldiio_under_any_path(tmp_path):
    path = tmp_path / "a: b [1]" / "x.ark"
    with writing_ark(path) as writer:
        offsets = [writer.add(key, MATRIX) for key in ("é", "b")]
    assert (
        [key for key, _ in kaldiio.load_ark(str(path))]
        == [key for key, _ in read_ark(path)]
        == ["é", "b"]
    )
    np.testing.assert_array_equal(read_entry(f"{path}:{offsets[1]}"), MATRIX)


def test_a_strangers_ark_runs_nothing(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    ark = write(tmp_path / "a.ark", b"a PKL" + pickle.dumps(Trap()))
    for entry in f"{ark}:2", f"touch {tmp_path}/ran |", f"| touch {tmp_path}/ran":
        with pytest.raises((UserError, FileNotFoundError)):
            read_entry(entry)
    assert not (tmp_path / "ran").exists()


def test_an_ark_that_is_cut_short_is_an_error(tmp_path):
    with writing_ark(tmp_path / "a.ark") as writer:
        writer.add("a", MATRIX)
    write(tmp_path / "a.ark", (tmp_path / "a.ark").read_bytes()[:-9])
    with pytest.raises(UserError, match="cut short"):
        read_entry(f"{tmp_path}/a.ark:2")
