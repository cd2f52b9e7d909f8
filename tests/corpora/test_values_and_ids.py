"""Answers and ids as spreadsheets and people rewrite them. The ratings are invented."""

import pytest
from kit import cli, long_file, refused, run, workbook, write
from rating_layouts import table

import empdata


def rated(*pairs):
    """Two raters' answers to each item."""
    rows = [
        (f"i{item}", rater, value) for item, pair in enumerate(pairs) for rater, value in zip("xy", pair, strict=True)
    ]
    return table("r.csv", ["item", "rater", "value"], rows)


SCALE = [(point, point) for point in (1, 2, 3, 4, 5)]


@pytest.mark.parametrize("codes", [["9"], ["-9"], ["99"], ["-999"], ["8", "9"], ["-99", "999"], ["97", "98", "99"]])
def test_a_code_far_from_the_answers_is_refused_until_it_is_declared_or_on_the_scale(codes):
    path = rated(*SCALE, *((code, 3) for code in codes))
    flags = [f"--missing={code}" for code in codes]
    assert " ".join(flags) in refused("agreement", path)
    assert run("agreement", path, *flags)[0]["alpha"] == 1
    assert run("agreement", path, "--scale=-999,999")[0]["ratings"] == 10 + 2 * len(codes)
    assert empdata.agreement(path, missing=list(map(int, codes)))["alpha"][0] == 1


@pytest.mark.parametrize("odd", [-1, 34])
def test_an_answer_that_may_be_a_code_or_a_slip_counts_and_is_named(odd):
    result = cli("agreement", rated(*SCALE * 4, (odd, 3)), "--json")
    assert result.json[0]["ratings"] == 42
    assert f'r.csv, row 42: value is "{odd}"' in result.err
    assert f"--missing={odd}" in result.err


@pytest.mark.parametrize("points", [range(1, 10), range(-3, 4), (-1, 1), (-2, -1, 1, 2), (0, 25, 50, 75, 99)])
def test_a_whole_scale_raises_no_doubt(points):
    result = cli("agreement", rated(*[(point, point) for point in points] * 8))
    assert (result.code, "--missing" in result.err) == (0, False)


def test_a_code_with_a_label_is_declared_by_its_number():
    path = rated(("1 - Low", "1 - Low"), ("2 - High", "2 - High"), ("9 - Don't know", "2 - High"))
    assert run("agreement", path, "--missing", "9")[0]["ratings"] == 5


@pytest.mark.parametrize(
    "spelling", ["4 - Agree", "4. Agree", "4) Agree", "(4) Agree", "4 = Agree", "Agree (4)", "4 Agree"]
)
@pytest.mark.parametrize("flags", [[], ["--protocol", "empathic-similarity"]])
def test_a_labelled_point_is_its_number(spelling, flags):
    assert run("agreement", rated((spelling, 4), (1, 1), (2, 2)), *flags)[0]["alpha"] == 1


def test_categories_that_start_with_a_number_stay_categories():
    (row,) = run("agreement", rated(("1 day", "1 week"), ("2 days", "2 days"), ("18-24", "18-24")))
    assert (row["level"], row["exact"]) == ("nominal", pytest.approx(2 / 3))
    assert "other rows have" in refused("agreement", rated(("1 - Low", "1 - High"), ("2 - Mid", "2 - Mid")))


@pytest.mark.parametrize("pair", [("TRUE", "FALSE"), ("Yes", "no"), ("WAHR", "FALSCH"), ("1.0", "0.0")])
def test_true_and_false_are_one_and_zero(pair):
    assert run("agreement", rated((pair[0], 1), (pair[1], 0)))[0]["alpha"] == 1


def test_numbers_from_one_rater_and_words_from_the_others_are_refused():
    rows = [
        (item, rater, value)
        for item, word in enumerate(("low", "high"), 1)
        for rater, value in zip("xyz", (word, word, item), strict=True)
    ]
    assert "other raters answer in words" in refused("agreement", table("r.csv", ["item", "rater", "value"], rows))


@pytest.mark.parametrize(
    ("first", "second"), [("a, b", "B,a"), ("a|b", "b | a"), ("a+b", "b+a"), ('["a", "b"]', "['b', 'a']")]
)
def test_the_same_choices_in_another_order_agree(first, second):
    assert run("agreement", rated((first, second), ("c", "c")))[0]["alpha"] == 1


def test_the_separator_settles_what_a_file_cannot_show():
    path = rated(("1,3", "3,1"), ("2", "2"))
    assert "unless --separator" in cli("agreement", path).err
    assert run("agreement", path, "--separator", ",")[0]["alpha"] == 1
    assert 'pass --separator ";"' in cli("agreement", rated(("a;b", "a"), ("b", "b"))).err
    assert run("agreement", rated(("a;b", "b;a"), ("c", "c")), "--separator", "")[0]["exact"] == 0.5


