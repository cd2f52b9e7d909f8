import re
import shutil

import pandas as pd
from door_kit import invite, serving
from kit import configure, edit, run, write
from loopback import serve
from survey_kit import Model, data_row, feeling, with_vignettes, worded

from empdata.pipelines.embedding.encoder_files import find_encoder
from empdata.schemas.config import EmbeddingConfig

STORY = (
    "Last spring my old dog died, and for weeks I still listened for her at the door whenever I came home from work."
)


def submit(page, **answers):
    """Choose each question's first option, apart from these, and give the page's title."""
    title = page.locator("h1").inner_text()
    for name in dict.fromkeys(page.locator("input[type=radio]").evaluate_all("all => all.map(one => one.name)")):
        value = f'[value="{answers[name]}"]' if name in answers else ""
        page.locator(f'input[name="{name}"]{value}').first.check()
    for box in page.locator("textarea[required]").all():
        box.fill(STORY * (1 + int(box.get_attribute("data-least")) // len(STORY)))
    with page.expect_navigation():
        page.get_by_role("button", name="Submit").click()
    return title


def opened(browser, link, **options):
    page = browser.new_context(**options).new_page()
    page.goto(link)
    return page


def agree(page):
    assert page.get_by_role("note").is_visible()
    with page.expect_navigation():
        page.get_by_role("button", name="I agree").click()


def codes(page):
    return re.findall(r"completion code for .* is (\w+)", page.locator("main").inner_text())


def test_a_participant_goes_from_consent_through_all_of_emosync_to_a_code(study, browser):
    ids = with_vignettes(study, 2)
    worded(study, "emosync-data", "emosync-analogy", "emosync-evaluation")
    study.survey_import("emosync-data", pd.DataFrame([data_row("simulated target", dict.fromkeys(ids, 7))]))
    run("push", "web", "--protocol", "emosync-data")
    with serving(study), serve(Model(analogy="Not approved.")) as url:
        (link,) = invite(study, "participant")
        agree(page := opened(browser, link))
        assert [submit(page), submit(page)] == ["Two choices", "About you"]
        page.context.close()
        page = opened(browser, link, viewport={"width": 375, "height": 700})
        titles = []
        while not codes(page):
            assert page.evaluate("document.documentElement.scrollWidth") <= 375
            if len(titles) == 3:
                page.locator("textarea").fill(STORY)
                assert page.get_by_text(f"250 to 2000 characters. You have {len(STORY)}.").is_visible()
                assert "at least 250" in page.locator("textarea").evaluate("box => box.validationMessage")
            titles.append(submit(page, attentive="Pear", **feeling(2)))
        assert titles == ["How you see yourself", "What matters to you", "You and other people", *["Your reaction"] * 2]

        configure(study, llm__model="m", llm__base_url=url)
        run("pull", "web")
        assert run("analogy", "generate")["added"] == 2
        first = study.analogy_review()["id"][0]
        study.analogy_review(approve=first, edit={first: "The approved analogy."})
        for name in ("emosync-analogy", "emosync-evaluation"):
            run("push", "web", "--protocol", name)
        page, shown = opened(browser, link), []
        for pages in (1, 2):
            agree(page)
            for _ in range(pages):
                shown.append(page.locator(".texts .words").all_inner_texts())
                submit(page, **feeling(6), evaluation_9=len(shown), evaluation_10=len(shown))
        assert submit(page) == "Looking back"
        original = shown[1][0]
        assert shown == [["The approved analogy."], [original], [original, "The approved analogy."]]
        assert codes(page) == [row["code"] for row in run("survey", "status") if row["name"] == "participant"]
        assert len(codes(page)) == 3
    run("pull", "web")
    assert run("survey", "analyze", "emosync-analogy")["tests"][0]["means"] == [1, 5]
    assert run("survey", "analyze", "emosync-evaluation")["tests"][4]["means"] == [3, 2]


def test_a_participant_writes_a_story_and_rates_one_from_each_model(prepared, browser):
    worded(prepared, "empathic-retrieval")
    # The same weights with another pooling are another model.
    shutil.copytree(find_encoder(EmbeddingConfig(), prepared.path).tokenizer.parent, "other")
    write("other/1_Pooling/config.json", '{"pooling_mode": "cls"}')
    edit("protocols/empathic-retrieval.yaml", "trained: null", "trained: other")
    run("push", "web", "--protocol", "empathic-retrieval")
    with serving(prepared):
        (link,) = invite(prepared, "participant")
        agree(page := opened(browser, link))
        submit(page)
        first = page.locator(".texts .words").inner_text()
        page.context.close()
        page, shown = opened(browser, link), []
        for _ in range(2):
            shown.append(page.locator(".texts .words").inner_text())
            submit(page)
        assert len(codes(page)) == 1
    assert first == shown[0] != shown[1]
    run("pull", "web")
    assert prepared.sql("SELECT value FROM judgments WHERE question = 'story'")["value"].tolist() == [STORY]
    scores = prepared.survey_score("empathic-retrieval").query("score == 'state_empathy'")
    for occasion, model in (("baseline", None), ("trained", "other")):
        (item,) = scores["item"][scores["occasion"] == occasion]
        assert item.removeprefix("text:") in prepared.retrieve(STORY, top=2, model=model)["id"].tolist()
