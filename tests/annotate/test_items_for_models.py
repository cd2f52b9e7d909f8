"""Items with fields, comparisons and spans, against a loopback model server whose answers the tests make up."""

import json

import pytest
from door_kit import REPLIES, add_items, add_sets, add_systems_outputs, comparing, ids_in
from fake_openai import completion, material
from kit import configure, refused, run
from loopback import serve


class Model:
    """`answer` makes a reply from the material."""

    def __init__(self):
        self.requests, self.answer = [], None

    def __call__(self, request):
        self.requests.append(request)
        return completion(self.answer(material(request)))

    @property
    def seen(self):
        return [ids_in(material(request).values()) for request in self.requests]


@pytest.fixture
def model(study):
    fake = Model()
    with serve(fake) as url:
        configure(study, llm__model="m", llm__base_url=f"{url}/v1")
        yield fake


def answers(workspace, question):
    """Each item's answer over all orders."""
    query = f"SELECT item_id, value FROM current_judgments WHERE question = '{question}' AND occasion = ''"
    return dict(workspace.sql(query).to_numpy().tolist())


def test_a_model_that_always_says_a_is_asked_in_both_orders_and_flagged(study, model):
    name = add_sets(study, comparing("twos", 2, "name: kinder, type: preference"), times=3)
    model.answer = lambda _: {"kinder": "A"}
    assert run("annotate", "--protocol", name, "--dry-run")["calls"] == 4 * 3
    done = run("annotate", "--protocol", name)
    ids = [row["id"] for row in REPLIES]
    assert sorted(model.seen) == [[first, second] for first in ids for second in ids if first != second]
    (bias,) = done["position_bias"]
    assert (bias["answers"], bias["first"], bias["flagged"]) == (12, 1, True)
    assert bias["p"] == pytest.approx(2 / 2**12)
    assert any("place" in note for note in done["notes"])
    assert list(answers(study, "kinder").values()) == ["tie"] * 6
    assert (run("annotate", "--protocol", name)["cached"], len(model.requests)) == (6, 12)


def test_a_model_that_goes_by_the_items_gives_their_ids_and_is_not_flagged(study, model):
    def lowest_first(shown):
        order = sorted("ABCD", key=lambda letter: shown[f"Reply {letter}"])
        return {"top": order[0], "ends": {"best": order[0], "worst": order[-1]}, "order": order}

    kinds = {"top": "preference", "ends": "best_worst", "order": "ranking"}
    name = add_sets(study, comparing("fours", 4, *(f"name: {key}, type: {kind}" for key, kind in kinds.items())), 1)
    model.answer = lowest_first
    assert not run("annotate", "--protocol", name)["position_bias"][0]["flagged"]
    assert model.seen[0] == model.seen[1][::-1]
    assert list(answers(study, "top").values()) == ["reply-0"]
    assert list(map(json.loads, answers(study, "ends").values())) == [{"best": "reply-0", "worst": "reply-3"}]
    assert list(map(json.loads, answers(study, "order").values())) == [[row["id"] for row in REPLIES]]


def test_a_model_that_names_one_item_best_and_worst_gives_no_answer(study, model):
    name = add_sets(study, comparing("fours", 4, "name: ends, type: best_worst"), times=1)
    model.answer = lambda _: {"ends": {"best": "B", "worst": "B"}}
    assert "has B as both" in refused("annotate", "--protocol", name, code=1)
    assert answers(study, "ends") == {}


def test_quotes_are_located_and_those_not_found_are_counted(study, model):
    reply = "Oh 😢\r\nI am so sorry. How do you feel?"
    add_items(study, "reply-empathy", [{"id": "one", "post": "My cat died.", "reply": reply}])
    model.answer = lambda _: {
        "emotional_reactions": "2",
        "emotional_reactions_evidence": ["i am SO sorry", "My cat died."],
        "interpretations": "0",
        "interpretations_evidence": None,
        "explorations": "1",
        "explorations_evidence": ["How do you feel?"],
    }
    done = run("annotate", "--protocol", "reply-empathy")
    assert "1 of the model's 3 quotes" in done["notes"][-1]
    assert json.loads(answers(study, "emotional_reactions_evidence")["one"]) == [
        {"start": 6, "end": 19, "quote": "I am so sorry"},
        {"quote": "My cat died."},
    ]
    assert json.loads(answers(study, "explorations_evidence")["one"]) == [
        {"start": 21, "end": 37, "quote": "How do you feel?"}
    ]
    assert answers(study, "interpretations_evidence") == {"one": "[]"}


@pytest.mark.parametrize("size", [1, 3])
def test_no_prompt_and_no_mturk_file_names_a_system(study, model, size):
    table = add_systems_outputs(study, size)
    model.answer = lambda _: {"good": "A"}
    assert run("annotate", "--protocol", "nlg")["answered"] == 300 // size
    assert run("push", "mturk", "--out", "out", "--protocol", "nlg")["pushed"] == 300 // size
    prompts = "".join(request.body.decode() for request in model.requests)
    batch = "".join(path.read_text() for path in (study.path / "out").iterdir()).replace("align-items: baseline", "")
    for sent in (prompts, batch):
        assert table["output"][0] in sent
        assert [name for name in set(table["system"]) if name in sent] == []
