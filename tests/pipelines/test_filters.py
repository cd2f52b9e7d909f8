"""The planted texts are invented."""

import random
from pathlib import Path

import pandas as pd
import pytest
from door_kit import Rater, invite, serving
from hypothesis import given
from hypothesis import strategies as st
from kit import STORIES, cli, configure, dump, load, refused, run, shared, write

from empdata.corpora.store import sketches, texts
from empdata.pipelines.cleaning import inspection, near_duplicates
from empdata.pipelines.cleaning.masking import Masker
from empdata.pipelines.cleaning.near_duplicates import groups

STORY = (
    "I moved house in May. My brother helped me carry the sofa. We dropped it twice. I was sore for days. "
    "Now I love the place."
)
DEMO = pd.read_json(STORIES, lines=True)[:80]


def verdicts(study, **given):
    study.ingest(pd.DataFrame({"id": list(given), "text": list(given.values())}))
    return study.filter().set_index("text_id")


def published():
    return pd.concat(pd.read_csv(shared(f"empathic-stories/STORIES ({split}).csv")) for split in ("dev", "test"))[
        "story"
    ].tolist()


def reposts(story):
    return [
        "So this happened to me a while ago. " + story.split(". ", 1)[-1],
        story.swapcase().replace(",", ""),
        f"{story}\n\nThank you all for reading, it means a lot to me.",
    ]


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (
            "language",
            "Ich bin im Mai umgezogen. Mein Bruder hat mir geholfen. Das Sofa fiel zweimal. Ich hatte Schmerzen. "
            "Jetzt wohne ich gern hier.",
        ),
        (
            "first_person",
            'Dana moved house in May. Her brother helped. "I will carry it," he said. They dropped it twice. '
            "Now she loves the place.",
        ),
        ("profanity", f"{STORY} Fuck that fucking shitty sofa."),
        ("sexual", f"{STORY} Then came a blowjob and an orgasm."),
        ("platform", f"{STORY}\n\nEDIT: typo"),
        ("platform", f"{STORY} Please upvote."),
        (
            None,
            f"{STORY} I am gay, thank god, and my queer Jewish friend from Scunthorpe, Dick, "
            "passed his class on sex education. Oh God, hell of a year.",
        ),
        (None, f"{STORY} I had to edit my thesis and update my address, and/or I read it wrong."),
    ],
)
def test_each_rule_drops_its_planted_text_and_innocent_words_pass(study, rule, text):
    found = verdicts(study, planted=text).loc["planted"]
    assert (found["rule"], found["verdict"]) == (rule, "dropped" if rule else "kept")
    assert rule or not found["borderline"]


def test_another_language_turns_the_english_rules_off_and_says_so(study):
    configure(study, filter__language="de")
    found = verdicts(
        study,
        en=STORY,
        de="Der Umzug war im Mai. Er half dabei. Das Sofa fiel zweimal. Alles tat weh. Jetzt ist die Wohnung schön.",
    )
    assert found["verdict"].to_dict() == {"de": "kept", "en": "dropped"}
    assert "know only English" in found.attrs["notes"][1]


def test_the_defaults_keep_nine_in_ten_curated_stories_and_the_funnel_adds_up(study):
    study.ingest(pd.DataFrame({"text": published()}))
    result = run("filter")
    assert result["kept"] >= 0.9 * 393
    assert result["funnel"][-1]["left"] == result["kept"] == 393 - sum(result["dropped"].values())
    assert "toxicity rule did not run" in result["notes"][0]
    assert "near_duplicate" in cli("filter").out


def test_every_planted_repost_is_caught_and_no_two_real_stories_match():
    stories = published()
    planted = [(at, copy) for at, story in enumerate(stories) if story.count(". ") > 5 for copy in reposts(story)]
    assert len(planted) > 900
    assert groups(stories + [copy for _, copy in planted]) == [*range(393), *(at for at, _ in planted)]


def test_a_shared_footer_makes_no_repost():
    footer = " Thank you all for reading this, it means a lot to me."
    assert groups([story + footer for story in DEMO["story"]]) == list(range(80))


def test_copies_and_reposts_are_found_across_batches(study, monkeypatch):
    monkeypatch.setattr(texts, "AT_A_TIME", 4)
    monkeypatch.setattr(inspection, "BATCH_BYTES", 1000)
    monkeypatch.setattr(near_duplicates, "_BATCH_LETTERS", 2000)
    monkeypatch.setattr(sketches, "AT_A_TIME", 3)
    stories = DEMO["story"][:6]
    planted = {f"a{at}": story for at, story in enumerate(stories)}
    planted |= {f"b{at}": story.swapcase() for at, story in enumerate(stories)}
    planted |= {f"c{at}": reposts(story)[2] for at, story in enumerate(stories)}
    assert verdicts(study, **planted)["reason"].dropna().to_dict() == {
        **{f"b{at}": f"the same as a{at}, apart from case and spacing" for at in range(6)},
        **{f"c{at}": f"nearly the same as a{at}" for at in range(6)},
    }


