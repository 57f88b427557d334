import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcasekit.errors import UserError
from dcasekit.jobs.request import parse_request, shell_command, substitute

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("log/x.JOB.log", "log/x.7.log"),
        ("split4/JOB/wav.scp", "split4/7/wav.scp"),
        ("ark,scp:raw_fbank_train.JOB.ark,JOB.scp", "ark,scp:raw_fbank_train.7.ark,7.scp"),
        ("ali_JOB.gz", "ali_7.gz"),
        ("feats_JOB_JOB_DEV", "feats_7_7_DEV"),
        ("JOB_2.acc", "7_2.acc"),
        ("$[JOB-1]", "$[7-1]"),
    ],
)
def test_the_variable_is_replaced(text, expected):
    assert substitute(text, "JOB", 7) == expected


@pytest.mark.parametrize("text", ["N_JOBS", "$SLURM_JOB_ID", "JOB_NAME", "myJOB", "JOB2", "job"])
def test_other_names_are_kept(text):
    assert substitute(text, "JOB", 7) == text


def test_a_lower_case_variable_is_never_part_of_a_name():
    assert substitute("n_mels=n train.n.log", "n", 7) == "n_mels=7 train.7.log"


@given(st.lists(st.one_of(st.just(""), st.builds("{} {}".format, TEXT, TEXT)), min_size=1))
def test_words_with_whitespace_reach_the_program_unchanged(words):
    command = shell_command(["printf", r"'%s\0'", *words])
    printed = subprocess.run(["bash", "-c", command.encode()], capture_output=True, check=True)
    assert printed.stdout.decode().split("\0") == [*words, ""]


@given(st.permutations([["--gpu", "1"], ["--num_threads=3"], ["TASK=2:5"], ["--mem", "4G"]]))
def test_options_may_stand_on_either_side_of_the_range(parts):
    words = [word for part in parts for word in part]
    request = parse_request([*words, "TASK.log", "echo", "--gpu", "TASK=1:2"])
    assert request.options == {"gpu": "1", "num-threads": "3", "mem": "4G"}
    assert (list(request.numbers), request.threads) == ([2, 3, 4, 5], 3)
    assert request.task(4).command == "echo --gpu 4=1:2"


@given(st.lists(TEXT | st.sampled_from(["--num-threads", "--max-jobs-run", "J=1:2", "J", "2"])))
def test_any_command_line_is_understood_or_refused(arguments):
    try:
        request = parse_request(arguments)
    except UserError:
        return
    assert [request.log, *request.words] == arguments[-len(request.words) - 1 :]
    assert len({request.task(number).log for number in request.numbers}) == len(request.numbers)


def test_the_lowest_of_several_limits_holds():
    request = parse_request(["--max-jobs-run", "3", "--max-jobs-run", "10", "log", "true"])
    assert request.options["max-jobs-run"] == "3"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x.log", "expected a log file and a command"),
        ("JOB=1: x.JOB.log true", "not a range"),
        ("JOB=1:0 x.JOB.log true", "has 0 tasks"),
        ("JOB=1:999999999 x.JOB.log true", "a range needs 1 to"),
        ("A=1:2 B=1:2 A.B.log true", "second range"),
        ("JOB=1:2 N_JOBS.log true", "put JOB in its name"),
        ("--mem", "--mem needs a value"),
        ("--mem JOB=1:2 x.JOB.log true", "--mem needs a value"),
        ("--gpu --mem 1G x.log true", "--gpu needs a value"),
        ("--num-threads 0 x.log true", "whole number of at least 1"),
        ("--max-jobs-run many x.log true", "whole number of at least 1"),
        ("-V x.log true", "not an option of the form"),
    ],
)
def test_bad_command_lines(line, message):
    with pytest.raises(UserError, match=message):
        parse_request(line.split())
