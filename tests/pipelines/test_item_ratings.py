"""Figures and labels for imported items. Ratings are published ones, or else simulated."""

import json
import re

import choix
import krippendorff
import numpy as np
import pandas as pd
import pytest
from item_kit import EVIDENCE, REPLIES, answer, protocol, replies, sets_of
from kit import configure, dump, refused, run, shared, write

import empdata

ORDER = list(REPLIES)


@pytest.fixture
def compared(study):
    """All three pairs for each of three posts."""
    configure(study, protocol="reply-preference")
    study.import_items(replies())
    study.sample_sets(within="post")
    return study


def better(members):
    return min(members, key=lambda key: ORDER.index(key[:-1]))


def test_the_experts_ratings_of_the_published_replies_give_the_reference_alphas(study):
    study.import_items(shared("support/replies.csv"), protocol="reply-empathy")
    study.import_ratings(shared("support/reply-ratings.csv"), protocol="reply-empathy")
    alphas = {row["question"]: row["alpha"] for row in run("agreement", "--protocol", "reply-empathy")}
    expected = {"emotional_reactions": 0.506653, "interpretations": 0.317928, "explorations": 0.763913}
    assert alphas == pytest.approx(expected, abs=1e-6)


def test_the_crowds_quotes_become_spans_whose_alpha_is_that_of_their_tokens(study):
    name = "validating_emotions_example"
    item = "item:\n  fields: [{name: conversation, type: conversation}]\n"
    configure(
        study, protocol=protocol("talk", f"{{name: {name}, type: span, prompt: Mark, required: false}}", item=item)
    )
    study.import_items(shared("support/conversations.csv"))
    notes = " ".join(study.import_ratings(shared("support/conversation-ratings.csv")).attrs["notes"])
    # The data's README counts 144 that stand in their text. One of them is "na", inside a word.
    assert "143 found as they stand" in notes
    assert "not read, since the protocol has no such question: validating_emotions," in notes
    text_of = pd.read_csv(shared("support/conversations.csv")).set_index("id")["conversation"].str.strip()
    cells = {}
    for row in run("ratings"):
        given = json.loads(row["value"])
        found = [span for span in given if "start" in span]
        assert all(text_of[row["item"]][span["start"] : span["end"]] == span["quote"] for span in found)
        for token in re.finditer(r"\S+", text_of[row["item"]]) if found or not given else ():
            is_marked = any(span["start"] < token.end() and token.start() < span["end"] for span in found)
            cells.setdefault((row["item"], token.start()), [0, 0])[is_marked] += 1
    expected = krippendorff.alpha(value_counts=np.array(list(cells.values())), level_of_measurement="nominal")
    (row,) = run("agreement")
    assert row["alpha"] == pytest.approx(expected, abs=1e-9)
    assert row["alpha_ci"][0] < row["alpha"] < row["alpha_ci"][1]


def test_token_f1_and_shares_follow_from_the_marks(study):
    configure(study, protocol=protocol("marks", EVIDENCE))
    study.import_items(replies())
    answer(study, "marks", [("kind0", "a", "evidence", "That must hurt."), ("kind0", "b", "evidence", "hurt. What")])
    # One token in common, of three and two.
    assert run("agreement")[0]["token_f1"] == pytest.approx(2 * 1 / (3 + 2))
    assert json.loads(study.aggregate()["label"][0]) == [0.5, 0.5, 1, 0.5, 0]


def test_label_studios_spans_are_imported_beside_its_other_answers(study):
    configure(study, protocol=protocol("marks", EVIDENCE))
    study.import_items(replies())
    value = {"start": 5, "end": 14, "text": "must hurt", "labels": ["Evidence"]}
    marked = {"completed_by": 1, "result": [{"from_name": "evidence", "type": "labels", "value": value}]}
    write("tasks.json", json.dumps([{"id": 1, "data": {"item": "kind0"}, "annotations": [marked]}]))
    run("import", "ratings", "tasks.json")
    assert [json.loads(row["value"]) for row in run("ratings")] == [[{"start": 5, "end": 14, "quote": "must hurt"}]]


def test_a_span_outside_its_text_refuses_the_file(study):
    configure(study, protocol=protocol("marks", EVIDENCE))
    study.import_items(replies())
    before = dump(study)
    rows = {"item": ["kind0", "curt0"], "rater": "a", "evidence": ["hurt", '[{"start": 3, "end": 40}]']}
    pd.DataFrame(rows).to_csv("spans.csv", index=False)
    assert "spans.csv, row 3: evidence has a span from 3 to 40" in refused("import", "ratings", "spans.csv")
    assert dump(study) == before


