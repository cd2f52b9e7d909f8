import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import STORIES, cli, refused, run, shared, write
from scipy import stats

import empdata
from empdata.reports.inference import prediction

FLAGS = ("--gold", "gold", "--predicted", "ours")


def scored(gold, ours, *, other=None, **options):
    frame = pd.DataFrame({"gold": gold, "ours": ours} | (other or {}))
    return empdata.evaluate(frame, gold="gold", predicted="ours", **options).attrs


@pytest.mark.parametrize(("name", "pearson", "spearman"), [("SBERT", 0.346168, 0.337430), ("BART", 0.332812, 0.330279)])
def test_the_published_similarity_predictions_give_scipys_correlations(name, pearson, spearman):
    path = shared("empathic-stories/predictions-test.csv")
    found = run("evaluate", path, "--gold", "similarity_empathy_human_AGG", "--predicted", name)
    assert [found[key] for key in ("n", "pearson", "spearman")] == pytest.approx([400, pearson, spearman], abs=1e-6)


@pytest.mark.parametrize(
    ("name", "macro_f1"),
    [
        ("output_human_EA", 0.915705),
        ("output_autonomous_EA", 0.851297),
        ("o1_zeroshot_EA", 0.400675),
        ("output_human_IA", 0.870473),
        ("output_autonomous_IA", 0.771334),
        ("o1_zeroshot_IA", 0.528217),
    ],
)
def test_the_published_eaf_predictions_give_scikit_learns_macro_f1(name, macro_f1):
    path, gold = shared(f"eaf/{name}_test.csv"), shared(f"eaf/{name[-2:]}_test.csv")
    column = pd.read_csv(path).columns[-1]
    found = run("evaluate", path, "--gold-file", gold, "--gold", name[-2:], "--predicted", column)
    assert found["macro_f1"] == pytest.approx(macro_f1, abs=1e-6)


def test_similar_is_above_the_line_on_both_sides():
    # Similar: rows 3, 4 and 5. Called similar: 2 and 3. A 2.5 is neither.
    found = scored([1, 2.5, 2, 3, 4, 4], [1, 2, 3, 4, 2.5, 1])
    assert [found[key] for key in ("accuracy", "precision", "recall", "f1")] == pytest.approx(
        [3 / 6, 1 / 2, 1 / 3, 2 / 5]
    )


def test_the_threshold_comes_from_dev_or_the_flag_and_never_from_the_rows_that_are_scored():
    gold, ours = [1, 2, 3, 4], [0.1, 0.2, 0.3, 0.4]
    on_dev = scored(gold, ours, dev=pd.DataFrame({"gold": [1, 2, 4], "ours": [0.1, 0.3, 0.4]}))
    assert (on_dev["threshold"], on_dev["accuracy"]) == (pytest.approx(0.35), 0.75)
    assert (scored(gold, ours)["accuracy"], scored(gold, ours, threshold=0.25)["accuracy"]) == (0.5, 1)


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 6)), min_size=1, max_size=20))
def test_no_threshold_beats_the_best_one(rows):
    gold, said = np.array(rows, dtype=float).T
    right = [
        ((said > cut) == (gold > 2.5)).sum() for cut in (prediction.best_threshold(gold, said, 2.5), *range(-1, 7))
    ]
    assert right[0] == max(right)


def test_a_tie_at_the_top_counts_as_a_random_pick():
    found = scored([4, 1, 2, 1, 3], [0.9, 0.9, 0.1, 0.2, 0.8], other={"query": list("aaabb")}, query="query")
    assert (found["queries"], found["precision_at_1"]) == (2, (1 / 2 + 1) / 2)
    assert found["rank_kendall"] == pytest.approx((stats.kendalltau([4, 1, 2], [0.9, 0.9, 0.1]).statistic + 1) / 2)


def test_two_systems_get_mcnemars_exact_test_and_a_paired_bootstrap():
    gold = ["yes", "no"] * 20
    flip = {"yes": "no", "no": "yes"}
    ours, theirs = [flip[gold[0]], *gold[1:]], [*gold[:31], *map(flip.get, gold[31:])]
    found = scored(gold, ours, other={"theirs": theirs}, against="theirs")
    assert found["mcnemar_p"] == pytest.approx(2 * (1 + 10) / 2**10)
    lead = found["comparison"][0]
    assert (lead["metric"], lead["difference"]) == ("accuracy", pytest.approx(8 / 40))
    assert 0 < lead["difference_ci"][0] < 8 / 40 < lead["difference_ci"][1]
    assert scored(gold, ours, other={"same": ours}, against="same")["comparison"][0]["p"] == 1


def test_the_interval_is_near_fishers_and_the_ceiling_is_the_root_of_the_reliability():
    gold, ours = np.random.default_rng(0).multivariate_normal([2.5, 2.5], [[1, 0.5], [0.5, 1]], 500).T
    found = scored(gold, ours, reliability=0.49)
    assert found["pearson_ci"] == pytest.approx(list(stats.pearsonr(gold, ours).confidence_interval()), abs=0.015)
    assert found["ceiling"] == pytest.approx(0.7)


def test_constant_predictions_have_no_correlation_and_say_so():
    result = cli("evaluate", write("p.csv", "gold,ours\n1,2.1\n2,2.1\n4,2.1\n"), *FLAGS, "--json")
    assert result.json["pearson"] is None
    assert "pearson" in result.json["note"]


def test_rows_of_two_files_are_matched_by_id_and_a_missing_or_bad_one_is_named():
    gold = write("gold.csv", "id,gold\na,1\nb,2\nc,4\n")
    assert run("evaluate", write("p.csv", "id,ours\nc,4\na,1\nb,2\n"), "--gold-file", gold, *FLAGS)[
        "spearman"
    ] == pytest.approx(1)
    assert "gold.csv, row 3: no prediction" in refused(
        "evaluate", write("p.csv", "id,ours\nc,4\na,1\n"), "--gold-file", gold, *FLAGS
    )
    assert 'p.csv, row 3: ours is "high"' in refused(
        "evaluate", write("p.csv", "gold,ours\n1,1\n2,high\n3,3\n"), *FLAGS
    )


def test_a_row_of_totals_is_refused():
    assert 'row 4: "Total" looks like a row of totals' in refused(
        "evaluate", write("p.csv", "id,gold,ours\na,1,1\nb,3,2\nTotal,4,3\n"), *FLAGS
    )


def test_retrieve_puts_a_story_first_for_its_own_words(prepared):
    story = json.loads(STORIES.read_text().splitlines()[7])
    rows = run("retrieve", story["story"], "--top", 3)
    assert [row["rank"] for row in rows] == [1, 2, 3]
    assert (rows[0]["text"], rows[0]["similarity"]) == (story["story"], pytest.approx(1, abs=1e-5))
    assert 0.99 > rows[1]["similarity"] >= rows[2]["similarity"]