@pytest.mark.parametrize("step", ["filter", "split"])
def test_a_text_withdrawn_during_a_step_stops_it_with_nothing_stored(study, monkeypatch, step):
    study.ingest(DEMO[["id", "story"]][:3])
    usual = texts.in_batches

    def after_a_withdrawal(store, order, **how):
        study.withdraw(text=order["text_id"][0].as_py())
        return usual(store, order, **how)

    monkeypatch.setattr(texts, "in_batches", after_a_withdrawal)
    assert "withdrew a text meanwhile" in refused(step, code=1)
    assert run("sql", "SELECT count(verdict) + count(split) AS set FROM texts") == [{"set": 0}]


def test_reposts_are_dropped_or_else_stay_in_one_split(study):
    study.ingest(
        pd.DataFrame(
            [
                {"id": f"{at}-{n}", "text": text}
                for at, story in enumerate(DEMO["story"][:20])
                for n, text in enumerate([story, *reposts(story)])
            ]
        )
    )
    assert run("filter")["dropped"] == {"near_duplicate": 60}
    run("filter", "--skip", "near_duplicate")
    for seed in range(3):
        splits = study.split(seed=seed)
        assert splits.attrs["splits"] == {"train": 60, "dev": 4, "test": 16}
        assert set(splits.groupby(splits["text_id"].str.split("-").str[0])["split"].nunique()) == {1}


def test_imported_toxicity_scores_judge_and_an_unscored_text_never_passes(study):
    scores = ["{'toxicity': 0.9, 'severe_toxicity': 0.0049}", "0.005", ""]
    study.ingest(DEMO[["id", "story"]][:3].assign(toxicity_score=scores))
    configure(study, filter__toxicity=0.005)
    before = dump(study)
    message = refused("filter", code=1)
    assert all(part in message for part in ("demo-03", '-m uv pip install "detoxify>=', "--skip toxicity"))
    assert dump(study) == before
    run("filter", "--skip", "toxicity")
    study.split()
    study.export("release")
    assert "toxicity was not checked" in Path("release/README.md").read_text()
    run("curate", write("sheet.csv", "id,verdict\ndemo-03,drop"))
    assert study.filter()["rule"].fillna("").tolist() == ["", "toxicity", "curated"]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Write to a.b+c@mail.example.org.", "Write to [EMAIL]."),
        ("or me [at] example [dot] org", "or [EMAIL]"),
        ("Call (617) 555-0142, 617.555.0142 or +44 20 7946 0958.", "Call [PHONE], [PHONE] or [PHONE]."),
        ("See https://example.org/a?b=c, or (www.example.org).", "See [URL], or ([URL])."),
        ("Thanks u/some_one and @some.one!", "Thanks [HANDLE] and [HANDLE]!"),
        *(
            (text, text)
            for text in [
                "From 1998-2004 I earned $1,200,000, on 2020-01-31 at 10:30.",
                "Meet @ 5, @10am, 24/7, you/u/me. Wait.It was fine.",
            ]
        ),
    ],
)
def test_personal_details_are_masked_and_other_numbers_are_not(text, masked):
    assert Masker().mask_text(text) == masked


@given(st.text("ab1@./u +-()[]", max_size=40))
def test_a_planted_address_never_survives(around):
    assert "secret" not in Masker().mask_text(f"{around} secret@example.org {around}")


def test_raters_and_releases_get_the_masked_text_and_the_store_keeps_the_original(study):
    text = f"{STORY} Write to me@example.org."
    study.ingest(
        pd.DataFrame({"text": [text, DEMO["story"][0]], "summary": ["From me@example.org", "Other"]}),
        fields={"summary": "summary"},
        split="test",
    )
    study.sample_pairs(1)
    run("push", "web")
    assert run("filter")["personal"] == {"email": 1}
    before = dump(study)
    run("filter")
    assert dump(study) == before
    run("push", "web")
    run("push", "mturk", "--out", "out")
    run("export", "release")
    with serving(study):
        seen = Rater(invite(study, "ann")[0]).start().page.text
    for shown in (
        seen,
        Path("out/batch-1.csv").read_text(),
        *(str(load("release", name)["test"].to_list()) for name in ("pairs", "stories")),
    ):
        assert "Write to [EMAIL]" in shown
        assert "me@example.org" not in shown
    assert text in study.sql("SELECT text FROM texts")["text"].tolist()
    configure(study, personal__action="flag")
    assert study.filter()["borderline"].dropna().tolist() == ["personal: 1 email"]
    assert run("sql", "SELECT revision, text FROM latest_revisions") == [{"revision": 2, "text": text}]


