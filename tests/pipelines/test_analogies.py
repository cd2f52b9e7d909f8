import socket
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from door_kit import Rater, invite, serving
from kit import configure, decoded, dump, edit, refused, run
from loopback import serve
from survey_kit import VIGNETTES, Model, data_row, feeling, fill, title, with_vignettes, worded

import empdata
from empdata.schemas.keys import KEYS

# Each participant's negativity for the four vignettes.
LEVELS = {"calm": (1, 2, 3, 5), "hurt": (7, 6, 4, 7), "private": (6, 7, 7, 1)}


@pytest.fixture
def model(monkeypatch):
    with serve(scripted := Model()) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        yield scripted


def answered(workspace, ids, **changes):
    configure(workspace, llm__model="m")
    rows = [data_row(name, dict(zip(ids, levels, strict=True)), **changes) for name, levels in LEVELS.items()]
    rows[2] |= {"model_consent": "no", "target_consent": "no"}
    workspace.survey_import("emosync-data", pd.DataFrame(rows))
    return rows


@pytest.fixture
def ids(study):
    answered(study, found := with_vignettes(study, 4))
    return found


def test_vignettes_are_balanced_over_themes_retold_and_wait_for_review(study, model):
    lopsided = pd.DataFrame({"id": range(30), "text": [f"More on age, {at}." for at in range(30)], "theme": "Age"})
    study.ingest(pd.concat([VIGNETTES, lopsided]), fields={"theme": "theme"})
    found = run("analogy", "vignettes", "--count", 12, "--model", "m")
    assert Counter(found["themes"].values()) == {2: 6}
    first, *others = run("analogy", "review")["texts"]
    assert (first["text"], first["verdict"], len(others)) == ("The model's vignette.", None, 11)
    assert first["original"] in model.prompts()
    assert run("analogy", "vignettes", "--count", 12, "--model", "m")["added"] == 0
    run("analogy", "review", "--edit", f"{first['id']}=Mended.", "--approve", first["id"], "--reject", others[0]["id"])
    assert study.analogy_review(all=True)["text"][0] == "Mended."
    assert "comes before approval" in refused("analogy", "review", "--edit", f"{first['id']}=Later.")
    assert run("analogy", "vignettes", "--count", 12, "--model", "m")["added"] == 1
    assert run("status")["kept"] == 42


def test_the_errors_and_baselines_by_arithmetic(study, model):
    ids = with_vignettes(study, 4)
    rows = [data_row(name, dict.fromkeys(ids, level)) for name, level in (("a", 1), ("b", 3), ("c", 7))]
    study.survey_import("emosync-data", pd.DataFrame(rows))
    its, own, others = run("analogy", "predict", "--model", "m")["errors"]
    # The model says 4 throughout; the others' means are 5, 4 and 2.
    assert [its[key] for key in ("n", "examples", "item_error", "negativity_shift")] == pytest.approx(
        [6, 2, 7 / 3, 1 / 3]
    )
    assert (own["item_error"], others["item_error"]) == pytest.approx((0, (4 + 1 + 5) / 3))


def test_the_ablation_leaves_each_part_out_of_its_prompts(study, ids, model):
    marks = {
        "scores": "Their reaction",
        "reasons": "reason of",
        "demographics": "gender-of",
        "big5": "openness",
        "values": "family",
    }
    for part in marks:
        model.requests.clear()
        run("analogy", "predict", "--parts", part)
        assert {name for name, mark in marks.items() if mark in model.prompts()[0]} == {part}
    rows = run("analogy", "predict", "--ablation", "--examples", 2)["errors"]
    assert len({(tuple(row["parts"]), row["examples"]) for row in rows[:-2]}) == 8 + 1
    assert len(rows) == 8 + 1 + 2


def test_no_ees_answer_and_no_held_out_rating_is_in_any_prompt(tmp_path, model):
    """Prompts that stay the same when an answer changes can't hold it, in any form."""

    def prompts(name, step, changes):
        workspace = empdata.init(tmp_path / name)
        workspace.survey_copy("emosync-data")
        edit(workspace.path / "protocols/emosync-data.yaml", "ask: [age,", "ask: [empathic_tendency, age,")
        edit(workspace.path / "protocols/emosync-data.yaml", "ask: [empathic_tendency]}", "ask: [familiar]}")
        answered(workspace, with_vignettes(workspace, 4))
        workspace.survey_import(
            "emosync-data", pd.DataFrame([{"participant": "calm", "gender": "gender-of-calm"} | changes])
        )
        model.requests.clear()
        step(workspace)
        return workspace, model.prompts()

    def predict(workspace):
        workspace.analogy_predict(ablation=True)

    def both(workspace):
        predict(workspace)
        workspace.analogy_generate()

    workspace, usual = prompts("usual", both, {})
    assert prompts("ees", both, dict.fromkeys(KEYS["ees"].rows, 4))[1] == usual
    assert prompts("bfi", both, dict.fromkeys(KEYS["bfi-44"].rows, 5))[1] != usual
    cases = workspace.sql("SELECT item_id FROM items WHERE item_id LIKE 'prediction:rater-001:%'")["item_id"]
    held_out = [item.split(":")[2] for item in cases]
    known = sorted(set(workspace.analogy_review(all=True).query("kind == 'vignette'")["id"]) - set(held_out))

    def other_feelings(vignettes):
        return {
            f"{key}_{name}": value for key in vignettes for name, value in (feeling(4) | {"reason": "New."}).items()
        }

    usual = prompts("predicted", predict, {})[1]
    assert (len(held_out), prompts("held-out", predict, other_feelings(held_out))[1]) == (2, usual)
    assert prompts("known", predict, other_feelings(known))[1] != usual


