import csv
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from door_kit import Rater, invite, serving
from hypothesis import given
from hypothesis import strategies as st
from kit import AWKWARD, STORIES, dump, edit, refused, run, shared, write
from scipy import stats
from survey_kit import PATH, fill, through, title, worded

from empdata.pipelines.surveys.importing import _choices
from empdata.schemas.keys import KEYS
from empdata.schemas.questions.multi_choice import MultiChoice


def test_participants_get_balanced_conditions_their_own_order_breaks_and_a_code(mine):
    run("push", "web", "--protocol", "mine")
    with serving(mine):
        people = [Rater(link) for link in invite(mine, *(f"p{at}" for at in range(8)))]
        assert ["May we?" in people[0].page.text, "Sad things." in people[0].page.text] == [True, True]
        assert "not to take part" in title(people[0].press("decline"))
        routes = [through(one.press("agree")) for one in people]
    assert Counter(("Warm words",) in route for route in routes) == {True: 4, False: 4}
    story = ["A story"] * 2
    for route in routes:
        names = [page[0] for page in route if page[0] != "Warm words"]
        assert names == ["Start", *story, "Time for a break", *story, "Time for a break", "A story", "End", "Last"]
    orders = {tuple(page[1] for page in route if page[1:]) for route in routes}
    assert len(orders) > 1
    assert all(AWKWARD in order and len(set(order)) == 5 for order in orders)
    status = run("survey", "status")
    assert [row["code"] for row in status] == [re.search(r"is <b>(\w+)</b>", one.page.text)[1] for one in people]
    assert len({row["code"] for row in status}) == 8
    assert [row["condition"] == "warm" for row in status] == [("Warm words",) in route for route in routes]
    run("pull", "web")
    counts = dict(mine.sql("SELECT question || occasion AS q, count(*) FROM judgments GROUP BY 1").to_numpy())
    assert [counts[key] for key in ("consent", "condition", "gladbefore", "gladafter", "moved", "note")] == [
        8,
        8,
        8,
        8,
        40,
        4,
    ]
    assert run("status")["raters"] == 8


def test_an_edited_consent_is_put_to_those_with_pages_left_who_keep_their_place_and_condition(mine):
    run("push", "web", "--protocol", "mine")
    with serving(mine):
        midway, leaving, done = (fill(Rater(link).press("agree")) for link in invite(mine, "a", "b", "c"))
        through(done)
        place = title(midway), midway.texts
        run("pull", "web")
        conditions = run("sql", "FROM judgments WHERE question = 'condition' ORDER BY ALL")
        edit(PATH, "consent: ", "consent: New terms. ")
        run("push", "web", "--protocol", "mine")
        assert ["New terms." in one.reload().page.text for one in (midway, leaving, done)] == [True, True, False]
        assert (midway.handout, leaving.press("decline").handout) == (None, None)
        assert (title(midway.press("agree")), midway.texts) == place
    run("pull", "web")
    assert run("sql", "FROM judgments WHERE question = 'condition' ORDER BY ALL") == conditions
    agreed = mine.sql("SELECT consent ^@ 'New terms.' AS is_new FROM raters ORDER BY rater_id")
    assert agreed["is_new"].tolist() == [True, False, False]


def test_a_page_is_checked_saved_once_and_survives_a_killed_door_and_a_second_push(mine):
    run("push", "web", "--protocol", "mine")
    with serving(mine) as door:
        link, other = invite(mine, "p", "q")
        one = Rater(link).press("agree")
        first = one.handout
        assert fill(one, glad=9).page.status_code == 422
        assert Rater(link).press("skip", _handout=first).page.status_code == 400
        assert Rater(other).press("agree").press("answer", _handout=first, glad=1, sad=1).page.status_code == 403
        fill(one.reload(), glad=2).press("answer", _handout=first, glad=2, sad=1)
        place = title(one), one.texts
    edit(PATH, "I am glad", "I feel glad")
    run("push", "web", "--protocol", "mine")
    with serving(mine, int(door.url.rsplit(":")[-1])):
        assert (title(one.reload()), one.texts) == place
    run("pull", "web")
    assert mine.sql("SELECT value FROM judgments WHERE question = 'glad'")["value"].tolist() == ["2"]


