"""Counts, lists of ratings, models' files and attributes. The ratings are invented, and the alphas `krippendorff`'s."""

import json

import krippendorff
import pytest
from kit import cli, refused, run, write
from rating_layouts import lines, reference_alpha, table

from empdata.commands.rating_files import read

COUNTS = [[4, 1, 0], [0, 3, 2], [0, 0, 5], [4, 0, 1], [2, 2, 1], [0, 5, 0], [1, 4, 0], [0, 1, 4]]
COUNTS_ALPHA = pytest.approx(krippendorff.alpha(value_counts=COUNTS, level_of_measurement="nominal"))


def write_counts(header=("item", "agree", "no", "disagree"), counts=COUNTS):
    return table("counts.csv", header, [(101 + 7 * index, *row) for index, row in enumerate(counts)])


@pytest.mark.parametrize("item_name", ["item", "image"])
def test_counts_keep_every_category(item_name):
    (row,) = run("agreement", write_counts([item_name, "agree", "no", "disagree"]), "--layout", "counts")
    assert (row["alpha"], row["ratings"], row["raters"]) == (COUNTS_ALPHA, 40, None)


def test_counts_with_unequal_totals():
    counts = [[3, 0], [1, 1], [0, 6], [2, 1]]
    path = write_counts(["item", "yes", "no", "total"], [[*row, sum(row)] for row in counts])
    expected = krippendorff.alpha(value_counts=counts, level_of_measurement="nominal")
    assert run("agreement", path, "--layout", "counts")[0]["alpha"] == pytest.approx(expected)


@pytest.mark.parametrize("cell", ["1.5", "-1", "two"])
@pytest.mark.parametrize(("flags", "expected"), [([], '"n_a" may not'), (["--value", "n_*"], "row 2: the count of a")])
def test_invalid_count_is_refused(cell, flags, expected):
    path = write_counts(["item", "n_a", "n_b", "n_c"], [[cell, 1, 0], *COUNTS])
    assert expected in refused("agreement", path, "--layout", "counts", *flags)


def test_huge_counts_are_refused():
    path = write_counts(counts=[[2_000_000_000, 0, 1]])
    assert "2,000,000,001 ratings" in refused("agreement", path, "--layout", "counts")


@pytest.mark.parametrize("flags", [["--layout", "rater-columns"], ["--rater", "n_*"]])
def test_counts_are_no_raters(flags):
    path = write_counts(["item", "n_a", "n_b", "n_c"])
    assert "--layout counts" in refused("agreement", path, *flags).splitlines()[-1]
    assert run("agreement", path, *flags, "--scale", "0,5")[0]["raters"] == 3


def test_nearly_equal_totals_are_counts():
    path = write_counts(["item", "a", "b", "c"], [*COUNTS, *COUNTS, [0, 4, 0], [6, 0, 0]])
    assert "counts of ratings" in refused("agreement", path, "--layout", "rater-columns")


