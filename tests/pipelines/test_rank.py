"""`rank` on files. Apart from Ruddit's, the answers are invented, and the expected scores are counted by hand."""

from math import log

import choix
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import cli, refused, run, shared, workbook, write

import empdata
from empdata.pipelines.analysis.rank import RankOptions, rank
from empdata.reports.ranking.bradley_terry import PRIOR
from empdata.schemas.comparisons import Comparisons

# Ann wins both of her pairs, Bo wins one of three, and Cy one of three.
SCORES = {"ann": 1, "bo": -1 / 3, "cy": -1 / 3}
PAIRS = [("ann", "bo", 0), ("cy", "ann", 1), ("bo", "cy", 0), ("bo", "cy", 1)]


def votes(*lines, name="votes.csv"):
    return write(name, "\n".join(lines) + "\n")


def pairs(header="model_a,model_b,winner", places=None, name="votes.csv"):
    return votes(header, *(f"{a},{b},{(places or (a, b))[won]}" for a, b, won in PAIRS), name=name)


def scores(*arguments):
    return {row["candidate"]: row["score"] for row in run("rank", *arguments, "--method", "counting")["scores"]}


def notes(*arguments):
    return "\n".join(run("rank", *arguments)["notes"])


def test_counting_gives_ruddits_published_scores_and_counts_its_odd_rows():
    found = run("rank", shared("best-worst/ruddit.csv"))
    published = pd.read_csv(shared("best-worst/ruddit-scores.csv"), index_col="candidate")["score"]
    ours = pd.Series({row["candidate"]: row["score"] for row in found["scores"]})
    assert (ours[published.index] - published).abs().max() <= 0.0005 + 1e-12
    assert (found["method"], found["comparisons"]) == ("counting", 78_639)
    answers = pd.read_csv(shared("best-worst/ruddit.csv"))
    both = (answers["BestItem"] == answers["WorstItem"]).sum()
    assert f"in {both} rows one candidate is both best and worst" in "\n".join(found["notes"])


def test_bradley_terry_agrees_with_choix_on_the_best_and_worst_of_a_part_of_ruddit():
    answers = pd.read_csv(shared("best-worst/ruddit.csv"))
    part = answers[answers["BestItem"] != answers["WorstItem"]].head(300)
    names = sorted({*part["BestItem"], *part["WorstItem"]})
    wins = [(names.index(a), names.index(b)) for a, b in zip(part["BestItem"], part["WorstItem"], strict=True)]
    found = empdata.rank(part, candidate=["BestItem", "WorstItem"], method="bradley-terry").set_index("candidate")
    expected = choix.opt_pairwise(len(names), wins, alpha=PRIOR / 2)
    assert found["score"][names].tolist() == pytest.approx(expected, abs=2e-3)


def test_the_json_the_csv_and_python_give_the_same_ranking_and_equal_scores_share_a_rank():
    found = run("rank", pairs(), "--out", "scores.csv")
    assert {"method", "comparisons", "reliability", "scores"} <= found.keys()
    expected = [("ann", 1, 2), ("bo", 2, 3), ("cy", 2, 3)]
    assert [(row["candidate"], row["rank"], row["comparisons"]) for row in found["scores"]] == expected
    assert empdata.rank(pd.read_csv("votes.csv")).to_dict("records") == found["scores"]
    written = pd.read_csv("scores.csv")[["score_ci_low", "score_ci_high"]].values.tolist()
    assert written == [pytest.approx(row["score_ci"]) for row in found["scores"]]
    assert cli("rank", "votes.csv").out.splitlines()[-3].split()[:3] == ["1", "ann", "1.0"]