@pytest.fixture
def borderline(study):
    verdicts(
        study,
        fine=STORY,
        mild=f"{DEMO['story'][0]} It was shit.",
        over=f"{DEMO['story'][1]} Thanks, Reddit.",
        far=f"{DEMO['story'][2]} {'Shit. ' * 9}",
    )
    return study


def test_curators_verdicts_at_the_door_outlive_a_later_filter(borderline):
    assert run("curate")["waiting"] == 2
    with serving(borderline):
        curator = Rater(invite(borderline, "ann")[0]).start()
        while curator.handout:
            curator.press(
                "answer", _handout=curator.handout, verdict="keep" if "Reddit" in curator.texts[0] else "drop"
            )
    assert [run("curate")[key] for key in ("waiting", "kept", "dropped")] == [0, 1, 1]
    configure(borderline, filter__profanity=50)
    assert borderline.filter().set_index("text_id")["verdict"].to_dict() == {
        "far": "kept",
        "fine": "kept",
        "mild": "dropped",
        "over": "kept",
    }


def test_a_sheet_of_verdicts_is_read_back_and_never_overwritten_unread(borderline):
    assert run("curate", "--all", "--out", "sheet.csv")["waiting"] == 3
    sheet = pd.read_csv("sheet.csv")
    sheet.assign(verdict=["", "Drop", "maybe"]).to_csv("sheet.csv", index=False)
    assert 'sheet.csv, row 4: verdict is "maybe"' in refused("curate", "sheet.csv")
    assert "not read in" in refused("curate", "--out", "sheet.csv")
    sheet.assign(verdict=["", "Drop", "keep"]).to_csv("sheet.csv", index=False)
    assert run("curate", "sheet.csv")["waiting"] == 0
    assert run("status")["kept"] == 2


def test_people_write_features_within_the_limits_and_sampling_uses_them(study):
    study.ingest(DEMO[["story"]][:2], split="test")
    run("push", "web", "--protocol", "story-features")
    with serving(study):
        writer = Rater(invite(study, "ann")[0]).start()
        answers = dict.fromkeys(("event", "emotion", "moral", "empathy_reasons"), "Simulated words. " * 10)
        assert (
            "needs at least 150"
            in writer.press("answer", _handout=writer.handout, **answers | {"emotion": "Sad."}).page.text
        )
        while writer.handout:
            writer.press("answer", _handout=writer.handout, **answers)
    run("pull", "web")
    assert run("sample-pairs", "--pairs", 1)["fields"] == ["text", "event", "emotion", "moral"]


def test_splits_and_pairs_can_be_stratified(prepared):
    kinds = ["a"] * 40 + ["b"] * 20 + ["c"] * 20
    random.Random(0).shuffle(kinds)
    prepared.ingest(DEMO.assign(kind=kinds), fields={"kind": "kind"})
    kind_of = dict(zip(DEMO["id"], kinds, strict=True))
    splits = prepared.split(stratify="kind")
    assert pd.crosstab(splits["text_id"].map(kind_of), splits["split"])[
        ["train", "dev", "test"]
    ].to_numpy().tolist() == [[30, 2, 8], [15, 1, 4], [15, 1, 4]]
    prepared.split(stratify="kind", ratios=[1, 0, 0])
    pairs = prepared.sample_pairs(40, stratify="kind")
    assert pairs["a"].map(kind_of).equals(pairs["b"].map(kind_of))
    assert pairs["a"].map(kind_of).value_counts().to_dict() == {"a": 20, "b": 10, "c": 10}
    assert "empdata themes" in refused("split", "--stratify", "theme")


def test_the_report_describes_a_corpus_that_has_no_ratings_yet(study):
    study.ingest(
        pd.DataFrame({"text": [STORY, "Too short."], "event": ["A move. A sofa.", "x"]}), fields={"event": "event"}
    )
    study.filter()
    run("report")
    page = Path("report.html").read_text()
    assert '<td>event</td><td class="n">1</td><td class="n">2.00</td><td class="n">4.00</td>' in page
    assert "1 <small>(−1)" in page
