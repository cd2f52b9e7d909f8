"""The published stories, from their files to a loaded dataset. The ratings are simulated, by a seeded generator."""

from collections import Counter, defaultdict
from itertools import cycle

import krippendorff
import numpy as np
import pytest
from kit import QUESTIONS, dump, load, run, shared
from vectors import lend_vectors


def test_393_real_stories_become_a_rated_dataset_and_no_step_adds_anything_twice(
    study, server, accounts, embedded_stories
):
    def twice(*command):
        first, stored = run(*command), dump(study)
        run(*command)
        assert dump(study) == stored, command
        return first

    files = [shared(f"empathic-stories/STORIES ({split}).csv") for split in ("dev", "test")]
    fields = ["summary=story_summary", "event=Main Event", "emotion=Emotion Description", "moral=Moral"]
    assert twice("ingest", *files, *(f"--field={field}" for field in fields), "--model-written=summary")["added"] == 393
    assert twice("split")["splits"] == {"train": 295, "dev": 20, "test": 78}
    # The events, emotions and morals are left to embed.
    lend_vectors(embedded_stories, study.path)
    sampled = twice("sample-pairs", "--pairs", 40)
    assert (sampled["splits"], sampled["fields"]) == ({"train": 30, "dev": 2, "test": 8}, ["text", *QUESTIONS[1:]])
    pushed = twice("push", "label-studio")
    assert pushed["pushed"] == accounts[0].call("GET", f"/api/projects/{pushed['project']}/")["task_number"] == 40

    rng, given, idle = np.random.default_rng(0), defaultdict(list), set()
    hidden = defaultdict(lambda: rng.normal(2.5, 0.8, 4))
    for account in cycle(accounts):
        if task := account.next_task(pushed["project"]):
            item = task["data"]["item"]
            values = np.clip(np.rint(hidden[item] + rng.normal(0, 0.6, 4)), 1, 4).astype(int)
            account.rate(task["id"], dict(zip(QUESTIONS, values, strict=True)) | {"explanation": "Simulated."})
            given[item].append(values)
        elif (idle := idle | {account}) == set(accounts):
            break
    assert Counter(map(len, given.values())) == {2: 40}

    assert twice("pull", "label-studio")["accepted"] == 80
    timed = (
        "SELECT count(DISTINCT rater_id) AS raters, min(seconds) AS seconds, "
        "count(rated_at) AS n FROM judgments WHERE origin = 'label-studio'"
    )
    assert run("sql", timed) == [{"raters": 3, "seconds": 12.5, "n": 400}]
    in_test = np.array([given[item] for item in study.sql("SELECT item_id FROM items WHERE split = 'test'")["item_id"]])
    rows = twice("agreement", "--split", "test")
    assert [(row["question"], row["items"], row["ratings"]) for row in rows] == [(name, 8, 16) for name in QUESTIONS]
    expected = [krippendorff.alpha(in_test[:, :, at].T, level_of_measurement="ordinal") for at in range(4)]
    assert [row["alpha"] for row in rows] == pytest.approx(expected, abs=1e-9)

    assert twice("aggregate")["labels"] == 160
    twice("export", "release")
    released = {
        row["id"]: [row[name] for name in QUESTIONS] for split in load("release", "pairs").values() for row in split
    }
    assert released == {item: np.mean(values, axis=0).tolist() for item, values in given.items()}
    assert sum(load("release", "stories").num_rows.values()) == 393