LISTS = [{"post": index // 2, "reply": index % 2, "warm": [index, index, 2], "clear": [1, index]} for index in range(4)]


def test_lists_of_unequal_length():
    rows = run("agreement", lines("r.jsonl", LISTS), "--layout", "anonymous", "--value", "warm", "--value", "clear")
    assert [(row["items"], row["ratings"]) for row in rows] == [(4, 12), (4, 8)]


def test_numbered_lists_stay_apart_across_files():
    paths = lines("a.jsonl", LISTS), lines("b.jsonl", LISTS)
    assert run("agreement", *paths, "--layout", "anonymous", "--value", "warm")[0]["items"] == 8


def test_lists_under_a_coarse_item_are_refused():
    path = lines("r.jsonl", LISTS)
    assert 'differ in "reply"' in refused(
        "agreement", path, "--layout", "anonymous", "--item", "post", "--value", "warm"
    )


def test_list_with_repeats_is_no_set():
    path = write("r.csv", 'item,rater,value\ns1,a,"[1, 1, 2]"\ns1,b,"[1, 2, 2]"\n')
    assert "no repeats" in refused("agreement", path)


def test_coarse_item_without_raters_is_named():
    path = table("r.csv", ["item", "system", "value"], [(at // 4, "AB"[at // 2 % 2], at % 3) for at in range(12)])
    assert 'differ in "system"' in refused("agreement", path, "--layout", "anonymous")
    result = cli("agreement", path, "--layout", "anonymous", "--item", "item", "--json")
    assert result.json[0]["items"] == 3
    assert 'differ in "system"' in result.err


def test_columns_select_a_list_of_records():
    ratings = [{"item": item, "rater": rater, "value": item} for item in (1, 2) for rater in "ab"]
    path = write("r.json", json.dumps({"ratings": ratings, "raters": [{"rater": "a"}, {"rater": "b"}]}))
    assert run("agreement", path)[0]["ratings"] == 4


@pytest.mark.parametrize(("code", "cell"), [("n/a*", "N/A (no error)"), ("*skip*", "was skipped"), ("*", "*")])
def test_missing_pattern(code, cell):
    path = write("r.csv", f"item,rater,value\ns1,a,1\ns1,b,1\ns2,a,2\ns2,b,2\ns2,c,{cell}\n")
    assert run("agreement", path, "--missing", code)[0]["ratings"] == 4


PEOPLE = [
    (f"s{item}", rater, "AB"[item % 2], 1 + (item + len(rater)) % 4) for item in range(12) for rater in ("a", "bo")
]


@pytest.fixture
def paths():
    judge = [(f"s{item}", 1 + item % 4, 0.75) for item in range(16)]
    people = table("people.csv", ["item", "rater", "system", "value"], PEOPLE)
    return [people, table("runs/gpt-4.1.csv", ["item", "value", "confidence"], judge)]


@pytest.mark.parametrize(
    "command",
    [
        ["agreement"],
        ["estimate"],
        ["sample-audit", "--budget", "4", "--out", "a.csv"],
        ["aggregate", "--assist"],
        ["report"],
    ],
    ids=lambda command: command[0],
)
def test_stem_names_the_model(paths, command):
    result = cli(*command, *paths, "--model-rater", "gpt-4.1")
    assert result.code == 0, result.err
    assert "40 ratings of 16 items by 3 raters" in result.err
    assert "--model-rater gpt-4.1" in refused(*command, *paths)


def test_stem_names_the_imported_model(study, paths):
    assert run("import", "ratings", *paths, "--model-rater", "gpt-4.1")["added"] == 40
    expected = reference_alpha([(item, rater, value) for item, rater, _, value in PEOPLE], "ordinal")
    assert run("agreement")[0]["alpha"] == pytest.approx(expected)


def test_attribute_comes_from_the_other_file(paths):
    table(paths[1], ["item", "value"], [(f"s{item}", 2) for item in range(12)])
    ratings = read(paths, {}, ["system"], model_rater="gpt-4.1")
    assert [ratings.has("group", group).sum() for group in "AB"] == [18, 18]


def test_attribute_of_unknown_item_is_refused(paths):
    write(paths[1], "item,value\nnew,2\n")
    assert "row 2: --by needs system" in refused("estimate", *paths, "--model-rater", "gpt-4.1", "--by", "system")


def test_confidence_is_a_models_probability(paths):
    assert read(paths, {}, model_rater="gpt-4.1").about["confidence"].dropna().tolist() == [0.75] * 16


def test_confidence_above_one_is_named(paths):
    write(paths[1], "item,value,confidence\ns1,2,85\n")
    assert 'row 2: confidence is "85"' in " ".join(read(paths, {}, model_rater="gpt-4.1").notes)


@pytest.mark.parametrize("name", ["confidence", "soft_label.1", "number of annotations"])
def test_statistic_is_no_rater(name):
    path = write("r.csv", f"item,ann,bo,{name}\ns1,1,1,0.5\ns2,2,2,1\n")
    assert run("agreement", path, "--layout", "rater-columns")[0]["raters"] == 2
