"""Reference values are those of ../shared/data/README.md, computed there with the `krippendorff` package."""

import csv
import random
from pathlib import Path

import pandas as pd
import pytest
from kit import cli, configure, long_file, refused, run, shared, write

import empdata


def flags(flag, names):
    return [part for name in names for part in (flag, name)]


def one(*arguments):
    (row,) = run("agreement", *arguments)
    return row


def close(row, **expected):
    assert {key: row[key] for key in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("question", "ordinal", "interval"),
    [("empathy", 0.337954, 0.392366), ("event", 0.211319, 0.214479), ("emotion", 0.258658, 0.316105)],
)
def test_urdu_pairs_give_the_reference_values(question, ordinal, interval):
    arguments = [shared("urdu-pairs/ratings.csv"), *flags("--rater", [f"Person_{n}_{question}_score" for n in "1234"])]
    row = one(*arguments)
    assert (row["question"], row["level"], row["items"], row["raters"]) == (question, "ordinal", 291, 4)
    close(row, alpha=ordinal)
    close(one(*arguments, "--level", "interval"), alpha=interval)
    if question == "empathy":
        close(row, ppa=0.744177, exact=0.360825, within_1=0.772623)


@pytest.mark.parametrize(("question", "alpha", "agree"), [("EA", 0.513722, 981), ("IA", 0.385196, 898)])
def test_eaf_gives_the_reference_values(question, alpha, agree):
    row = one(
        shared("eaf/Humans_annotations_benchmark.csv"), *flags("--rater", [f"{question}_Human_{n}" for n in "12"])
    )
    assert (row["level"], row["within_1"]) == ("nominal", None)
    close(row, alpha=alpha, exact=agree / 1296, ppa=agree / 1296)


@pytest.mark.parametrize(
    ("name", "level", "alpha"), [("snow-rte", "nominal", 0.241479), ("popquorn", "ordinal", 0.286489)]
)
def test_crowd_sets_need_no_flags(name, level, alpha):
    row = one(shared(f"crowd/{name}.csv"))
    assert row["level"] == level
    close(row, alpha=alpha)


def test_a_sheet_of_ratings_stored_as_text_gives_its_published_alpha():
    row = one(shared("exports/fluency-wide.xlsx"), *flags("--rater", [f"{n:03}" for n in range(1, 11)]))
    close(row, alpha=0.548901, items=300, ratings=1920)


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN", "."])
def test_a_gap_is_no_category(gap):
    close(one(long_file("1231", "12.1", ".231", gap=gap), "--level", "nominal"), alpha=1, ratings=10)


def test_without_variance_alpha_is_undefined_and_says_why():
    row = one(long_file("4441", "444."))
    assert (row["alpha"], row["alpha_ci"], row["exact"]) == (None, None, 1)
    assert "every pairable rating is 4" in row["note"]
    assert "undefined" in cli("agreement", "ratings.csv").out


def test_without_an_item_rated_twice_everything_is_undefined():
    row = one(long_file("12..", "..34"))
    assert [row[key] for key in ("alpha", "ppa", "exact", "within_1")] == [None] * 4
    assert "no item has two ratings" in row["note"]


def test_skew_is_explained():
    row = one(long_file("222222", "222222", "222223"))
    close(row, alpha=0, exact=8 / 9)
    assert "skewed" in row["note"]


def test_a_negative_alpha_is_not_clipped():
    row = one(long_file("1234", "4321"), "--level", "interval")
    close(row, alpha=-0.75)
    assert "reversed the scale" in row["note"]


def test_repeated_rows_count_once_and_are_counted():
    result = cli("agreement", long_file("1231", "1321"), "ratings.csv", "--level", "nominal", "--json")
    close(result.json[0], alpha=0.3, ratings=8)
    assert "8 repeated ratings counted once" in result.err


def test_two_answers_by_one_rater_name_both_rows():
    message = refused("agreement", write("r.csv", "item,rater,value\na,x,1\na,y,2\na,x,3\n"))
    assert 'r.csv, rows 2, 4: rater "x" gives item "a" different answers' in message


@pytest.mark.parametrize("how", [["--scale", "1,4"], ["--protocol", "empathic-similarity"], []])
def test_a_value_off_the_scale_names_its_rows(study, how):
    path = write("r.csv", "item,rater,empathy\na,x,1\na,y,5\nb,x,5\nb,y,0\n")
    message = refused("agreement", path, "--value", "empathy", *how)
    assert 'r.csv, rows 3, 4: empathy is "5", but the scale runs from 1 to 4' in message
    assert "r.csv, row 5" in message


