"""Items with fields on MTurk and Prolific, against loopback servers. The texts are invented, the workers simulated."""

import csv
import html
import re
from pathlib import Path

import pandas as pd
import pytest
from door_kit import REPLIES, Rater, add_items, add_sets, comparing, free_port, ids_in, serving
from fake_mturk import FakeMturk, results
from fake_prolific import TOKEN, FakeProlific
from kit import AWKWARD, configure, refused, run
from loopback import serve

FOURS = comparing("fours", 4, "name: ends, type: best_worst", "name: order, type: ranking")
ANSWER = {"ends-best": "B", "ends-worst": "D"} | {f"order-{at}": letter for at, letter in enumerate("CADB", 1)}


def stored(workspace):
    query = "SELECT question, value FROM current_judgments ORDER BY ALL"
    return [re.findall(r"reply-\d", value) for _, value in workspace.sql(query).to_numpy()]


def expected(page):
    ids = ids_in(re.findall(r"Reply number \d", page))
    return [[ids[1], ids[3]], [ids[2], ids[0], ids[3], ids[1]]]


def test_a_set_goes_to_mturk_in_a_file_and_its_letters_come_back_as_items(study):
    add_sets(study, FOURS, times=1)
    run("push", "mturk", "--out", "out", "--protocol", "fours")
    (row,) = csv.DictReader(Path("out/batch-1.csv").read_text().splitlines())
    template = Path("out/batch-1.html").read_text()
    assert set(re.findall(r'type="radio" name="([\w-]+)"', template)) == set(ANSWER)
    assert set(re.findall(r"\$\{(\w+)\}", template)) == set(row)
    given = [(row, "W1", ANSWER, "Submitted"), (row, "W2", ANSWER | {"ends-worst": "B"}, "Submitted")]
    pd.DataFrame(results(given)).to_csv("results.csv", index=False)
    pulled = run("pull", "mturk", "results.csv")
    assert (pulled["accepted"], pulled["set_aside"]) == (1, 1)
    assert "has B as both" in pulled["notes"][-1]
    assert stored(study) == expected(row["fields"])


def test_a_set_goes_through_the_requester_api_and_back(study, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "test")
    add_sets(study, FOURS, times=1)
    fake = FakeMturk()
    with serve(fake) as url:
        configure(study, mturk__endpoint=url, mturk__reward=0.1)
        run("push", "mturk", "--protocol", "fours")
        (hit,) = fake.hits
        fake.work(hit, "W1", ANSWER)
        assert run("pull", "mturk")["accepted"] == 1
    assert stored(study) == expected(hit["Question"])


def test_a_field_stays_text_in_a_batch_file_and_its_answer_finds_its_item(study):
    asked = "[{name: warm, type: choice, prompt: Warm, options: [Much, Little]}]"
    protocol = f"name: talks\ntitle: Talks\nitem: {{fields: [{{name: talk, type: conversation}}]}}\nquestions: {asked}"
    add_items(study, protocol, [{"id": "a&b", "talk": f"Seeker: {AWKWARD}\nSupporter: Oh."}])
    run("push", "mturk", "--out", "out", "--protocol", "talks")
    (row,) = csv.DictReader(Path("out/batch-1.csv").read_text(encoding="ascii").splitlines())
    assert not re.search(r"<script|\$", row["fields"])
    assert AWKWARD in html.unescape(row["fields"])
    pd.DataFrame(results([(row, "W1", {"warm": "Much"}, "Submitted")])).to_csv("results.csv", index=False)
    run("pull", "mturk", "results.csv")
    assert run("sql", "SELECT item_id, value FROM judgments") == [{"item_id": "a&b", "value": "Much"}]


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_mturk_refuses_spans_and_writes_nothing(study, flags):
    add_items(study, "reply-empathy", REPLIES)
    message = refused("push", "mturk", "--out", "out", "--protocol", "reply-empathy", *flags)
    assert re.search("can't mark spans.*emotional_reactions_evidence.*push web", message, re.DOTALL)
    assert not Path("out").exists()


def test_each_protocol_has_a_prolific_study_that_leads_to_it_alone(study, monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", TOKEN)
    add_sets(study, "reply-preference", times=3)
    fake, port = FakeProlific(), free_port()
    with serve(fake) as url:
        configure(study, door__url=f"http://127.0.0.1:{port}", prolific__api=url)
        configure(study, prolific__items=2, prolific__minutes=10, prolific__reward=1.5)
        pushed = [run("push", "prolific", "--protocol", name) for name in ("reply-preference", "reply-empathy") * 2]
        # Six pairs and four replies, each rated twice, at two items a place.
        assert [(one["study"], one["places"]) for one in pushed] == [("study0", 6), ("study1", 4)] * 2
        scores = dict.fromkeys(("emotional_reactions", "interpretations", "explorations"), 1)
        with serving(study, port):
            ann = Rater(fake.link("ann")).start().send(supportive="A").send(supportive="B")
            bo = Rater(fake.link("bo", study="study1")).start().send(**scores).send(**scores)
            # Leaves the first study with an item in hand, and takes the second.
            Rater(fake.link("cy")).start()
            cy = Rater(fake.link("cy", study="study1")).start()
            assert "How does this reply show empathy" in cy.page.text
            run("push", "web", "--protocol", "reply-empathy", "--close")
            fake.end("cy", "AWAITING REVIEW", cy.send(**scores), study="study1")
        fake.end("ann", "AWAITING REVIEW", ann)
        fake.end("bo", "AWAITING REVIEW", bo, study="study1")
        assert sorted(run("pull", "prolific")["approve"]) == ["ann", "bo", "cy"]
    query = """SELECT account, protocol, count(DISTINCT item_id) FROM current_judgments JOIN rater_accounts
               USING (rater_id) GROUP BY ALL ORDER BY ALL"""
    filed = [["ann", "reply-preference", 2], ["bo", "reply-empathy", 2], ["cy", "reply-empathy", 1]]
    assert study.sql(query).to_numpy().tolist() == filed
