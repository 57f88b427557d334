import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write

from dcasekit.data import lists
from dcasekit.data.keys import NameIndex, from_word, to_word
from dcasekit.data.labels import Event
from dcasekit.data.tables import FILE, read_table
from dcasekit.errors import UserError

EVENTS = {"a.wav": [Event(0.5, 1.25, "Dog"), Event(2.0, 3.0, "Cat")], "b.wav": []}


def events(tmp_path, text):
    return lists.events_in(lists.read_event_rows(write(tmp_path / "list.csv", text)))


@pytest.mark.parametrize(
    "text",
    [
        "a.wav\t0.5\t1.25\tDog\na.wav\t2\t3\tCat\nb.wav\n",
        "filename\tonset\toffset\tevent_label\r\na.wav\t0.5\t1.25\tDog\r\na.wav\t2\t3\tCat\r\nb.wav\t\t\t",
        "```csv\nName,mine\nfile,start,end,class\n a.wav,0.5,1.25,Dog\na.wav,2,3,Cat\nb.wav\n```\n",
        "b.wav\na.wav,0.5,1.25,Dog\na.wav,2,3,Cat\n",
        "\ufeffFile Name;Start (s);End (s);Label\na.wav;0,5;1,25;Dog\n"
        ";;;\na.wav;2;3;Cat\nb.wav;;;\n",
        "My events\n\nlabel,note,OFFSET,onset,file\n"
        ' Dog ,"x, y",1.25,0.5,a.wav\nCat,,3,2,a.wav\n,,,,b.wav',
        "filename|onset|offset|label\ra.wav|0.5|1.25|Dog\r"
        "filename|onset|offset|label\ra.wav|2|3|Cat\rb.wav",
    ],
)
def test_a_table_is_the_same_however_it_was_saved(tmp_path, text):
    assert events(tmp_path, text) == EVENTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.wav\t0\t1\tDog\na.wav\tsoon\t1\tDog\n", "list.csv:2: the onset 'soon'"),
        ("a.wav\tnan\t1\tDog\n", "list.csv:1: the onset 'nan'"),
        ("a.wav\t0\t1e12\tDog\n", "list.csv:1: the offset '1e12'"),
        ("a.wav\t2\t1\tDog\n", "list.csv:1: the offset 1 lies before"),
        ("a.wav\t0\t1\n", "list.csv:1: the label is empty"),
        ("a.wav,0,5,1,25,Dog\n", "list.csv:1: '25' is one cell too many"),
        ("a.wav\t0\t1\tDog\n\nb.wav\t0\t1\tdog\n", "list.csv:3: 'dog' is also written 'Dog'"),
        ("filename,onset,offset,kind\n", "list.csv:1: no column is called 'label', among .*'kind'"),
        ("filename\na.wav\n", "list.csv:1: no column is called 'onset'"),
        ("filename,onset,start,offset,label\n", "'onset' and 'start' could each be the onset"),
        (
            "a.wav,0,1,Dog\nfilename,onset,offset,label\n",
            "list.csv:1: a clip stands above the header",
        ),
        ('a.wav,0,1,"Dog\nb.wav,0,1,Cat\n', "list.csv:1: a quote is not closed"),
        ("a.wav,0,1,Dog\nb.wav,0,1,Café".encode("latin-1"), "list.csv:2: not UTF-8"),
        ("a.wav,0,1,Dog".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_table_is_named_with_its_line_and_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        events(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "filename\tevent_labels\na.wav\tDog,Cat\n",
        "a.wav\tDog;Cat;Dog\n",
        "a.wav;Dog,Cat\n",
        "a.wav,Dog;Cat\n",
        "filename,labels\na.wav,Dog,Cat\n",
        "filename,label\na.wav,Dog\na.wav,Cat\n",
    ],
)
def test_weak_labels_are_the_same_however_they_are_joined(tmp_path, text):
    rows = read_table(write(tmp_path / "weak.csv", text), [FILE, lists.TAGS])
    assert lists.tags_in(rows) == {"a.wav": ["Cat", "Dog"]}


CELLS = st.text("ab é,;|\t\n\"'#$", min_size=1, max_size=8).map(str.strip).filter(bool)


@given(
    st.dictionaries(CELLS.map(" {}.wav".format), st.tuples(CELLS, CELLS), min_size=1),
    st.sampled_from("\t,;|"),
)
def test_whatever_csv_writes_is_read_back(tmp_path_factory, clips, separator):
    text = io.StringIO()
    rows = [(name, *captions) for name, captions in clips.items()]
    csv.writer(text, delimiter=separator).writerows(
        [("file_name", "caption_1", "caption_2"), *rows]
    )
    path = write(tmp_path_factory.getbasetemp() / "captions.csv", text.getvalue())
    found = lists.captions_in(read_table(path, [FILE, lists.CAPTIONS]))
    assert found == {name: list(captions) for name, captions in clips.items()}


@given(st.text(min_size=1))
def test_any_name_becomes_one_word_and_comes_back(name):
    assert to_word(name).split() == [to_word(name)]
    assert from_word(to_word(name)) == name


def test_names_are_matched_despite_a_prefix_where_that_is_unambiguous():
    index = NameIndex(["audio/a.wav", "x/b.wav", "y/b.wav", " c.wav", "Rain.wav", "rain.wav"])
    assert index.candidates("a.wav") == index.candidates("C:\\tut\\audio\\a.wav") == ["audio/a.wav"]
    assert index.candidates("b.wav") == ["x/b.wav", "y/b.wav"]
    assert index.candidates("/data/y/b.wav") == ["y/b.wav"]
    assert index.candidates("z/b.wav") == []
    assert index.candidates("c.wav") == [" c.wav"]
    assert index.candidates("dir/rain.wav") == ["rain.wav"]
    assert len(index.candidates("RAIN.WAV")) == 2
