"""Raters go back, and the lead changes the rules under them. All ratings are simulated."""

import re

import pytest
from door_kit import Rater, add_gold, invite, serving, stored
from fake_prolific import TOKEN
from kit import QUESTIONS, cli, configure, edit, rate, refused, run
from loopback import serve

from empdata.corpora.store import remotes
from empdata.study import Study


@pytest.fixture
def door(prepared):
    prepared.sample_pairs(12)
    run("push", "web")
    with serving(prepared) as process:
        yield process


def started(workspace, name="ann"):
    return Rater(*invite(workspace, name)).start()


def test_a_changed_answer_supersedes_and_both_are_stored_whenever_the_pull_comes(prepared, door):
    ann = started(prepared)
    first, texts = ann.handout, ann.texts
    ann.answer(1, explanation="First").go_back()
    assert (ann.handout, ann.texts, "First</textarea>" in ann.page.text) == (first, texts, True)
    assert "takes the earlier one" in ann.answer(2, explanation="Second").page.text
    assert run("pull", "web").items() >= {"accepted": 1, "edited": 1}.items()
    # From a second tab that still shows the item.
    assert "takes the earlier one" in ann.answer(1, _handout=first, explanation="First").page.text
    assert (stored(prepared), ann.place) == ([("ann", "First")], (2, 12))
    history = prepared.sql("SELECT value, seconds FROM judgments WHERE question = 'empathy' ORDER BY edit")
    assert (history["value"].tolist(), history["seconds"].nunique()) == (["1", "2", "1"], 1)


def test_a_skip_can_be_taken_back_and_only_the_last_ten_answers_can_be_changed(prepared, door):
    ann = started(prepared)
    first = ann.handout
    assert "now saved" in ann.skip().go_back().answer(explanation="After all").page.text
    for _ in range(10):
        ann.answer()
    assert ann.answer(1, _handout=first, explanation="Too old").page.status_code == 409
    assert ["can no longer be changed" in ann.page.text, "Too old</textarea>" in ann.page.text] == [True, True]
    assert ann.http.get(ann.link, params={"item": first}).status_code == 409
    assert stored(prepared) == [("ann", "After all"), *[("ann", "Simulated.")] * 10]


def test_going_back_gives_no_second_try_at_a_verdict(prepared, door):
    add_gold(prepared, gold=6, qualification=2)
    configure(prepared, door__gold_rate=0.5, door__contact="team@example.org")
    run("push", "web")
    ann, bo = started(prepared), started(prepared, "bo")
    assert ann.answer(1).go_back().answer(4).place == (2, 2)
    passed = ann.handout
    assert (ann.answer(4).place, ann.previous) == ((1, 18), None)
    assert ann.answer(1, _handout=passed).page.status_code == 409
    failed = bo.answer(1).handout
    assert "in the first round differed" in bo.answer(1).page.text
    assert bo.answer(4, _handout=failed).page.status_code == 409
    while ann.reload().handout:
        last = ann.handout
        ann.answer(1)
    assert ["checks with a clear answer" in ann.page.text, "team@example.org" in ann.page.text] == [True, True]
    run("raters", "resume", "ann")
    assert ann.answer(4, _handout=last).page.status_code == 409
    run("raters", "exclude", "ann", "--reason", "a private remark")
    assert ["team has ended" in ann.reload().page.text, "private remark" in ann.page.text] == [True, False]


def test_the_count_never_shows_which_items_were_checks(prepared, door):
    add_gold(prepared, gold=8)
    configure(prepared, door__gold_rate=0.25, ratings__per_item=9)
    run("push", "web")
    ann, places = started(prepared), []
    while ann.handout:
        places.append(ann.place)
        ann.answer()
    # One item in four is a check, so twelve items take four.
    assert places == [(at, 16) for at in range(1, 17)]
    after_a_skip = {}
    while len(after_a_skip) < 2:
        rater = started(prepared, f"r{len(places)}")
        places.append(None)
        is_check = rater.texts[0].startswith("Check")
        after_a_skip[is_check] = rater.skip().place
        run("raters", "revoke", f"r{len(places) - 1}")
    assert after_a_skip == {True: (1, 15), False: (1, 15)}


