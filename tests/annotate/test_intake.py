from datetime import datetime

import pytest
from kit import QUESTIONS, dump

from empdata.annotate.intake import Submission, take
from empdata.corpora.store import remotes
from empdata.study import Study


def answer(key, account, value=2, state=None, **changes):
    answers = {"explanation": "because"} | dict.fromkeys(QUESTIONS, value) | changes
    return Submission(str(key), "item", account, answers, 9.5, datetime(2026, 1, 1, 0, key), state)


@pytest.fixture
def pull(study):
    opened = Study.at(study.path)
    with opened.store.write() as db:
        remote = remotes.add(db, "test", "here", opened.protocol())

    def pull(*submissions, quota=2):
        with opened.store.write() as db:
            counts = take(db, remote, submissions, lambda item: quota, complete_for={"item"}).counts
        return {key: count for key, count in counts.items() if count and key != "judgments"}

    return pull


def empathy(study):
    return dict(
        study.sql("SELECT rater_id, value FROM current_judgments WHERE question = 'empathy'").to_numpy().tolist()
    )


def test_a_repeat_changes_nothing(study, pull):
    every_kind = [
        answer(1, "x"),
        answer(2, "x"),
        answer(3, "y", 9),
        answer(4, "y"),
        answer(5, "z"),
        answer(6, "w", state="skipped"),
    ]
    assert pull(*every_kind) == {"accepted": 2, "set_aside": 3, "skipped": 1}
    states = study.sql("SELECT state FROM submissions ORDER BY submission")["state"].tolist()
    assert states == ["accepted", "duplicate", "invalid", "accepted", "surplus", "skipped"]
    before = dump(study)
    assert pull(*every_kind) == {}
    assert dump(study) == before


def test_an_edit_supersedes_unless_it_is_invalid_or_someone_elses(study, pull):
    pull(answer(1, "x", 1))
    assert pull(answer(1, "x", 3)) == {"edited": 1}
    assert pull(answer(1, "x", 4, explanation=" ")) == {"set_aside": 1}
    assert pull(answer(1, "x", 4, state="edited_by_other")) == {"set_aside": 1}
    assert empathy(study) == {"rater-001": "3"}
    assert len(study.sql("FROM submissions")) == 4


def test_a_deletion_is_reported_once_and_erases_nothing(study, pull):
    pull(answer(1, "x", 1))
    assert [pull(), pull()] == [{"deleted": 1}, {}]
    assert empathy(study) == {"rater-001": "1"}
    assert pull(answer(2, "x", 4)) == {"accepted": 1}
    assert empathy(study) == {"rater-001": "4"}


def test_a_surplus_answer_counts_once_the_quota_is_raised(study, pull):
    three = [answer(1, "x", 1), answer(2, "y", 2), answer(3, "z", 3)]
    pull(*three)
    assert pull(*three, quota=3) == {"accepted": 1}
    assert empathy(study) == {"rater-001": "1", "rater-002": "2", "rater-003": "3"}