@pytest.mark.parametrize(
    ("header", "places"),
    [
        ("model_a,model_b,winner", None),
        ("model_a,model_b,winner", ("model_a", "Model B")),
        ("model_a,model_b,winner", "AB"),
        ("model_a,model_b,winner", ("1", "2.0")),
        ("Item 1,Item 2,Best", "ab"),
        ("response_0,response_1,preferred", "01"),
        ("left,right,choice", ("Left", "right")),
    ],
)
def test_a_winner_is_a_candidate_a_columns_name_a_letter_or_a_number(header, places):
    assert scores(pairs(header, places)) == pytest.approx(SCORES)


def test_flags_name_other_columns_and_a_columns_own_letter_beats_the_order_of_the_flags():
    path = pairs("gen_a,gen_b,verdict", "ab")
    assert "Name each with --candidate" in refused("rank", path)
    assert "Name one with --best" in refused("rank", path, "--candidate", "gen_*")
    assert scores(path, "--candidate", "gen_b", "--candidate", "gen_a", "--best", "verdict") == pytest.approx(SCORES)


def test_winner_and_loser_columns_are_the_candidates_and_say_nothing_of_places():
    found = run("rank", votes("winner,loser,judge", *["ann,bo,r1"] * 9, "bo,ann,r1"))
    assert ([row["score"] for row in found["scores"]], found["position_bias"]) == ([0.8, -0.8], [])
    assert "--candidate" in refused("rank", votes("w,x,y,best,worst", "ann,bo,cy,ann,cy"))


def test_a_winner_that_could_be_a_candidate_or_a_place_is_refused_until_a_flag_says_which():
    path = votes("item1,item2,best", "1,2,1", "2,1,1")
    error = refused("rank", path)
    assert all(part in error for part in ("votes.csv, row 3", '"2" stands', "--winner-is"))
    assert scores(path, "--winner-is", "candidate") == {"1": 1, "2": -1}
    assert scores(path, "--winner-is", "place") == {"1": 0, "2": 0}


def test_one_row_that_fits_a_single_reading_settles_the_whole_file():
    assert scores(votes("item1,item2,best", "2,1,1", "3,1,3")) == {"3": 1, "1": 0, "2": -1}
    assert scores(votes("item1,item2,best", "2,1,1", "3,1,2")) == {"2": 1, "1": 0, "3": -1}


def test_ties_count_as_shown_and_repeated_rows_count_each_time():
    path = votes("model_a,model_b,winner", "x,y,model_a", "x,y,model_a", "x,y,tie", "x,y,tie (bothbad)")
    assert scores(path) == {"x": 0.5, "y": -0.5}
    assert "2 ties" in notes(path)
    path = votes("model_a,model_b,winner", "x,y,1", "x,y,0", "x,y,", "x,y,1")
    assert scores(path, "--tie", "0", "--tie", "") == {"x": 0.5, "y": -0.5}
    assert scores(votes("a,b,winner", "tie,scarf,tie")) == {"tie": 1, "scarf": -1}


def test_a_row_with_one_candidate_as_best_and_worst_is_kept_and_counted():
    path = votes("Item1,Item2,Item3,BestItem,WorstItem", "p,q,r,p,r", "p,q,r,p,p", "p,q,,q,p")
    assert scores(path) == pytest.approx({"p": 0, "q": 1 / 3, "r": -1 / 2})
    assert "in 1 row one candidate is both best and worst (row 3)" in notes(path)
    assert scores(path, "--worst", "") == pytest.approx({"p": 1 / 3, "q": 1 / 3, "r": 0})


@pytest.mark.parametrize(
    ("row", "flags", "words"),
    [
        ("x,y,z,p", [], ['"z"', "none of the row's candidates", "Correct the row"]),
        ("y,w,x,p", [], ["Correct the choice or the candidates"]),
        ("x,,x,p", [], ["two candidates", "remove the row"]),
        ("-,-,-,-", [], ["two candidates"]),
        ("x,#REF!,x,p", [], ["#REF!", "Correct the cell"]),
        ("x,y,b,p", [], ['"b"', "in one way"]),
        ("x,z,z,p", ["--tie", "z"], ["both --tie and"]),
        ("x,y,x,", ["--within", "prompt"], ['"prompt" has no value', "Fill it in"]),
    ],
)
def test_a_bad_row_is_refused_with_its_file_row_and_mend(row, flags, words):
    error = refused("rank", votes("model_a,model_b,winner,prompt", "x,y,x,p", "x,y,y,p", row), *flags)
    assert [word for word in ["votes.csv, row 4", *words] if word not in error] == []