@pytest.mark.parametrize(
    ("rows", "more", "said"),
    [
        ("a,x,1\na,y,two\nb,x,2", [], 'row 3: value is "two", but most answers are numbers'),
        ("a,x,low\na,y,high", ["--level", "ordinal"], "Words have no order"),
        ("a,x,1\n,y,2", [], "row 3: a rating has no item"),
        ('a,x,"1,250"\na,y,900', [], "could mark decimals or thousands"),
        ("a,x,-1\na,y,2", ["--level", "ratio"], "no negatives"),
        ("a,x,NA\na,y,", [], "is missing"),
        ("a,x,1", ["--value", "valu"], 'Did you mean "value"?'),
        ("a,x,1", ["--scale", "4,1"], "--scale takes"),
        ("a,x,1", ["--level", "likert"], "the levels are"),
        ("a,x,1", ["--split", "test"], "no split column"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(rows, more, said):
    assert said in refused("agreement", write("r.csv", f"item,rater,value\n{rows}\n"), *more)


def test_ppa_uses_the_given_scale_and_the_output_says_which():
    path = write("r.csv", "item;rater;value\na;x;2\na;y;2,5\nb;x;3\nb;y;3\n")
    close(one(path), ppa=1 - 0.25 / 1)
    close(one(path, "--scale", "1,5"), ppa=1 - 0.25 / 4)
    assert "scale 2 to 3 (the range seen" in cli("agreement", path).err


def test_a_protocol_orders_words():
    words = {"1": "Strongly disagree", "2": "disagree", "3": "Agree", "4": "Strongly agree"}
    frame = pd.read_csv(long_file("12344", "22431"), dtype=str)
    worded = empdata.agreement(frame.assign(value=frame["value"].map(words)), protocol="empathic-similarity")
    assert worded["alpha"][0] == one("ratings.csv")["alpha"]


def test_none_among_words_is_an_answer_and_case_is_not():
    close(one(write("r.csv", "item,rater,value\na,x,None\na,y,none\nb,x,Some\nb,y,SOME\nc,x,NA\n")), alpha=1, ratings=4)


def test_several_questions_and_splits_each_get_a_row():
    path = write("r.csv", "pair,who,split,a,b\n1,x,test,1,1\n1,y,test,1,2\n2,x,train,2,3\n2,y,train,3,3\n")
    arguments = ["agreement", path, "--item", "pair", "--rater", "who", "--value", "a", "--value", "b"]
    rows = [(row["split"], row["question"], row["exact"]) for row in run(*arguments)]
    assert rows == [
        ("all", "a", 0.5),
        ("all", "b", 0.5),
        ("train", "a", 0),
        ("train", "b", 1),
        ("test", "a", 1),
        ("test", "b", 0),
    ]
    assert [row["split"] for row in run(*arguments, "--split", "test")] == ["test", "test"]


def test_a_dataframe_long_or_wide_gives_the_files_figures_in_any_row_order():
    frame = pd.read_csv(long_file("123321412...", "1233224125.3", ".3332342251.", "12332441251."))
    wide = frame.pivot(index="item", columns="rater", values="value")
    expected = one("ratings.csv")
    for result in (empdata.agreement(frame.sample(frac=1, random_state=1)), empdata.agreement(wide, rater=list(wide))):
        assert result.iloc[0][["alpha", "alpha_ci", "ppa"]].tolist() == [
            expected[key] for key in ("alpha", "alpha_ci", "ppa")
        ]


@pytest.mark.parametrize(
    ("method", "labels", "uncertainty"),
    # 1 1 4 has a standard deviation of √3, so a standard error of 1.
    [
        ("mean", [2, 2.5, 3], [1, 1.5, None]),
        ("median", [1, 2.5, 3], [1, 1.5, None]),
        ("majority", [1, None, 3], [1 / 3, 0.5, 0]),
    ],
)
def test_labels_match_arithmetic_in_any_row_order(method, labels, uncertainty):
    header, *lines = long_file("113", "14.", "4..").read_text().splitlines()
    for seed in range(3):
        random.Random(seed).shuffle(lines)
        counts = run(
            "aggregate", write("r.csv", "\n".join([header, *lines])), "--method", method, "--out", "labels.csv"
        )
        rows = list(csv.DictReader(Path("labels.csv").read_text().splitlines()))
        assert [float(row["label"]) if row["label"] else None for row in rows] == labels
        assert [float(row["uncertainty"]) if row["uncertainty"] else None for row in rows] == pytest.approx(uncertainty)
        assert [(row["item"], row["ratings"]) for row in rows] == [("i0", "3"), ("i1", "2"), ("i2", "1")]
        assert counts["ties"] == labels.count(None)


def test_words_get_a_vote_and_stay_text_in_a_spreadsheet():
    path = write("r.csv", "item,rater,value\n=1+1,x,@yes\n=1+1,y,@yes\n007,x,no\n")
    assert "no mean" in refused("aggregate", path, "--method", "mean")
    assert "overwrite" in refused("aggregate", path, "--out", path)
    run("aggregate", path, "--out", "labels.csv")
    assert [line.split(",")[:3] for line in Path("labels.csv").read_text().splitlines()[1:]] == [
        ["007", "value", "no"],
        ["'=1+1", "value", "'@yes"],
    ]


def test_a_row_of_totals_is_not_an_item():
    path = write("r.csv", "item,a,b\nx,1,2\ny,2,2\nTotal,3,4\n")
    assert 'row 4: "Total" looks like a row of totals' in refused("agreement", path, "--rater", "a", "--rater", "b")


def test_look_alike_spellings_are_one_item_and_one_number():
    close(one(write("r.csv", "item,rater,value\ncafé a,x,１\ncafe\u0301\xa0a,y,1\nb,x,2\nb,y,2\n")), items=2, alpha=1)


@pytest.mark.parametrize("own", ["emosync-data", "one-that-is-gone"])
def test_a_named_protocol_reads_a_file_though_the_studys_own_is_a_survey_or_missing(study, own):
    configure(study, protocol=own)
    write("ratings.csv", "item,rater,empathy\na,x,1\na,y,1\nb,x,3\nb,y,3\n")
    (row,) = run("agreement", "ratings.csv", "--value", "empathy", "--protocol", "empathic-similarity")
    assert (row["level"], row["alpha"]) == ("ordinal", 1)
