"""Against a loopback server built from Prolific's API reference. The participants are simulated."""

import pytest
from door_kit import Rater, add_gold, free_port, ratings_per_item, serving
from fake_prolific import TOKEN, FakeProlific
from kit import configure, refused, run, write
from loopback import serve
from survey_kit import Model, feeling, fill, through, with_vignettes, worded

from empdata.schemas.survey import load_survey


@pytest.fixture
def prolific(prepared, monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", TOKEN)
    prepared.sample_pairs(6)
    fake = FakeProlific()
    with serve(fake) as url:
        fake.port = free_port()
        configure(
            prepared,
            door__url=f"http://127.0.0.1:{fake.port}",
            prolific__api=url,
            prolific__items=4,
            prolific__minutes=10,
            prolific__reward=1.5,
        )
        yield fake


def test_a_push_makes_one_draft_and_publishing_needs_the_flag_and_a_shown_cost(prepared, prolific):
    assert run("push", "prolific", "--dry-run", "--publish")["hourly_pay"] == 9
    assert not prolific.studies
    assert "costs 6.00" in refused("push", "prolific", "--publish")
    draft = run("push", "prolific")
    assert [draft[key] for key in ("status", "places", "hourly_pay", "cost")] == [
        "UNPUBLISHED",
        12 / 4,
        9,
        3 * 1.5 * 4 / 3,
    ]
    configure(prepared, prolific__reward=15)
    assert "costs 60.00" in refused("push", "prolific", "--publish")
    assert prolific.published == 0
    for _ in range(2):
        assert run("push", "prolific", "--publish")["status"] == "ACTIVE"
    assert (len(prolific.studies), prolific.published) == (1, 1)


def test_a_pilot_recruits_only_for_its_own_items_and_a_repeat_for_all_their_ratings(prepared, prolific):
    configure(prepared, prolific__items=1)
    assert run("push", "prolific", "--round", "a", "--limit", 2)["places"] == 2 * 2
    with serving(prepared, prolific.port):
        assert len(Rater(prolific.link("one")).start().finish()) == 1
    assert run("push", "prolific", "--round", "b", "--again", "a")["places"] == 2 * 2
    assert run("push", "prolific")["places"] == 6 * 2 - 1
    prepared.pull("web")
    assert [row["ratings"] for row in run("rounds")] == [1, 0]


@pytest.mark.parametrize("lost", ["POST studies/", "POST .*transition/"])
def test_a_lost_reply_makes_no_second_study_and_pays_once(prolific, lost):
    prolific.lose = lost
    if "transition" in lost:
        run("push", "prolific")
    assert "did not answer" in refused("push", "prolific", "--publish", code=1)
    prolific.lose = None
    run("push", "prolific")
    run("push", "prolific", "--publish")
    assert (len(prolific.studies), prolific.published) == (1, 1)


def test_participants_get_links_up_to_the_places_and_pull_says_whom_to_approve(prepared, prolific):
    run("push", "prolific")
    with serving(prepared, prolific.port):
        declined = Rater(prolific.link("no")).press("decline")
        assert prolific.code("NO_CONSENT") in declined.page.text
        good, quitter, early = (Rater(prolific.link(name)).start() for name in ("good", "quitter", "early"))
        assert "Item 1 of 4" in good.page.text
        assert "This study is full" in Rater(prolific.link("fourth")).page.text
        assert Rater(prolific.link("good")).handout == good.handout
        assert Rater(prolific.link("good", "another")).page.status_code == 403
        assert Rater(prolific.link("x").replace("/prolific/", "/prolific/0")).page.status_code == 403
        assert Rater(prolific.link("{{%PROLIFIC_PID%}}")).page.status_code == 400

        assert len(good.finish()) == 4
        assert prolific.code("COMPLETED") in good.page.text
        quitter.answer()
        early.answer()
        for name, status, rater in [
            ("good", "AWAITING REVIEW", good),
            ("quitter", "RETURNED", None),
            ("early", "AWAITING REVIEW", early),
            ("ghost", "AWAITING REVIEW", good),
            ("no", "RETURNED", None),
        ]:
            prolific.end(name, status, rater)
        pulled = run("pull", "prolific")
        assert (pulled["approve"], pulled["review"]) == (["good"], ["early", "ghost"])
        assert sum(count * items for count, items in ratings_per_item(prepared).items()) == 5
        assert Rater(prolific.link("fourth")).start().handout
    stored = b"".join(path.read_bytes() for path in prepared.path.rglob("*") if path.is_file())
    assert b"quitter" in stored
    assert not [secret for secret in (b"203.0.113.7", TOKEN.encode()) if secret in stored]


def test_a_participant_who_fails_the_qualification_gets_its_own_code(prepared, prolific):
    add_gold(prepared, qualification=2)
    run("push", "prolific")
    with serving(prepared, prolific.port):
        failed = Rater(prolific.link("failed")).start()
        failed.finish(1)
    assert prolific.code("FAILED_ATTENTION_CHECK") in failed.page.text
    prolific.end("failed", "AWAITING REVIEW", failed)
    assert run("pull", "prolific")["submissions"][0]["reason"] == "not qualified: passed 0 of 2"


def test_missing_settings_and_a_wrong_token_are_named(prepared, prolific, monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "wrong")
    assert "PROLIFIC_API_TOKEN" in refused("push", "prolific", code=1)
    configure(prepared, door__url=None, prolific__reward=None)
    assert "door.url, prolific.reward" in refused("push", "prolific")


def test_a_survey_gets_a_study_of_its_own_and_its_participants_prolifics_code(prepared, prolific):
    question = "{name: fruit, type: choice, prompt: Fruit, options: [Pear, Chair]}"
    pages = "pages: [{name: p, title: P, ask: [fruit]}]"
    write(
        "protocols/s.yaml",
        f"name: s\ntitle: S\nconsent: C\nattention: {{fruit: Pear}}\nquestions: [{question}]\n{pages}",
    )
    assert "prolific.places" in refused("push", "prolific", "--protocol", "s")
    configure(prepared, prolific__places=3)
    run("push", "prolific", "--protocol", "s")
    run("push", "prolific", "--protocol", "s", "--publish")
    with serving(prepared, prolific.port):
        for name, fruit in (("careful", "Pear"), ("careless", "Chair"), ("early", None)):
            rater = Rater(prolific.link(name)).press("agree")
            prolific.end(name, "AWAITING REVIEW", fill(rater, fruit=fruit) if fruit else rater)
    assert [row["study_code"] for row in prolific.submissions] == [prolific.code("COMPLETED")] * 2 + [None]
    reasons = [row["reason"] for row in run("pull", "prolific")["submissions"]]
    assert reasons == [None, "failed 1 attention check", "did not finish the survey"]


def said(*command):
    return " ".join(run(*command)["notes"])


def as_in_the_first_release(study):
    """It sent three codes and no content warning."""
    study["completion_codes"] = [code for code in study["completion_codes"] if code["code_type"] != "OTHER"]
    del study["content_warnings"], study["content_warning_details"]


def test_whoever_finds_no_item_left_gets_a_code_of_their_own_at_once_and_is_not_approved(prepared, prolific):
    add_gold(prepared, qualification=1)
    configure(prepared, ratings__per_item=1, prolific__items=6, prolific__places=4)
    run("push", "prolific")
    with serving(prepared, prolific.port):
        reader, qualified = Rater(prolific.link("reader")).press("agree"), Rater(prolific.link("qualified")).start()
        quick = Rater(prolific.link("quick")).start()
        quick.finish()
        late = Rater(prolific.link("late"))
        for rater in (late, reader.press("begin")):
            assert "No item is left for you" in rater.page.text
            assert prolific.code("OTHER") in rater.page.text
            assert prolific.code("COMPLETED") not in "".join(rater.seen)
        qualified.answer()
    for name, rater in {"quick": quick, "qualified": qualified, "reader": reader, "late": late}.items():
        prolific.end(name, "AWAITING REVIEW", rater)
    pulled = run("pull", "prolific")
    assert [pulled[key] for key in ("approve", "review", "return")] == [["quick"], ["qualified"], ["reader", "late"]]
    assert "2 participants found no item left" in pulled["notes"][-1]
    assert prolific.studies["study0"]["completion_codes"][-1]["actions"][0]["action"] == "REQUEST_RETURN"


def test_a_running_study_without_that_code_keeps_its_links_and_gains_the_warning(prepared, prolific):
    configure(prepared, ratings__per_item=1, prolific__items=6, prolific__places=3)
    run("push", "prolific")
    as_in_the_first_release(study := prolific.studies["study0"])
    study["status"] = "ACTIVE"
    run("push", "prolific")
    assert (len(study["completion_codes"]), study["content_warnings"]) == (3, ["sensitive"])
    with serving(prepared, prolific.port):
        quick = Rater(prolific.link("quick")).start()
        quick.finish()
        late = Rater(prolific.link("late"))
    assert "Please return it on Prolific" in late.page.text
    assert "complete?cc=" not in late.page.text
    prolific.end("quick", "AWAITING REVIEW", quick)
    # The first release showed the completion code to both.
    prolific.end("late", "AWAITING REVIEW", quick)
    pulled = run("pull", "prolific")
    assert (pulled["approve"], pulled["return"]) == (["quick"], ["late"])


def test_a_draft_without_that_code_gains_it_and_keeps_the_researchers_own(prolific):
    run("push", "prolific")
    as_in_the_first_release(study := prolific.studies["study0"])
    study["completion_codes"].append({"code": "MINE", "code_type": "OTHER", "actions": []})
    before = list(study["completion_codes"])
    for _ in range(2):
        run("push", "prolific")
        assert (study["completion_codes"][:-1], study["content_warnings"]) == (before, ["sensitive"])


def test_more_places_than_work_are_warned_of_before_any_money_is_spent(prepared, prolific):
    # 6 pairs with 2 ratings each, at 4 for each participant.
    configure(prepared, prolific__places=4)
    assert "4 places, but there is work for only 3" in said("push", "prolific", "--dry-run")
    configure(prepared, prolific__places=3)
    assert "work for only" not in said("push", "prolific")
    with serving(prepared, prolific.port):
        Rater(prolific.link("pilot")).start().finish()
    # Those 4 ratings are not pulled yet.
    assert "3 places, but there is work for only 2" in refused("push", "prolific", "--publish")
    assert prolific.published == 0
    assert run("push", "prolific", "--publish")["status"] == "ACTIVE"


@pytest.mark.parametrize("is_saved_set", [False, True])
def test_a_follow_up_keeps_the_screeners_and_blocks_all_earlier_participants(prolific, is_saved_set):
    assert "no screeners" in said("push", "prolific")
    age = {"filter_id": "age", "selected_range": {"lower": 18, "upper": 40}}
    prolific.filter_sets["adults", 2] = [age]
    screeners = {"filter_set_id": "adults", "filter_set_version": 2} if is_saved_set else {"filters": [age]}
    prolific.studies["study0"] |= screeners | {"status": "AWAITING REVIEW", "device_compatibility": ["desktop"]}
    for name, status in (("a", "APPROVED"), ("b", "RETURNED"), ("c", "AWAITING REVIEW")):
        prolific.end(name, status)
    assert "screeners are age. It blocks 3 participants" in said("push", "prolific")
    prolific.studies["study1"]["status"] = "COMPLETED"
    prolific.end("d", "APPROVED", study="study1")
    run("push", "prolific")
    third = prolific.studies["study2"]
    assert third["filters"] == [age, {"filter_id": "custom_blocklist", "selected_values": ["a", "b", "c", "d"]}]
    assert third["device_compatibility"] == ["desktop"]


def test_returning_a_follow_up_with_nothing_to_rate_leaves_the_earlier_ratings_counting(prepared, prolific):
    configure(prepared, prolific__items=6)
    run("push", "prolific")
    with serving(prepared, prolific.port):
        first = Rater(prolific.link("again")).start()
        first.finish()
        prolific.end("again", "AWAITING REVIEW", first)
        prolific.studies["study0"]["status"] = "AWAITING REVIEW"
        assert run("push", "prolific")["places"] == 1
        second = Rater(prolific.link("again", study="study1"))
    prolific.end("again", "AWAITING REVIEW", second, study="study1")
    assert [row["advice"] for row in run("pull", "prolific")["submissions"]] == ["approve", "return"]
    prolific.submissions[-1]["status"] = "RETURNED"
    run("pull", "prolific")
    assert ratings_per_item(prepared) == {1: 6}


def short_survey(name, more=""):
    question = "{name: fruit, type: choice, prompt: Fruit, options: [Pear, Chair]}"
    pages = "pages: [{name: p, title: P, ask: [fruit]}]"
    write(f"protocols/{name}.yaml", f"name: {name}\ntitle: S\nconsent: C\nquestions: [{question}]\n{pages}\n{more}")


def test_a_second_part_allows_only_those_who_finished_the_first(prepared, prolific):
    short_survey("one")
    short_survey("two")
    configure(prepared, prolific__places=4, prolific__follows={"two": "on"})
    run("push", "prolific", "--protocol", "one")
    assert 'Did you mean "one"' in refused("push", "prolific", "--protocol", "two")
    configure(prepared, prolific__follows={"two": "one"})
    assert "no participant from Prolific has it still to do" in refused("push", "prolific", "--protocol", "two")
    with serving(prepared, prolific.port):
        raters = {name: Rater(prolific.link(name)).press("agree") for name in ("a", "b", "slow", "trial")}
        for name in ("a", "b", "slow"):
            prolific.end(name, "ACTIVE")
        for name in ("a", "trial"):
            fill(raters[name])
        assert "4 places, but there is work for only 1" in said("push", "prolific", "--protocol", "two")
        assert prolific.filters("study1") == {"custom_allowlist": ["a"]}
        fill(raters["b"])
        run("push", "prolific", "--protocol", "two")
        assert prolific.filters("study1") == {"custom_allowlist": ["a", "b"]}

        fill(Rater(prolific.link("a", study="study1")).press("agree"))
        prolific.studies["study1"]["status"] = "COMPLETED"
        run("push", "prolific", "--protocol", "two")
        assert prolific.filters("study2") == {"custom_allowlist": ["b"]}
        assert "No item is left for you" in Rater(prolific.link("a", study="study2")).page.text


def test_a_survey_of_analogies_allows_only_their_owners(prepared, prolific):
    with_vignettes(prepared, 4)
    worded(prepared, "emosync-data")
    configure(prepared, prolific__places=3)
    run("push", "prolific", "--protocol", "emosync-data")
    with serving(prepared, prolific.port), serve(Model()) as model:
        for name, level in (("calm", 1), ("mild", 3), ("hurt", 7)):
            rater = Rater(prolific.link(name)).press("agree")
            answers = feeling(level) | load_survey("emosync-data").attention | {"reason": "A simulated reason. " * 15}
            through(rater, model_consent="yes", target_consent="yes", **answers)
            prolific.end(name, "APPROVED", rater)
        run("pull", "prolific")
        configure(prepared, llm__model="m", llm__base_url=model)
        run("analogy", "generate")
        prepared.analogy_review(approve=prepared.analogy_review()["id"].tolist())
        run("push", "prolific", "--protocol", "emosync-analogy")
        # An analogy is written only where someone else was hurt more.
        assert prolific.filters("study1") == {"custom_allowlist": ["calm", "mild"]}
        assert "No item is left for you" in Rater(prolific.link("hurt", study="study1")).page.text
    assert "slights" in prolific.studies["study1"]["content_warning_details"]


def test_stories_go_out_with_a_content_warning_unless_it_is_turned_off(prepared, prolific):
    assert "warned of sensitive content" in refused("push", "prolific", "--publish")
    study = prolific.studies["study0"]
    assert study["content_warnings"] == ["sensitive"]
    assert "loss or abuse" in study["content_warning_details"]
    assert study["content_warning_details"] in study["description"]
    # An edit on Prolific's site stays, until a setting says otherwise.
    study |= {"content_warnings": ["explicit"], "content_warning_details": "Swearing."}
    assert 'explicit content: "Swearing."' in said("push", "prolific")
    configure(prepared, prolific__warning="War.")
    run("push", "prolific")
    assert (study["content_warnings"], study["content_warning_details"]) == (["explicit"], "War.")
    configure(prepared, prolific__content="none")
    assert "no content warning" in refused("push", "prolific", "--publish")
    assert (study["content_warnings"], prolific.published) == ([], 0)


def test_a_survey_has_its_own_warning_or_push_says_that_it_has_none(prepared, prolific):
    short_survey("sad", "warning: Grief <b>and</b> loss.")
    short_survey("plain")
    configure(prepared, prolific__places=3)
    run("push", "prolific", "--protocol", "sad")
    assert "no content warning" in said("push", "prolific", "--protocol", "plain")
    sad, plain = prolific.studies.values()
    assert (sad["content_warning_details"], plain["content_warnings"]) == ("Grief <b>and</b> loss.", [])
    assert sad["description"] == "<p>Grief &lt;b&gt;and&lt;/b&gt; loss.</p><p>A survey.</p>"
