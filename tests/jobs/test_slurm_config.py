import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcasekit.errors import UserError
from dcasekit.jobs.slurm.client import index_ranges
from dcasekit.jobs.slurm.config import BUILT_IN, load_config, parse_config, time_limit

SITE = """
command sbatch --comment "two words"  # a remark
option gpu=0 -p cpu
option gpu=* -p gpu --gres=gpu:$0
option num_threads=* -c $0
option queue=short -t 5
default gpu=0
default max_requeues=2
"""


def sbatch(text, **options):
    return parse_config(text, "site.conf").settings(options).sbatch


def test_an_exact_value_beats_the_star_and_a_given_value_beats_the_default():
    assert sbatch(SITE) == ["sbatch", "--comment", "two words", "-p", "cpu"]
    assert sbatch(SITE, gpu="2")[3:] == ["-p", "gpu", "--gres=gpu:2"]
    assert parse_config(SITE, "").settings({}).max_requeues == 2


@given(st.text(min_size=1))
def test_a_value_stays_one_word(value):
    assert sbatch(SITE, **{"num-threads": value})[5:] == ["-c", value]


def test_variables_are_expanded_within_a_word(monkeypatch):
    monkeypatch.setenv("PROJECT", "a b")
    assert sbatch("command sbatch -A $PROJECT") == ["sbatch", "-A", "a b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gpus": "1"}, r"site.conf: no line 'option gpus=\*' declares --gpus; did you mean 'gpu'"),
        ({"queue": "long"}, "site.conf: --queue is declared for short, but not for 'long'"),
        ({"max-requeues": "-1"}, "--max-requeues needs a whole number"),
    ],
)
def test_options_that_are_not_declared(options, message):
    with pytest.raises(UserError, match=message):
        sbatch(SITE, **options)


@pytest.mark.parametrize(
    "line",
    [
        "comand sbatch",
        "command",
        "option gpu",
        "option a=* 'x",
        "default a=1",
        "default file-wait=x",
    ],
)
def test_a_bad_line_is_named(line):
    with pytest.raises(UserError, match=r"^site\.conf:2: "):
        parse_config(f"# first\n{line}\n", "site.conf")


@given(
    st.lists(st.sampled_from([*"='\"\\#\n\0 ", "command ", "option a=", "default a=", "*", "1"]))
)
def test_any_file_is_understood_or_refused_by_line(pieces):
    try:
        assert sbatch("".join(pieces))
    except UserError as error:
        assert 1 <= int(str(error).split(":")[1]) <= pieces.count("\n") + 1


def test_which_file_is_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "nodes" in load_config(None).rules
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/slurm.conf").write_text("command usual\r\n")
    (tmp_path / "other").write_text("command other")
    assert load_config(None).command == ["usual"]
    assert load_config("other").command == ["other"]


@pytest.mark.parametrize(
    ("words", "minutes"),
    [
        ("-t 90", 90),
        ("-t2:30", 3),
        ("--time=4:00:00", 240),
        ("--time 1-2", 1560),
        ("--time 1-0:5 --time-min=1", 1445),
        ("--time 5 --time 0-0:10:00", 10),
        ("--time 0", None),
        ("--time UNLIMITED", None),
    ],
)
def test_time_limits(words, minutes):
    assert time_limit(["sbatch", *words.split()]) == (minutes and minutes * 60)


@pytest.mark.parametrize(
    ("options", "seconds"),
    [({}, 120), ({"time": "1-0"}, 120), ({"time": "2"}, 30), ({"stop-warning": "900"}, 900)],
)
def test_the_warning_comes_later_on_a_short_limit(options, seconds):
    assert parse_config(BUILT_IN, "").settings(options).stop_warning == seconds


@given(st.sets(st.integers(0, 30), min_size=1))
def test_index_ranges_hold_exactly_the_indices(indices):
    runs = [list(map(int, run.split("-"))) for run in index_ranges(sorted(indices)).split(",")]
    assert [i for run in runs for i in range(run[0], run[-1] + 1)] == sorted(indices)
    assert len(runs) == sum(index - 1 not in indices for index in indices)
