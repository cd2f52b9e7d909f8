"""One id or group that a file spells in two ways. The ratings are invented."""

import pytest
from kit import refused, run, write

ROWS = "s1,ann,base,1\ns1,bo,base,1\ns2,ann,base,2\ns2,bo,base,2\ns3,ann,new,3\ns3,bo,new,4\n"


def write_ratings(old, new):
    return write("r.csv", "item,rater,system,value\n" + ROWS.replace(old, new, 1))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("ann", "ann."),
        ("ann", "ａｎｎ"),
        ("ann", "\x1b[31mann\x1b[0m"),
        ("s1", "s１"),
        ("s1", "s1."),
        ("s1", "s1\u200b"),
    ],
)
def test_id_spellings_merge(old, new):
    (row,) = run("agreement", write_ratings(old, new))
    assert (row["items"], row["raters"]) == (3, 2)


@pytest.mark.parametrize("spelling", ["Base", "base.", "ｂａｓｅ"])
def test_group_spellings_merge(spelling):
    rows = run("agreement", write_ratings("base", spelling), "--by", "system")
    assert sorted(row["ratings"] for row in rows) == [2, 4, 6]


def test_text_items_keep_final_period():
    path = write("r.csv", "item,value\nYes,1\nYes,1\nYes.,2\nYes.,2\n")
    assert run("agreement", path, "--layout", "anonymous")[0]["items"] == 2


@pytest.mark.parametrize("marker", ["#REF!", "#N/A", "NaN"])
def test_missing_value_is_no_id(marker):
    assert f'row 2: the item is "{marker}"' in refused("agreement", write_ratings("s1", marker))
