import csv
import itertools
import random
import string

import pytest

from dcasekit.captions.metrics import ptb
from dcasekit.captions.metrics.ptb import exact_tokens, near_tokens
from dcasekit.captions.metrics.tokens import one_line, stanford_tokens, tokenize

WORDS = [
    *("a", "i", "o", "x", "xx", "d", "n", "y", "the", "he", "they", "dog", "dogs", "café", "über"),
    *("do", "ca", "wo", "no", "fig", "art", "ol", "li", "cont", "em", "til", "tis", "cause", "pro"),
    *("anti", "wav", "com", "www", "pty", "mfg", "ltd", "lrb", "colour", "grey", "cap", "more"),
    *("3", "12", "345", "6789", "3.5", "1,000", "10:30", "3rd", "mp3", "90s"),
    *sorted(ptb.TWO_WORDS),
]
ABBREVIATIONS = sorted(ptb.ABBREVIATIONS | ptb.ABBREVIATIONS_IF_CAPITALISED)
BEFORE = ['"', "(", ",", "'", "-", ".", "$", "<"]
CLITICS = ["'s", "n't", "'re", "'ve", "'ll", "'d", "'m", "'", "s'", "'S"]
AFTER = [*'.....,,;:?!")-', "..", "...", "....", "--", "?!", "%"]
JOINS = [*"--,,./'&", " "]


def random_caption(rng):
    def sometimes(chance, choices):
        return rng.choice(choices) if rng.random() < chance else ""

    def word():
        letters = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(1, 6)))
        text = rng.choice([*rng.choices(WORDS, k=3), rng.choice(ABBREVIATIONS), letters])
        return rng.choice([text, text, text.title(), text.upper()])

    def chunk():
        core = word() + (rng.choice(JOINS) + word() if rng.random() < 0.2 else "")
        core = sometimes(0.1, BEFORE) + core + sometimes(0.2, CLITICS)
        return sometimes(0.95, [core]) + sometimes(0.4, AFTER) + sometimes(0.1, AFTER)

    return one_line(" ".join(chunk() for _ in range(rng.randint(1, 4))))


def disagreements(captions):
    answers = zip(captions, map(exact_tokens, captions), stanford_tokens(captions), strict=True)
    return [(caption, ours, theirs) for caption, ours, theirs in answers if ours != theirs]


@pytest.mark.parametrize(
    ("caption", "tokens"),
    [
        ("A dog barks, twice.", "a dog barks twice"),
        ("The man's two-stroke engine won't start!", "the man 's two-stroke engine wo n't start"),
        ('He cannot say "hello" (in 3.5 s)...', "he can not say hello -lrb- in 3.5 s -rrb-"),
        ("Engines rev. Cars pass the car wash.", "engines rev. cars pass the car wash"),
        (" . ", ""),
    ],
)
def test_ordinary_captions_need_no_java(programs, caption, tokens):
    assert tokenize([caption]) == {caption: tokens}


def test_every_clotho_caption_matches_the_jar(java, shared):
    captions = set()
    for path in shared.glob("clotho/*/clotho_captions_*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            captions.update(one_line(cell) for row in [*csv.reader(file)][1:] for cell in row[1:])
    assert len(captions) > 29_000
    assert disagreements(sorted(captions)) == []


@pytest.mark.parametrize("seed", range(2))
def test_whatever_python_answers_is_the_jars_answer(java, seed):
    rng = random.Random(seed)
    captions = [random_caption(rng) for _ in range(60_000)]
    answered = [caption for caption in captions if exact_tokens(caption) is not None]
    assert 20_000 < len(answered) < 50_000
    assert disagreements(answered) == []
    assert [each for each in answered if near_tokens(each) != exact_tokens(each)] == []


def test_no_short_abbreviation_is_overlooked(java):
    spellings = (itertools.product(string.ascii_lowercase, repeat=length) for length in (2, 3))
    words = ["".join(letters) for letters in itertools.chain(*spellings)] + ABBREVIATIONS
    captions = [f"{form}." for word in words for form in (word, word.title(), word.upper())]
    assert disagreements([each for each in captions if exact_tokens(each) is not None]) == []


def test_unusual_captions_go_to_the_jar_and_ignore_their_neighbours(java):
    expected = {
        "Track no.": "track no",
        "5 dogs & 100% İ": "5 dogs & 100 % i\u0307",
        "<a b='open": "< a b = open",
        "closed'> then\x85more\u2028text ||| here": "closed > then more text here",
        "Plan B.": "plan b.",
        "The \ud83d end": "the end",
        "\U0001f415": "",
    }
    assert stanford_tokens(list(expected)) == list(expected.values())
    assert tokenize(expected) == expected
