import csv
import gzip
import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import AWKWARD, workbook, write

from empdata import InputError
from empdata.corpora.formats.any_file import read_table

ROWS = [{"id": "007", "story": AWKWARD}, {"id": "1e5", "story": "None"}, {"id": "x", "story": "NA"}]
PLAIN = [{"id": "1", "story": "Café; one, two"}, {"id": "2", "story": "b"}]


def read(path, **options):
    table = read_table(path, ["id", "story"], **options)
    ids, stories = table.columns[table.need("id")], table.columns[table.need("story")]
    return [{"id": key, "story": story} for key, story in zip(ids, stories, strict=True)]


def as_csv(rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows([list(rows[0]), *(row.values() for row in rows)])
    return text.getvalue()


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.csv", lambda frame, name: frame.to_csv(name, index=False)),
        ("indexed.csv", lambda frame, name: frame.to_csv(name)),
        ("a.tsv", lambda frame, name: frame.to_csv(name, sep="\t", index=False)),
        ("a.csv.gz", lambda frame, name: frame.to_csv(name, index=False)),
        ("a.jsonl", lambda frame, name: frame.to_json(name, orient="records", lines=True)),
        *(
            (f"{how}.json", lambda frame, name, how=how: frame.to_json(name, orient=how))
            for how in ("records", "columns", "index", "split")
        ),
        ("a.parquet", lambda frame, name: frame.to_parquet(name)),
        ("a.xlsx", lambda frame, name: frame.to_excel(name, index=False)),
    ],
)
def test_every_format_keeps_ids_and_texts_as_typed(name, save):
    save(pd.DataFrame(ROWS), name)
    assert read(name) == ROWS


