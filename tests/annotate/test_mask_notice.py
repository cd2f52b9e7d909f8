"""Every frontend tells raters about placeholders, and only on items that have one. The texts are invented."""

from dataclasses import replace

import pandas as pd
import pytest
from door_kit import add_items, add_scored_texts, comparing, seated
from kit import run

from empdata.annotate.screens import label_studio, mturk_page
from empdata.annotate.screens.fields import as_html
from empdata.annotate.screens.pages import MASK_NOTICE
from empdata.annotate.tasks import Task
from empdata.schemas.placeholders import contains_placeholder
from empdata.schemas.protocol import BUILT_IN, load_protocol

PAIR_PROTOCOL = load_protocol(BUILT_IN / "empathic-similarity.yaml")
FIELD_PROTOCOL = load_protocol(BUILT_IN / "reply-empathy.yaml")
CASES = [
    (PAIR_PROTOCOL, Task("a", (), ("Plain [sic].", "Plain.")), 0),
    (PAIR_PROTOCOL, Task("a", (), ("Ask [NAME].", "Call [PHONE].")), 1),
    (PAIR_PROTOCOL, Task("a", (), ("Plain.", "Plain."), ("Short.", "By [HANDLE].")), 1),
    (FIELD_PROTOCOL, Task("a", (), ("Plain.", "Plain.")), 0),
    (FIELD_PROTOCOL, Task("a", (), ("Plain.", "See the [guide]([URL]).")), 1),
]


@pytest.mark.parametrize("name", ["EMAIL", "PHONE", "URL", "HANDLE", "NAME", "ID", "TOKEN"])
def test_placeholder_needs_brackets_and_capitals(name):
    assert contains_placeholder(f"Before[{name}]after")
    assert not contains_placeholder(f"{name} [{name.lower()}]")


def test_web_form_shows_notice_on_masked_item(study):
    add_scored_texts(study, 1)
    study.ingest(pd.DataFrame({"text": ["Ask [NAME] at [EMAIL]"]}), split="train")
    run("push", "web")
    (rater,) = seated(study, "ann")
    notice_counts = {}
    while rater.handout:
        notice_counts[rater.texts[0]] = rater.page.text.count(MASK_NOTICE)
        rater.send(score=1)
    assert notice_counts == {"Text 0": 0, "Ask [NAME] at [EMAIL]": 1}


def test_set_shows_one_notice(study):
    rows = [{"post": "From [NAME]", "reply": f"Reply {index}: [URL]", "split": "train"} for index in range(2)]
    name = add_items(study, comparing("twos", 2, "name: better, type: preference"), rows)
    study.sample_sets(protocol=name, within="post", times=1)
    run("push", "web", "--protocol", name)
    (rater,) = seated(study, "ann")
    assert rater.page.text.count(MASK_NOTICE) == 1


@pytest.mark.parametrize(("protocol", "task", "expected_count"), CASES)
def test_mturk_page_shows_notice(protocol, task, expected_count):
    summaries = bool(task.summaries)
    row = mturk_page.cells(protocol, task, "batch", summaries=summaries)
    page = mturk_page.filled(mturk_page.template(protocol, "", summaries=summaries), row)
    assert page.count(MASK_NOTICE) == expected_count


@pytest.mark.parametrize(("protocol", "task", "expected_count"), CASES)
def test_label_studio_task_has_notice(protocol, task, expected_count):
    assert str(label_studio.task_data(protocol, task)).count(MASK_NOTICE) == expected_count


def test_masked_markdown_link_is_shown_as_typed():
    text = "See the [guide]([URL]) by [NAME]."
    (_, part) = FIELD_PROTOCOL.parts(("", text))
    assert as_html(replace(part, type="markdown")) == f"<p>{text}</p>"
