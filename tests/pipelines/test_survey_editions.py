"""EmoSync's full surveys, and a study that began with the first edition. The participants are simulated."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from door_kit import Rater, invite, serving
from kit import ROOT, configure, run
from loopback import serve
from survey_kit import Model, begun_emosync, data_row, feeling, fill, through, title, with_vignettes, worded

import empdata
from empdata.schemas.keys import AFFECTS
from empdata.schemas.survey import load_survey

LATER_PARTS = ("emosync-analogy", "emosync-evaluation")


def asked(participant):
    return re.findall(r'data-question="(\w+)"', participant.page.text)


def answers(workspace, question):
    return workspace.sql(f"SELECT value FROM current_judgments WHERE question = '{question}'")["value"].tolist()


@pytest.fixture
def begun(tmp_path, monkeypatch):
    workspace = begun_emosync(tmp_path / "begun")
    monkeypatch.chdir(workspace.path)
    return workspace


def test_a_study_that_has_begun_goes_on_with_its_own_pages(begun):
    assert run("push", "web", "--protocol", "emosync-analogy")["notes"] == []
    assert "began with the first edition" in run("survey", "copy", "emosync-evaluation")["notes"][0]
    worded(begun, "emosync-evaluation")
    run("push", "web", "--protocol", "emosync-evaluation")
    with serving(begun) as door:
        midway, invited = (Rater(f"{door.url}/r/{key}") for key in Path("invitations.txt").read_text().split())
        assert midway.place == (2, 2)
        assert asked(midway) == asked(invited.press("agree")) == [*AFFECTS, "reason", "familiar"]
        for participant in (midway, invited, invited):
            fill(participant, reason="Short.", **feeling(6))
        assert len(through(midway.press("agree"))) == 2 * 2
    run("pull", "web")
    assert answers(begun, "reason").count("Short.") == 4
    # The target is 7, the first reactions 1 and 2, and all new ones 6.
    assert run("survey", "analyze", "emosync-analogy")["tests"][0]["means"] == pytest.approx([1, (6 + 5) / 2])
    assert run("survey", "analyze", "emosync-evaluation")["participants"] == 1
    assert run("survey", "analyze", "emosync-data")["participants"] == 3
    assert run("analogy", "predict", "--dry-run")["calls"] == 0


def test_imported_answers_alone_keep_a_study_on_the_first_edition(begun):
    Path(".door").rename("set aside")
    vignette = begun.analogy_review(all=True).query("kind == 'vignette'")["id"].iloc[0]
    late = data_row("late", {vignette: 3}) | {f"{vignette}_deliberate": 5}
    assert "not read" in str(begun.survey_import("emosync-data", pd.DataFrame([late])).attrs["notes"])
    run("survey", "copy", "emosync-data")
    assert "min_length: 20," in Path("protocols/emosync-data.yaml").read_text()


def test_a_push_alone_keeps_a_study_on_the_first_edition(begun, tmp_path):
    worded(begun, "emosync-data")
    other = tmp_path / "other"
    run("init", other)
    Path("protocols/emosync-data.yaml").rename(other / "protocols/emosync-data.yaml")
    with_vignettes(empdata.open(other), 2)
    run("push", "web", "--protocol", "emosync-data", "-w", other)
    assert "began with the first edition" in run("survey", "copy", "emosync-analogy", "-w", other)["notes"][0]


def test_in_a_new_study_only_the_reaction_and_exit_pages_have_new_hashes(study):
    pinned, new = json.loads((ROOT / "tests/pins/007c9c4.json").read_text())["protocols"], []
    for name in ("emosync-data", *LATER_PARTS):
        worded(study, name)
        for page in load_survey(name, study.path).forms:
            key = f"{name} {page.page} {page.occasion}".strip()
            if not pinned.get(key, "").startswith(page.version):
                new.append(key)
    assert new == ["emosync-data reaction", "emosync-analogy reaction", "emosync-evaluation exit"]


def test_a_new_study_asks_awareness_long_reasons_and_the_exit_questionnaire(study):
    ids = with_vignettes(study, 1)
    rows = [data_row(name, dict.fromkeys(ids, level)) for name, level in (("calm", 1), ("hurt", 7))]
    rows[0][f"{ids[0]}_deliberate"] = 5
    study.survey_import("emosync-data", pd.DataFrame(rows))
    # The other tool had its own limits, so its short reasons are kept.
    assert (answers(study, "deliberate"), len(answers(study, "reason"))) == (["5"], 2)
    with serve(Model()) as url:
        configure(study, llm__model="m", llm__base_url=url)
        run("analogy", "generate")
    study.analogy_review(approve=study.analogy_review()["id"].tolist())
    worded(study, "emosync-evaluation")
    for name in LATER_PARTS:
        run("push", "web", "--protocol", name)
    with serving(study):
        calm = Rater(*invite(study, "calm")).press("agree")
        assert asked(calm)[12:] == ["reason", "objectionable", "sidelined", "deliberate", "familiar", "heard_of"]
        assert "250 to 2000 characters." in calm.page.text
        # A line break is one character, though a browser sends two, and spaces at the end are none.
        short = "é" * 124 + "\r\n" + "x" * 124
        fill(calm, reason=f"{short}   ", sidelined=6)
        assert calm.page.status_code == 422
        assert "has 249 characters, but needs at least 250" in calm.page.text
        assert short.replace("\r", "") in calm.page.text
        assert re.search(r'name="sidelined" value="6"[^>]* checked', calm.page.text)
        fill(fill(fill(calm, reason=f"{short}!", sidelined=6).press("agree")))
        assert title(calm) == "Looking back"
        assert "Thank you!" in title(fill(calm, method_works=7, gains_and_losses="More to read."))
    run("pull", "web")
    stored = [answers(study, name) for name in ("sidelined", "method_works", "gains_and_losses")]
    assert stored == [["6"], ["7"], ["More to read."]]
    assert [run("survey", "analyze", name)["participants"] for name in LATER_PARTS] == [1, 1]
