"""A new question type is one file. The raters here are simulated; tests/real has the type in Label Studio."""

from pathlib import Path

import krippendorff
import pytest
from door_kit import Rater, invite, serving
from fake_openai import completion
from kit import configure, edit, load, refused, run
from loopback import serve
from toy_question import Stars

from empdata.annotate.screens.pages import check_controls
from empdata.schemas.questions import TYPES, register
from empdata.schemas.questions.base import RatedQuestion


def test_a_toy_type_goes_from_the_rating_page_to_agreement_labels_and_a_release(starred):
    run("push", "web")
    given = {}
    with serving(starred):
        for link, values in zip(invite(starred, "first", "second"), ([0, 3, 5, 7], [1, 3, 7, 6]), strict=True):
            rater = Rater(link).start()
            assert 'name="likeness" min="0" max="7"' in rater.page.text
            assert "0 to 7 whole stars" in rater.press("answer", _handout=rater.handout, likeness=2.5).page.text
            for value in values:
                given.setdefault(rater.texts, []).append(value)
                rater.press("answer", _handout=rater.handout, likeness=value)
    assert run("pull", "web")["accepted"] == 8
    (row,) = run("agreement", "--split", "all")
    expected = krippendorff.alpha(list(zip(*given.values(), strict=True)), level_of_measurement="interval")
    assert (row["level"], row["alpha"]) == ("interval", pytest.approx(expected))
    assert run("aggregate")["methods"] == {"likeness": "mean"}
    described = run("export", "release")["questions"]["likeness"]
    assert [described[key] for key in ("type", "options", "low", "high")] == ["stars", [], 0, 7]
    released = [row["likeness"] for split in load("release", "pairs").values() for row in split]
    assert sorted(released) == sorted(sum(values) / 2 for values in given.values())
    assert " | How alike are they | 0 to 7 |" in Path("release/README.md").read_text()


def test_a_model_gets_a_toy_types_schema_and_its_answers_pass_the_same_check(starred):
    requests, answers = [], iter([9, 4, 4, 4, 4])

    def model(request):
        requests.append(request.json)
        return completion({"likeness": next(answers)})

    with serve(model) as url:
        configure(starred, llm__model="m", llm__base_url=url, llm__concurrency=1)
        assert run("annotate")["answered"] == 4
    schema = requests[0]["response_format"]["json_schema"]["schema"]["properties"]
    assert schema == {"likeness": {"type": "integer", "minimum": 0, "maximum": 7}}
    assert "From 0 to 7 stars." in requests[0]["messages"][0]["content"]
    assert starred.sql("SELECT value FROM judgments WHERE question = 'likeness'")["value"].tolist() == ["4"] * 4


def test_a_toy_types_key_is_checked_and_belongs_to_it_alone(starred):
    edit("protocols/starred.yaml", "stars: 7", "stars: many")
    assert "line 5: questions[0].stars" in refused("push", "web")
    edit("protocols/starred.yaml", "type: stars", "type: text")
    assert "a text question has no stars" in refused("push", "web")


def test_a_type_that_lacks_a_part_or_a_control_fails_at_import(monkeypatch):
    class Unfinished(RatedQuestion):
        control = "number"

    with pytest.raises(TypeError, match="lacks levels, release_type, hint, json_schema, released, scale, stored"):
        register("unfinished", Unfinished)

    class Unseen(Stars):
        control = "dial"

    monkeypatch.setitem(TYPES, "unseen", Unseen)
    with pytest.raises(TypeError, match=r"dial\.html"):
        check_controls()
