"""A survey that is edited while it runs, and what is counted of it. The participants are simulated."""

import re
from pathlib import Path

import pandas as pd
import pytest
from door_kit import Rater, invite, serving
from kit import STORIES, configure, dump, edit, refused, run, write
from loopback import serve
from survey_kit import PATH, Model, data_row, feeling, fill, through, title, with_vignettes, worded

PUSH = ("push", "web", "--protocol", "mine")


@pytest.fixture
def live(mine):
    """One participant has finished, and one has answered the first page."""
    edit(PATH, "break_every: 2", "per_participant: 1")
    run(*PUSH)
    with serving(mine):
        done, midway = (Rater(link).press("agree") for link in invite(mine, "done", "midway"))
        through(done, glad=3)
        yield done, fill(midway, glad=2)


def code(participant):
    return re.findall(r"is <b>(\w+)</b>", participant.page.text)


def test_an_edit_that_changes_what_answers_mean_is_refused_before_and_after_a_pull(mine, live):
    original = Path(PATH).read_text()
    edits = [
        ("Pear, Chair]", "Pear, Table]", "fruit: its options were Pear, Chair"),
        ("3: Often}", "3: Often, 4: Always}", "glad: its options were 1, 2, 3"),
        ("1: A little, 2: A lot", "1: A lot, 2: A little", '"A lot" was stored as 2'),
        ("type: multi_choice", "type: choice", "pets: it was a multi_choice question"),
        ("occasion: before", "occasion: baseline", "the page start has another occasion"),
        ("[warm, cold]\n", "[warm, cool]\n", 'the condition "cold", which is gone'),
        ("ask: [note], conditions: [warm]", "ask: [note]", "the condition cold would gain or lose the page prime"),
        ("ask: [fruit, pets]}", "ask: [fruit]}\n  - {name: more, title: More, ask: [pets]}", "more would ask it again"),
    ]
    for old, new, said in edits:
        edit(PATH, old, new)
        assert said in refused(*PUSH)
        write(PATH, original)
    run("pull", "web")
    before = dump(mine)
    edit(PATH, *edits[1][:2])
    for command in (PUSH, ("survey", "score", "mine"), ("survey", "import", "mine", write("r.csv", "participant\np"))):
        assert "start a new version" in refused(*command)
    assert dump(mine) == before
    run("raters", "exclude", "done", "midway")
    assert run(*PUSH)["pushed"]


def test_condition_answers_place_and_code_outlast_every_edit_that_is_allowed(mine, live):
    done, midway = live
    run("pull", "web")
    before, scores = run("survey", "status"), mine.survey_score("mine")
    codes, place = code(done), (title(midway), midway.texts)
    for old, new in [
        ("[warm, cold]\n", "[warm, cold, mild]\n"),
        ("options: [Pear, Chair]", "options: {Pear: A ripe pear, Chair: Chair}"),
        ("questions:\n", "questions:\n  - {name: age, type: number, prompt: Age, min: 0, max: 120, required: false}\n"),
        ("ask: [mood], occasion: before", "ask: [mood, age], occasion: before"),
        ("name: start,", "name: opening,"),
        ("per_participant: 1", "per_participant: 2"),
        ("tests:", "  - {name: added, title: Added, ask: [age], occasion: again}\ntests:"),
    ]:
        edit(PATH, old, new)
        assert "keep their place" in run(*PUSH)["notes"][0]
        assert (code(done.reload()), (title(midway.reload()), midway.texts)) == (codes, place), new
    run("pull", "web")
    kept = ("condition", "answered", "code", "counted")
    assert [[row[key] for key in kept] for row in run("survey", "status")] == [
        [row[key] for key in kept] for row in before
    ]
    assert mine.survey_score("mine").equals(scores)
    assert through(midway)[-1] == ("Added",)
    fill(Rater(*invite(mine, "new")).press("agree"))
    assert run("survey", "status")[2]["condition"] == "mild"
    run("push", "web", "--protocol", "story-features")
    assert (code(done.reload()), run("survey", "status")[0]["code"]) == (codes, codes[0])


def test_consent_is_stored_only_for_the_text_on_the_page(mine):
    run(*PUSH)
    with serving(mine):
        one = Rater(*invite(mine, "p"))
        edit(PATH, "May we?", "May we sell it?")
        run(*PUSH)
        assert ["was changed" in one.press("agree").page.text, "May we sell it?" in one.page.text] == [True, True]
        assert run("pull", "web")["accepted"] == 0
        assert title(one.press("agree")) == "Start"


def test_only_the_last_page_can_be_changed_and_every_answer_is_in_the_table(mine, live):
    done, midway = live
    first = midway.previous
    assert 'name="glad" value="2" required checked' in midway.go_back().page.text
    fill(fill(midway, glad=1))
    assert midway.press("answer", _handout=first, glad=3, sad=3).page.status_code == 409
    assert "at the door" in mine.ratings().attrs["notes"][0]
    run("pull", "web")
    glad = [("rater-001", "after", "3"), ("rater-001", "before", "3"), ("rater-002", "before", "1")]
    rows = run("ratings", "--protocol", "mine", "--out", "all.csv")
    assert sorted((row["rater"], row["occasion"], row["value"]) for row in rows if row["question"] == "glad") == glad
    assert list(pd.read_csv("all.csv")) == ["item", "question", "rater", "value", "protocol", "occasion"]
    assert len(rows) == len(mine.ratings()) == len(mine.sql("FROM current_judgments"))
    fill(done.go_back(), fruit="Chair")
    run("pull", "web")
    assert set(mine.ratings()["rater"]) == {"rater-002"}
    assert 'Did you mean "mine"' in refused("ratings", "--protocol", "min")


