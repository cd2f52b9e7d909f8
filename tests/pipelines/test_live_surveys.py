"""Added options, edited attention checks and rejected texts in a live survey. The participants are simulated."""

import json

import pandas as pd
import pytest
from door_kit import Rater, invite
from kit import configure, edit, refused, run, write
from loopback import serve
from starlette.testclient import TestClient
from survey_kit import Model, data_row, fill, through, with_vignettes, worded

from empdata.annotate.door.server import Door
from empdata.corpora.inbox.database import Inbox

PATH = "protocols/live.yaml"
SURVEY = """
name: live
title: Live
consent: May we?
attention: {fruit: Pear}
questions:
  - {name: fruit, type: choice, prompt: Choose the fruit., options: [Pear, Chair]}
  - {name: pet, type: choice, prompt: Your pet, options: [Cat, Dog]}
  - {name: glad, type: likert, prompt: Glad, options: {1: A little, 2: A lot}}
scales: {cheer: [glad]}
pages:
  - {name: first, title: First, ask: [pet, glad]}
  - {name: check, title: Check, ask: [fruit]}
"""
PUSH = ("push", "web", "--protocol", "live")
CHECK_PAGE = "  - {name: check, title: Check, ask: [fruit]}\n"
CHECK_EDITS = {
    "rename": [("{fruit: Pear}", "{food: Pear}"), ("name: fruit", "name: food"), ("[fruit]", "[food]")],
    "no longer a check": [("attention: {fruit: Pear}\n", "")],
    "removed page": [("attention: {fruit: Pear}\n", ""), (CHECK_PAGE, "")],
    "new expected answer": [("{fruit: Pear}", "{fruit: Chair}"), ("the fruit.", "the furniture.")],
    "added option": [("[Pear, Chair]", "[Pear, Chair, Table]")],
}


@pytest.fixture
def live(study):
    write(PATH, SURVEY)
    run(*PUSH)
    return study


def start_survey(workspace, name):
    client = TestClient(Door(Inbox.of(workspace.path), 10**6, None, None))
    return Rater(*invite(workspace, name), client).press("agree")


def get_status_column(column):
    return {row["name"]: row[column] for row in run("survey", "status")}


def test_an_added_option_is_offered_and_recorded(live):
    through(start_survey(live, "early"), pet="Dog")
    edit(PATH, "[Cat, Dog]", "[Cat, Fish, Dog]")
    assert '"Fish" will be offered' in " ".join(run(*PUSH)["notes"])
    through(start_survey(live, "late"), pet="Fish")
    run("pull", "web")
    assert get_status_column("offered") == {"early": 'pet: ["Cat", "Dog"]', "late": 'pet: ["Cat", "Fish", "Dog"]'}
    answers = {row["value"]: json.loads(row["offered"]) for row in run("ratings") if row["question"] == "pet"}
    assert answers == {"Dog": ["Cat", "Dog"], "Fish": ["Cat", "Fish", "Dog"]}
    result = run("survey", "analyze", "live")
    (note,) = (note for note in result["notes"] if "pet" in note)
    assert (result["participants"], "not offered to 1 of the 2 participants" in note) == (2, True)
    edit(PATH, "[Cat, Fish, Dog]", "[Cat, Dog]")
    assert "pet: its options were Cat, Fish, Dog" in refused(*PUSH)


def test_a_cumulative_import_after_an_added_option_repeats_no_answer(live):
    live.survey_import("live", pd.DataFrame({"participant": ["a", "b"], "pet": ["Cat", "Cat"]}))
    edit(PATH, "[Cat, Dog]", "[Cat, Dog, Fish]")
    live.survey_import("live", pd.DataFrame({"participant": ["a", "b", "c"], "pet": ["Cat", "Fish", "Dog"]}))
    assert live.ratings()["value"].tolist() == ["Cat", "Fish", "Dog"]
    assert get_status_column("offered")["a"] == 'pet: ["Cat", "Dog"]'


@pytest.mark.parametrize("edits", CHECK_EDITS.values(), ids=CHECK_EDITS)
def test_a_failed_check_stays_failed(live, edits):
    through(start_survey(live, "passed"))
    through(start_survey(live, "failed"), fruit="Chair")
    run("pull", "web")
    live.survey_import("live", pd.DataFrame([{"participant": "imported", "glad": 1, "fruit": "Chair"}]))
    for old, new in edits:
        edit(PATH, old, new)
    assert run("survey", "score", "live")["participants"] == 1
    run(*PUSH)
    assert get_status_column("failed_checks") == {"passed": 0, "failed": 1, "imported": 1}
    assert set(live.ratings()["rater"]) == {"rater-001"}


def test_a_removed_check_does_not_apply_to_later_answers(live):
    edit(PATH, "attention: {fruit: Pear}\n", "")
    run(*PUSH)
    through(start_survey(live, "later"), fruit="Chair")
    run("pull", "web")
    assert (get_status_column("failed_checks"), get_status_column("counted")) == ({"later": 0}, {"later": True})


def test_correcting_the_expected_answer_applies_to_earlier_answers(live):
    through(start_survey(live, "early"), fruit="Chair")
    run("pull", "web")
    edit(PATH, "{fruit: Pear}", "{fruit: Chair}")
    assert get_status_column("counted") == {"early": True}


@pytest.mark.parametrize("rejected_kind", ["analogy", "vignette"])
def test_no_route_shows_a_rejected_text(study, rejected_kind):
    vignettes = with_vignettes(study, 2)
    worded(study, "emosync-data", "emosync-analogy")
    rows = [data_row(name, dict.fromkeys(vignettes, level)) for name, level in (("target", 7), ("p", 1))]
    study.survey_import("emosync-data", pd.DataFrame(rows))
    with serve(Model()) as url:
        configure(study, llm__model="m", llm__base_url=url)
        study.analogy_generate()
    analogies = study.analogy_review()["id"].tolist()
    study.analogy_review(approve=analogies)
    run("push", "web", "--protocol", "emosync-analogy")
    participant = start_survey(study, "p")
    answered, (text,) = participant.handout, participant.texts
    unanswered = fill(participant).handout
    assert participant.previous == answered
    study.analogy_review(reject=analogies if rejected_kind == "analogy" else vignettes)
    participant.seen.clear()
    for assignment in (answered, unanswered):
        participant.seen.append(participant.http.get(participant.link, params={"item": assignment}).text)
        assert "took that text out" in participant.press("answer", _handout=assignment).page.text
    assert participant.reload().previous is None
    assert not any(text.split()[-1] in page or "_handout" in page for page in participant.seen)
