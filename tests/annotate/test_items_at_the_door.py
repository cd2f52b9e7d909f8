"""Checks on items with fields, and several protocols at one door. The texts are invented and the raters simulated."""

import json
from collections import Counter

import pandas as pd
import pytest
from door_kit import REPLIES, Rater, add_items, add_sets, comparing, ids_in, invite, judged, serving
from kit import configure, refused, run

TALKS = """
name: talks
title: Talks
item: {fields: [{name: talk, type: conversation}]}
questions: [{name: evidence, type: span, prompt: Mark it., labels: [Warm, Cold]}]
"""
TALK = "Seeker: I lost my job 😭\nSupporter: I am so sorry to hear that. Try harder."
ROUNDS = ("qualification", "gold", "attention")


def single(name):
    asked = "[{name: warm, type: likert, prompt: Warm, options: {1: A little, 2: Very}}]"
    return f"name: {name}\ntitle: About {name}\nitem: {{fields: [{{name: post}}, {{name: reply}}]}}\nquestions: {asked}"


def finish(rater, answer):
    """`answer` makes one from the fields. Gives the fields of each item."""
    shown = []
    while rater.handout:
        shown.append(rater.fields)
        assert rater.send(**answer(rater.fields)).page.status_code == 200
    return shown


def test_each_item_of_a_set_comes_to_each_place_once_among_as_many_raters(study):
    name = add_sets(study, comparing("fours", 4, "name: best, type: preference"), times=1)
    configure(study, ratings__per_item=4)
    run("push", "web", "--protocol", name)
    with serving(study):
        raters = [Rater(link).start() for link in invite(study, *"abcd")]
        seen = [ids_in(rater.fields) for rater in raters]
        assert ids_in(raters[0].reload().fields) == seen[0]
        for rater in raters:
            rater.send(best="C")
    assert Counter(pair for ids in seen for pair in enumerate(ids)) == {
        (at, row["id"]): 1 for at in range(4) for row in REPLIES
    }
    assert [row[2:] for row in judged(study, "best")] == [(ids[2], ids) for ids in seen]


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"ends__best": "B", "ends__worst": "B"}, "has B as both"),
        ({"ends__worst": ""}, "is not complete"),
        ({"ends__best": "E"}, "but the items are A, B"),
        ({"order__3": "A"}, "has A in two places"),
    ],
)
def test_an_impossible_comparison_is_refused_and_the_form_is_kept(study, answers, message):
    name = add_sets(study, comparing("threes", 3, "name: ends, type: best_worst", "name: order, type: ranking"))
    run("push", "web", "--protocol", name)
    sound = {"ends__best": "A", "ends__worst": "C", "order__1": "A", "order__2": "B", "order__3": "C"}
    with serving(study):
        ann = Rater(*invite(study, "ann")).start()
        before, page = ann.fields, ann.send(**sound | answers).page
    assert (page.status_code, ann.fields) == (422, before)
    assert message in page.text
    assert 'name="order-2" value="B" required checked' in page.text
    assert judged(study, "ends") == judged(study, "order") == []


@pytest.mark.parametrize(
    ("question", "size", "right", "form"),
    [
        ("type: preference", 3, "B", lambda order: {"q": order[0]}),
        ("type: preference, graded: true", 2, "B1|B2", lambda order: {"q": f"{order[0]}2"}),
        ("type: best_worst", 3, "B,C", lambda order: {"q__best": order[0], "q__worst": order[-1]}),
        ("type: ranking", 3, "B>A>C", lambda order: {f"q__{at}": one for at, one in enumerate(order, 1)}),
    ],
    ids=["preference", "graded", "best_worst", "ranking"],
)
def test_a_check_on_a_comparison_is_judged_by_the_items_and_not_by_their_letters(study, question, size, right, form):
    def by_kindness(fields, sign=1):
        letters = sorted(range(size), key=lambda at: sign * int(fields[1 + at].split()[2][0]))
        return form(["ABC"[at] for at in letters])

    name = add_sets(study, comparing("sets", size, f"name: q, {question}"), times=3)
    replies = {f"reply_{letter}": f"Check number {place}" for letter, place in zip("abc"[:size], "213", strict=False)}
    rows = [{"kind": kind, "post": f"A post for {kind}", "q": right} | replies for kind in ROUNDS]
    study.import_gold(pd.DataFrame(rows), protocol=name)
    configure(study, ratings__per_item=4, door__gold_rate=0.5, door__pause_after=1)
    run("push", "web", "--protocol", name)
    with serving(study):
        *careful, wrong, tired = (Rater(link).start() for link in invite(study, "a", "b", "c", "wrong", "tired"))
        finish(wrong, lambda fields: by_kindness(fields, -1))
        finish(tired.send(**by_kindness(tired.fields)), lambda fields: by_kindness(fields, -1))
        shown = [fields for rater in careful for fields in finish(rater.reload(), by_kindness)]
    assert "in the first round differed" in wrong.page.text
    assert "Some items are checks" in tired.page.text
    assert all("That is all" in rater.page.text for rater in careful)
    assert Counter(fields[0] for fields in shown if "post for" in fields[0]) == {row["post"]: 3 for row in rows}
    assert len({tuple(fields) for fields in shown if fields[0] == "A post for qualification"}) > 1
    run("pull", "web")
    accuracy = {row["name"]: row["gold_accuracy"] for row in run("raters", "check", "--protocol", name)}
    assert [accuracy[rater] for rater in "abc"] == [1, 1, 1]