def test_ratings_and_labels_list_a_rated_study(prepared, rated):
    pairs, values = rated
    assert prepared.ratings()["value"].astype(int).sum() == values.sum()
    assert "aggregate" in prepared.labels().attrs["notes"][0]
    prepared.aggregate()
    labels = prepared.labels().query("question == 'empathy'").set_index("item")["label"].astype(float)
    assert labels[pairs["item_id"]].tolist() == values[:, 0].mean(axis=1).tolist()
    edit("protocols/empathic-similarity.yaml", "4: Strongly agree", "4: Strongly agree\n      5: Entirely")
    assert "empathy" not in set(prepared.ratings()["question"])
    assert "scale that the question no longer has" in " ".join(prepared.ratings().attrs["notes"])


def test_status_counts_the_people_whom_scores_count_and_each_survey_has_its_report(mine, live):
    run("pull", "web")
    mine.survey_import("mine", pd.DataFrame([{"participant": "imported", "glad_before": 1, "sad_before": 1}]))
    _, consenting, failing, unpulled = map(Rater, invite(mine, "invited", "consenting", "failing", "unpulled"))
    consenting.press("agree")
    through(failing.press("agree"), fruit="Chair")
    run("pull", "web")
    fill(unpulled.press("agree"))
    assert {row["name"]: row["reason"] for row in run("survey", "status")} == {
        **dict.fromkeys(("done", "midway", "imported")),
        **dict.fromkeys(("invited", "consenting"), "no answers"),
        "failing": "failed attention checks",
        "unpulled": "no answers pulled",
    }
    result = run("survey", "analyze", "mine")
    assert result["participants"] == run("survey", "score", "mine")["participants"] == 3
    assert "1 answered page at the door" in " ".join(result["notes"])
    write("protocols/other.yaml", Path(PATH).read_text().replace("name: mine", "name: other"))
    mine.survey_import("other", pd.DataFrame([{"participant": "p", "glad_before": 1}]))
    assert (result["report"], run("survey", "analyze", "other")["report"]) == ("survey-mine.html", "survey-other.html")
    assert (
        Path("survey-mine.html").read_text() != Path("survey-other.html").read_text() == Path("survey.html").read_text()
    )


def test_answers_about_a_rejected_vignette_or_analogy_stop_counting_until_it_is_approved_again(study):
    ids = with_vignettes(study, 2)
    worded(study, "emosync-data", "emosync-analogy", "emosync-evaluation")
    frame = pd.DataFrame(
        [data_row("target", dict.fromkeys(ids, 7)), data_row("p", dict(zip(ids, (1, 3), strict=True)))]
    )
    study.survey_import("emosync-data", frame)
    with serve(Model()) as url:
        configure(study, llm__model="m", llm__base_url=url)
        study.analogy_generate()
    analogies = study.analogy_review()["id"].tolist()
    study.analogy_review(approve=analogies)
    for name in ("emosync-analogy", "emosync-evaluation"):
        run("push", "web", "--protocol", name)
    with serving(study):
        one = Rater(*invite(study, "p"))
        for _ in range(2):
            one.press("agree")
            while one.handout:
                fill(one, **feeling(5))
    run("pull", "web")

    def responses(name):
        return len(
            study.survey_score(name).drop_duplicates(["rater", "item", "occasion"]).query("item.str.startswith('text')")
        )

    assert (responses("emosync-analogy"), responses("emosync-evaluation")) == (2, 4)
    study.analogy_review(reject=analogies[0])
    # What they said of the vignette alone still counts.
    assert (responses("emosync-analogy"), responses("emosync-evaluation")) == (1, 3)
    assert f"text:{analogies[0]}" not in set(study.ratings()["item"])
    assert "If nobody has seen it" in refused("analogy", "review", "--edit", f"{analogies[0]}=Other words")
    study.analogy_review(approve=analogies[0], reject=ids[1])
    scores = study.survey_score("emosync-data").query("score == 'negativity'")
    assert sorted(scores["value"]) == [1, 7]
    assert "rejected later" in " ".join(study.survey_score("emosync-data").attrs["notes"])
    assert responses("emosync-analogy") == 1


def test_a_story_that_is_dropped_after_the_push_is_not_retrieved(prepared):
    worded(prepared, "empathic-retrieval")
    edit("protocols/empathic-retrieval.yaml", "trained: null", "trained: all-MiniLM-L6-v2")
    run("push", "web", "--protocol", "empathic-retrieval")
    story = pd.read_json(STORIES, lines=True)["story"][3]
    best = prepared.retrieve(story, top=3)
    run("curate", write("verdicts.csv", f"id,verdict\n{best['id'][0]},drop\n"))
    with serving(prepared):
        pages = through(Rater(*invite(prepared, "p")).press("agree"), story=story)
    assert {page[1] for page in pages[1:]} == set(best["text"][1:])