def test_the_mildest_reactions_get_the_strongest_consenting_target_and_four_separate_steps(study, ids, model):
    model.answers = {"illogical": "yes", "violence": "yes", "analogy": "Some shit happens to X."}
    assert (run("analogy", "generate", "--count", 3, "--dry-run")["would_write"], model.requests) == (4, [])
    found = run("analogy", "generate", "--count", 3, "--temperature", 0.9)
    made = study.sql(
        "SELECT owner, original, target FROM drafts JOIN texts USING (text_id) WHERE owner IS NOT NULL ORDER BY ALL"
    )
    # The third vignette hurt only the participant who would not be a target.
    assert made.to_numpy().tolist() == [
        ["rater-001", ids[0], "rater-002"],
        ["rater-001", ids[1], "rater-002"],
        ["rater-003", ids[0], "rater-002"],
        ["rater-003", ids[3], "rater-002"],
    ]
    assert found["flagged"] == 4
    steps = Counter(
        (one.json["response_format"]["json_schema"]["name"], one.json.get("temperature")) for one in model.requests
    )
    assert steps == {
        ("analogy-reaction", None): 3,
        ("analogy-profile", None): 2,
        ("analogy-plan", None): 4,
        ("analogy-write", 0.9): 4,
        ("analogy-check", None): 4,
        ("analogy-moderation", None): 1,
    }
    assert any("negativity very high, hostility very high" in prompt for prompt in model.prompts("analogy-reaction"))
    assert study.analogy_review()["concerns"][0] == "illogical, violence, profanity by word list (The model's why.)"
    before = dump(study)
    assert (run("analogy", "generate", "--count", 3)["added"], dump(study)) == (0, before)


def test_a_profile_goes_to_a_remote_model_only_with_consent(study, ids, model, monkeypatch):
    monkeypatch.setattr("empdata.pipelines.emosync.profiles.is_loopback", lambda _: False)
    for step in ("predict", "generate"):
        assert "1 participant left out: the model is remote" in " ".join(run("analogy", step)["notes"])
    sent = " ".join(model.prompts())
    assert ("of-calm" in sent, "private" in sent) == (True, False)


def test_an_analogy_reaches_its_own_participant_only_and_only_while_it_is_approved(study, ids, model):
    model.answers = {"analogy": "A stinging text."}
    run("analogy", "generate", "--count", 2)
    worded(study, "emosync-analogy", "emosync-evaluation")
    assert "No analogy is approved" in refused("push", "web", "--protocol", "emosync-analogy")
    first, second, *_ = study.analogy_review()["id"]
    study.analogy_review(approve=first, edit={first: "An approved text."})
    for name in ("emosync-analogy", "emosync-evaluation"):
        run("push", "web", "--protocol", name)
    assert b"stinging" not in Path(".door/inbox.sqlite").read_bytes()
    with serving(study):
        calm, hurt = map(Rater, invite(study, "calm", "hurt"))
        assert title(hurt) == "The study is not open yet"
        assert calm.press("agree").texts == ("An approved text.",)
        study.analogy_review(reject=first)
        assert "An approved text." not in calm.reload().page.text
        study.analogy_review(approve=[first, second])
        run("push", "web", "--protocol", "emosync-analogy")
        fill(fill(calm.reload(), **feeling(6)), **feeling(6))
        assert "completion code for “Situations written for you”" in calm.page.text
    run("pull", "web")
    gap = run("survey", "analyze", "emosync-analogy")["tests"][0]
    # The targets are 7 and 6, the first reactions 1 and 2, and both new ones 6.
    assert gap["means"] == pytest.approx([(1 + 0) / 2, (6 + 4) / 2])


def test_profiles_and_analogies_stay_out_of_a_release_and_go_with_their_participant(study, ids, model):
    model.answers = {"analogy": "A stinging text."}
    run("analogy", "predict")
    run("analogy", "generate", "--count", 2)
    study.analogy_review(approve=study.analogy_review()["id"].tolist())
    run("push", "web", "--protocol", "emosync-analogy")
    run("export", "release", "--private")
    assert [
        word for word in ("stinging", "gender-of", "reason of", "bfi", "rater-00") if word in decoded("release")
    ] == []
    run("withdraw", "--rater", "hurt")
    assert study.sql("SELECT count(*), count(target) FROM drafts WHERE kind = 'analogy'").to_numpy().tolist() == [
        [4, 0]
    ]
    run("withdraw", "--rater", "calm", "--rater", "private")
    rows = dump(study)
    assert [name for name in rows if "rater-00" in str(rows[name]) or "stinging" in str(rows[name])] == [
        "withdrawn",
        "withdrawn_work",
    ]
    assert "stinging" not in str(rows)
    assert (rows["llm_calls"], b"stinging" in Path(".door/inbox.sqlite").read_bytes()) == ([], False)
    assert run("withdraw", "--text", ids[0].removeprefix("vignette-"))["texts"] == 2


def test_the_demo_runs_offline_repeats_and_says_what_is_simulated_and_what_a_model_would_add(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("the demo used the network"))
    found = run("demo", "--study", "emosync")
    assert "participants simulated" in found["notes"][0]
    assert "With one, `analogy predict` adds" in found["notes"][1]
    assert all("simulated participants" in Path(path).read_text() for path in found["reports"])
    assert next(row for row in found["tests"] if row["score"] == "gap")["p_holm"] < 0.05
    assert run("demo", "--study", "emosync") == found
