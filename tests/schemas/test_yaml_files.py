from pathlib import Path

import pytest
import yaml
from kit import edit, refused, write

from empdata import InputError
from empdata.schemas.config import CONFIG_TEMPLATE, Config
from empdata.schemas.protocol import BUILT_IN, is_survey, load_protocol
from empdata.schemas.questions import question_of
from empdata.schemas.questions.base import AnswerError
from empdata.schemas.survey import load_survey
from empdata.schemas.yaml_file import load_yaml

PROTOCOL = """name: mine
title: Mine
item: text
questions:
  - name: warm
    type: likert
    prompt: Is it warm?
    options: {1: Cold, 2: Mild, 3: Warm}
"""


def test_the_template_shows_every_setting_at_its_default():
    assert yaml.safe_load(CONFIG_TEMPLATE.read_text()) == Config().model_dump()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("seed: 0\nsampling:\n  bins: many\n", 'line 3: sampling.bins: "many" is not allowed'),
        ("filter:\n  max_wrds: 5\n", 'line 2: filter.max_wrds: this key is not known. Did you mean "max_words"?'),
        ("seed: 1\nname: x\nseed: 2\n", "line 3: seed is also set on line 1"),
        ("split:\n  ratios: [80, 20]\n", "line 2: split.ratios: give three shares"),
        ("ratings:\n  kinds:\n    - human\n    - robot\n", "line 4: ratings.kinds[1]"),
        ("name: x\n\tseed: 1\n", "line 2: this is not valid YAML"),
        ("llm: gpt\n", "line 1: llm: expected lines of `key: value`"),
        ("- a\n", "line 1: expected lines"),
    ],
)
def test_a_mistake_in_the_config_is_reported_with_key_and_line(study, text, said):
    write("empdata.yaml", text)
    assert f"empdata.yaml, {said}" in refused("status")


def test_a_password_in_an_address_is_refused_without_being_repeated(study):
    write("empdata.yaml", "llm:\n  base_url: http://me:hunter2@127.0.0.1/v1\n")
    message = refused("status")
    assert "line 2: llm.base_url" in message
    assert "hunter2" not in message


def test_a_missing_protocol_is_reported_at_its_line_of_the_config(study):
    write("empdata.yaml", "seed: 1\nprotocol: empathic-similarty\n")
    assert "line 2: protocol: There is no protocol" in refused("agreement")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("type: likert", "type: lickert", "line 6: questions[0].type"),
        ("    prompt: Is it warm?\n", "", "line 5: questions[0].prompt: this key is missing"),
        ("{1: Cold, 2: Mild, 3: Warm}", "[Cold, Warm]", "line 8: questions[0].options.Cold: give each point a whole"),
        ("3: Warm}", "3: Warm}\n    max_length: 3", "line 9: questions[0].max_length: a likert question has no"),
        ("3: Warm}", "2: Warm}", "line 8: questions[0].options.2 is also set"),
        ("name: warm", "name: text_a", "line 5: questions[0].name"),
        ("3: Warm}", "3: Warm}\n  - {name: warm, type: text, prompt: Why}", "line 9: questions[1].name: two questions"),
        (
            "3: Warm}",
            "3: Warm}\nexamples:\n  - {title: T, texts: [x], why: W,\n     answers: {warm: 7}}",
            'line 11: examples[0].answers.warm: warm is "7", but the scale runs from 1 to 3',
        ),
    ],
)
def test_a_mistake_in_a_protocol_is_reported_with_key_and_line(old, new, said):
    edit(write("mine.yaml", PROTOCOL), old, new)
    assert f"mine.yaml, {said}" in refused("init", "study", "--protocol", "mine.yaml")
    assert not Path("study").exists()


def test_yes_and_no_stay_words():
    edit(write("mine.yaml", PROTOCOL.replace("likert", "choice")), "{1: Cold, 2: Mild, 3: Warm}", "[yes, no, 007]")
    assert list(load_protocol("mine.yaml").questions[0].options) == ["yes", "no", "007"]


def test_an_anchor_that_holds_itself_is_refused():
    with pytest.raises(InputError, match="anchor"):
        load_yaml(write("loop.yaml", "a: &a [*a]"), Config)


def test_wording_makes_a_new_version_of_the_same_shape_and_comments_make_none():
    first = load_protocol(write("a.yaml", PROTOCOL))
    reworded = load_protocol(write("b.yaml", PROTOCOL.replace("Mild", "Tepid")))
    rescaled = load_protocol(write("c.yaml", PROTOCOL.replace("3: Warm", "3: Warm, 4: Hot")))
    assert load_protocol(write("d.yaml", "# note\n" + PROTOCOL)).version == first.version != reworded.version
    assert first.shape == reworded.shape != rescaled.shape


def test_empathic_similarity_follows_the_papers_method():
    protocol = load_protocol("empathic-similarity")
    assert [q.name for q in protocol.questions] == ["explanation", "empathy", "event", "emotion", "moral"]
    assert {tuple(q.options) for q in protocol.rated} == {("1", "2", "3", "4")}
    assert (protocol.show, len(protocol.examples)) == ("summary", 6)


@pytest.mark.parametrize("path", sorted(BUILT_IN.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_built_in_protocol_survives_being_stored(path):
    protocol = (load_survey if is_survey(path) else load_protocol)(path.stem)
    assert protocol.name == path.stem
    assert protocol.model_validate_json(protocol.model_dump_json(exclude_defaults=True)) == protocol


@pytest.mark.parametrize(
    ("kind", "allowed", "wrong"),
    [
        (
            {"type": "likert", "options": {1: "No", 2: "Yes"}},
            {2: "2", "2.0": "2", " yes": "2"},
            [0, 1.5, True, "", [1, 2]],
        ),
        ({"type": "choice", "options": ["a", "b"]}, {"A": "a"}, ["c", None, ["a", "b"]]),
        ({"type": "multi_choice", "options": ["a", "b"]}, {'["b", "a"]': '["a", "b"]', "b": '["b"]'}, [["c"], []]),
        ({"type": "number", "min": 0, "max": 1}, {".50": "0.5", 1: "1"}, [1.01, "nan", "1_0", True]),
        ({"type": "text", "min_length": 2, "max_length": 4}, {" abc": " abc"}, ["   ", "a ", "abcde", 12, "a\ud83d"]),
    ],
)
def test_an_answer_is_stored_in_one_spelling_or_refused(kind, allowed, wrong):
    question = question_of({"name": "q", "prompt": "?"} | kind)
    assert {answer: question.check(answer) for answer in allowed} == allowed
    for answer in wrong:
        with pytest.raises(AnswerError):
            question.check(answer)