@pytest.mark.parametrize(
    "content",
    [
        as_csv(PLAIN).encode("utf-8-sig"),
        as_csv(PLAIN).encode("cp1252"),
        as_csv(PLAIN, "\t").encode("utf-16"),
        as_csv(PLAIN).encode("utf-16-le"),
        as_csv(PLAIN, ";"),
        "sep=;\n" + as_csv(PLAIN, ";"),
        as_csv(PLAIN, lineterminator="\r"),
        "Stories, spring wave\n\nExported today\n" + as_csv(PLAIN) + ",\n\n",
        ' ID ,Story,\n1,"Café; one, two",\n\n ID ,Story,\n2,b,\n',
        'id, story\n1, "Café; one, two"\n2, b\n',
        json.dumps({"count": 2, "stories": PLAIN}),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(content):
    assert read(write("d[1].csv", content)) == PLAIN


CONTROLS = [chr(code) for code in (*range(9), *range(14, 32))]
cells = st.text(st.characters(codec="utf-8", exclude_characters=[*CONTROLS, "\ufeff"]), max_size=30)


@given(
    st.lists(cells, min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.booleans(),
)
def test_any_text_survives_any_csv_dialect(texts, delimiter, encoding, quote_all):
    rows = [{"id": f"0{number}", "story": text} for number, text in enumerate(texts)]
    content = as_csv(rows, delimiter, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    assert read(write("any.csv", content.encode(encoding))) == rows


@given(st.lists(cells, min_size=1, max_size=8), st.booleans())
def test_any_text_survives_json_lines(texts, escaped):
    rows = [{"id": f"0{number}", "story": text} for number, text in enumerate(texts)]
    assert read(write("any.jsonl", "\n".join(json.dumps(row, ensure_ascii=escaped) for row in rows))) == rows


@given(
    st.binary(max_size=200) | st.text('id,story"\n\t;[]{}:1', max_size=60).map(str.encode),
    st.sampled_from([b"", b"PAR1", b"PK\x03\x04", b"\x1f\x8b"]),
    st.sampled_from(["x.csv", "x.json"]),
)
def test_any_bytes_give_a_table_or_a_message_that_names_the_file(data, start, name):
    try:
        table = read_table(write(name, start + data), ["id"])
    except InputError as error:
        named = str(error)
    else:
        named = table.name
        assert all(len(column) == len(table.rows) for column in table.columns)
    assert named.startswith(name)


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.csv", 'id,story\n1,"two\nlines"\n2,a,b\n', "a.csv, row 3: there are 3 cells"),
        ("a.csv", 'id,story\n1,a\n2,"cut off', "a.csv, row 3: a quote is opened and never closed"),
        ("a.csv", 'id,story\n1,"No," she said\n', "a.csv, row 2: text follows a closing quote"),
        ("a.csv", b"id,story\n1,a\n2,\x81\n", "a.csv, line 3: these bytes are not text in UTF-8"),
        ("a.csv", "id,story,story\n1,a,b\n", 'columns 2, 3 are all called "story"'),
        ("a.csv", "\n\n", "a.csv is empty"),
        ("a.csv.gz", gzip.compress(b"id,story\n1,a\n", mtime=0)[:-6], "damaged or unfinished gzip"),
        ("a.jsonl", '{"id": 1}\n\n{"id": \n', "a.jsonl, line 4"),
        ("a.jsonl", '{"id": 1}\n{"story": "\\ud83d"}\n', "a.jsonl, line 2: 'story' holds half of an emoji"),
        ("a.json", '[{"id": 1, "id": 2}]', 'gives the key "id" two different values'),
        ("a.jsonl", '```json\n{"id": 1}\n```\n', "a.jsonl, line 1: ``` is Markdown"),
        ("a.json", "[" * 100_000, "nested"),
        ("a.xls", b"\xd0\xcf\x11\xe0...", "old .xls workbook"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_damaged_file_is_refused_with_its_place(name, content, said):
    with pytest.raises(InputError) as caught:
        read(write(name, content))
    assert said in str(caught.value)


def test_a_file_that_is_not_all_utf_8_says_how_it_was_read():
    (note,) = read_table(write("a.csv", "id,story\n1,é\n".encode() + b"2,\xe9\n")).notes
    assert note.startswith("a.csv is not UTF-8 and was read as Windows-1252")
    assert not read_table(write("b.csv", "id,story\n1,+AGE-\n")).notes


def test_a_tsv_without_quoting_keeps_its_quotes():
    assert read(write("a.tsv", 'id\tstory\n1\t"No," she said\n')) == [{"id": "1", "story": '"No," she said'}]


def test_a_late_odd_value_is_not_read_as_the_type_of_the_rows_before_it():
    rows = read(write("a.csv", "id,story\n" + "1,1\n" * 40_000 + "007,3.5\n"))
    assert rows[-1] == {"id": "007", "story": "3.5"}


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    table = read_table(write("a.csv", 'Title\n\nid,story\n1,"a\nb"\n\n2,c\n'), ["id"])
    assert list(table.rows) == [4, 6]
    assert "the header is row 3" in table.notes[0]


def test_the_sheet_with_the_columns_is_read_and_a_tie_is_asked_about():
    data = [["id", "story"], [1, "a"]]
    assert read(workbook(Notes=[["Read me"]], Data=data)) == [{"id": "1", "story": "a"}]
    with pytest.raises(InputError, match="--sheet"):
        read(workbook(One=data, Two=[["id", "story"], [2, "b"]]))
    assert read("book.xlsx", sheet="Two") == [{"id": "2", "story": "b"}]


def test_a_formula_without_a_result_is_not_read_as_empty():
    with pytest.raises(InputError, match="cell B2"):
        read(workbook(Data=[["id", "story"], [1, "=A2"]]))


def test_a_folder_gives_a_text_for_each_file_and_names_what_it_leaves():
    write("in/007.txt", "one")
    write("in/deep/b.md", "twö".encode("utf-16"))
    write("in/photo.png", b"\x89")
    table = read_table("in")
    assert table.columns == [["007", "deep/b"], ["one", "twö"]]
    assert "photo.png" in table.notes[0]


def test_a_stray_control_character_is_read_and_a_file_full_of_them_is_refused_with_its_line():
    story = "word " * 40 + "\x1b"
    assert list(read_table(write("stray.csv", f"text\n{story}\n"), ["text"]).columns[0]) == [story]
    assert list(read_table(write("old.csv", "text\na\n\x1a"), ["text"]).columns[0]) == ["a"]
    with pytest.raises(InputError, match=r"full\.csv, line 3: .*control characters"):
        read_table(write("full.csv", "text\na\n\x01\x02\x03\n"), ["text"])