def test_rankings_keep_their_order():
    assert run("agreement", rated(("a,b,c", "a,b,c"), ("c,b,a", "a,b,c")))[0]["exact"] == 0.5


@pytest.mark.parametrize(
    "footer",
    [
        "Average,2.25,2.5",
        ",2.25,2.5",
        "Mittelwert,2.25,2.5",
        "Sum,9,10\nMean,2.25,2.5",
        "Total,9,10\nN,4,4\nKappa,0.67,",
    ],
)
def test_rows_that_sum_up_a_table_are_left_out_and_named(footer):
    path = write("r.csv", f"item,a,b\nw,1,1\nx,2,3\ny,2,2\nz,4,4\n\n{footer}\n")
    result = cli("agreement", path, "--rater", "a", "--rater", "b", "--json")
    assert (result.json[0]["items"], result.json[0]["exact"]) == (4, 0.75)
    assert "sums up the rows above" in result.err


def test_whole_means_are_known_by_the_standard_deviations_under_them():
    path = write("r.csv", "a,b\n1,2\n2,1\n3,3\n6,6\n3,3\n2.16,2.16\n")
    assert run("agreement", path, "--rater", "a", "--rater", "b")[0]["items"] == 4


def test_a_last_item_with_half_a_point_is_an_item():
    assert run("agreement", write("r.csv", "a,b\n1,1\n2,3\n4.5,4\n"), "--rater", "a", "--rater", "b")[0]["items"] == 3


def test_a_workbooks_failed_formula_is_a_gap_with_its_row():
    result = cli("agreement", workbook(Data=[("item", "rater", "value"), (1, "x", 1), (1, "y", "#REF!"), (1, "z", 2)]))
    assert "A formula failed in book.xlsx, row 3" in result.err


def ids(*rows):
    return table("r.csv", ["item", "rater", "value"], [(item, rater, at // 2) for at, (item, rater) in enumerate(rows)])


@pytest.mark.parametrize(("first", "second"), [("7", "7.0"), ("S1", "s1"), ("a b", "a\nb")])
def test_two_spellings_of_an_id_from_different_raters_are_one_item_and_the_output_says_so(first, second):
    result = cli("agreement", ids((first, "x"), (second, "y"), ("z", "x"), ("z", "y")), "--json")
    assert (result.json[0]["items"], result.json[0]["alpha"]) == (2, 1)
    assert "count as one item" in result.err


@pytest.mark.parametrize(("first", "second"), [("7", "007"), ("1", "1.0"), ("aB", "Ab")])
def test_two_spellings_that_one_rater_has_both_rated_are_two_items(first, second):
    result = cli("agreement", ids((first, "x"), (first, "y"), (second, "x"), (second, "y")), "--json")
    assert (result.json[0]["items"], result.json[0]["alpha"]) == (2, 1)
    assert "count as different items" in result.err


def test_a_raters_name_in_two_spellings_is_one_rater():
    assert run("agreement", ids(("a", "Ann"), ("a", "bo"), ("b", "ann"), ("b", "bo")))[0]["raters"] == 2


@pytest.mark.parametrize(
    "names",
    [
        ["1.23457E+19", "1.23457E+19", "1.23458E+19", "1.23458E+19"],
        ["12345678901234567891", "1.23456789012346e+19", "22345678901234567891", "2.23456789012346e+19"],
        ["12345678901234500000"] * 10,
    ],
)
def test_ids_that_a_spreadsheet_rounded_are_refused(names):
    assert "spreadsheet has rounded" in refused("agreement", ids(*zip(names, "xy" * 5, strict=False)))


def test_long_ids_that_are_whole_raise_no_doubt():
    result = cli("agreement", ids(*((10**19 + at // 2, "xy"[at % 2]) for at in range(40))), "--json")
    assert (result.json[0]["items"], "rounded" in result.err) == (20, False)


def test_columns_that_name_an_item_together_never_merge_two_items():
    rows = [(a, b, rater, 1) for a, b in (("a/b", "c"), ("a", "b/c"), ("a", ""), ("", "a")) for rater in "xy"]
    path = table("r.csv", ["p", "q", "rater", "value"], rows)
    assert run("agreement", path, "--item", "p", "--item", "q")[0]["items"] == 4


def test_a_rater_who_shares_no_item_is_named():
    path = long_file("12345", "12345")
    path.write_text(path.read_text() + "".join(f"story {at},r2,1\n" for at in range(5)))
    assert 'no other rater has any item of "r2"' in cli("agreement", path).err
