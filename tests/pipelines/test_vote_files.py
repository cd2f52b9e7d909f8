"""Which rows of a vote file count, and what its columns say about the design. All votes are invented."""

from itertools import combinations

import pandas as pd
import pytest
from kit import refused, run, write

import empdata
from empdata.pipelines.sampling.designs import balanced_sets
from empdata.reports.ranking.balance import is_balanced
from empdata.schemas.comparisons import Comparisons

HEADER = "model_a,model_b,winner"


def write_votes(*lines, name="votes.csv"):
    return write(name, "\n".join(lines) + "\n")


def get_score(*arguments):
    return next(row["score"] for row in run("rank", *arguments)["scores"] if row["candidate"] == "x")


def build_comparisons(sets):
    return Comparisons.of([[(str(name), -index) for index, name in enumerate(names)] for names in sets])


@pytest.mark.parametrize("cell", ["", "NA", "null", "error"])
def test_row_without_verdict_is_counted_in_a_note(cell):
    result = run("rank", write_votes(HEADER, "x,y,x", f"x,y,{cell}"))
    assert result["comparisons"] == 1
    assert "row 3: 1 row left out" in " ".join(result["notes"])


def test_soft_preference_is_a_share_of_a_win():
    path = write_votes(HEADER, *["x,y,1.25"] * 400)
    assert get_score(path) == pytest.approx(0.5)
    # Half of log(0.75 / 0.25).
    assert get_score(path, "--method", "bradley-terry") == pytest.approx(0.5493, abs=0.005)


def test_verdicts_that_may_be_swapped_are_refused():
    path = write_votes("model_a,model_b,first,second", *["x,y,A,B"] * 3, "x,y,A,A")
    assert "swapped order" in refused("rank", path, "--best", "first", "--best", "second")
    assert get_score(path, "--best", "first", "--best", "second", "--winner-is", "place") == 0.25


def test_one_hot_winner():
    path = write_votes("model_a,model_b,winner_model_a,winner_model_b,winner_tie", "x,y,1,0,0", "y,x,0,0,1")
    assert get_score(path) == 0.5


def test_later_download_rejects_an_assignment():
    header = "AssignmentId,WorkerId,AssignmentStatus,Input.model_a,Input.model_b,Answer.winner"
    first = write_votes(header, "1,w1,Submitted,x,y,x", "2,w2,Submitted,x,y,y")
    second = write_votes(header, "1,w1,Approved,x,y,x", "2,w2,Rejected,x,y,y", name="later.csv")
    result = run("rank", first, second)
    assert (result["comparisons"], result["scores"][0]["candidate"]) == (1, "x")


def test_one_vote_id_with_two_verdicts_is_refused():
    first = write_votes(f"vote_id,{HEADER}", "1,x,y,x")
    assert "another verdict" in refused("rank", first, write_votes(f"vote_id,{HEADER}", "1,x,y,y", name="later.csv"))


def test_two_judges_of_the_same_pairs_both_count():
    first = write_votes(f"id,{HEADER}", "1,x,y,x", "2,x,y,x")
    assert get_score(first, write_votes(f"id,{HEADER}", "1,x,y,x", "2,x,y,y", name="other.csv")) == 0.5


def test_question_selects_rows():
    path = write_votes(f"{HEADER},criterion", "x,y,x,helpful", "x,y,y,harmful")
    assert '"harmful", "helpful"' in refused("rank", path)
    assert [get_score(path, "--question", name) for name in ("helpful", "criterion=harmful", "")] == [1, -1, 0]


@pytest.mark.parametrize("cell", ["0.5", "-1", "", "1.000"])
def test_invalid_count_is_refused(cell):
    assert "row 2" in refused("rank", write_votes(f"{HEADER},count", f"x,y,x,{cell}"))


def test_totals_row_is_left_out():
    assert get_score(write_votes("winner,loser,count", "x,y,9", "y,x,1", "Total,,10")) == 0.8


def test_exclude_drops_a_rater():
    assert get_score(write_votes(f"{HEADER},judge", "x,y,x,ann", "x,y,y,gpt"), "--exclude", "gpt") == 1


def test_compare_reads_the_same_votes():
    path = write_votes(f"{HEADER},count,kind", "x,y,x,9,human", "x,y,y,1,human", "x,y,y,50,model")
    assert {row["group"]: row["mean"] for row in run("compare", path, "--best", "winner")}["x"] == pytest.approx(0.9)


@pytest.mark.parametrize("method", ["counting", "bradley-terry"])
@pytest.mark.parametrize("column", ["rater", "prompt", "pair"])
def test_unanimous_units_count_once_each(method, column):
    rows = [("x", "y", "x" if unit % 2 else "y", f"u{unit}") for unit in range(10) for _ in range(40)]
    frame = pd.DataFrame(rows, columns=["model_a", "model_b", "winner", column])
    flags = {"item": column, "within": ""} if column == "pair" else {}
    # Ten values of 1 or -1 have a standard error of 1/3. Wilson's interval shrinks that by sqrt(1 + t² / 9).
    expected = 1 / 3 if method == "bradley-terry" else 1 / 3 / (1 + 2.262**2 / 9) ** 0.5
    assert empdata.rank(frame, method=method, **flags)["score_se"][0] == pytest.approx(expected, rel=0.02)


def test_two_raters_are_fixed():
    result = run("rank", write_votes(f"{HEADER},rater", *["x,y,x,ann", "x,y,y,bo"] * 5))
    assert "these 2 raters alone" in " ".join(result["notes"])


def test_replies_keep_their_intervals_beside_a_post_column():
    path = write_votes(f"{HEADER},post", *[f"a{post},b{post},a{post},p{post}" for post in range(3)] * 4)
    assert all(row["score_ci"] for row in run("rank", path)["scores"])


@pytest.mark.parametrize(("count", "size", "times"), [(4, 2, 6), (12, 4, 8), (10, 2, 6), (200, 2, 6), (60, 4, 8)])
def test_sampled_sets_are_balanced(count, size, times):
    assert is_balanced(build_comparisons(balanced_sets(list(map(str, range(count))), size, times, 0) * 3))


@pytest.mark.parametrize(
    "sets",
    [
        ["ab", "bc", "cd", "da"] * 20,
        [*combinations("abc", 2)] * 10 + ["ab"] * 20,
        [(0, other) for other in range(1, 50)],
        [(index, (index + step) % 200) for index in range(200) for step in (1, 2, 3)],
    ],
    ids=["ring", "uneven", "baseline", "ladder"],
)
def test_unbalanced_designs(sets):
    assert not is_balanced(build_comparisons(sets))