@pytest.mark.parametrize("cell", ["-1", "2.2", "3", "0"])
def test_a_number_that_is_no_place_is_refused(cell):
    assert "row 3" in refused("rank", votes("model_a,model_b,winner", "x,y,2", f"x,y,{cell}"))


def test_wrong_arguments_are_refused(study):
    assert "name files of comparisons" in refused("rank")
    assert 'Did you mean "bradley-terry"' in refused("rank", pairs(), "--method", "bradley_terry")
    assert "named twice" in refused("rank", pairs(), "./votes.csv")
    assert "two or more candidates" in refused("rank", pairs(), "--candidate", "model_a")
    assert "system_a and system_b" in refused("rank", pairs(), "--by", "system")
    assert "no comparisons" in refused("rank", votes("model_a,model_b,winner"))


def test_files_of_different_formats_and_widths_are_read_together():
    book = workbook(answers=[["Best-worst answers"], ["Item1", "Item2", "Item3", "Best", "Worst"], [1, 2, 3, 1, 3]])
    lines = write("more.jsonl", '{"model_a": 3, "model_b": 2, "winner": "model_a"}\n')
    assert scores(book, lines) == {"1": 1, "3": 0, "2": -0.5}


def test_spellings_of_one_candidate_are_joined_with_a_note_and_lost_zeros_are_refused():
    path = votes("item1,item2,item3,best", "7,Ann,NA,7.0", "ann ,8,7.0,ANN")
    assert scores(path) == {"7": 0.5, "Ann": 0, "8": 0}
    assert all(said in notes(path) for said in ("count as one candidate", '"NA" was read as an empty cell'))
    assert "leading zeros" in refused("rank", votes("a,b,winner", "007,x,x", "7,y,y"))
    assert scores(votes("a,b,winner", "Ann,ann,ann")) == {"ann": 1, "Ann": -1}


def test_names_that_differ_only_in_punctuation_stay_apart_with_a_note():
    path = votes("a,b,winner", "gpt-4,base,base", "gpt4.,base,gpt4.")
    assert scores(path) == {"gpt4.": 1, "base": 0, "gpt-4": -1}
    assert 'different candidates: "gpt-4" and "gpt4."' in notes(path)


def test_unconnected_groups_are_named_and_ranked_apart():
    found = run("rank", votes("a,b,winner", "x,y,x", "p,q,p", "q,r,q"), "--method", "bradley-terry")
    ranks = [(row["candidate"], row["connected_group"], row["rank"]) for row in found["scores"]]
    assert ranks == [("p", 1, 1), ("q", 1, 2), ("r", 1, 3), ("x", 2, 1), ("y", 2, 2)]
    assert "2 unconnected groups" in "\n".join(found["notes"])
    assert "unconnected" not in notes(pairs())


def replies(copies):
    """The new system's reply wins on 30 of 40 posts."""
    rows = [f"{post},old{post},new{post},old,new,{'b' if post < 30 else 'a'}" for post in range(40)]
    return votes("post,reply_a,reply_b,system_a,system_b,winner", *rows * copies)