def test_a_participant_who_fails_the_check_is_left_out_and_named(mine):
    edit(PATH, "break_every: 2", "per_participant: 1")
    run("push", "web", "--protocol", "mine")
    with serving(mine):
        for link, fruit in zip(invite(mine, "p", "q"), ("Pear", "Chair"), strict=True):
            assert sum(page[0] == "A story" for page in through(Rater(link).press("agree"), fruit=fruit)) == 1
    assert [row["failed_checks"] for row in run("survey", "status")] == [0, 1]
    run("pull", "web")
    found = run("survey", "score", "mine")
    assert (found["participants"], found["notes"]) == (
        1,
        ["1 participant left out (failed attention checks): rater-002."],
    )


def test_a_retrieved_story_is_each_models_best_and_nothing_on_the_page_names_the_model(prepared):
    worded(prepared, "empathic-retrieval")
    assert "name a model under `retrievers` for trained" in refused("push", "web", "--protocol", "empathic-retrieval")
    edit("protocols/empathic-retrieval.yaml", "trained: null", "trained: all-MiniLM-L6-v2")
    run("push", "web", "--protocol", "empathic-retrieval")
    story = pd.read_json(STORIES, lines=True)["story"][3]
    best = prepared.retrieve(story, top=3)
    prepared.withdraw(text=best["id"][1])
    with serving(prepared):
        people = [Rater(link).press("agree") for link in invite(prepared, *(f"p{at}" for at in range(14)))]
        routes = [through(one, story=story) for one in people]
    # The two models are the same here, so one of them has to take its second best.
    assert {frozenset(page[1] for page in route[1:]) for route in routes} == {frozenset(best["text"][[0, 2]])}
    assert not re.search(
        "trained|(?<!align-items: )baseline|MiniLM", "".join(page for one in people for page in one.seen)
    )
    run("pull", "web")
    firsts = prepared.sql(
        "SELECT arg_min(occasion, rated_at) AS o FROM judgments WHERE occasion != '' GROUP BY rater_id"
    )
    assert set(firsts["o"]) == {"trained", "baseline"}
    assert run("survey", "analyze", "empathic-retrieval")["tests"][0]["n"] == 14


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("ask: [moved]", "ask: [move]", 'line 20: pages[2].ask: there is no question or grid "move". Did you mean'),
        ("occasion: after", "occasion: before", "start asks glad too"),
        ("-sad]", "-fruit]", "scales.cheer: list likert or number questions"),
        ("fruit: Pear", "fruit: Plum", "attention.fruit"),
        ("conditions: [warm]", "conditions: [hot]", "the conditions are warm, cold"),
        ("name: note", "name: glad", '"glad" is used twice'),
        ("items: texts", "items: retrieved", "this needs retrievers"),
        ("items: texts", "items: vignettes", "No vignette is approved"),
        ("2: Rarely", "2: Never", "a label of its own"),
    ],
)
def test_a_mistake_in_a_survey_is_named(mine, old, new, words):
    edit(PATH, old, new)
    assert words in refused("push", "web", "--protocol", "mine")


def test_a_published_scale_is_not_asked_without_its_wording_and_a_survey_only_at_the_door(study):
    error = refused("push", "web", "--protocol", "emosync-data")
    assert "bfi (44), vlq (10), empathic_tendency (33). Run `empdata survey copy emosync-data`" in error
    assert "is a survey" in refused("push", "mturk", "--protocol", "emosync-data")


def scores_of(workspace, survey, row):
    workspace.survey_import(survey, pd.DataFrame([{"participant": "p"} | row]))
    found = workspace.survey_score(survey)
    return dict(zip(found["score"], found["value"], strict=True))