def test_a_check_on_a_span_needs_a_third_of_the_words_and_the_label(study):
    add_items(study, TALKS, [{"talk": TALK.replace("job", thing)} for thing in ("cat", "keys")])
    right = json.dumps([{"quote": "so sorry to hear", "label": "Warm"}])
    study.import_gold(pd.DataFrame([{"kind": "qualification", "talk": TALK, "evidence": right}]), protocol="talks")
    run("push", "web", "--protocol", "talks")
    # Of the 16 characters that are right, "so sorry" has 8 and "hear" 4.
    answers = {
        "near": {"evidence__0": "so sorry"},
        "short": {"evidence__0": "hear"},
        "all": {"evidence__0": TALK},
        "label": {"evidence__1": "so sorry to hear"},
    }
    with serving(study):
        raters = {name: Rater(*invite(study, name)).start().send(**answer) for name, answer in answers.items()}
        assert [name for name, rater in raters.items() if rater.handout] == ["near"]
        raters["near"].send(evidence__1="Try harder")
    assert run("pull", "web")["accepted"] == 5
    accuracy = {row["name"]: row["gold_accuracy"] for row in run("raters", "check", "--protocol", "talks")}
    assert accuracy["near"] == 1


@pytest.fixture
def both(study):
    """Two protocols on the same four items, with a question of the same name. `second` is pushed last."""
    for name in ("first", "second"):
        add_items(study, single(name), REPLIES)
        pushed = run("push", "web", "--protocol", name)
    assert "Also open at the door: first" in pushed["notes"][-1]
    with serving(study):
        yield study


def filed(workspace):
    workspace.pull("web")
    query = """SELECT account, protocol, value, count(*) FROM current_judgments JOIN rater_accounts USING (rater_id)
               WHERE item_id LIKE 'reply-%' GROUP BY ALL ORDER BY ALL"""
    return list(map(tuple, workspace.sql(query).to_numpy()))


def test_a_rater_finishes_one_protocol_and_then_reads_the_next_ones_instructions(both):
    ann = Rater(*invite(both, "ann")).start()
    assert len(finish(ann, lambda _: {"warm": 2})) == 4
    assert "About first" in ann.page.text
    assert ann.press("begin").place == (1, 4)
    assert len(finish(ann, lambda _: {"warm": 1})) == 4
    assert "8 saved" in ann.page.text
    assert filed(both) == [("ann", "first", "1", 4), ("ann", "second", "2", 4)]


def test_an_invitation_may_name_one_protocol(both):
    (row,) = run("raters", "invite", "ann", "--protocol", "first")
    ann = Rater(row["url"]).start()
    finish(ann, lambda _: {"warm": 1})
    assert "That is all" in ann.page.text
    assert filed(both) == [("ann", "first", "1", 4)]
    assert "no protocol" in refused("raters", "invite", "bo", "--protocol", "frist")


CHANGES = {
    "a push": [("push", "web", "--protocol", "first")],
    "a close": [("push", "web", "--protocol", "second", "--close")],
    "all closed": [("push", "web", "--protocol", name, "--close") for name in ("second", "first")],
    "a close among three": [("push", "web", "--protocol", "third"), ("push", "web", "--protocol", "second", "--close")],
    "an invitation": [("raters", "invite", "ann", "--protocol", "first")],
}


@pytest.mark.parametrize("has_moved_on", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_an_answer_in_an_open_tab_counts_for_its_own_protocol(both, change, has_moved_on):
    add_items(both, single("third"), REPLIES)
    (link,) = invite(both, "ann")
    tab = Rater(link).start().send(warm=2)
    for command in CHANGES[change]:
        run(*command)
    if has_moved_on and change != "a push":
        other = Rater(link).press("begin")
        assert "About second" not in other.page.text
        finish(other, lambda _: {"warm": 1})
    assert "does not count" not in tab.send(warm=2).page.text
    assert [row for row in filed(both) if "second" in row or "2" in row] == [("ann", "second", "2", 2)]


def test_a_closed_protocol_gives_out_nothing_and_a_push_opens_it_again(both):
    (row,) = run("raters", "invite", "ann", "--protocol", "second")
    ann = Rater(row["url"]).start().send(warm=1)
    assert run("push", "web", "--protocol", "second", "--close")["open"] == ["first"]
    assert "There are no more items for you" in ann.reload().page.text
    assert "What is open: first" in refused("push", "web", "--protocol", "second", "--close")
    run("push", "web", "--protocol", "second")
    assert len(finish(ann.reload(), lambda _: {"warm": 1})) == 3


def test_each_protocol_has_its_own_first_round_and_a_passed_one_stays_closed(both):
    for name, right in (("first", 1), ("second", 2)):
        row = {"kind": "qualification", "post": f"Check of {name}", "reply": "Oh."}
        both.import_gold(pd.DataFrame([row | {"warm": right}]), protocol=name)
        run("push", "web", "--protocol", name)
    ann = Rater(*invite(both, "ann")).start()
    passed = ann.handout
    assert finish(ann, lambda _: {"warm": 2})[0][0] == "Check of second"
    assert ann.press("begin").fields[0] == "Check of first"
    assert ann.http.get(ann.link, params={"item": passed}).status_code == 409
    assert "in the first round differed" in ann.send(warm=2).page.text