def test_by_scores_groups_and_more_answers_on_the_same_replies_do_not_narrow_their_intervals():
    def top(*flags):
        return run("rank", replies(9), "--method", "bradley-terry", *flags)["scores"][0]

    # The standard error of half the log odds, from 40 posts.
    error = (1 / 30 + 1 / 10) ** 0.5 / 2
    for flags in (
        [],
        ["--by", "system"],
        ["--by", "system", "--within", ""],
        ["--within", "post"],
        ["--by", "system", "--candidate", "reply_*"],
    ):
        found = top(*flags)
        assert (found["candidate"], found["score"]) == ("new", pytest.approx(log(3) / 2, abs=0.005))
        assert found["score_se"] == pytest.approx(error, rel=0.03)
    assert top("--within", "")["score_se"] == pytest.approx(error / 3, rel=0.03)
    assert scores(replies(1), "--by", "system", "--candidate", "reply_b", "--candidate", "reply_a")["new"] == 0.5
    assert "every row as an independent draw" in notes(pairs(), "--by", "model")


def test_by_refuses_a_winner_whose_name_fits_two_groups():
    path = votes("reply_a,reply_b,system_a,system_b,winner", "Sorry,Sorry,old,new,Sorry")
    assert "row 2: the chosen candidate stands in two places" in refused("rank", path, "--by", "system")


def test_a_rater_who_always_picks_the_first_is_flagged_and_one_who_follows_the_candidate_is_not():
    rows = ["x,y,x,fair", "y,x,x,fair", "x,y,x,hasty", "y,x,y,hasty"] * 5
    found = run("rank", votes("model_a,model_b,winner,judge", *rows, "x,y,y,"))
    fair, hasty = found["position_bias"]
    assert (fair["rater"], fair["first"], fair["flagged"]) == ("fair", 0.5, False)
    assert (hasty["answers"], hasty["first"], hasty["favoured_place"], hasty["flagged"]) == (10, 1, 1, True)
    assert (hasty["p"], hasty["p_holm"]) == pytest.approx((2 / 2**10, 4 / 2**10))
    assert all(said in "\n".join(found["notes"]) for said in ("hasty (place 1)", "row 22: no rater"))
    assert found["comparisons"] == 21


def test_after_top_ups_scores_are_bradley_terrys_and_reliability_is_the_first_passes():
    first = [[(a, 1), (b, -1)] for a, b in ("ab", "bc", "ac")] * 40
    ties = Comparisons.of([[(a, 0), (b, 0)] for a, b in ("ab", "bc", "ac")] * 4)
    everything = Comparisons.of(first + [[("c", 1), ("a", -1)], [("b", 1), ("a", -1)], [("c", 1), ("b", -1)]] * 40)
    found = rank(everything, RankOptions(), Comparisons.of(first))
    assert (found.counts["method"], found.counts["comparisons"]) == ("bradley-terry", 240)
    assert found.counts["reliability"] == pytest.approx(1, abs=0.01)
    assert [row["score"] for row in found.table] == pytest.approx([0, 0, 0], abs=1e-4)
    counted = rank(everything, RankOptions("counting"), ties)
    assert counted.counts["reliability"] is None
    assert any("biases counting" in note for note in counted.notes)


def test_counting_warns_where_candidates_were_compared_very_unevenly():
    assert "--method bradley-terry" in notes(votes("a,b,winner", *["x,y,x"] * 9, "x,z,z"), "--method", "counting")
    assert "--method bradley-terry" not in notes(pairs())


@given(
    st.lists(st.tuples(st.permutations("pqrstu"), st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=12),
    st.sampled_from([None, "ABCD", "1234", ("Item1", "Item2", "Item3", "Item4")]),
)
def test_any_best_worst_table_gets_the_scores_of_a_plain_count_however_its_choices_are_written(answers, places):
    rows = [[*order[:4], (places or order)[best], (places or order)[worst]] for order, best, worst in answers]
    table = pd.DataFrame(rows, columns=["Item1", "Item2", "Item3", "Item4", "BestItem", "WorstItem"])
    found = empdata.rank(table, method="counting")
    points = {}
    for order, best, worst in answers:
        for place, name in enumerate(order[:4]):
            points.setdefault(name, []).append((place == best) - (place == worst))
    expected = {name: sum(got) / len(got) for name, got in points.items()}
    assert dict(zip(found["candidate"], found["score"], strict=True)) == pytest.approx(expected)