def test_the_keys_give_the_scores_worked_out_by_arithmetic(study):
    row = dict.fromkeys(KEYS["bfi-44"].rows, 5) | dict.fromkeys(KEYS["ees"].rows, 4) | {"ees_1": None, "bfi_5": None}
    row |= dict(zip(KEYS["vlq"].rows, range(1, 11), strict=True))
    # A reversed 5 is a 1. The traits have 3 of 8, 4 of 9, 4 of 9, 3 of 8 and 2 of 10 reversed; the EES 17 of 33.
    assert scores_of(study, "emosync-data", row) == pytest.approx(
        {"extraversion": 28 / 8, "agreeableness": 29 / 9, "conscientiousness": 29 / 9, "neuroticism": 28 / 8}
        | {"openness": 37 / 9, "valued_living": 5.5, "ees": (15 - 17) * 4 / 32 * 33}
    )


@pytest.mark.parametrize(
    ("grid", "answers", "expected"),
    [
        (
            "key: affect",
            [7, 5, 1, 2, 1, 2, 7, 7, 4, 4, 4, 3],
            {"hostility": 25 / 4, "anxiety": 5 / 4, "depression": 17 / 4, "negativity": 47 / 12},
        ),
        (
            "key: emosync-evaluation",
            [1, 6, 2, 3, 4, 2, 7, 2, 5, 7],
            {"perspective_taking": 6.5, "fantasy": 2.5, "empathic_concern": 5, "personal_distress": 1.5, "helping": 6},
        ),
        (
            "key: state-empathy, only: [1, 2, 5, 6, 9, 10, 11]",
            [0, 1, 2, 3, 4, 4, 1],
            {"affective": 0.5, "cognitive": 2.5, "associative": 3, "state_empathy": 15 / 7},
        ),
    ],
)
def test_the_other_keys_by_arithmetic(study, grid, answers, expected):
    pages = "pages: [{name: p, title: P, ask: [g]}]"
    write("protocols/k.yaml", f"name: k\ntitle: K\nconsent: C\ngrids: [{{name: g, prompt: P, {grid}}}]\n{pages}\n")
    assert scores_of(study, "k", {f"g_{at}": value for at, value in enumerate(answers, 1)}) == pytest.approx(expected)


def stored(workspace):
    query = """SELECT account, item_id, question, occasion, value FROM latest_judgments
               JOIN rater_accounts USING (rater_id) WHERE value IS NOT NULL ORDER BY ALL"""
    return workspace.sql(query).to_numpy().tolist()


QUALTRICS = """StartDate,Status,Finished,ResponseId,IPAddress,PROLIFIC_PID,Q1_1,mood_2_before,Q7,1_Q9,consent,Q12
Start Date,Response Type,Finished,Response ID,IP Address,PROLIFIC_PID,How? - I am glad,x,Your pets,Did it move you,x,x
"{""ImportId"":""startDate""}",{},{},"{""ImportId"":""_recordId""}",{},{},{},{},{},{},{},{}
2026-01-01,Survey Preview,True,R_0,,,Never,Never,,,yes,
2026-01-02,IP Address,False,R_1,192.0.2.1,p1,Never,,,,yes,
2026-01-03,IP Address,True,R_2,192.0.2.1,p1,Often,2,"Cats, big,Dogs",A lot,yes,
2026-01-04,IP Address,False,R_3,192.0.2.2,p2,Rarely,,,,yes,
2026-01-05,IP Address,True,R_4,192.0.2.3,p3,Rarely,,,,no,
"""


def test_a_qualtrics_export_is_read_by_names_labels_and_loops_and_every_row_is_accounted_for(mine):
    names = ("Q1_1=glad_before", "Q7=pets", "1=b", "Q9=moved")
    command = ["survey", "import", "mine", write("q.csv", QUALTRICS), *(f"--map={one}" for one in names)]
    notes = " ".join(run(*command)["notes"])
    assert [row for row in stored(mine) if row[2] != "consent"] == [
        ["p1", "survey:mine", "glad", "before", "3"],
        ["p1", "survey:mine", "pets", "", '["Cats, big", "Dogs"]'],
        ["p1", "survey:mine", "sad", "before", "2"],
        ["p1", "text:b", "moved", "", "2"],
        ["p2", "survey:mine", "glad", "before", "2"],
    ]
    for said in ("1 previews", "1 repeated", "1 participant not stored, who did not consent", 'not read: "Q12"'):
        assert said in notes
    before = dump(mine)
    assert run(*command)["added"] == 0
    assert dump(mine) == before
    assert "192.0.2" not in str(before)
    edit("q.csv", "Often,2", "Often,7")
    assert 'q.csv, row 6, column "mood_2_before": sad is "7"' in refused(*command)
    assert dump(mine) == before


