import csv
import json
from pathlib import Path

import pandas as pd
import pytest
from fake_mturk import FakeMturk, results, turkle_results
from kit import AWKWARD, cli, configure, dump, refused, run, write
from loopback import serve
from studio_accounts import same


def batch(number=1):
    return list(csv.DictReader(Path(f"out/batch-{number}.csv").read_text().splitlines()))


def download(rows, name="results.csv"):
    pd.DataFrame(results(rows)).to_csv(name, index=False)
    return name


@pytest.fixture
def sent(prepared):
    prepared.sample_pairs(4)
    assert run("push", "mturk", "--out", "out")["ratings"] == 8
    return batch()


@pytest.fixture
def api(prepared, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    fake = FakeMturk()
    with serve(fake) as url:
        configure(prepared, mturk__endpoint=url, mturk__reward=0.25)
        yield fake


def test_a_batch_is_plain_ascii_with_no_markup_place_or_formula_of_a_users(study):
    study.ingest(pd.DataFrame({"text": [AWKWARD, "=SUM(A1)"]}), split="test")
    study.sample_pairs(1)
    run("push", "mturk", "--out", "out")
    assert Path("out/batch-1.csv").read_bytes().isascii()
    assert not [cell for cell in batch()[0].values() if set(cell) & set('<>$\n"') or cell.startswith("=")]
    assert Path("out/batch-1.html").read_text().count("${") == len(batch()[0])


def test_a_second_push_repeats_the_files_and_new_pairs_get_a_batch_of_their_own(prepared, sent):
    before = dump(prepared)
    Path("out/batch-1.csv").unlink()
    assert run("push", "mturk", "--out", "out")["pushed"] == 0
    assert (batch(), dump(prepared)) == (sent, before)
    prepared.sample_pairs(6)
    configure(prepared, ratings__per_item=3)
    assert [(one["items"], one["assignments"]) for one in run("push", "mturk", "--out", "out")["batches"]] == [
        (4, 2),
        (4, 1),
        (2, 3),
    ]


def test_downloads_overlap_and_rejected_work_stops_counting(prepared, sent):
    early = download([(sent[0], "W1", same(1), "Submitted"), (sent[0], "W2", same(2), "Submitted")], "early.csv")
    late = download(
        [
            (sent[0], "W1", same(1), "Approved"),
            (sent[0], "W2", same(2), "Rejected"),
            (sent[0], "W3", same(3), "Submitted"),
            (sent[1], "W3", same(7), "Submitted"),
        ]
    )
    assert run("pull", "mturk", early)["accepted"] == 2
    pulled = run("pull", "mturk", late, early)
    assert (pulled["accepted"], pulled["set_aside"]) == (1, 2)
    before = dump(prepared)
    run("pull", "mturk", early)
    assert dump(prepared) == before
    assert run(
        "sql", "SELECT value, seconds, rated_at FROM current_judgments WHERE question = 'empathy' ORDER BY 1"
    ) == [{"value": value, "seconds": 480, "rated_at": "2021-05-02 22:56:18"} for value in "13"]


def test_results_of_another_study_are_refused_whole(prepared, sent):
    path = download([(sent[0], "W1", same(1), "Submitted"), (sent[1] | {"item": "other"}, "W1", same(1), "Submitted")])
    assert "results.csv, row 3" in refused("pull", "mturk", path)
    assert "not a batch's results" in refused("pull", "mturk", "out/batch-1.csv")
    assert run("status")["ratings"] == 0


def test_the_api_makes_each_hit_once_and_reads_every_page(prepared, api):
    prepared.sample_pairs(120)
    assert run("push", "mturk", "--dry-run")["rewards"] == 120 * 2 * 0.25
    assert not api.hits
    for _ in range(2):
        run("push", "mturk")
    assert [(hit["Reward"], hit["MaxAssignments"]) for hit in api.hits] == [("0.25", 2)] * 120
    api.work(api.hits[-1], "W1", same(4, AWKWARD))
    api.work(api.hits[0], "W2", same(1), "Rejected")
    pulled = run("pull", "mturk")
    assert (pulled["accepted"], pulled["set_aside"]) == (1, 1)
    assert run("sql", "SELECT value, seconds FROM judgments WHERE question = 'explanation'") == [
        {"value": AWKWARD, "seconds": 40}
    ]


@pytest.mark.parametrize("guard", ["the request token", "the list of HITs"])
def test_a_lost_reply_pays_for_nothing_twice(prepared, api, guard):
    prepared.sample_pairs(5)
    api.lose = lambda operation: operation == "CreateHIT" and len(api.hits) == 3
    assert "pays for nothing twice" in refused("push", "mturk", code=1)
    api.lose = lambda operation: False
    # A new HIT may not be listed yet, and a token is forgotten after a day.
    api.listed, api.tokens = (False, api.tokens) if guard == "the request token" else (True, {})
    run("push", "mturk")
    assert len({hit["RequesterAnnotation"] for hit in api.hits}) == len(api.hits) == 5


def test_a_page_that_is_too_large_is_refused_before_anything_is_paid(prepared, api):
    prepared.ingest(pd.DataFrame({"text": ["🙂" * 9000]}), split="dev")
    prepared.sample_pairs(390)
    assert "65,535" in refused("push", "mturk")
    assert (api.hits, run("status")["sent"]) == ([], 0)


def test_the_api_is_never_tried_without_an_endpoint_and_keys(prepared, api, monkeypatch):
    prepared.sample_pairs(2)
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert "AWS_SECRET_ACCESS_KEY" in refused("push", "mturk")
    configure(prepared, mturk__endpoint=None)
    assert "--out DIR" in refused("push", "mturk")


def test_results_saved_again_with_other_header_case_and_spaces_read_the_same(prepared, sent):
    frame = pd.DataFrame(results([(sent[0], "W1", same(2), "Approved")]))
    frame.replace(" PDT", "\xa0PDT", regex=True).rename(columns=str.upper).to_csv("results.csv", index=False)
    assert run("pull", "mturk", "results.csv")["accepted"] == 1
    assert run("sql", "SELECT DISTINCT rated_at FROM judgments WHERE origin = 'mturk'") == [
        {"rated_at": "2021-05-02 22:56:18"}
    ]


TAGS = """
name: tags
title: Tags
item: text
questions:
  - {name: themes, type: multi_choice, prompt: Themes, options: [loss, "it's joy", "work, school"]}
  - {name: note, type: text, prompt: Note, required: false}
"""


def test_turkles_lists_are_sets_of_choices_and_a_written_list_stays_text(study):
    study.ingest(pd.DataFrame({"text": ["An invented story."]}), split="test")
    write("protocols/tags.yaml", TAGS)
    run("push", "mturk", "--out", "out", "--protocol", "tags")
    ticked, typed = ["it's joy", "work, school"], "['a', 'b']"
    rows = [(batch()[0], "ann", {"themes": ticked, "note": typed}), (batch()[0], "bo", {"themes": "loss", "note": "x"})]
    assert run("pull", "mturk", turkle_results("turkle.csv", rows))["accepted"] == 2
    found = run("sql", "SELECT value FROM current_judgments ORDER BY question, rater_id")
    assert [row["value"] for row in found] == [typed, "x", json.dumps(ticked), '["loss"]']


def test_each_anonymous_assignment_on_turkle_is_a_rater_of_its_own_and_pull_says_so(prepared, sent):
    rows = [(sent[0], None, same(1)), (sent[0], None, same(2)), (sent[1], None, same(3))]
    path = turkle_results("turkle.csv", [*rows, (sent[2], "ann", same(4)), (sent[3], "ann", same(4))])
    pulled = run("pull", "mturk", path)
    assert pulled["accepted"] == 5
    assert "3 assignments by workers who were not logged in" in pulled["notes"][0]
    query = "SELECT count(DISTINCT rater_id) AS raters FROM current_judgments WHERE origin = 'mturk'"
    assert run("sql", query) == [{"raters": 3 + 1}]
    before = dump(prepared)
    run("pull", "mturk", path)
    assert dump(prepared) == before


def test_turkles_hidden_field_is_no_question_in_any_letter_case(study):
    rows = [({"item": item}, worker, {"tone": item}) for item in "ab" for worker in ("ann", "bo")]
    header, _, rest = Path(turkle_results("turkle.csv", rows)).read_text().partition("\n")
    assert [row["question"] for row in run("agreement", write("upper.csv", f"{header.upper()}\n{rest}"))] == ["TONE"]


def test_a_row_of_mturks_own_without_a_worker_is_refused(sent):
    assert "results.csv, row 2" in refused("pull", "mturk", download([(sent[0], "", same(1), "Submitted")]))


def test_turkles_files_give_the_agreement_of_the_same_ratings_in_a_long_table(study):
    sets = {"a": (["x", "y"], ["y", "x"]), "b": (["x"], ["x", "z"]), "c": (["z"], ["z"]), "d": (["y", "z"], ["x"])}
    # Two servers, whose assignments have the same numbers.
    for side, name in enumerate(("first.csv", "second.csv")):
        given = {item: both[side] if both[side][1:] else both[side][0] for item, both in sets.items()}
        turkle_results(name, [({"item": item, "batch": name}, None, {"themes": given[item]}) for item in sets])
    long = [(item, f"{item}{side}", json.dumps(sorted(one))) for item in sets for side, one in enumerate(sets[item])]
    pd.DataFrame(long, columns=["item", "rater", "value"]).to_csv("long.csv", index=False)
    (expected,), (found,) = run("agreement", "long.csv"), run("agreement", "first.csv", "second.csv")
    assert [found[key] for key in ("question", "raters", "alpha")] == ["themes", 8, pytest.approx(expected["alpha"])]
    assert "not logged in to Turkle" in cli("agreement", "first.csv", "second.csv").err