def test_a_qualification_round_that_is_added_later_is_put_to_those_who_have_begun(prepared, door):
    ann = started(prepared).answer()
    add_gold(prepared, qualification=2)
    run("push", "web")
    assert "First round" in ann.answer().page.text
    assert "in the first round differed" in ann.answer(1).answer(1).page.text


def test_consent_is_not_stored_for_a_text_that_was_edited_under_the_open_page(prepared, door):
    ann = Rater(*invite(prepared, "ann"))
    configure(prepared, door__consent="New terms")
    run("push", "web")
    assert ["was changed" in ann.press("agree").page.text, "New terms" in ann.page.text] == [True, True]
    run("pull", "web")
    assert run("sql", "SELECT consent FROM raters WHERE consent IS NOT NULL") == []
    assert ann.start().handout


def test_an_item_that_comes_back_after_its_time_keeps_the_wording_of_the_open_tab(prepared, door):
    ann = started(prepared)
    handout = ann.handout
    edit("protocols/empathic-similarity.yaml", "Each narrator would", "Both would")
    configure(prepared, door__hold_minutes=0.00001)
    run("push", "web")
    assert Rater(ann.link).handout == handout
    ann.answer()
    stored(prepared)
    assert run("sql", "SELECT DISTINCT version FROM judgments WHERE origin = 'web'") == [{"version": "a5d922a3f483"}]


def test_a_mismatched_reason_is_explained_with_the_prompts(prepared):
    run("push", "web", "--protocol", "empathy-applicability")
    with serving(prepared):
        ann = started(prepared)
        ann.press("answer", _handout=ann.handout, EA="Applicable", EA_subcategories="Purely Factual Medical Queries")
    said = re.search(r'role="alert">(.*?)</p>', ann.page.text)[1]
    assert "go with the answer to “Should the reply include an emotional reaction?”" in said
    assert not re.search("EA|IA", said)


def test_hints_name_the_platform_that_is_in_use(prepared):
    pairs = prepared.sample_pairs(4)["item_id"]
    rate(
        prepared,
        [
            (item, who, name, 1 + (at + len(who)) % 4)
            for at, item in enumerate(pairs)
            for who in ("a", "bb")
            for name in QUESTIONS
        ],
    )
    study = Study.at(prepared.path)
    # As a store from before the platform was recorded has it.
    with study.store.write() as db:
        remotes.add(db, "label-studio", "studio", study.protocol())
    assert "Next: empdata push label-studio" in cli("top-up", "--budget", 2).err
    run("push", "web")
    assert "Next: empdata push web" in cli("top-up", "--budget", 2).err


@pytest.mark.parametrize("kind", ["text/html", "application/json"])
def test_a_page_in_place_of_a_services_data_is_explained(prepared, monkeypatch, kind):
    prepared.sample_pairs(2)
    configure(prepared, door__url="https://rate.example.org", prolific__reward=3, prolific__minutes=10, llm__model="m")
    monkeypatch.setenv("PROLIFIC_API_TOKEN", TOKEN)
    personal = "eyJhbGciOiJIUzI1NiJ9.eyJleHAiOjk5OTk5OTk5OTl9.c2ln"
    with serve(lambda _: (200, b"<html>Please log in</html>", {"content-type": kind})) as url:
        configure(prepared, label_studio__url=url, prolific__api=url, llm__base_url=url)
        for token in ("f" * 40, personal):
            monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
            assert re.search("not with data|is it Label Studio", refused("push", "label-studio", code=1))
        assert "not with data" in refused("push", "prolific", code=1)
        assert "llm.base_url" in refused("annotate", "--limit", 1, code=1)