def test_one_item_as_best_and_worst_refuses_an_import(study):
    configure(study, protocol=protocol("ends", "{name: q, type: best_worst, prompt: Which}", compare=3))
    study.import_items(replies())
    key = study.sample_sets(within="post")["item"][0]
    with pytest.raises(empdata.InputError, match="as both"):
        answer(study, "ends", [(key, "a", "q", "A,A")])
    assert run("ratings") == []


def test_rank_scores_items_and_systems_by_counting_and_stores_the_items_scores(compared):
    rows = [
        (key, rater, "supportive", better(ids)) for key, ids in sets_of("reply-preference").items() for rater in "ab"
    ]
    answer(compared, "reply-preference", rows)
    # Of its two comparisons, the first system wins both, the second one and the third none.
    expected = dict(zip(ORDER, (1, 0, -1), strict=True))
    assert {row["candidate"]: row["score"] for row in run("rank", "--by", "system")["scores"]} == expected
    assert run("labels") == []
    assert run("rank")["connected_groups"] == 3
    assert {row["item"]: float(row["label"]) for row in run("labels")} == {
        key: expected[key[:-1]] for key in replies()["id"]
    }
    assert run("agreement")[0]["alpha"] == 1


def test_after_a_top_up_labels_come_from_bradley_terry_and_agreement_from_the_first_pass(compared):
    drawn = sets_of("reply-preference")
    answer(
        compared, "reply-preference", [(key, who, "supportive", better(drawn[key])) for key in drawn for who in "ab"]
    )
    more = compared.top_up(budget=4)
    assert more["ratings"].sum() == 4
    assert compared.push("web", dry_run=True).attrs["ratings"] == 4
    answer(compared, "reply-preference", [(key, "c", "supportive", "tie") for key in more["item"]])
    assert run("aggregate")["methods"] == {"supportive": "bradley-terry"}
    assert run("rank")["method"] == "bradley-terry"
    assert run("agreement")[0]["alpha"] == 1


def test_labels_of_an_unbalanced_design_come_from_bradley_terry(compared):
    drawn = sets_of("reply-preference")
    rows = [
        (key, f"r{number}", "supportive", better(ids))
        for key, ids in drawn.items()
        for number in range(1 if any(name.startswith(ORDER[0]) for name in ids) else 6)
    ]
    answer(compared, "reply-preference", rows)
    assert run("rank")["method"] == "bradley-terry"
    assert run("aggregate")["methods"] == {"supportive": "bradley-terry"}
    run("rank", "--method", "counting")
    assert run("aggregate")["methods"] == {"supportive": "counting"}


def test_rank_by_system_allows_for_raters(compared):
    drawn = sets_of("reply-preference")
    choices = {"a": better, "b": better, "c": lambda ids: "tie"}
    rows = [(key, rater, "supportive", choose(drawn[key])) for key in drawn for rater, choose in choices.items()]
    answer(compared, "reply-preference", rows)
    new, fixed = (run("rank", "--by", "system", *flags) for flags in ([], ["--fixed-raters"]))
    assert new["scores"][0]["score_se"] > fixed["scores"][0]["score_se"]
    assert "these 3 raters alone" in " ".join(fixed["notes"])


def test_a_ranking_gives_the_scores_that_choix_gives(study):
    configure(study, protocol=protocol("order", "{name: q, type: ranking, prompt: Rank}", compare=3))
    study.import_items(replies()[:3])
    (key,) = study.sample_sets()["item"]
    names, rng = sorted(replies()["id"][:3]), np.random.default_rng(0)
    orders = [list(np.argsort(-rng.gumbel([1, 0, -1]))) for _ in range(300)]
    answer(
        study,
        "order",
        [(key, f"r{at}", "q", json.dumps([names[one] for one in order])) for at, order in enumerate(orders)],
    )
    scores = study.rank(method="bradley-terry").set_index("candidate")["score"][names]
    assert list(scores) == pytest.approx(list(choix.ilsr_rankings(3, orders)), abs=0.02)


def test_a_question_that_the_protocol_lacks_and_flags_for_files_are_refused(compared):
    assert "the comparisons are supportive" in refused("rank", "--question", "warmth")
    assert "--best is for rating files" in refused("rank", "--best", "winner")
    assert "no answers to supportive yet" in refused("rank")