def test_a_google_forms_export_is_read_by_its_wording_and_its_participants_are_not_asked_again(mine):
    edit(PATH, "  - {name: end, title: End, ask: [mood], occasion: after}\n", "")
    header = "Timestamp,Email Address,How? [I am glad],Your pets,Anything else\n"
    run(
        "survey",
        "import",
        "mine",
        write("g.csv", header + '2026/01/01 9:00:00 AM,p@example.org,Often,"Cats, big;Dogs",NA\n'),
    )
    assert [row[2:] for row in stored(mine)] == [
        ["glad", "before", "3"],
        ["note", "", "NA"],
        ["pets", "", '["Cats, big", "Dogs"]'],
    ]
    run("push", "web", "--protocol", "mine")
    with serving(mine):
        assert [title(Rater(link)) for link in invite(mine, "p@example.org", "q")] == [
            "The study is not open yet",
            "Mine",
        ]


def test_a_real_qualtrics_export_gives_each_participants_first_finished_answer(study):
    (path,) = shared("exports").glob("fluency-*.csv")
    header, _, _, *rows = csv.reader(path.read_text().splitlines(keepends=True))
    question = "{name: fluent, type: likert, prompt: P, options: {1: a, 2: b, 3: c, 4: d}}"
    write(
        "protocols/f.yaml",
        f"name: f\ntitle: F\nconsent: C\nquestions: [{question}]\npages: [{{name: p, title: P, ask: [fluent]}}]",
    )
    run("survey", "import", "f", path, "--map", f"{header[12]}=fluent")
    first = {row[10]: row[12] for row in reversed(rows) if row[5] in ("1", "True")}
    found = {row[0]: row[4] for row in stored(study)}
    assert found.items() >= {name: value for name, value in first.items() if value}.items() != set()


@given(
    st.lists(st.sampled_from(["a", "a, b", "c; d", "e (f)"]), unique=True, min_size=1),
    st.sampled_from([",", ", ", ";"]),
)
def test_several_choices_come_back_from_any_separator(chosen, separator):
    question = MultiChoice(name="q", type="multi_choice", prompt="?", options=["a", "a, b", "c; d", "e (f)"])
    assert _choices(question, separator.join(chosen)) == chosen


def test_analyze_gives_scipys_tests_on_participants_with_holms_correction_and_a_plot_each(mine):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({f"{q}_{o}": rng.integers(1, 4, 30) for q in ("glad", "sad") for o in ("before", "after")})
    mine.survey_import("mine", frame.assign(participant=range(30), condition=["warm", "cold"] * 15))
    before, after = ((frame[f"glad_{o}"] + 4 - frame[f"sad_{o}"]) / 2 for o in ("before", "after"))
    paired, groups = run("survey", "analyze", "mine")["tests"]
    assert (paired["n"], paired["p"]) == (30, pytest.approx(stats.ttest_rel(after, before).pvalue))
    assert groups["p"] == pytest.approx(stats.mannwhitneyu((before + after)[::2], (before + after)[1::2]).pvalue)
    assert min(paired["p_holm"], groups["p_holm"]) == pytest.approx(min(2 * min(paired["p"], groups["p"]), 1))
    page = Path("survey.html").read_text()
    assert (page.count("<svg"), page.count('class="dot"'), "Cronbach" in page) == (2, 60, True)
    one_sided = run("survey", "analyze", "mine", "--alternative", "less")["tests"][0]
    assert one_sided["p"] == pytest.approx(stats.ttest_rel(after, before, alternative="less").pvalue)
